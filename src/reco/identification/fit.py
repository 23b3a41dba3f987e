"""Bounded nonlinear least squares on multi-step open-loop prediction error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from reco.arrays import Array
from reco.identification.model import RESPONSE_STATES, SHAPES, STATE_COLUMNS, ResponseModel
from reco.policy.commands import CHANNELS
from reco.policy.protocol import Interface
from reco.robot.loop import LOG_PERIOD, columns

HORIZON_STEPS = 50
_FITTED_STEPS = np.array([2, 5, 10, 15, 25, 35, 50])
_STRIDE = 23  # samples between the starts of two forecasts; no multiple of a stride, so all phases occur
_SIZES = [int(np.prod(shape)) for shape in SHAPES.values()]
# Start, bounds and typical size. The shortest time constant keeps RK2 stable at the MPC's step.
_PARAMETERS = {
    "gain": (1.0, -3.0, 3.0, 1.0),
    "tau": (0.2, 0.025, 3.0, 0.1),
    "height": (0.3, 0.1, 0.6, 0.01),
    "a0": (1e-3, -0.5, 0.5, 0.005),
    "a1": (1e-3, -1.0, 1.0, 0.005),
    "beta": (0.7, -2 * np.pi, 2 * np.pi, 1.0),
}


@dataclass(frozen=True)
class Forecasts:
    """Windows of recorded runs: `start` (n, 10), then `commands` (steps, n, 5) and `actual` (steps, n, 10)."""

    start: Array
    commands: Array
    actual: Array

    @classmethod
    def cut(cls, runs: Sequence[pd.DataFrame], stride: int = _STRIDE) -> "Forecasts":
        """Cut logs of runs on flat ground into windows of one second."""
        states, commands = [], []
        for run in runs:
            rows = np.arange(HORIZON_STEPS + 1)[:, None] + np.arange(0, len(run) - HORIZON_STEPS, stride)
            states.append(run[STATE_COLUMNS].to_numpy()[rows])
            commands.append(run[columns("command", CHANNELS)].to_numpy()[rows[:-1]])
        joined = np.concatenate(states, axis=1)
        return cls(joined[0], np.concatenate(commands, axis=1), joined[1:])

    def until(self, horizon: float) -> "Forecasts":
        steps = int(np.ceil(horizon / LOG_PERIOD - 1e-9))
        return Forecasts(self.start, self.commands[:steps], self.actual[:steps])

    def errors(self, model: ResponseModel) -> Array:
        """(steps, n, 6): predicted minus actual, for each of the model's responses."""
        return (model.predict(self.start, self.commands, LOG_PERIOD) - self.actual)[..., RESPONSE_STATES]


def model_from(values: Sequence[float] | Array, gait_hz: float) -> ResponseModel:
    parts = zip(SHAPES.values(), np.split(np.array(values), np.cumsum(_SIZES)[:-1]), strict=True)
    gain, tau, height, a0, a1, beta = (part.reshape(shape) for shape, part in parts)
    return ResponseModel(gain, tau, height, a0, a1, beta, float(gait_hz))


def fit(forecasts: Forecasts, interface: Interface) -> ResponseModel:
    return model_from(fit_parameters(forecasts, interface.obeys, interface.gait_hz), interface.gait_hz)


def fit_parameters(forecasts: Forecasts, obeys: Array, gait_hz: float) -> list[float]:
    """Those of the model whose forecasts err least, each response weighed by its own spread.

    The gains of commands that the policy lacks stay 0, as does the ripple if it has no gait clock.
    """
    free = np.repeat([name in ("gain", "tau", "height") or gait_hz > 0 for name in SHAPES], _SIZES)
    free[: len(CHANNELS)] = obeys
    start, lower, upper, scale = np.repeat([_PARAMETERS[name] for name in SHAPES], _SIZES, axis=0)[free].T
    spread = forecasts.actual[..., RESPONSE_STATES].std(axis=(0, 1))
    values = np.zeros(len(free))

    def residuals(fitted: Array) -> Array:
        values[free] = fitted
        return (forecasts.errors(model_from(values, gait_hz))[_FITTED_STEPS - 1] / spread).ravel()

    values[free] = least_squares(
        residuals, start, bounds=(lower, upper), x_scale=scale, ftol=1e-6, max_nfev=60
    ).x
    return values.tolist()
