"""How predictable a policy is (Table IV), and how promptly it answers: a sluggish one is easy to predict."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.identification.fit import Forecasts
from reco.identification.model import PHASE, RESPONSE_STATES, RESPONSES, ResponseModel
from reco.robot.loop import LOG_PERIOD

HORIZONS = (0.25, 0.5, 1.0)  # s
VELOCITIES = RESPONSES[:3]
_PHASE_BINS = 16


def at_horizons(errors: Array, horizons: Sequence[float]) -> Array:
    """`errors` (steps, ...), one log period apart from the first on, interpolated at `horizons`."""
    steps = np.array(horizons) / LOG_PERIOD - 1
    before, after = np.floor(steps + 1e-9).astype(int), np.ceil(steps - 1e-9).astype(int)
    share = (steps - before).reshape(-1, *[1] * (errors.ndim - 1))
    return errors[before] + share * (errors[after] - errors[before])


def phase_residual(values: Array, phase: Array) -> Array:
    """`values` less their mean in each of 16 bins of the gait's `phase`."""
    bins = (phase * _PHASE_BINS / (2 * np.pi)).astype(int) % _PHASE_BINS
    return values - pd.Series(values).groupby(bins).transform("mean").to_numpy()


def prediction_errors(model: ResponseModel, runs: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """A row for each run, horizon and commanded velocity: the open-loop `mse`, and `normalised_mse`.

    That is over the channel's measured variance in all the runs together. `aperiodic_mse` is the same without
    the part of the error that repeats with the gait, which Eq. 6 has no term for.
    """
    cuts = [Forecasts.cut([run]) for run in runs]
    run = np.repeat(range(len(cuts)), [len(cut.start) for cut in cuts])
    errors = np.concatenate([at_horizons(cut.errors(model), HORIZONS) for cut in cuts], axis=1)
    variance = np.concatenate([cut.actual for cut in cuts], axis=1)[..., RESPONSE_STATES].var(axis=(0, 1))
    # The clock is steady, so the phase at a forecast's start stands for that at any one horizon.
    phase, parts = np.concatenate([cut.start[:, PHASE] for cut in cuts]), []
    for (row, horizon), channel in product(enumerate(HORIZONS), np.flatnonzero(model.gain[:3])):
        error = errors[row, :, channel]
        aperiodic = phase_residual(error, phase) + error.mean()
        squares = {"mse": error**2, "normalised_mse": error**2 / variance[channel]}
        means = pd.DataFrame(squares | {"aperiodic_mse": aperiodic**2 / variance[channel]}).groupby(run).mean()
        facts = {"horizon_s": horizon, "channel": VELOCITIES[channel]}
        parts.append(
            means.reset_index(names="run").assign(**facts, gain=model.gain[channel], tau_s=model.tau[channel])
        )
    return pd.concat(parts, ignore_index=True)
