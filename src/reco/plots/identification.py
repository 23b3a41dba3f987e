"""How well the response model predicts runs that it was not fitted to."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reco.plots.style import BLUE, GREY, ORANGE, RESPONSE_LABELS, styled


def plot_forecasts(axes: Axes, example: pd.DataFrame, name: str) -> None:
    """One response, its command, and its forecast from the start of each second."""
    if f"command_{name}" in example:
        axes.plot(example["time"], example[f"command_{name}"], "k--", linewidth=0.9, label="command")
    axes.plot(example["time"], example[f"actual_{name}"], color=BLUE, label="measured")
    for _, second in example.groupby(np.ceil(example["time"].round(3))):
        axes.plot(
            second["time"], second[f"predicted_{name}"], color=ORANGE, label="forecast, restarted each second"
        )


@styled
def forecast_figure(example: pd.DataFrame) -> Figure:
    figure = Figure((10, 6))
    shown = example[example["time"] <= 8.001]
    grid = figure.subplots(3, 2, sharex=True)
    for axes, (name, label) in zip(grid.T.flat, RESPONSE_LABELS.items(), strict=True):
        plot_forecasts(axes, shown, name)
        axes.set_ylabel(label)
    for axes in grid[-1]:
        axes.set_xlabel("time (s)")
    figure.legend(handles=grid[0, 0].lines[:3], loc="outside upper center", ncols=3)
    return figure


@styled
def forecast_error_figure(errors: pd.DataFrame) -> Figure:
    figure = Figure((9, 4.6))
    grid = figure.subplots(2, 3, sharex=True)
    models = {
        "identified": (BLUE, "-", "identified model"),
        "instant": (GREY, "--", "commands taken as met at once"),
    }
    for axes, (name, label) in zip(grid.flat, RESPONSE_LABELS.items(), strict=True):
        for model, (colour, line, legend) in models.items():
            rows = errors[errors["model"] == model]
            axes.plot(rows["horizon_s"], rows[name], line, color=colour, label=legend)
        axes.set(ylabel=f"RMSE, {label}", ylim=(0, 1.1 * errors[name].max()))
    for axes in grid[-1]:
        axes.set_xlabel("forecast horizon (s)")
    figure.legend(handles=grid[0, 0].lines[:], loc="outside upper center", ncols=2)
    return figure
