"""One run, as in the paper's Fig. 4."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from reco.plots.style import BLUE, GREY, ORANGE, stamp, styled


@styled
def run_figure(trace: pd.DataFrame, scores: Mapping[str, Any], paper: pd.Series | None = None) -> Figure:
    """The path from above, then height, errors and commands against time. `paper` adds its RMSEs."""
    figure = Figure((10, 5.6))
    axes = figure.subplot_mosaic([["path", name] for name in ("height", "position", "orientation", "command")])
    path, time = axes.pop("path"), trace["time"]
    path.plot(trace["base_x"], trace["base_y"], color=ORANGE, label="trunk")
    path.plot(trace["tool_x"], trace["tool_y"], color=BLUE, label="tool")
    path.plot(trace["target_x"], trace["target_y"], "k--", linewidth=0.9, label="reference")
    path.plot(trace["target_x"][:1], trace["target_y"][:1], "ko", markersize=4, label="start")
    path.set(xlabel="x (m)", ylabel="y (m)")
    path.set_aspect("equal", adjustable="datalim")
    path.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=4)

    axes["height"].plot(time, trace["tool_z"], color=BLUE)
    axes["height"].plot(time, trace["target_z"], "k--", linewidth=0.9)
    axes["height"].set_ylabel("height (m)")
    for name, unit in (("position", "m"), ("orientation", "deg")):
        axes[name].plot(time, trace[f"{name}_{unit}"], color=BLUE)
        if paper is not None:
            axes[name].axhline(
                paper[f"{name}_rmse_{unit}"], color=GREY, linestyle=":", label="published RMSE, on another path"
            )
            axes[name].margins(y=0.35)
            axes[name].legend(loc="upper right", borderaxespad=0)
        axes[name].set(ylabel=f"{name}\nerror ({unit})", ylim=(0, None))
    for channel, label in (("vx", "forward (m/s)"), ("vy", "sideways (m/s)"), ("yaw_rate", "yaw (rad/s)")):
        axes["command"].plot(time, trace[f"command_{channel}"], linewidth=0.9, label=label)
    axes["command"].set(xlabel="time (s)", ylabel="commands")
    axes["command"].legend(loc="lower center", bbox_to_anchor=(0.5, 0.95), ncols=3)
    for name in ("height", "position", "orientation"):
        axes[name].sharex(axes["command"])
        axes[name].tick_params(labelbottom=False)
    figure.align_ylabels()
    errors = f"{scores['position_rmse_m']:.3f} m and {scores['orientation_rmse_deg']:.1f} deg RMSE"
    figure.suptitle(f"{scores['reference']}: {errors}{', fell' if scores['fell'] else ''}")
    return stamp(figure, "Simulation")
