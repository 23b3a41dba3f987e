"""The benchmark's references (the paper's Fig. 3) and the errors on them."""

import numpy as np
import pandas as pd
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
    runs, paper = first_seed(runs), published("reco_table2").loc["reco"]
    errors = ["position_rmse_m", "orientation_rmse_deg"]
    controllers = runs.groupby("controller")
    figure = Figure((4.2 * len(controllers) + 1.8, 4.2))
    looks = {"in reach": (BLUE, "o"), "lines and circles": (GREEN, "s"), "out of reach": (ORANGE, "^")}
    panels = figure.subplots(1, len(controllers), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (controller, own) in zip(panels, controllers, strict=True):
        for family, part in own.groupby("family"):
            colour, marker = looks[str(family)]
            axes.scatter(*part[errors].to_numpy().T, s=18, color=colour, marker=marker, alpha=0.8, label=family)
        missed = own.loc[~own["success"], errors].to_numpy().T
        axes.scatter(*missed, s=80, facecolors="none", edgecolors=GREY, label="no success")
        axes.plot(*own[errors].mean(), "kP", markersize=10, label="our mean")
        axes.plot(
            *paper[errors], "k*", markersize=12, markerfacecolor="none", label="published mean\n(other paths)"
        )
        axes.set(title=controller, xlabel="position RMSE (m)")
    panels[0].set(ylabel="orientation RMSE (deg)", xlim=(0, None), ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
    return figure
