"""Learning curves."""

import pandas as pd
from matplotlib.figure import Figure

from reco.plots.style import RESPONSE_LABELS, styled
from reco.policy.commands import CHANNELS


@styled
def training_figure(curves: pd.DataFrame) -> Figure:
    figure = Figure((10, 4.6))
    panels = {
        "reward": "reward per step",
        "falls_per_minute": "falls per robot-minute",
        "action_std": "exploration noise",
    }
    panels |= {f"error_{name}": f"error in {RESPONSE_LABELS[name]}" for name in CHANNELS}
    grid = figure.subplots(2, 4, sharex=True)
    for axes, (name, label) in zip(grid.flat, panels.items(), strict=True):
        axes.plot(curves["samples"] / 1e6, curves[name], marker="." if len(curves) < 10 else "")
        axes.set(ylabel=label, ylim=(0, None))
    for axes in grid[1]:
        axes.set_xlabel("million samples")
    minutes = curves["seconds"].iloc[-1] / 60
    figure.suptitle(f"{minutes:.0f} minutes of training. The task hardens until 45% of the way.")
    return figure
