"""ReCo's studies: the ablation, and the paper's Figs. 5 to 7."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reco.experiments import study_summaries as summaries
from reco.experiments.study_summaries import POLICIES, by_seed, claimed
from reco.experiments.summaries import published
from reco.identification.prediction import VELOCITIES
from reco.plots.identification import plot_forecasts
from reco.plots.style import BLUE, GREEN, GREY, ORANGE, RESPONSE_LABELS, styled

_COLOURS = {"unshaped": ORANGE, "shaped": BLUE}
_TERMS = {
    "without": (GREY, "--", "no periodic term"),
    "with": (GREEN, "-", "with it"),
    "shifted": (ORANGE, ":", "its phase shifted"),
}


def _star(axes: Axes, x: Sequence[float] | np.ndarray, y: Sequence[float] | pd.Series) -> None:
    axes.plot(x, y, "k*", markersize=11, markerfacecolor="white", label="published", clip_on=False, zorder=4)


def _pairs(axes: Axes, groups: dict[str, pd.DataFrame], paper: pd.DataFrame | None, label: str) -> None:
    """For each group, a bar for each kind of policy and a dot for each of its training seeds."""
    for shift, policy in zip((-0.19, 0.19), POLICIES, strict=True):
        places, values = np.arange(len(groups)) + shift, np.array([means[policy] for means in groups.values()])
        axes.bar(places, values.mean(axis=1), 0.36, color=_COLOURS[policy], label=policy)
        spread = 0.07 * (np.arange(values.shape[1]) - (values.shape[1] - 1) / 2)
        axes.plot(
            (places[:, None] + spread).ravel(), values.ravel(), "k.", markersize=4, label="one training seed"
        )
        if paper is not None:
            _star(axes, places, paper[policy])
    axes.set_xticks(range(len(groups)), list(groups))
    axes.set(ylabel=label, ylim=(0, None))


def _legend(figure: Figure) -> None:
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(entries.values()), list(entries), loc="outside upper center", ncols=len(entries))


@styled
def ablation_figure(runs: pd.DataFrame) -> Figure:
    figure, nominal, paper = Figure((8, 3.8)), runs[~runs["push"]], published("reco_table3")
    models = {"not identified": False, "identified": True}
    for axes, name in zip(figure.subplots(1, 2), ("position_rmse_m", "orientation_rmse_deg"), strict=True):
        groups = {
            label: by_seed(nominal[nominal["identified"] == flag], name) for label, flag in models.items()
        }
        known = {
            policy: paper[name][[summaries.cell_name(policy, flag) for flag in models.values()]].to_list()
            for policy in POLICIES
        }
        label = summaries.SCORES[name][0]
        _pairs(axes, groups, pd.DataFrame(known), label[0].lower() + label[1:])
        axes.set_xlabel(f"{nominal['reference'].nunique()} nominal runs; the published are on other paths")
    _legend(figure)
    return figure


@styled
def prediction_figure(errors: pd.DataFrame) -> Figure:
    figure = Figure((10, 3.8))
    error, gain, lag = figure.subplots(1, 3)
    horizons = {
        f"{horizon:.2f}": by_seed(part, "normalised_mse") for horizon, part in errors.groupby("horizon_s")
    }
    _pairs(
        error, horizons, published("reco_table4").loc[[f"mse_{name}" for name in horizons]], "normalised MSE"
    )
    error.set_xlabel("forecast horizon (s)")
    names = dict(zip(VELOCITIES, ("forward", "sideways", "yaw"), strict=True))
    for axes, column, label in ((gain, "gain", "gain (response / command)"), (lag, "tau_s", "lag (s)")):
        _pairs(
            axes,
            {names[str(name)]: by_seed(part, column) for name, part in errors.groupby("channel")},
            None,
            label,
        )
        axes.set_xlabel("velocity channel")
    _legend(figure)
    return figure


@styled
def transient_figure(examples: pd.DataFrame) -> Figure:
    figure = Figure((10, 5.6))
    grid = figure.subplots(3, 2, sharex=True, sharey="row")
    for column, policy in zip(grid.T, POLICIES, strict=True):
        for axes, channel in zip(column, VELOCITIES, strict=True):
            plot_forecasts(axes, examples[examples["policy"] == policy], channel)
            axes.set(xlabel="time (s)", ylabel=RESPONSE_LABELS[channel])
            axes.label_outer()
        column[0].set_title(policy)
    _legend(figure)
    return figure


@styled
def repeatability_figure(runs: pd.DataFrame) -> Figure:
    figure, arms = Figure((8, 3.8)), ("held", "moving")
    speed, height = figure.subplots(1, 2)
    for axes, column, scale, label, paper in (
        (speed, "vx_residual", 1, "forward speed (m/s)", published("reco_table4").loc[list(arms)]),
        (height, "height_residual", 1000, "height (mm)", None),
    ):
        means = summaries.residuals(runs, column)
        _pairs(axes, {f"arm {arm}": scale * means[arm] for arm in arms}, paper, f"residual RMS of {label}")
    _legend(figure)
    return figure


@styled
def strides_figure(samples: pd.DataFrame) -> Figure:
    figure = Figure((8, 5))
    grid = figure.subplots(2, 2, sharex=True, sharey=True)
    for (arm, policy), part in samples.groupby(["arm", "policy"]):
        axes, share = grid[int(arm == "moving"), POLICIES.index(str(policy))], part["phase"] / (2 * np.pi)
        axes.plot(share, part["base_vx"], ".", color=_COLOURS[str(policy)], markersize=3, alpha=0.7)
        means = part["base_vx"].groupby((16 * share).astype(int) % 16).mean()
        axes.stairs(
            means, np.linspace(0, 1, 17), baseline=None, color="k", label="mean in each of 16 phase bins"
        )
        axes.axhline(part["speed"].iloc[0], color=GREY, linestyle=":", label="command")
        axes.set(title=f"{policy}, arm {arm}", xlabel="gait phase (strides)", ylabel=RESPONSE_LABELS["vx"])
        axes.label_outer()
    _legend(figure)
    return figure


@styled
def ripple_figure(heights: pd.DataFrame) -> Figure:
    figure = Figure((7, 3.8))
    axes = figure.subplots()
    rise = 1000 * (heights - heights["measured"].mean())
    axes.plot(heights["time"], rise["measured"], "k.-", label="measured")
    for term, (colour, line, label) in _TERMS.items():
        axes.plot(heights["time"], rise[term], line, color=colour, linewidth=1.8, label=label)
    axes.set(
        xlabel="time since the forecast began (s), in steady walking", ylabel="trunk height about its mean (mm)"
    )
    _legend(figure)
    return figure


@styled
def ripple_error_figure(errors: pd.DataFrame) -> Figure:
    figure, errors = Figure((8, 3.8)), errors[errors["policy"] == "shaped"]
    titles = {"commands": "changing commands (the paper's protocol)", "steady": "steady walking"}
    for axes, (motion, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        seeds = errors[errors["motion"] == motion].pivot_table("height_mse", "training_seed", "term")[
            list(_TERMS)
        ]
        colours, _, labels = zip(*_TERMS.values(), strict=True)
        axes.bar(labels, 1000 * seeds.mean() ** 0.5, 0.6, color=colours)
        axes.plot(
            np.tile(range(3), len(seeds)),
            1000 * seeds.to_numpy().ravel() ** 0.5,
            "k.",
            markersize=4,
            label="one training seed",
        )
        if motion == "commands":
            _star(axes, [0, 1], [claimed("ripple_without"), claimed("ripple_with")])
        axes.set(title=title, ylabel="height forecast RMSE (mm)")
    _legend(figure)
    return figure
