"""Support selection: a chosen pose, which surfaces win (the paper's Fig. 4), and speed against size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from reco.arrays import Array
from reco.ctcs.library import collision_model, configurations
from reco.ctcs.scene import Scene, Surface
from reco.experiments.contact_summaries import METHOD_NAMES
from reco.experiments.summaries import published
from reco.plots import solids
from reco.plots.style import BLUE, GREEN, GREY, ORANGE, RED, stamp, styled

_ARROW = 0.2  # m


@styled
def pose_figure(
    scene: Scene, surface: Surface | None, pose: Array, force: tuple[float, ...], title: str
) -> Figure:
    """A pose (an array of one) at its surface, from the front and from the robot's right."""
    model = collision_model(scene, surface)
    data, geoms = solids.posed(model, configurations(pose)[0]), solids.solid_geoms(model)
    figure = Figure((10, 5))
    views = figure.subplots(1, 2, sharey=True, width_ratios=(0.9, 1.2))
    (x, _, _), tool = pose["base_pos"][0], np.array(scene.target)
    tip = tool + _ARROW * np.array(force) / max(float(np.linalg.norm(force)), 1e-9)
    for axes, across, nearness, limits in zip(
        views, (1, 0), ((1, 0, 0), (0, -1, 0)), ((-0.6, 0.3), (x - 0.45, x + 0.75)), strict=True
    ):
        for geom in geoms[np.argsort((data.geom_xpos @ nearness - 100 * (model.geom_bodyid == 0))[geoms])]:
            flat = solids.in_world(solids.surface_points(model, geom), data, geom)[:, [across, 2]]
            outline = flat[ConvexHull(flat).vertices].T
            axes.fill(*outline, facecolor=solids.colour(model, geom), edgecolor=GREY, linewidth=0.4)
        if surface:
            axes.plot(
                *pose["contact_pos"][0, [across, 2]],
                "o",
                color=GREEN,
                markeredgecolor="white",
                markersize=8,
                label="support contact",
            )
        axes.plot(*tool[[across, 2]], "o", color=RED, markersize=5, label="tool, and the load's direction")
        axes.annotate(
            "",
            tip[[across, 2]],
            tool[[across, 2]],
            arrowprops={"arrowstyle": "->", "color": RED, "linewidth": 2},
        )
        axes.set(aspect="equal", xlabel=f"{'xy'[across]} (m)", xlim=limits, ylim=(0, max(tool[2] + 0.3, 1.1)))
    views[0].set(title="from the front", ylabel="z (m)")
    views[1].set_title("from the robot's right")
    views[1].legend(loc="upper center", ncols=2)
    figure.suptitle(title)
    return stamp(figure, "Rigid-body model, not hardware")


@styled
def surfaces_figure(counts: pd.DataFrame) -> Figure:
    figure, paper = Figure((10, 4.4)), published("ctcs_fig4")
    bars = {
        "feasible": (GREY, "share of feasible candidates"),
        "ctcs": (ORANGE, "picked by CTCS"),
        "exhaustive": (BLUE, "picked by exhaustive and certified"),
    }
    for axes, (mode, part) in zip(
        figure.subplots(1, 2, sharex=True, sharey=True), counts.groupby("mode"), strict=True
    ):
        rows = np.arange(len(part))
        for shift, (name, (colour, label)) in enumerate(bars.items(), start=-1):
            axes.barh(
                rows + 0.27 * shift,
                100 * part[name] / max(part[name].sum(), 1),
                0.25,
                color=colour,
                label=label,
            )
        known = 100 * paper[paper["mode"] == mode]["selected"].reindex(part["surface"])
        axes.plot(
            known, rows, "k*", markersize=10, markerfacecolor="white", label="published picks, where known"
        )
        axes.set(
            title=f"{mode}: {part['exhaustive'].sum()} certified tasks",
            xlabel="share (%)",
            ylim=(len(part) - 0.5, -0.5),
        )
        axes.set_yticks(rows, part["surface"], parse_math=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


@styled
def scaling_figure(measures: pd.DataFrame) -> Figure:
    figure = Figure((9, 4.2))
    panels = {"select_s": "time a task (s)", "lp_count": "LPs a task"}
    for axes, (name, label) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for method, colour, marker in zip(
            ("exhaustive", "ctcs", "certified-cold", "certified"),
            (GREY, ORANGE, GREEN, BLUE),
            "s^Do",
            strict=True,
        ):
            rows = measures[measures["method"] == method]
            if len(rows):
                axes.loglog(
                    rows["candidates"],
                    rows[name],
                    color=colour,
                    marker=marker,
                    label=f"{METHOD_NAMES[method]} ({rows['tasks'].max()} tasks)",
                )
        axes.set(xlabel="candidates", ylabel=label)
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
        axes.tick_params(which="minor", labelleft=False, labelbottom=False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
