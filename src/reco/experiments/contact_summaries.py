"""Tables of the support-selection studies, beside the paper's."""

import numpy as np
import pandas as pd

from reco.experiments.summaries import published

METHOD_NAMES = {
    "exhaustive": "exhaustive",
    "certified": "certified, cuts kept",
    "certified-cold": "certified, nothing kept",
    "ctcs": "CTCS",
    "ctcs-nv": "CTCS, no validation",
    "ctcs-sa": "CTCS, no grouping",
    "ctcs-ffs": "CTCS, four-foot stance",
    "ground": "ground only",
    "fixed": "fixed contact",
}
_TASK = ["mode", "fx", "fy", "fz"]
_SAME_LIBRARY = [method for method in METHOD_NAMES if method not in ("exhaustive", "ground", "fixed")]


def _text(value: float, form: str) -> str:
    return "" if pd.isna(value) else form.format(value)


def with_exhaustive(runs: pd.DataFrame) -> pd.DataFrame:
    """Adds exhaustive evaluation's answer to each row, and whether the two agree."""
    joined = runs.merge(runs[runs["method"] == "exhaustive"], on=_TASK, suffixes=("", "_exhaustive"))
    return joined.assign(agrees=joined["candidate"].fillna(-1) == joined["candidate_exhaustive"].fillna(-1))


def selection_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Table I. A task that is not certified counts as 0 in "Mean J", as in the paper."""
    runs, paper, rows = with_exhaustive(runs[runs["on_grid"]]), published("ctcs_table1"), {}
    for mode, of_mode in runs.groupby("mode"):
        for method, name in METHOD_NAMES.items():
            if (part := of_mode[of_mode["method"] == method]).empty:
                continue
            solvable = part[part["certified_exhaustive"]]
            rows[f"{mode}: {name}"] = {
                "Certified": f"{part['certified'].sum()} of {len(part)}",
                "Mean J": f"{part['objective'].fillna(0).mean():.4f}",
                "J when certified": _text(part["objective"].mean(), "{:.4f}"),
                "Same pick": f"{solvable['agrees'].sum()} of {len(solvable)}"
                if method in _SAME_LIBRARY
                else "",
                "LPs a task": f"{part['lp_count'].mean():,.0f}",
                "Time a task (s)": f"{part['select_s'].mean():.3f}",
            }
        for method, facts in paper[paper["mode"] == mode].iterrows():
            rows[f"{mode}: {METHOD_NAMES[str(method)]}, as published (another scene and J)"] = {
                "Certified": _text(facts["certified"], "{:.0f} of 196"),
                "Mean J": f"{facts['mean_objective']:.4f}",
                "J when certified": _text(facts["mean_objective"] * 196 / facts["certified"], "{:.4f}"),
                "Same pick": _text(facts["same_pick"], "{:.0f} of 180"),
                "Time a task (s)": _text(facts["seconds"], "{:.3g}"),
            }
    return pd.DataFrame.from_dict(rows, orient="index").fillna("").rename_axis("Mode and method")


def speedup_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Totals over both modes, against exhaustive evaluation of the same tasks in the same run."""
    rows = {}
    for on_grid, tasks in runs.groupby("on_grid", sort=False):
        tasks = with_exhaustive(tasks)
        for method in ("certified", "certified-cold", "ctcs"):
            if not (part := tasks[tasks["method"] == method]).empty:
                lps = part["lp_count_exhaustive"].sum() / max(part["lp_count"].sum(), 1)
                rows[METHOD_NAMES[method] + ("" if on_grid else ", forces off the grid")] = {
                    "Same answer": f"{part['agrees'].sum()} of {len(part)}",
                    "Time (s)": f"{part['select_s'].sum():.1f}",
                    "Exhaustive (s)": f"{part['select_s_exhaustive'].sum():.1f}",
                    "Times faster": f"{part['select_s_exhaustive'].sum() / part['select_s'].sum():.1f}",
                    "Times fewer LPs": f"{lps:.1f}",
                }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Method")


def sweep_table(runs: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for (variant, mode), part in runs.groupby(["variant", "mode"], sort=False):
        contact, ground = (
            part[part["method"] == name]["objective"].to_numpy() for name in ("certified", "ground")
        )
        counts = f"{np.sum(~np.isnan(contact))} / {np.sum(~np.isnan(ground))}"
        both = ~np.isnan(contact + ground)
        rows.setdefault(str(variant), {}).update(
            {
                f"{mode}: certified with / without support": counts,
                f"{mode}: higher J without": f"{np.sum(ground[both] > contact[both])} of {both.sum()}",
            }
        )
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(
        f"Scene, {runs['count'].iloc[0]} candidates a surface"
    )


def refinement_table(runs: pd.DataFrame) -> pd.DataFrame:
    by_mode = runs.assign(gain=runs["refined"] - runs["sampled"]).groupby("mode")
    columns = {
        "Sampled J": ("sampled", "mean"),
        "Refined J": ("refined", "mean"),
        "Least gain": ("gain", "min"),
        "Most gain": ("gain", "max"),
    }
    table = by_mode.agg(**columns).map("{:.3f}".format)
    return table.assign(**{"Certified tasks, of a subset of 14": by_mode.size().map(str)}).rename_axis("Mode")


def scaling_table(measures: pd.DataFrame) -> pd.DataFrame:
    series = measures[measures["method"] == "certified"]
    forms = {
        "tasks": ("Tasks", "{}"),
        "build_s": ("Drawing (s)", "{:.1f}"),
        "total_s": ("Drawing and all tasks (s)", "{:.1f}"),
        "memory_mb": ("Resident memory (MB)", "{:.0f}"),
    }
    table = pd.DataFrame({label: series[name].map(form.format) for name, (label, form) in forms.items()})
    return table.set_axis(pd.Index(series["candidates"].map("{:,}".format), name="Candidates, for certified"))


def highs_table(runs: pd.DataFrame) -> pd.DataFrame:
    columns = {
        "Exhaustive (s)": runs["exhaustive_s"],
        "CTCS (s)": runs["ctcs_s"],
        "Times faster": runs["exhaustive_s"] / runs["ctcs_s"],
        "Times fewer LPs": runs["exhaustive_lps"] / runs["ctcs_lps"],
    }
    names = [f"{task.mode}, ({task.fx:.0f}, {task.fy:.0f}, {task.fz:.0f}) N" for task in runs.itertuples()]
    index = pd.Index(names, name=f"Task timed with HiGHS, {runs['count'].iloc[0]} candidates a surface")
    return pd.DataFrame(columns).map("{:.2f}".format).set_axis(index)
