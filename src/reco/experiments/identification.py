"""Identification runs across randomised domains, the fit, and its error on runs held out from it."""

from dataclasses import dataclass, replace
from html import escape

import numpy as np
import pandas as pd

from reco.errors import RecoError, require_count
from reco.experiments import playback
from reco.experiments.jobs import run_jobs
from reco.identification.excitation import KINDS
from reco.identification.fit import HORIZON_STEPS, Forecasts, fit_parameters, model_from
from reco.identification.model import RESPONSE_STATES, RESPONSES, ResponseModel
from reco.identification.prediction import prediction_errors
from reco.policy.commands import CHANNELS
from reco.policy.protocol import WalkingPolicy
from reco.robot.loop import LOG_PERIOD, columns

SOURCES = (*playback.SOURCES, "identification", "experiments/identification.py")
RUNS = {"quick": 9, "full": 54}  # fitted; a third as many more are held out
_USUAL_GAIN = 0.3  # below this, a policy is taken to ignore a command


@dataclass(frozen=True)
class Identification:
    """`errors`: held-out RMSE by horizon, with the fitted model and with commands taken as met at once.

    `example` and `prediction` are what the functions `example` and `prediction_errors` give of those runs.
    """

    model: ResponseModel
    errors: pd.DataFrame
    example: pd.DataFrame
    prediction: pd.DataFrame

    @property
    def normalised_mse(self) -> float:
        """Table IV's measure: 0 is wholly predictable, and 1 no better than guessing the mean."""
        return float(self.prediction["normalised_mse"].mean())

    def __str__(self) -> str:
        facts, gain = self.model.fit, self.model.gain
        by_horizon = self.prediction.pivot_table("normalised_mse", "channel", "horizon_s").rename(
            columns="{:g} s".format
        )
        lines = [
            self.model.table().to_string(na_rep="", float_format="{:.4f}".format),
            "\nFitted to {runs} simulated runs and tested on {held_out_runs}; {falls} more fell.".format_map(
                facts
            ),
            f"Normalised MSE of its velocity forecasts: {self.normalised_mse:.3f} (0 is wholly predictable).",
            by_horizon.rename_axis(columns=None).to_string(float_format="{:.3f}".format),
        ]
        for channel in np.array(CHANNELS)[(gain != 0) & (gain < _USUAL_GAIN)]:
            lines.append(
                f"It hardly follows {channel}, or does the opposite. Check that command's sign and scale."
            )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def _held_out_errors(model: ResponseModel, forecasts: Forecasts) -> pd.DataFrame:
    commanded = np.pad(forecasts.commands, ((0, 0), (0, 0), (0, 1))) + model.height * np.eye(6)[3]
    errors = {
        "identified": forecasts.errors(model),
        "instant": commanded - forecasts.actual[..., RESPONSE_STATES],
    }
    horizon = LOG_PERIOD * np.arange(1, HORIZON_STEPS + 1)
    return pd.concat(
        pd.DataFrame(np.sqrt(np.mean(error**2, axis=1)), columns=RESPONSES).assign(
            model=name, horizon_s=horizon
        )
        for name, error in errors.items()
    )


def example(model: ResponseModel, samples: pd.DataFrame) -> pd.DataFrame:
    """A run beside forecasts that restart from its measurements every second."""
    forecasts = Forecasts.cut([samples], stride=HORIZON_STEPS)
    predicted = model.predict(forecasts.start, forecasts.commands, LOG_PERIOD)
    parts = {"actual": forecasts.actual, "predicted": predicted}
    level = model.height * np.eye(6)[3]
    table = np.concatenate(
        [*(states[..., RESPONSE_STATES] - level for states in parts.values()), forecasts.commands], 2
    )
    names = [*(name for part in parts for name in columns(part, RESPONSES)), *columns("command", CHANNELS)]
    frame = pd.DataFrame(np.concatenate(table.swapaxes(0, 1)), columns=names)
    return frame.assign(time=LOG_PERIOD * (1 + frame.index))


def identify_policy(
    policy: WalkingPolicy, runs: int = RUNS["full"], seed: int = 0, workers: int = 0
) -> Identification:
    require_count("runs", runs, least=len(KINDS))
    require_count("seed", seed)
    jobs = [{"policy": policy, "seed": seed, "index": index} for index in range(runs + runs // 3)]
    played = playback.play(playback.excitation_run, jobs, workers)
    fitted, held_out = ([run for run in part if run is not None] for part in (played[:runs], played[runs:]))
    falls = len(played) - len(fitted) - len(held_out)
    if falls > len(played) / 4 or not held_out:
        raise RecoError(
            f"The policy fell in {falls} of {len(played)} identification runs. Check its joint order, gains "
            "and observations, narrow its commands, or train it for longer and with the arm on its back."
        )
    facts = {"runs": len(fitted), "held_out_runs": len(held_out), "falls": falls, "seed": seed}
    interface = policy.interface
    job = {"forecasts": Forecasts.cut(fitted), "obeys": interface.obeys, "gait_hz": interface.gait_hz}
    (parameters,) = run_jobs(fit_parameters, [job], SOURCES)
    model = replace(model_from(parameters, interface.gait_hz), policy=policy.digest, fit=facts)
    errors = _held_out_errors(model, Forecasts.cut(held_out))
    return Identification(model, errors, example(model, held_out[0]), prediction_errors(model, held_out))
