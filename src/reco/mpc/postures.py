"""The X5's inverse kinematics in closed form, for a level trunk, with the joints held to their limits.

The axes of joints 5 and 6 meet at the *wrist*. Joint 1 turns the plane in which joints 2 to 4 place it.
"""

from typing import NamedTuple

import numpy as np

from reco.arrays import Array
from reco.robot.x5 import X5

_OFFSETS = [np.array(link.pos) for link in X5.links]
MOUNT = _OFFSETS[0]  # of joint 1's axis, in the trunk frame
SHOULDER = MOUNT[2] + _OFFSETS[1][2] + _OFFSETS[2][2]  # above the trunk's origin
HAND = _OFFSETS[6][0] + X5.tool_pos[0]  # from the wrist to the tool
UPPER_ARM, FOREARM, LINK4 = -_OFFSETS[3][0], np.hypot(*_OFFSETS[4][::2]), _OFFSETS[5][0]
_SHOULDER_AHEAD, _FOREARM_RISE = _OFFSETS[2][0], np.arctan2(-_OFFSETS[4][2], _OFFSETS[4][0])
_LOWER, _UPPER = np.array([joint.limits for joint in X5.joints[1:]]).T


class Postures(NamedTuple):
    joints: Array  # (..., 5): joints 2 to 6
    position_error: Array  # m, of the wrist
    orientation_error: Array  # rad


def wrap(angle: Array) -> Array:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _turn(axis: int, angle: Array) -> Array:
    rotation, (i, j) = np.zeros((*np.shape(angle), 3, 3)), ((axis + 1) % 3, (axis + 2) % 3)
    rotation[..., axis, axis] = 1.0
    rotation[..., i, i] = rotation[..., j, j] = np.cos(angle)
    rotation[..., j, i] = np.sin(angle)
    rotation[..., i, j] = -rotation[..., j, i]
    return rotation


def _nearest_angle(axis: int, rotation: Array) -> Array:
    i, j = (axis + 1) % 3, (axis + 2) % 3
    return np.arctan2(rotation[..., j, i] - rotation[..., i, j], rotation[..., i, i] + rotation[..., j, j])


def _folded(elbow: Array) -> Array:
    """From the shoulder to link 4, as a complex number with the upper arm along the real axis."""
    return UPPER_ARM - FOREARM * np.exp(1j * (elbow + _FOREARM_RISE))


def wrist_in_plane(shoulder: Array, elbow: Array, bend: Array) -> tuple[Array, Array]:
    """For joints 2 to 4: the wrist, as distance + 1j * height above the shoulder, and link 4's elevation."""
    elevation = bend + elbow - shoulder
    link4 = _SHOULDER_AHEAD - _folded(elbow) * np.exp(-1j * shoulder)
    return link4 + LINK4 * np.exp(1j * elevation), elevation


def solve(
    bearing: Array, distance: Array, height: Array, tool_rotation: Array, margin: float = 0.0
) -> Postures:
    """Put the wrist `distance` from joint 1's axis along a world `bearing`, `height` above the shoulder.

    Those three broadcast. Joints stay `margin` inside their limits.
    """
    lower, upper = _LOWER + margin, _UPPER - margin
    wanted = _turn(2, -bearing) @ tool_rotation  # = Ry(-elevation) Rz(-joint 5) Rx(joint 6)
    elevation = np.arctan2(wanted[..., 2, 0], wanted[..., 0, 0])
    wrist = distance + 1j * height

    span = wrist - _SHOULDER_AHEAD - LINK4 * np.exp(1j * elevation)
    cosine = (np.abs(span) ** 2 - UPPER_ARM**2 - FOREARM**2) / (2 * UPPER_ARM * FOREARM)
    elbow = np.clip(np.pi - _FOREARM_RISE - np.arccos(np.clip(cosine, -1, 1)), lower[1], upper[1])
    shoulder = np.clip(np.pi / 2 + wrap(np.pi / 2 - np.angle(span / _folded(elbow))), lower[0], upper[0])

    # Once one wrist joint is at its limit, the others make up what they can, in turn.
    for again in (True, False):
        bend = np.clip(wrap(elevation + shoulder - elbow), lower[2], upper[2])
        elevation = bend + elbow - shoulder
        rest = _turn(1, elevation) @ wanted
        swing = np.clip(np.arctan2(-rest[..., 1, 0], rest[..., 0, 0]), lower[3], upper[3])
        rest = _turn(2, swing) @ rest
        roll = np.clip(_nearest_angle(0, rest), lower[4], upper[4])
        if again:
            elevation = -_nearest_angle(1, wanted @ _turn(0, -roll) @ _turn(2, swing))
    reached, _ = wrist_in_plane(shoulder, elbow, bend)
    trace = np.sum(rest * _turn(0, roll), axis=(-2, -1))
    joints = np.stack([shoulder, elbow, bend, swing, roll], axis=-1)
    return Postures(joints, np.abs(reached - wrist), np.arccos(np.clip((trace - 1) / 2, -1, 1)))
