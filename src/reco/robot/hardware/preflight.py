"""Checks that listen to the robot and move nothing."""

import time
from typing import NamedTuple

import numpy as np

from reco.errors import RecoError
from reco.robot import go2
from reco.robot.hardware.network import loaded_versions
from reco.robot.hardware.robot import HardwareRobot, Stopped

_WAIT, _LISTEN, _STILL = 15.0, 0.3, 0.5  # s, s, rad/s
_MIN_RATE, _MIN_BATTERY, _MAX_START_TEMPERATURE, _MAX_TILT_DEG = 200.0, 20, 60, 15.0


class Check(NamedTuple):
    check: str
    passed: bool
    found: str
    remedy: str


def _listen(robot: HardwareRobot, seconds: float) -> float:
    """How many states came each second."""
    ticks, started = set(), time.monotonic()
    while time.monotonic() < started + seconds:
        robot.board.watch(0.001)
        if robot.board.stopped:
            raise Stopped
        robot.poll()
        ticks.add(robot.legs_at)
    return (len(ticks) - 1) / seconds


def preflight(robot: HardwareRobot) -> list[Check]:
    board, mocap, deadline = robot.board, robot.mocap, time.monotonic() + _WAIT

    def heard() -> dict[str, tuple[float, str]]:
        return {
            "The Go2 is heard": (robot.legs_at, "Check the cable, `interface`, and this computer's address."),
            "The arm is heard": (board["arm_at"], "Check the arm's power, and that `can` is up."),
            "The watchdog runs": (board["watchdog_at"], "See messages.txt in the session's folder."),
        } | (
            {"Motion capture is heard": (mocap.seen_at, "Check `mocap_topic` and the domain.")} if mocap else {}
        )

    checks = [Check("Cyclone DDS", True, " and ".join(sorted(loaded_versions())), "")]
    while time.monotonic() < deadline:
        rate = _listen(robot, _LISTEN)
        if (
            min(at for at, _ in heard().values()) > time.monotonic() - _LISTEN
            and not robot.fault()
            and rate >= _MIN_RATE
            and np.abs(robot.read().joint_vel).max() < _STILL
        ):
            break
    for name, (at, remedy) in heard().items():
        checks.append(Check(name, bool(fresh := at > time.monotonic() - 0.2), "yes" if fresh else "no", remedy))
    if not (all(check.passed for check in checks) and (legs := robot.reading)):
        return checks

    state, limits = robot.read(), robot.limits
    tilt = np.degrees(np.arccos(min(state.up_b[2], 1.0)))
    felt = robot.odometry.rotation @ legs.acceleration_b
    beyond = np.maximum(limits.lower - state.joint_pos, state.joint_pos - limits.upper).max()
    speed, hottest, fault = np.abs(state.joint_vel).max(), max(legs.temperatures), robot.fault()
    found = [
        ("State rate", rate >= _MIN_RATE, f"{rate:.0f} Hz", "Use a cable, and close other programs."),
        ("Battery", legs.battery >= _MIN_BATTERY, f"{legs.battery}%", "Charge it."),
        ("Motors are cool", hottest <= _MAX_START_TEMPERATURE, f"{hottest} C", "Let them cool."),
        ("The trunk is level", tilt <= _MAX_TILT_DEG, f"{tilt:.1f} deg", "Put the robot upright on the floor."),
        (
            "The IMU agrees with itself",
            np.linalg.norm(felt - (0, 0, go2.GRAVITY)) < 1.5,
            f"{felt[2]:.1f} m/s² upwards",
            "Keep it still.",
        ),
        (
            "Joints are in range",
            beyond < 0.15,
            f"{max(beyond, 0):.2f} rad outside",
            "Power on with legs and arm folded.",
        ),
        ("The robot is still", speed < _STILL, f"{speed:.2f} rad/s", "Let go of the sticks."),
        ("Nothing would stop it", fault is None, fault or "yes", "Put that right."),
    ]
    if mocap:
        gap = np.degrees(np.arccos(min(mocap.rotation[2] @ state.up_b, 1.0)))
        found.append(
            (
                "Motion capture agrees on up",
                gap < 6.0,
                f"{gap:.1f} deg apart",
                "Set `mocap_up` and `marker_rpy_deg`.",
            )
        )
    try:
        found.append(("The built-in controller answers", True, robot.legs.built_in_mode() or "released", ""))
    except RecoError as error:
        found.append(("The built-in controller answers", False, str(error), "Wait until the Go2 has started."))
    return checks + [Check(name, bool(passed), text, remedy) for name, passed, text, remedy in found]
