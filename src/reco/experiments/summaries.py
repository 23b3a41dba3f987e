"""Tables of benchmark runs, beside the paper's."""

from functools import cache

import pandas as pd

from reco.experiments.benchmark import SEED
from reco.storage import ROOT


def published(name: str) -> pd.DataFrame:
    """One of the paper's tables; data/published/README.md cites them."""
    return _read_published(name).copy()


@cache
def _read_published(name: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "data" / "published" / f"{name}.csv", index_col=0)


def _row(
    runs: float, position: pd.Series, orientation: pd.Series, progress: float, successes: float, falls: float
) -> dict[str, str]:
    return {
        "Runs": f"{runs:.0f}",
        "Position RMSE (m)": "{:.3f} ± {:.3f}".format(*position),
        "Orientation RMSE (deg)": "{:.1f} ± {:.1f}".format(*orientation),
        "Progress (%)": f"{100 * progress:.1f}",
        "Successes": f"{successes:.0f}",
        "Falls": f"{falls:.0f}",
    }


def _measured_row(runs: pd.DataFrame) -> dict[str, str]:
    errors = (runs[name].agg(["mean", "std"]) for name in ("position_rmse_m", "orientation_rmse_deg"))
    return _row(len(runs), *errors, runs["progress"].mean(), runs["success"].sum(), runs["fell"].sum())  # type: ignore[call-arg]


def first_seed(runs: pd.DataFrame) -> pd.DataFrame:
    """The benchmark's own runs or, where other seeds alone were run, the lowest seed's."""
    return runs[runs["seed"] == runs["seed"].min()]


def tracking_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Table II's ReCo row: mean ± sample deviation over runs, then its parts, then the other seeds."""
    paper = published("reco_table2").loc["reco"]
    errors = paper[["position_rmse_m", "position_sd_m"]], paper[["orientation_rmse_deg", "orientation_sd_deg"]]
    rows = {
        "ReCo as published (other paths)": _row(
            paper["runs"], *errors, *paper[["progress", "successes", "falls"]]
        )
    }  # type: ignore[call-arg]
    for order, (seed, drawn) in enumerate(runs.groupby("seed")):
        rows["Ours" if seed == SEED else f"Ours, seed {seed}"] = _measured_row(drawn)
        if order == 0:
            pushes = drawn["push"].map({False: "nominal", True: "pushed"})
            for name, part in (*drawn.groupby("family"), *drawn.groupby(pushes)):
                rows[f"... {name}"] = _measured_row(part)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Controller")


def detail_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The benchmark's other scores, and its speed."""
    runs = first_seed(runs)
    paper = pd.concat(
        [published("reco_details").loc["reco"], published("reco_table3").loc["shaped, identified"]]
    )
    quantities = {
        "Lateral error (m)": ("lateral_rmse_m", "mean"),
        "Timing error (m)": ("timing_rmse_m", "mean"),
        "Position RMSE that heights above 1.2 m force (m)": ("above_reach_rms_m", "mean"),
        "Tool jerk RMS (m/s³)": ("tool_jerk", "mean"),
        "Base jerk RMS (m/s³)": ("base_jerk", "mean"),
        "Leg torque RMS (N m)": ("leg_torque_rms", "mean"),
        "Base speed (m/s)": ("base_speed", "mean"),
        "MPC update, median (ms)": ("solve_ms_median", "median"),
        "MPC update, p99 of the worst run (ms)": ("solve_ms_p99", "max"),
        "MPC update, worst (ms)": ("solve_ms_worst", "max"),
        "Failed MPC updates": ("failed_solves", "sum"),
        "Closed loop, times real time per core": ("real_time_factor", "median"),
    }
    rows = {
        label: {"Ours": f"{runs[name].agg(how):.3g}", "Published": f"{paper[name]:g}" if name in paper else ""}
        for label, (name, how) in quantities.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Quantity")
