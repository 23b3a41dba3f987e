"""Every notebook runs at a tiny size, and what it stores is checked."""

import ast
import re

import nbformat
import pandas as pd
import pytest

import reco
from reco.commands.reproduce import NOTEBOOK_DIR
from reco.experiments.results import Results
from reco.experiments.sessions import programs
from reco.experiments.studies import Study
from reco.experiments.tracking import NAMES, ControllerSpec, load_controller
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
    runs, _ = execute("benchmark", references="sketch_g1_t5", seeds=[100], policy="reco").load("benchmark")
    assert runs[["seed", "push"]].to_numpy().tolist() == [[100, False], [100, True]] * 2
    errors = runs.groupby("controller")["position_rmse_m"].mean()
    assert errors["reco-plus"] < 0.7 * errors["reco"]
    assert runs["success"].all() and runs["position_rmse_m"].max() < 0.03 and runs["position_rmse_m"].is_unique


def test_beyond(execute):
    results = execute("beyond", references="sketch_g1_t5", seed=100)
    errors = results.load("ideas")[0].set_index("variant")["position_rmse_m"]
    assert errors.is_unique and errors["reco-plus"] < errors["without steadying"] < errors["reco"]
    loaded = results.load("robustness")[0].pivot_table("position_rmse_m", "value", "controller")
    assert loaded.loc[0.0, "reco-plus"] == errors["reco-plus"] and loaded.loc[1.5].nunique() == 3
    assert (loaded.loc[1.5] > loaded.loc[0.0])[["reco", "reco-plus"]].all()


def test_example_run(execute):
    results = execute("example_run", reference="sketch_g0_t5", push=True, controllers=["reco", "ma"])
    traces, provenance = results.load("example_run")
    assert traces.groupby("controller").size().to_dict() == {"ma": 451, "reco": 451}
    scores = provenance["scores"]["reco"]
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


def test_bracing(execute):
    results = execute("bracing", candidates=100, force=[0, 20, -20])
    trials, ramps = results.load("bracing")[0].query("surface != 'none'"), results.load("ramps")[0]
    assert (
        trials["held"].all()
        and (trials["position_rmse_m"] < 0.01).all()
        and (trials["support_force"] > 10).all()
    )
    assert trials["speed_error"].abs().max() < 0.005 and trials["force_rmse"].between(0.01, 2).all()
    assert ramps["gave_way"].all() and (ramps["borne"] / ramps["predicted"]).between(0.9, 2).all()


@pytest.mark.dds
@pytest.mark.real_time
def test_preflight(execute, patiently):
    faults = {
        "stale state": "Go2",
        "non-finite command": "finite",
        "controller's death": "died",
        "kernel's death": "kernel",
    }
    results = patiently(
        lambda: execute("preflight", faults=list(faults)),
        lambda done: done.load("session_faults")[0].query("fault != 'stale state'")["ended"],
    )
    assert results.load("session_preflight")[0]["passed"].all()
    rows = results.load("session_faults")[0]
    assert all(faults[row.fault] in row.ended for row in rows.itertuples()) and len(rows) == len(faults)
    assert (
        (rows["damping_ms"] > 0).all() and (rows["samples_kept"] > 5).all() and not rows["processes_left"].any()
    )


def _ended(name):
    return lambda results: results.load(name)[0]["ended"]


@pytest.mark.real_time
def test_tracking(execute, patiently, tmp_path):
    rig = {"mocap_up": "y", "marker_pos": [0.1, 0.02, 0.15], "marker_rpy_deg": [-90, 0, 30]}
    results = patiently(
        lambda: execute("tracking", references="sketch_g1_t5", controllers="shaped", rig=rig),
        _ended("session_tracking"),
    )
    live, provenance = results.load("session_tracking")
    assert live["finished"].all() and live["position_rmse_m"].max() < 0.04 and live["drift_m"].max() < 0.01
    assert provenance["label"].startswith("Simulated twin, not hardware") and not live["bad_checksums"].any()
    folder = max((tmp_path / "with space" / "sessions").iterdir())
    pd.testing.assert_frame_equal(execute("tracking", logs=str(folder)).load("session_tracking")[0], live)
    with pytest.raises(reco.RecoError, match="another notebook's"):
        execute("tasks", logs=str(folder))


@pytest.mark.real_time
def test_tasks(execute, patiently):
    (row,) = (
        patiently(lambda: execute("tasks", tasks="cabinet-door"), _ended("session_tasks"))
        .load("session_tasks")[0]
        .itertuples()
    )
    assert row.task_done and row.walked_m > 1 and row.drift_m < 0.03 * row.walked_m


@pytest.mark.real_time
def test_support(execute, patiently):
    (row,) = (
        patiently(lambda: execute("support", modes="walking"), _ended("session_support"))
        .load("session_support")[0]
        .itertuples()
    )
    assert row.held and row.position_rmse_m < 0.015 and row.support_force > 10


def test_calibrate(execute, spec, simulated_session, tmp_path):
    for program in programs.excitation("quick", None, None, False):
        simulated_session(program, tmp_path / "logs" / program.name)
    errors = execute("calibrate", logs=str(tmp_path / "logs")).load("session_calibration")[0]
    assert errors.groupby("model")["normalised_mse"].mean().between(0.001, 0.15).all()
    refitted = ControllerSpec.load("reco", model=tmp_path / "logs" / "calibrated.response.json").model
    assert refitted.gain == pytest.approx(spec.model.gain, abs=0.15) and refitted.fit["runs"] == 1


def test_run_all_never_moves_a_robot(execute):
    with pytest.raises(reco.RecoError, match=r"setup-robot|no network interface"):
        execute("tracking", rig={"interface": "no-such-interface"})


def test_committed_tables_are_what_the_committed_results_give(tmp_path):
    assert reco.figures(out=tmp_path).items.keys() == EXHIBITS.keys()
    for table in (*tmp_path.glob("*.md"), *tmp_path.glob("*.tex")):
        assert table.read_text("utf-8") == (ROOT / "figures" / table.name).read_text("utf-8")


def test_committed_results_come_from_the_shipped_policy(spec):
    for name in ("benchmark", "example_run"):
        assert COMMITTED.load(name)[1]["controllers"] == {
            each: load_controller(each).digests() for each in NAMES
        }
    for name in ("tour", "ideas", "robustness"):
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
        "baselines",
        "ctcs",
        "mpc",
        "identification",
        "policy",
        "robot",
        "references",
    ]
    for depth, layer in enumerate(layers):
        text = "".join(file.read_text("utf-8") for file in (PACKAGE_DIR / layer).rglob("*.py"))
        assert not set(re.findall(r"from reco\.(\w+)", text)) & set(layers[:depth]), layer
