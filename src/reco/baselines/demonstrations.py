"""Motions like a person's demonstrations with a hand-held gripper. They are generated, not recorded."""

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.policy.commands import POLICY_PERIOD
from reco.references.trajectory import Trajectory

DURATION = 7.0
_HOME = 0.47, 0.0, 0.78, 0.0, 0.0, 0.0  # the tool at rest: x, y, height, yaw, pitch (down) and roll
Move = tuple[float, Array]  # how many seconds it takes to reach a pose


def _grasp(rng: np.random.Generator, height: float, furthest: float = 0.72) -> Array:
    """A pose at a thing in front of the robot. The lower the thing, the more the hand points down."""
    x, y = rng.uniform(0.5, furthest), rng.uniform(-0.3, 0.3)
    attitude = np.arctan2(y, x) * 0.7, 1.15 - 1.4 * height, 0.0
    return np.r_[x, y, height, attitude + rng.uniform(-1, 1, 3) * (0.35, 0.25, 0.5)]


def _rearrange(rng: np.random.Generator) -> list[Move]:
    table, lift, moves = rng.uniform(0.15, 0.6), np.eye(6)[2], []
    for _ in range(4):
        grasp = _grasp(rng, table)
        above = grasp + rng.uniform(0.06, 0.18) * lift
        moves += [(rng.uniform(0.8, 1.5), above), (0.6, grasp), (rng.uniform(0.2, 0.6), grasp), (0.6, above)]
    return moves


def _push(rng: np.random.Generator) -> list[Move]:
    start = _grasp(rng, rng.uniform(0.15, 0.45), furthest=0.6)
    end = start + np.r_[rng.uniform(0.1, 1.0), rng.uniform(-0.2, 0.2), 0.0, 0.0, -0.15, 0.0]
    return [
        (1.5, start),
        (0.4, start),
        (rng.uniform(2.0, 3.5), end),
        (0.4, end),
        (1.2, end + np.array([-0.12, 0, 0.2, 0, -0.2, 0])),
    ]


def _carry(rng: np.random.Generator) -> list[Move]:
    """To a place that the robot can reach only by walking and turning."""
    start, end = _grasp(rng, rng.uniform(0.2, 0.7)), _grasp(rng, rng.uniform(0.2, 0.7))
    turn, way = rng.uniform(-1.2, 1.2), rng.uniform(0.1, 1.1) * np.exp(1j * rng.normal(0.0, 1.4))
    place = way + complex(*end[:2]) * np.exp(1j * turn)
    end[[0, 1, 3]] = place.real, place.imag, end[3] + turn
    lift = rng.uniform(0.05, 0.25) * np.eye(6)[2]
    return [(1.2, start), (0.2, start), (0.5, start + lift), (rng.uniform(3.0, 4.2), end + lift), (0.6, end)]


def _toss(rng: np.random.Generator) -> list[Move]:
    moves = []
    for _ in range(2):
        grasp, y = _grasp(rng, rng.uniform(0.15, 0.4)), rng.uniform(-0.15, 0.15)
        back = np.array([0.48, y, rng.uniform(0.5, 0.6), y, rng.uniform(0.2, 0.6), 0.0])
        release = np.array(
            [rng.uniform(0.65, 0.75), y, rng.uniform(0.65, 0.85), y, rng.uniform(-0.5, -0.1), 0.0]
        )
        moves += [(1.5, grasp), (0.4, grasp), (1.1, back), (rng.uniform(0.45, 0.7), release), (0.5, release)]
    return moves


def demonstration(rng: np.random.Generator) -> Trajectory:
    """Seven seconds of rearranging, pushing, carrying or tossing, for a robot at the origin that faces +x."""
    kind = (_rearrange, _push, _carry, _carry, _toss)[rng.integers(5)]
    durations, poses = zip((0.0, np.array(_HOME)), (0.2, np.array(_HOME)), *kind(rng), strict=True)
    time = POLICY_PERIOD * np.arange(round(DURATION / POLICY_PERIOD) + 1)
    index, share = np.divmod(np.interp(time, np.cumsum(durations), np.arange(len(poses))), 1)
    least_jerk = share**3 * (10 - 15 * share + 6 * share**2)
    path = np.column_stack(
        [np.interp(index + least_jerk, np.arange(len(poses)), column) for column in np.array(poses).T]
    )
    cycles = rng.uniform(0.3, 1.5, 6) * time[:, None]
    path += (
        rng.uniform(-1, 1, 6) * np.repeat([0.008, 0.03], 3) * np.sin(2 * np.pi * cycles)
    )  # a hand's unsteadiness
    return Trajectory(time, path[:, :3], Rotation.from_euler("ZYX", path[:, 3:]).as_quat(), kind.__name__[1:])
