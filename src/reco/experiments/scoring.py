"""The benchmark's scores of one run (docs/benchmark.md)."""

from typing import Any

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.references.trajectory import METRES_PER_RADIAN, Trajectory, angle_between
from reco.robot.interfaces import JOINT_NAMES, LEG_JOINTS
from reco.robot.loop import LOG_PERIOD, Log, columns, tool_path

POSITION_TOLERANCE, ORIENTATION_TOLERANCE_DEG = 0.15, 40.0
_LOOK_AHEAD, _LOOK_POINTS = 0.15, 16
_MIN_PROGRESS, _MIN_SHARE_WITHIN, _FINAL_HOLD = 0.97, 0.40, 0.5


def rms(values: Array) -> float:
    return float(np.sqrt(np.mean(np.square(values)))) if np.size(values) else np.nan


def _jerk(velocity: pd.DataFrame) -> float:
    return rms(np.linalg.norm(np.diff(velocity.to_numpy(), n=2, axis=0), axis=1) / LOG_PERIOD**2)


def _arc_reached(actual: Trajectory, reference: Trajectory) -> tuple[Array, Array]:
    """At each sample, the arc length reached and the reference's position there."""
    length, spacing = reference.arc_length[-1], _LOOK_AHEAD / (_LOOK_POINTS - 1)
    # Moving in whole spacings from 0, s only ever visits this grid, whose end is held.
    arcs = np.minimum(spacing * np.arange(np.ceil(length / spacing) + _LOOK_POINTS), length)
    path, index, reached = reference.at_arc(arcs), 0, np.zeros(len(actual.time), int)
    for sample, (pos, quat) in enumerate(zip(actual.pos, actual.quat_xyzw, strict=True)):
        ahead = slice(index, index + _LOOK_POINTS)
        turn = METRES_PER_RADIAN * angle_between(path.quat_xyzw[ahead], quat)
        index += int(np.argmin(np.sum((path.pos[ahead] - pos) ** 2, axis=1) + turn**2))
        reached[sample] = index
    return arcs[reached], path.pos[reached]


def tracking_errors(log: Log, reference: Trajectory, jitter: float = 0.0) -> pd.DataFrame:
    """One row for each scored sample.

    A sensor's noise adds arc length on the spot, where progress would stall. With `jitter` (m), which the
    benchmark does not use, progress is measured along the reference without it.
    """
    actual = tool_path(log.scored)
    wanted, path = reference.at(actual.time), reference
    if jitter:
        stamps = np.linspace(0, reference.duration, 2 + int(reference.duration / LOG_PERIOD))
        path = reference.at(stamps).without_jitter(jitter)
    length = path.arc_length[-1]
    arc, nearest = _arc_reached(actual, path)
    return pd.DataFrame(
        {
            "time": actual.time,
            "position_m": np.linalg.norm(actual.pos - wanted.pos, axis=1),
            "orientation_deg": np.degrees(angle_between(actual.quat_xyzw, wanted.quat_xyzw)),
            "lateral_m": np.linalg.norm(actual.pos - nearest, axis=1),
            "timing_m": np.abs(arc - np.interp(actual.time, path.time, path.arc_length)),
            "progress": arc / length
            if length >= _LOOK_AHEAD
            else np.minimum(actual.time / reference.duration, 1),
        }
    )


def score(log: Log, errors: pd.DataFrame) -> dict[str, Any]:
    """Every score of a run, from its `tracking_errors`. A fall in the lead-in leaves the errors NaN."""
    samples = log.scored
    within = (errors["position_m"] <= POSITION_TOLERANCE) & (
        errors["orientation_deg"] <= ORIENTATION_TOLERANCE_DEG
    )
    progress = errors["progress"].iloc[-1] if len(errors) else 0.0
    fault = log.summary.get("failed_solves", 0) > 0
    held = within.iloc[-round(_FINAL_HOLD / LOG_PERIOD) - 1 :].all()
    complete = progress >= _MIN_PROGRESS and held and within.mean() >= _MIN_SHARE_WITHIN
    return {
        "position_rmse_m": rms(errors["position_m"]),
        "orientation_rmse_deg": rms(errors["orientation_deg"]),
        "progress": float(progress),
        "success": bool(complete and not log.fell and not fault),
        "fell": log.fell,
        "lateral_rmse_m": rms(errors["lateral_m"]),
        "timing_rmse_m": rms(errors["timing_m"]),
        "tool_jerk": _jerk(samples[columns("tool_vel")]),
        "base_jerk": _jerk(samples[columns("base_vel")]),
        "leg_torque_rms": rms(samples[columns("torque", JOINT_NAMES[LEG_JOINTS])].to_numpy()),
        "base_speed": float(np.hypot(samples["base_vx"], samples["base_vy"]).mean()),
        **log.summary,
    }
