"""The benchmark's references (the paper's Fig. 3) and the errors on them."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from reco.experiments.summaries import first_seed, published
from reco.plots.style import BLUE, GREEN, GREY, ORANGE, styled


@styled
def gallery_figure(paths: pd.DataFrame) -> Figure:
    """Each reference from above, to its own scale, coloured by height."""
    groups = paths.groupby("reference", sort=False)
    width = min(len(groups), 6)
    height = -(-len(groups) // width)
    figure = Figure((max(1.7 * width, 5), 1.35 * height + 1.2))
    for index, (name, path) in enumerate(groups):
        axes, xy = figure.add_subplot(height, width, index + 1), path[["x", "y"]].to_numpy()
        segments = list(np.stack([xy[:-1], xy[1:]], axis=1))
        line = LineCollection(
            segments, array=path["z"][1:], norm=Normalize(0, 1.5), linewidth=1.8, capstyle="round"
        )
        axes.add_collection(line)
        axes.plot(*xy[0], "ko", markersize=3)
        axes.set_title(f"{name}\n{path['arc_m'].max():.1f} m in {path['duration_s'].max():.0f} s", fontsize=7.5)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set_axis_off()
    figure.colorbar(line, ax=figure.axes, label="height (m)", shrink=min(1.0, 2.5 / height))
    figure.suptitle(
        "References from above, each to its own scale. A dot marks the start; lengths include rotation.",
        wrap=True,
    )
    return figure


@styled
def error_figure(runs: pd.DataFrame) -> Figure:
    """Every run's two errors, beside the published mean."""
    runs, paper = first_seed(runs), published("reco_table2")
    errors = ["position_rmse_m", "orientation_rmse_deg"]
    controllers = runs.groupby("controller", sort=False)
    width = min(len(controllers), 4)
    height = -(-len(controllers) // width)
    figure = Figure((2.8 * width + 1.8, 2.8 * height + 0.4))
    handles: dict[str, Artist] = {}
    looks = {"in reach": (BLUE, "o"), "lines and circles": (GREEN, "s"), "out of reach": (ORANGE, "^")}
    panels = figure.subplots(height, width, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (controller, own) in zip(panels, controllers, strict=False):
        for family, part in own.groupby("family"):
            colour, marker = looks[str(family)]
            axes.scatter(*part[errors].to_numpy().T, s=10, color=colour, marker=marker, alpha=0.8, label=family)
        axes.scatter(
            *own.loc[own["fell"], errors].to_numpy().T,
            s=30,
            marker="x",
            linewidths=0.7,
            color=GREY,
            label="fell",
        )
        axes.plot(*own[errors].mean(), "kP", markersize=8, label="our mean")
        if controller in paper.index:
            label = "published mean\n(other paths)"
            axes.plot(*paper.loc[controller, errors], "k*", markersize=11, markerfacecolor="none", label=label)
        axes.set(title=controller, xlabel="position RMSE (m)", xscale="log", yscale="log")
        axes.tick_params(labelbottom=True)
        handles |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    for axis in (panels[0].xaxis, panels[0].yaxis):
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    for axes in panels[::width]:
        axes.set_ylabel("orientation RMSE (deg)")
    for axes in panels[len(controllers) :]:
        axes.remove()
    figure.legend(handles=handles.values(), loc="outside right upper")
    return figure
