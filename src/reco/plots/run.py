"""One run, as in the paper's Fig. 4."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from reco.plots.style import BLUE, CONTROLLER_COLOURS, GREY, ORANGE, RESPONSE_LABELS, stamp, styled
from reco.policy.commands import CHANNELS


@styled
def run_figure(trace: pd.DataFrame, scores: Mapping[str, Any], paper: pd.Series | None = None) -> Figure:
    """The path from above, height and errors, and commands against response. `paper` adds its RMSEs."""
    figure = Figure((11, 7.2))
    left = ("path", "path", "tool_height", "position", "orientation")
    axes = figure.subplot_mosaic([list(row) for row in zip(left, CHANNELS, strict=True)])
    path, time = axes.pop("path"), trace["time"]
    dashed: dict[str, Any] = {"color": "k", "linestyle": "--", "linewidth": 0.9}
    path.plot(trace["base_x"], trace["base_y"], color=ORANGE, label="trunk")
    path.plot(trace["tool_x"], trace["tool_y"], color=BLUE, label="tool")
    path.plot(trace["target_x"], trace["target_y"], label="reference", **dashed)
    path.plot(trace["target_x"][:1], trace["target_y"][:1], "ko", markersize=4, label="start")
    path.set(xlabel="x (m)", ylabel="y (m)")
    path.set_aspect("equal", adjustable="datalim")
    path.legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=4)

    axes["tool_height"].plot(time, trace["tool_z"], color=BLUE)
    axes["tool_height"].plot(time, trace["target_z"], **dashed)
    axes["tool_height"].set_ylabel("tool\nheight (m)")
    for name, unit in (("position", "m"), ("orientation", "deg")):
        axes[name].plot(time, trace[f"{name}_{unit}"], color=BLUE)
        if paper is not None:
            axes[name].axhline(
                paper[f"{name}_rmse_{unit}"], color=GREY, linestyle=":", label="published RMSE, on another path"
            )
            axes[name].margins(y=0.35)
            axes[name].legend(loc="upper right", borderaxespad=0)
        axes[name].set(ylabel=f"{name}\nerror ({unit})", ylim=(0, None))
    for channel in CHANNELS:
        axes[channel].plot(
            time, trace[f"response_{channel}"], color=ORANGE, linewidth=0.9, label="trunk's response"
        )
        axes[channel].plot(time, trace[f"command_{channel}"], color="k", linewidth=0.7, label="command")
        axes[channel].set_ylabel(RESPONSE_LABELS[channel].replace(" (", "\n("))
    axes[CHANNELS[0]].legend(loc="lower center", bbox_to_anchor=(0.5, 1.0), ncols=2)
    for name, panel in axes.items():
        if name != "orientation":
            panel.sharex(axes["orientation"])
        panel.tick_params(labelbottom=(last := name in ("orientation", CHANNELS[-1])))
        panel.set_xlabel("time (s)" if last else "")
    figure.align_ylabels()
    errors = f"{scores['position_rmse_m']:.3f} m and {scores['orientation_rmse_deg']:.1f} deg RMSE"
    figure.suptitle(
        f"{scores['controller']} on {scores['reference']}: {errors}{', fell' if scores['fell'] else ''}"
    )
    return stamp(figure, "Simulation")


@styled
def overlay_figure(traces: pd.DataFrame, scores: Mapping[str, Mapping[str, Any]]) -> Figure:
    """Every controller's tool on one reference. A cross marks a fall."""
    figure = Figure((11, 6.2))
    axes = figure.subplot_mosaic([["path", name] for name in ("tool_z", "position_m", "orientation_deg")])
    path, runs = axes.pop("path"), dict(list(traces.groupby("controller", sort=False)))
    for name, trace in runs.items():
        look: dict[str, Any] = {"color": CONTROLLER_COLOURS[name], "linewidth": 1.1, "markevery": [-1]}
        look |= {"marker": "x" if scores[name]["fell"] else "", "zorder": 3 if name == "reco" else 2}
        path.plot(trace["tool_x"], trace["tool_y"], label=name, **look)
        for column, panel in axes.items():
            panel.plot(trace["time"], trace[column], **look)
    longest = max(runs.values(), key=len)
    dashed: dict[str, Any] = {"linewidth": 0.9, "zorder": 4}
    path.plot(
        longest["target_x"],
        longest["target_y"],
        "k--o",
        markevery=[0],
        markersize=4,
        label="reference, from its start",
        **dashed,
    )
    path.set(xlabel="x (m)", ylabel="y (m)")
    path.set_aspect("equal", adjustable="datalim")
    axes["tool_z"].plot(longest["time"], longest["target_z"], "k--", **dashed)
    axes["tool_z"].set(ylabel="tool height (m)")
    axes["position_m"].set(ylabel="position error (m)", yscale="log", ylim=(1e-3, None))
    axes["position_m"].yaxis.set_major_formatter("{x:g}")
    axes["orientation_deg"].set(ylabel="orientation error (deg)", xlabel="time (s)", ylim=(0, None))
    figure.legend(loc="outside right upper")
    figure.suptitle(f"The tool along {next(iter(scores.values()))['reference']}")
    return figure
