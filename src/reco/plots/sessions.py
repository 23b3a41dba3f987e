"""Bracing trials, and the paths of robot sessions."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reco.ctcs.bracing.trial import DURATION, LOAD_AT
from reco.experiments.study_summaries import claimed
from reco.plots.style import BLUE, GREEN, GREY, ORANGE, styled

_COLOURS = {"unshaped": ORANGE, "shaped": BLUE, "reco-plus": GREEN}


@styled
def paths_figure(paths: pd.DataFrame) -> Figure:
    """As the paper's Fig. 8."""
    groups = paths.groupby("reference")
    width = min(len(groups), 4)
    height = -(-len(groups) // width)
    figure = Figure((max(2.7 * width, 5.5), 2.5 * height + 0.9))
    for index, (name, part) in enumerate(groups):
        axes = figure.add_subplot(height, width, index + 1)
        for label, path in part.groupby("controller"):
            axes.plot(path["tool_x"], path["tool_y"], color=_COLOURS.get(str(label)), label=label)
        axes.plot(path["target_x"], path["target_y"], "k--", linewidth=0.8, label="reference")
        axes.set(title=name, xlabel="x (m)", ylabel="y (m)")
        axes.set_aspect("equal", adjustable="datalim")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


@styled
def bracing_figure(traces: pd.DataFrame) -> Figure:
    """One braced trial of each mode, from just before the load comes on."""
    traces, figure = traces[traces["time"] >= LOAD_AT - 1.5], Figure((9, 6.5))
    rows = {
        "force": ("force at the\nwrist (N)", 1),
        "support_force": ("force on the\nsupport (N)", 1),
        "position_error_m": ("tool's position\nerror (mm)", 1e3),
        "speed": ("trunk's speed\nalong it (m/s)", 1),
    }
    panels = figure.subplots(len(rows), 2, sharex=True, sharey="row")
    for column, (mode, trace) in zip(panels.T, traces.groupby("mode"), strict=True):
        for axes, (name, (label, scale)) in zip(column, rows.items(), strict=True):
            axes.axvspan(0, DURATION, color="0.93", label="scored")
            axes.plot(trace["time"], scale * trace[name], color=BLUE, linewidth=0.9)
            axes.set(ylabel=label, xlabel="time (s)")
            axes.label_outer()
        column[0].set_title(mode)
        column[2].axhline(
            claimed(f"robot_{mode}_position"), color=GREY, linestyle=":", label="published RMSE, on a robot"
        )
    figure.legend(*column[2].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.align_ylabels()
    return figure


@styled
def reserve_figure(ramps: pd.DataFrame) -> Figure:
    figure = Figure((6.2, 4.6))
    axes, top = figure.subplots(), 1.1 * np.max(ramps[["predicted", "borne"]].to_numpy())
    for kind, colour, marker in (("force", BLUE, "o"), ("moment", ORANGE, "s")):
        for gave_way, part in ramps[ramps["axis"].str.contains(kind)].groupby("gave_way"):
            label, face = (kind, colour) if gave_way else (f"{kind}, never gave way", "none")
            axes.scatter(
                part["predicted"],
                part["borne"],
                22,
                marker=marker,
                edgecolors=colour,
                facecolors=face,
                label=label,
            )
    axes.plot((0, top), (0, top), color=GREY, linewidth=0.8, label="as predicted")
    axes.set(
        xlabel="predicted reserve (N; moments over 0.25 m)",
        ylabel="extra load borne (N)",
        xlim=(0, 1.1 * ramps["predicted"].max()),
        ylim=(0, top),
    )
    axes.legend()
    return figure
