"""How `reco` and `reco-plus` bear conditions beyond the benchmark's."""

import pandas as pd
from matplotlib.figure import Figure

from reco.plots.style import BLUE, GREEN, ORANGE, styled

_LOOKS = {"reco": (BLUE, "o"), "reco-plus": (GREEN, "s"), "reco-plus without weighing": (ORANGE, "^")}
_ROWS = {
    "position_rmse_m": "position RMSE (m)",
    "orientation_rmse_deg": "orientation RMSE (deg)",
    "fell": "falls",
}


@styled
def robustness_figure(runs: pd.DataFrame) -> Figure:
    """Errors are means over the runs that did not fall."""
    factors = runs.groupby("factor", sort=False)
    figure = Figure((max(1.85 * len(factors), 6), 6))
    panels = figure.subplots(len(_ROWS), len(factors), sharex="col", sharey="row", squeeze=False)
    for column, (factor, part) in zip(panels.T, factors, strict=True):
        for controller, own in part.groupby("controller"):
            values = (
                own[~own["fell"]].groupby("value").mean(numeric_only=True).reindex(sorted(set(own["value"])))
            )
            values["fell"], (colour, marker) = own.groupby("value")["fell"].sum(), _LOOKS[str(controller)]
            for axes, name in zip(column, _ROWS, strict=True):
                axes.plot(
                    values[name], color=colour, marker=marker, markersize=4, label=controller, clip_on=False
                )
        column[-1].set(xlabel=factor, xticks=part["value"].unique())
    count = runs["reference"].nunique()
    for axes, label in zip(panels[:, 0], _ROWS.values(), strict=True):
        axes.set(ylabel=label, ylim=(0, None))
    panels[-1, 0].set(ylabel=f"falls in {count} runs", ylim=(0, count))
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.align_ylabels()
    return figure
