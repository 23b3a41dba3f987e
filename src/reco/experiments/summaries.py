"""Tables of benchmark runs, beside the paper's."""

from functools import cache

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


def _floor_row(runs: pd.DataFrame) -> dict[str, str]:
    position, orientation = runs[["floor_position_m", "floor_orientation_deg"]].mean()
    return {"Nearest reachable pose (m, deg)": f"{position:.3f}, {orientation:.1f}"}


def tracking_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Table II: mean ± sample deviation over each controller's runs, then their parts, for each seed."""
    paper = published("reco_table2").loc["reco"]
    errors = paper[["position_rmse_m", "position_sd_m"]], paper[["orientation_rmse_deg", "orientation_sd_deg"]]
    rows = {
        "ReCo as published (other paths)": _row(
            paper["runs"], *errors, *paper[["progress", "successes", "falls"]]
        )
    }  # type: ignore[call-arg]
    for (seed, controller), drawn in runs.groupby(["seed", "controller"]):
        name = controller if seed == SEED else f"{controller}, seed {seed}"
        pushes = drawn.groupby(drawn["push"].map({False: "nominal", True: "pushed"}))
        parts = (*drawn.groupby("family"), *(pushes if seed == runs["seed"].min() else ()))
        for label, part in ((name, drawn), *((f"{name}: {subset}", part) for subset, part in parts)):
            rows[label] = _measured_row(part) | _floor_row(part)
    return pd.DataFrame(list(rows.values()), pd.Index(rows, name="Controller")).fillna("")


def detail_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The benchmark's other scores, and its speed."""
    runs = first_seed(runs).assign(route_percent=100 * runs["route_s"] / runs["duration_s"])
    paper = pd.concat(
        [published("reco_details").loc["reco"], published("reco_table3").loc["shaped, identified"]]
    )
    quantities = {
        "Lateral error (m)": ("lateral_rmse_m", "mean"),
        "Timing error (m)": ("timing_rmse_m", "mean"),
        "Position RMSE that no orientation avoids (m)": ("floor_position_alone_m", "mean"),
        "Tool jerk RMS (m/s³)": ("tool_jerk", "mean"),
        "Base jerk RMS (m/s³)": ("base_jerk", "mean"),
        "Leg torque RMS (N m)": ("leg_torque_rms", "mean"),
        "Base speed (m/s)": ("base_speed", "mean"),
        "MPC update, median (ms)": ("solve_ms_median", "median"),
        "MPC update, p99 of the worst run (ms)": ("solve_ms_p99", "max"),
        "MPC update, worst (ms)": ("solve_ms_worst", "max"),
        "Failed MPC updates": ("failed_solves", "sum"),
        "Planning the route, worst run (% of its duration)": ("route_percent", "max"),
        "Closed loop, times real time per core": ("real_time_factor", "median"),
    }
    rows = {
        label: {
            **runs.groupby("controller")[name].agg(how).map("{:.3g}".format),
            "ReCo as published": f"{paper[name]:g}" if name in paper else "",
        }
        for label, (name, how) in quantities.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Quantity")


def comparison_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Each other controller against the first, by paired Wilcoxon tests with Holm's correction."""
    scores = {
        "position_rmse_m": "position",
        "orientation_rmse_deg": "orientation",
        "tool_jerk": "tool jerk",
        "leg_torque_rms": "leg torque",
    }
    paired = (
        first_seed(runs).pivot(index=["reference", "push"], columns="controller", values=list(scores)).dropna()
    )
    control, *others = sorted(set(runs["controller"]))
    pairs = {
        f"{other} against {control}: {label}": (paired[name, other], paired[name, control])
        for other in others
        for name, label in scores.items()
    }
    chances = (
        multipletests([wilcoxon(*pair).pvalue for pair in pairs.values()], method="holm")[1] if pairs else ()
    )
    rows = [
        (f"{ours.mean() / theirs.mean() - 1:+.1%}", f"{(ours < theirs).sum()} of {len(ours)}", f"{chance:.1g}")
        for (ours, theirs), chance in zip(pairs.values(), chances, strict=True)
    ]
    return pd.DataFrame(
        rows, pd.Index(pairs, name="Score"), ["Change in the mean", "Runs with less", "Corrected p"]
    )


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
