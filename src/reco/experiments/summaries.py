"""Tables of benchmark runs, beside the paper's."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon
from statsmodels.stats.multitest import multipletests

from reco.experiments.benchmark import SEED
from reco.storage import ROOT


def published(name: str) -> pd.DataFrame:
    """One of the paper's tables; data/published/README.md cites them."""
    return _read_published(name).copy()


@cache
def _read_published(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "data" / "published" / f"{name}.csv", index_col=0)


def _row(scores: pd.Series) -> dict[str, str]:
    """`scores` has the columns of the published tables."""
    forms = {
        "Runs": "{runs:.0f}",
        "Position RMSE (m)": "{position_rmse_m:.3f} ± {position_sd_m:.3f}",
        "Orientation RMSE (deg)": "{orientation_rmse_deg:.1f} ± {orientation_sd_deg:.1f}",
        "Progress": "{progress:.1%}",
        "Successes": "{successes:.0f}",
        "Falls": "{falls:.0f}",
    }
    return {label: form.format(**scores) for label, form in forms.items()}


def _measured_row(runs: pd.DataFrame) -> dict[str, str]:
    scores = runs[["position_rmse_m", "orientation_rmse_deg", "progress"]].mean()
    scores["position_sd_m"], scores["orientation_sd_deg"] = runs[
        ["position_rmse_m", "orientation_rmse_deg"]
    ].std()
    scores["runs"], scores["successes"], scores["falls"] = len(runs), runs["success"].sum(), runs["fell"].sum()
    return _row(scores)


def _table(rows: dict[str, dict[str, str]], name: str = "Controller") -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name=name)).fillna("")


def first_seed(runs: pd.DataFrame) -> pd.DataFrame:
    """The benchmark's own runs or, where other seeds alone were run, the lowest seed's."""
    return runs[runs["seed"] == runs["seed"].min()]


def _floor_row(runs: pd.DataFrame) -> dict[str, str]:
    position, orientation = runs[["floor_position_m", "floor_orientation_deg"]].mean()
    return {"Nearest reachable pose (m, deg)": f"{position:.3f}, {orientation:.1f}"}


def tracking_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Table II: mean ± sample deviation over each controller's runs, with its published row beneath."""
    paper, rows = published("reco_table2").join(published("reco_details")), {}
    others = {"Base speed (m/s)": "base_speed", "Lateral (m)": "lateral_rmse_m", "Timing (m)": "timing_rmse_m"}

    def details(values: pd.Series) -> dict[str, str]:
        return {label: f"{values[name]:.3f}" for label, name in others.items() if pd.notna(values[name])}

    for name, own in first_seed(runs).groupby("controller", sort=False):
        samples = own["training_samples"].iloc[0]
        trained = {"Training samples": f"{samples / 1e6:.0f} million" if pd.notna(samples) else ""}
        rows[str(name)] = _measured_row(own) | details(own.mean(numeric_only=True)) | trained
        if name in paper.index:
            rows[f"{name} as published (other paths)"] = _row(paper.loc[name]) | details(paper.loc[name])
    return _table(rows)


def subset_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Each controller by family of references, nominal against pushed, and on any further seed."""
    rows = {}
    for controller, own in runs.groupby("controller", sort=False):
        for seed, drawn in own.groupby("seed"):
            name = controller if seed == SEED else f"{controller}, seed {seed}"
            pushes = drawn.groupby(drawn["push"].map({False: "nominal", True: "pushed"}))
            for subset, part in (
                *drawn.groupby("family"),
                *(pushes if seed == runs["seed"].min() else [("all", drawn)]),
            ):
                rows[f"{name}: {subset}"] = _measured_row(part) | _floor_row(part)
    return _table(rows)


def detail_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The benchmark's other scores, and its speed."""
    runs = first_seed(runs).assign(route_percent=100 * runs["route_s"] / runs["duration_s"])
    paper = published("reco_table3").loc["shaped, identified"]
    quantities = {
        "Position RMSE that no orientation avoids (m)": ("floor_position_alone_m", "mean"),
        "Tool jerk RMS (m/s³)": ("tool_jerk", "mean"),
        "Base jerk RMS (m/s³)": ("base_jerk", "mean"),
        "Leg torque RMS (N m)": ("leg_torque_rms", "mean"),
        "Update, median (ms)": ("solve_ms_median", "median"),
        "Update, p99 of the worst run (ms)": ("solve_ms_p99", "max"),
        "Update, worst (ms)": ("solve_ms_worst", "max"),
        "Failed updates": ("failed_solves", "sum"),
        "Planning the route, worst run (% of its duration)": ("route_percent", "max"),
        "Closed loop, times real time per core": ("real_time_factor", "median"),
    }
    rows = {
        label: {
            **runs.groupby("controller", sort=False)[name].agg(how).map("{:.3g}".format),
            "ReCo as published": f"{paper[name]:g}" if name in paper else "",
        }
        for label, (name, how) in quantities.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Quantity")


def paired_tests(runs: pd.DataFrame, scores: Sequence[str], alternative: str = "two-sided") -> pd.DataFrame:
    """Every other controller against `reco`, or the first: Wilcoxon tests, with Holm's correction."""
    names = list(runs["controller"].unique())
    names.remove(control := "reco" if "reco" in names else names[0])
    paired, rows = first_seed(runs).pivot(index=["reference", "push"], columns="controller"), []
    for other, score in product(names, scores):
        ours, theirs = paired[score][[other, control]].dropna().astype(float).to_numpy().T
        chance = wilcoxon(ours, theirs, alternative=alternative).pvalue if (ours != theirs).any() else 1.0
        change = ours.mean() / theirs.mean() - 1 if len(ours) else np.nan
        rows.append((f"{other} against {control}", score, change, (ours < theirs).sum(), len(ours), chance))
    tests = pd.DataFrame(rows, columns=["pair", "score", "change", "less", "runs", "p"])
    return tests.assign(p=multipletests(tests["p"], method="holm")[1]) if rows else tests


def comparison_table(runs: pd.DataFrame) -> pd.DataFrame:
    """For each score: the change in its mean, the runs in which it is less, and the corrected p."""
    scores = {
        "position_rmse_m": "Position",
        "orientation_rmse_deg": "Orientation",
        "tool_jerk": "Tool jerk",
        "leg_torque_rms": "Leg torque",
    }
    rows: dict[str, dict[str, str]] = {}
    for test in paired_tests(runs, list(scores)).itertuples():
        cell = f"{test.change:+.0%}; less in {test.less} of {test.runs}; p {test.p:.1g}"
        rows.setdefault(test.pair, {})[scores[test.score]] = cell
    return _table(rows, "Paired Wilcoxon tests, Holm-corrected")


def example_table(traces: pd.DataFrame, scores: dict[str, dict[str, Any]]) -> pd.DataFrame:
    rows = {
        name: {
            "Position RMSE (m)": f"{own['position_rmse_m'] or np.nan:.3f}",
            "Orientation RMSE (deg)": f"{own['orientation_rmse_deg'] or np.nan:.1f}",
            "Progress": f"{own['progress']:.1%}",
            "Outcome": "fell" if own["fell"] else "success" if own["success"] else "no success",
        }
        for name, own in scores.items()
    }
    position, orientation = published("reco_fig4").loc["reco", ["position_rmse_m", "orientation_rmse_deg"]]
    paper = {
        "Position RMSE (m)": f"{position:.3f}",
        "Orientation RMSE (deg)": f"{orientation:.1f}",
        "Outcome": "success",
    }
    return _table(rows | {"reco as published (another path)": paper})


def ideas_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Each variant's errors, and how much larger they are than the first's."""
    variants = runs.groupby("variant", sort=False)
    means, table = variants.mean(numeric_only=True), {}
    for label, name, form in (
        ("Position", "position_rmse_m", "{:.4f} m"),
        ("Orientation", "orientation_rmse_deg", "{:.1f} deg"),
    ):
        table[f"{label} RMSE"] = means[name].map(form.format)
        table[f"{label}, against the first"] = (
            (means[name] / means[name].iloc[0] - 1).iloc[1:].map("{:+.0%}".format)
        )
    table["Tool jerk (m/s³)"] = means["tool_jerk"].map("{:.0f}".format)
    table["Successes"] = variants["success"].agg(lambda flags: f"{flags.sum()} of {len(flags)}")
    return pd.DataFrame(table, means.index).fillna("").rename_axis("Variant")
