"""Learning curves."""

import pandas as pd
from matplotlib.figure import Figure

from reco.plots.style import RESPONSE_LABELS, styled


@styled
def training_figure(curves: pd.DataFrame) -> Figure:
    figure = Figure((10, 4.6))
    panels = {
        "reward": "reward per step",
        "falls_per_minute": "falls per robot-minute",
        "action_std": "exploration noise",
    }
    errors = RESPONSE_LABELS | {
        "speed": "speed (m/s)",
        "position": "tool position (m)",
        "orientation": "tool orientation (rad)",
    }
    panels |= {
        f"error_{name}": f"error in {label}" for name, label in errors.items() if f"error_{name}" in curves
    }
    grid = figure.subplots(2, -(-len(panels) // 2), sharex=True)
    for axes in grid.flat[len(panels) :]:
        axes.remove()
    for axes, (name, label) in zip(grid.flat, panels.items(), strict=False):
        axes.plot(curves["samples"] / 1e6, curves[name], marker="." if len(curves) < 10 else "")
        axes.set(ylabel=label, ylim=(0, None))
    for axes in grid[1]:
        axes.set_xlabel("million samples")
    minutes = curves["seconds"].iloc[-1] / 60
    figure.suptitle(f"{minutes:.0f} minutes of training. The task hardens until 45% of the way.")
    return figure
