"""Plans where the trunk stands and how the arm folds along a whole reference, by dynamic programming.

A state is a *place* (the wrist's bearing and distance from the arm's base) and the trunk's yaw. Points in
the plane are complex numbers. A cost of 1 is a radian of tool error for a second. The ground is taken as
level, since a controller cannot see it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from tqdm import tqdm

from reco.arrays import Array
from reco.mpc import postures
from reco.mpc.costs import BODY_RADII, body_distance
from reco.mpc.postures import HAND, MOUNT, SHOULDER, wrap
from reco.policy.commands import HEIGHT
from reco.policy.protocol import Interface
from reco.references.trajectory import Trajectory
from reco.robot.go2 import NOMINAL_HEIGHT
from reco.robot.interfaces import ARM_JOINTS, RobotState
from reco.robot.x5 import X5

STEP = 0.3  # s
_BEARINGS, _YAWS = (2 * np.pi * np.arange(count) / count for count in (48, 24))
_DISTANCES = np.linspace(-0.12, 0.58, 8)
_GRID = (len(_BEARINGS), len(_DISTANCES))
_PLACES = np.arange(np.prod(_GRID))
_TO_WRIST = np.outer(np.exp(1j * _BEARINGS), _DISTANCES).ravel()
_JOINT1 = wrap(np.repeat(_BEARINGS, len(_DISTANCES))[:, None] - _YAWS)
# In one step, a place is reached from the neighbours in its column of _FROM, and a yaw from the next ones.
_MOVES = np.array([(turn, reach) for turn in range(-4, 5) for reach in (-1, 0, 1)]).T[..., None]
_FROM = np.ravel_multi_index(tuple(np.indices(_GRID).reshape(2, 1, -1) + _MOVES), _GRID, ("wrap", "clip"))
_TURNS = np.array([0, -1, 1])
_HEADINGS = np.exp(-1j * _YAWS[: len(_YAWS) // 2, None, None]).astype(np.complex64)

_WRIST_HEIGHTS = (0.07, 1.12)  # m; a target beyond them only says which way to stretch
_JOINT_SPEEDS = np.array([1.5, 1.7, 3.5, 3.5, 3.5])  # rad/s, of joints 2 to 6
_JOINT_MARGIN, _EASY_WRIST, _EASY_ELBOW = 0.05, (1.15, 1.15, 1.6), 0.65  # rad
_WALKING_SHARE = 0.85  # of the policy's speeds, which leaves the MPC some in hand
_HAND_ROOM = 0.2  # m from the body, within which a hand that swings round can catch on it
_POSITION, _COLLISION, _CROWDING, _CROUCH = 17.0, 30.0, 4.0, 0.3  # per m^2
_POSTURE, _WRIST, _FOLD, _JUMP = 0.002, 0.02, 2.0, 2.5  # per rad^2
_WALK, _HURRY, _TURN, _ARM_MOTION = 0.004, 0.3, 0.002, 0.0005
_JOINT1_COST = 0.003 * _JOINT1**2 + 10 * np.maximum(np.abs(_JOINT1) - 2.0, 0.0) ** 2


def _hinge(excess: Array) -> Array:
    return np.maximum(excess, 0.0)


class _Stances(NamedTuple):
    """For one target: the wrist's xy, and at each place the best that the arm and the trunk's height can do."""

    wrist: complex
    joints: Array
    trunk_height: Array
    cost: Array


def _stances(tool: Array, rotation: Array, trunk_heights: Array, places: Array = _PLACES) -> _Stances:
    wrist, trunk = tool - HAND * rotation[:, 0], trunk_heights[:, None]
    bearing, distance = np.unravel_index(places, _GRID)
    height = np.clip(wrist[2], *_WRIST_HEIGHTS) - trunk - SHOULDER
    arm = postures.solve(_BEARINGS[bearing], _DISTANCES[distance], height, rotation, _JOINT_MARGIN)
    cost = arm.orientation_error**2 + _POSITION * arm.position_error**2
    cost += _CROUCH * (trunk - NOMINAL_HEIGHT) ** 2 + _FOLD * _hinge(_EASY_ELBOW - arm.joints[..., 1]) ** 2
    cost += _POSTURE * np.sum((arm.joints - X5.home[1:]) ** 2, axis=-1)
    cost += _WRIST * np.sum(_hinge(np.abs(arm.joints[..., 2:]) - _EASY_WRIST) ** 2, axis=-1)
    best = cost.argmin(axis=0), np.arange(len(places))
    return _Stances(complex(*wrist[:2]), arm.joints[best], trunk_heights[best[0]], cost[best])


def _state_costs(stances: _Stances, tool: Array, rotation: Array) -> Array:
    """(place, yaw): the cost of a step spent there."""
    cost = stances.cost[:, None] + _JOINT1_COST
    for name, back in (("arm_link6", X5.tool_pos[0]), ("tool", 0.0)):
        x, y, z = tool - back * rotation[:, 0]
        if body_distance(0.0, 0.0, z - stances.trunk_height.max(), np) < _HAND_ROOM:
            point_b = (_TO_WRIST + complex(x, y) - stances.wrist)[:, None] * np.exp(-1j * _YAWS) + MOUNT[0]
            clear = body_distance(point_b.real, point_b.imag, z - stances.trunk_height[:, None], np)
            cost += _COLLISION * _hinge(BODY_RADII[name] + 0.02 - clear) ** 2
            cost += bool(back) * _CROWDING * _hinge(_HAND_ROOM - clear) ** 2
    return (STEP * cost).astype(np.float32)


def _move_costs(before: _Stances, after: _Stances, speeds: Array) -> Array:
    """(yaw, neighbour, place): the cost of coming from there. Opposite yaws cost alike, so half serve."""
    change = after.joints.T[:, None] - before.joints.T.take(_FROM, axis=1)
    allowed = STEP * _JOINT_SPEEDS[:, None, None]
    excess = change - np.minimum(np.maximum(change, -allowed), allowed)
    # Joints 4 and 6 line up as joint 5 nears its limits, and can then trade angle without moving the tool.
    squared = np.sum(excess**2, axis=0) + 2 * excess[2] * excess[4] * np.sin(after.joints[:, 3])
    # A jump is spread evenly about its moment, so the error rises to half of it and falls again.
    arm = _JUMP * squared / 12 * np.abs(change).max(axis=0) / _JOINT_SPEEDS[-1]
    arm += _ARM_MOTION * np.sum(change**2, axis=0) / STEP
    velocity = (after.wrist - before.wrist - _TO_WRIST + _TO_WRIST[_FROM]) / STEP
    velocity_h = velocity.astype(np.complex64) * _HEADINGS
    # These arrays are the route's largest, so they are worked on in place.
    effort, hurry = velocity_h.real / speeds[0], velocity_h.imag / speeds[1]
    effort *= effort
    effort += np.square(hurry, out=hurry)
    np.square(np.maximum(np.subtract(effort, 1, out=hurry), 0.0, out=hurry), out=hurry)
    effort *= _WALK
    effort += np.multiply(hurry, _HURRY, out=hurry)
    effort *= STEP
    effort += arm.astype(np.float32)
    return effort


def _least(options: Array) -> tuple[Array, Array]:
    """The minimum along the first axis, and its first index. NumPy's argmin is far slower on that axis."""
    least, countdown = options.min(axis=0), np.arange(len(options), 0, -1, dtype=np.uint8)[:, None, None]
    return least, len(options) - ((options == least).view(np.uint8) * countdown).max(axis=0)


def _start_costs(stances: _Stances, state: RobotState) -> Array:
    yaw, joints = state.yaw_pitch_roll[0], state.joint_pos[ARM_JOINTS]
    mount = complex(*state.pos_w[:2]) + MOUNT[0] * np.exp(1j * yaw)
    cost = 100 * np.abs(stances.wrist - _TO_WRIST - mount) ** 2 + np.sum((stances.joints - joints[1:]) ** 2, 1)
    return (cost[:, None] + 10 * wrap(_YAWS - yaw) ** 2 + (_JOINT1 - joints[0]) ** 2).astype(np.float32)


def _cheapest_states(
    targets: list[tuple[Array, Array]], state: RobotState, heights: Array, speeds: Array
) -> list[tuple[int, int]]:
    before = _stances(*targets[0], heights)
    total, choices = _start_costs(before, state), []
    for tool, rotation in tqdm(targets[1:], "planning the route", leave=False, mininterval=1, delay=3):
        after = _stances(tool, rotation, heights)
        turns = [np.roll(total.T, -turn, axis=0) + _TURN * abs(turn) for turn in _TURNS.tolist()]
        turned, turn = _least(np.stack(turns))
        moved = turned.reshape(2, -1, len(_PLACES)).take(_FROM, axis=2)
        moved += _move_costs(before, after, speeds)
        least, move = _least(np.moveaxis(moved.reshape(len(_YAWS), *_FROM.shape), 1, 0))
        choices.append((move.T, turn.T))
        total, before = least.T + _state_costs(after, tool, rotation), after
        total -= total.min()
    states = [divmod(int(total.argmin()), len(_YAWS))]
    for move, turn in reversed(choices):
        place, yaw = states[-1]
        place = _FROM[move[place, yaw], place]
        states.append((place, (yaw + _TURNS[turn[place, yaw]]) % len(_YAWS)))
    return states[::-1]


def _spread_jumps(joints: Array) -> Array:
    """The mean of `joints` slowed to their speeds forwards, and backwards, in time."""
    both = np.stack([joints, joints[::-1]], axis=1)
    for before, after in pairwise(both):
        after[:] = np.clip(after, before - STEP * _JOINT_SPEEDS, before + STEP * _JOINT_SPEEDS)
    return (both[:, 0] + both[::-1, 1]) / 2


def plan_route(
    reference: Trajectory, state: RobotState, interface: Interface, ground: float = 0.0
) -> tuple[Array, Array]:
    """Times, and the trunk's xy and the arm's joints at each, from `state` on ground at the height `ground`."""
    time = reference.time[0] + STEP * np.arange(int(reference.duration / STEP) + 4)
    poses, (lower, upper) = reference.at(time), interface.bounds
    targets = list(zip(poses.pos - (0, 0, ground), poses.rotation.as_matrix(), strict=True))
    heights = NOMINAL_HEIGHT + np.unique([lower[HEIGHT], 0.0, upper[HEIGHT]])
    speeds = np.maximum(_WALKING_SHARE * (upper - lower)[:2] / 2, 0.1).astype(np.float32)
    rows = []
    for (place, yaw), (tool, rotation) in zip(
        _cheapest_states(targets, state, heights, speeds), targets, strict=True
    ):
        stance = _stances(tool, rotation, heights, np.array([place]))
        trunk = stance.wrist - _TO_WRIST[place] - MOUNT[0] * np.exp(1j * _YAWS[yaw])
        rows.append([trunk.real, trunk.imag, _JOINT1[place, yaw], *stance.joints[0]])
    route = np.array(rows)
    return time, np.c_[
        gaussian_filter1d(route[:, :3], 0.8, axis=0, mode="nearest"), _spread_jumps(route[:, 3:])
    ]
