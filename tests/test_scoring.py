"""Scores of made-up runs whose answers can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from reco.experiments.scoring import score, tracking_errors
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import JOINT_NAMES
from reco.robot.loop import QUATERNION, Log, columns

TIME = np.arange(-100, 251) / 50
LINE = Trajectory(np.array([0.0, 4.0]), np.array([[0, 0, 0.5], [2, 0, 0.5]]), np.eye(4)[[3, 3]])


def scores(shift=(0, 0, 0), lag=0.0, degrees=0.0, reference=LINE, until=5.0, fell=False, failed=0):
    samples = pd.DataFrame({"time": TIME, "base_vx": 0.3, "base_vy": 0.4})
    samples[columns("tool")] = reference.at(TIME - lag).pos + shift
    samples[columns("tool", QUATERNION)] = Rotation.from_euler("x", degrees, degrees=True).as_quat()
    samples[columns("tool_vel")] = np.outer(TIME**2, (1.5, 2, 0))
    samples[columns("base_vel")], samples[columns("torque", JOINT_NAMES)] = 1.0, [3.0] * 12 + [9.0] * 6
    log = Log(samples[samples["time"] <= until], fell, {"failed_solves": failed})
    return score(log, tracking_errors(log, reference))


def test_a_constant_offset():
    expected = {
        "position_rmse_m": 0.05,
        "orientation_rmse_deg": 10,
        "lateral_rmse_m": 0.05,
        "progress": 1,
        "success": True,
    }
    expected |= {"tool_jerk": 5, "base_jerk": 0, "leg_torque_rms": 3, "base_speed": 0.5, "timing_rmse_m": 0}
    result = scores(shift=(0, 0.03, 0.04), degrees=10)
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=1e-6)


def test_a_lag_is_timing_error_and_not_lateral():
    result = scores(lag=0.2)
    assert result["lateral_rmse_m"] < 1e-9
    assert result["timing_rmse_m"] == pytest.approx(result["position_rmse_m"])


@pytest.mark.parametrize(
    "flaw",
    [
        {"fell": True},
        {"failed": 1},
        {"degrees": 41},
        {"shift": (0, 0.151, 0)},
        {"shift": (-0.08, 0, 0)},  # within tolerance throughout, but 96% of the way
        {"shift": np.outer(TIME == 4.6, (0, 0.2, 0))},  # one sample of the last half second
        {"shift": np.outer(TIME < 3.1, (0, 0.2, 0))},  # 38% of samples within tolerance
    ],
)
def test_each_condition_of_success_counts(flaw):
    assert scores()["success"] and not scores(**flaw)["success"]


def test_progress_of_a_short_reference_is_time_and_a_lead_in_fall_scores_nothing():
    still = Trajectory(LINE.time, LINE.pos[[0, 0]], LINE.quat_xyzw)
    assert scores(reference=still, until=1.0, fell=True)["progress"] == 0.25
    early = scores(until=-1.0, fell=True)
    assert early["progress"] == 0 and np.isnan(early["position_rmse_m"]) and not early["success"]
