"""Every notebook runs at a tiny size, and what it stores is checked."""

import ast
import re

import nbformat
import pandas as pd
import pytest

import reco
from reco.commands.reproduce import NOTEBOOK_DIR
from reco.experiments.results import Results
from reco.experiments.studies import Study
from reco.plots.catalogue import EXHIBITS
from reco.storage import PACKAGE_DIR, ROOT

NOTEBOOKS = [*NOTEBOOK_DIR.glob("*.ipynb"), *NOTEBOOK_DIR.glob("[!.]*/*.ipynb")]
COMMITTED = Results(ROOT / "data" / "results")


@pytest.fixture
def execute(tmp_path):
    def execute(name, /, **parameters):
        done = reco.reproduce(name, out=tmp_path / "with space", parameters=parameters)
        assert all("subset" in table.read_text("utf-8") for table in done.figures.glob("*.md"))
        assert any(done.figures.iterdir())
        return Results(done.results)

    return execute


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_are_clean_read_their_parameters_and_are_tested(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    (parameters,) = (cell for cell in cells if "parameters" in cell.metadata.get("tags", ()))
    rest = "\n".join(cell.source for cell in cells if cell is not parameters)
    assert not any(cell.outputs for cell in cells)
    assert all(re.search(rf"\b{line.targets[0].id}\b", rest) for line in ast.parse(parameters.source).body)
    assert f"test_{path.stem}" in globals()


def test_tour(execute):
    trace, provenance = execute("tour", length=0.6, options={"speed": 1.5}).load("tour")
    assert trace["tool_x"].max() == pytest.approx(1.1, abs=0.03) and provenance["scores"]["duration_s"] < 10
    assert provenance["scores"]["success"] and "custom options, length" in provenance["label"]


def test_train(execute):
    curves, provenance = execute("train", name="unshaped", seed=3, samples=40_000).load("training")
    assert (provenance["shaping"], provenance["seed"], curves["samples"].max()) == (False, 3, 36_864)
    assert (curves["reference"] == 0).all() and (curves["reward"] > 0).all()


def test_identify(execute):
    results = execute("identify", runs=3, seed=100)
    assert results.load("response_model")[0]["gain"].dropna().between(0.8, 1.2).all()
    errors = results.load("forecast_error")[0].groupby("model").mean()
    assert (errors.loc["identified"] < errors.loc["instant"])[["vx", "vy", "height", "pitch"]].all()


def test_benchmark(execute):
    runs, _ = execute("benchmark", references="sketch_g1_t5", seeds=[100], workers=2).load("benchmark")
    assert runs[["seed", "push"]].to_numpy().tolist() == [[100, False], [100, True]]
    assert runs["success"].all() and runs["position_rmse_m"].max() < 0.03 and runs["position_rmse_m"].is_unique


def test_example_run(execute):
    scores = execute("example_run", reference="sketch_g0_t5", push=True).load("example_run")[1]["scores"]
    assert scores["reference"] == "sketch_g0_t5" and scores["success"] and scores["position_rmse_m"] < 0.03


def test_ablation(execute):
    runs, provenance = execute("ablation", references="sketch_g1_t5").load("ablation")
    errors = runs.pivot_table("position_rmse_m", "policy", "identified")
    assert len(runs) == 8 and runs["success"].all() and len(provenance["policies"]) == 2
    assert errors.loc["shaped", True] < errors.loc["shaped", False] < 0.03


def test_prediction(execute):
    errors, _ = execute("prediction", runs=3).load("prediction")
    assert len(errors) == 2 * 3 * 9 and errors["gain"].between(0.6, 1.2).all()
    assert errors.groupby("policy")["normalised_mse"].mean().between(0.005, 0.5).all()


def test_repeatability(execute):
    runs, _ = execute("repeatability").load("repeatability")
    residuals = runs.pivot_table("vx_residual", "policy", "arm")
    assert len(runs) == 12 and (residuals["moving"] > residuals["held"]).all()
    assert (runs["mean_vx"] - runs["speed"]).abs().max() < 0.1


def test_gait_periodic(execute):
    results = execute("gait_periodic", references="sketch_g1_t5", runs=3)
    steady = results.load("ripple_prediction")[0].query("motion == 'steady' and policy == 'shaped'")
    errors = steady.groupby("term")["height_mse"].mean()
    assert errors["with"] < errors["without"] < errors["shifted"]
    assert results.load("ripple_closed_loop")[0]["vertical_band_rms_m"].nunique() == 4


def test_scorecard(execute):
    claims, committed = execute("scorecard").load("scorecard")[0], COMMITTED.load("scorecard")[0]
    pd.testing.assert_frame_equal(claims, committed, rtol=1e-4)
    assert claims["ours"].notna().equals(claims["notebook"].notna())
    assert set(claims["notebook"].dropna()) <= {path.stem for path in NOTEBOOKS}
    assert (ROOT / "figures/scorecard_headlines.md").read_text("utf-8") in (ROOT / "README.md").read_text(
        "utf-8"
    )


def test_selection(execute):
    results = execute("selection", candidates=30, seed=100)
    runs = results.load("selection")[0].query("on_grid")
    picks = runs.pivot(index=["mode", "fx", "fy", "fz"], columns="method", values="objective")
    assert len(picks) == 28 and picks["exhaustive"].count() > 14
    assert picks["certified"].equals(picks["exhaustive"]) and picks["certified-cold"].equals(
        picks["exhaustive"]
    )
    assert not picks.drop(columns="ground").gt(picks["exhaustive"], axis=0).any(axis=None)
    assert results.load("refinement")[0].eval("refined >= sampled").all()
    assert results.load("sweep")[0].groupby("variant")["objective"].mean().is_unique


def test_surfaces(execute):
    counts, _ = execute("surfaces", candidates=30, seed=100).load("surfaces")
    assert len(counts) == 18 and (counts["feasible"] > 0).all() and 14 < counts["exhaustive"].sum() <= 28


def test_speedup(execute):
    results = execute("speedup", candidates=30, seed=100)
    lps = results.load("scaling")[0].query("candidates == 270").set_index("method")["lp_count"]
    assert max(lps["certified"], lps["certified-cold"]) < lps["exhaustive"] / 3
    assert (results.load("highs")[0]["exhaustive_lps"] >= 54).all()


def test_committed_tables_are_what_the_committed_results_give(tmp_path):
    assert reco.figures(out=tmp_path).items.keys() == EXHIBITS.keys()
    for table in (*tmp_path.glob("*.md"), *tmp_path.glob("*.tex")):
        assert table.read_text("utf-8") == (ROOT / "figures" / table.name).read_text("utf-8")


def test_committed_results_come_from_the_shipped_policy(spec):
    for name in ("benchmark", "example_run", "tour"):
        assert spec.digests().items() <= COMMITTED.load(name)[1].items()
    for name in ("ablation", "prediction", "repeatability", "ripple_prediction", "ripple_closed_loop"):
        assert COMMITTED.load(name)[1]["policies"] == Study("full").digests()["policies"]
    assert (
        COMMITTED.load("training")[1]["policy"]
        == COMMITTED.load("response_model")[1]["policy"]
        == spec.policy.digest
    )


def test_imports_go_one_way():
    layers = [
        "commands",
        "plots",
        "experiments",
        "training",
        "ctcs",
        "mpc",
        "identification",
        "policy",
        "robot",
        "references",
    ]
    for depth, layer in enumerate(layers):
        text = "".join(file.read_text("utf-8") for file in (PACKAGE_DIR / layer).glob("*.py"))
        assert not set(re.findall(r"from reco\.(\w+)", text)) & set(layers[:depth]), layer
