"""Unitree Go2. Figures are from Unitree's URDF and MJCF (see docs/robot.md); 15.206 kg."""

from math import pi

import numpy as np

from reco.arrays import Array
from reco.robot.description import ORIGIN, X_AXIS, Y_AXIS, Joint, Link, Shape

LEGS = ("FL", "FR", "RL", "RR")
DIAGONALS = (0, 3), (1, 2)  # the legs that trot together
FRONT = np.array([1.0, 1.0, -1.0, -1.0])
LEFT = np.array([1.0, -1.0, 1.0, -1.0])
HIP_X, HIP_Y, THIGH_Y, SEGMENT = 0.1934, 0.0465, 0.0955, 0.213
FOOT_RADIUS, FOOT_CENTRE = 0.022, (-0.002, 0.0, -SEGMENT)
CHIN = Shape("sphere", (0.047,), (0.293, 0.0, -0.06))

# Feet under the hips, with the trunk NOMINAL_HEIGHT above the ground.
STANCE = np.tile([0.0, 0.86, -1.72], 4)
NOMINAL_HEIGHT = 0.30
GRAVITY = 9.81  # m/s^2, as in MuJoCo

TRUNK = Link(
    "trunk",
    "world",
    ORIGIN,
    mass=6.921,
    com=(0.021112, 0.0, -0.005366),
    inertia=(24480, 98077, 107000, 121.66, 1484.9, -31.2),
    shapes=(
        Shape("box", (0.1881, 0.04675, 0.057)),
        Shape("cylinder", (0.05, 0.045), (0.285, 0.0, 0.01)),
        CHIN,
    ),
)


def _leg(leg: str, sx: float, sy: float) -> tuple[Link, ...]:
    """One leg, mirrored from the front left one by the signs sx (front) and sy (left)."""
    thigh_limits = (-1.5708, 3.4907) if sx > 0 else (-0.5236, 4.5379)
    hip = Link(
        f"{leg}_hip",
        TRUNK.name,
        (HIP_X * sx, HIP_Y * sy, 0.0),
        mass=0.678,
        com=(-0.0054 * sx, 0.00194 * sy, -0.000105),
        inertia=(480, 884, 596, -3.01 * sx * sy, 1.11 * sx, -1.42 * sy),
        joint=Joint(f"{leg}_hip_joint", X_AXIS, (-1.0472, 1.0472), 23.7, 30.1, 0.01, 0.2),
        shapes=(Shape("cylinder", (0.046, 0.02), (0.0, 0.08 * sy, 0.0), (pi / 2, 0.0, 0.0)),),
    )
    thigh = Link(
        f"{leg}_thigh",
        hip.name,
        (0.0, THIGH_Y * sy, 0.0),
        mass=1.152,
        com=(-0.00374, -0.0223 * sy, -0.0327),
        inertia=(5840, 5800, 1030, 87.2 * sy, -289, 808 * sy),
        joint=Joint(f"{leg}_thigh_joint", Y_AXIS, thigh_limits, 23.7, 30.1, 0.01, 0.2),
        shapes=(Shape("box", (0.017, 0.01225, SEGMENT / 2), (0.0, 0.0, -SEGMENT / 2)),),
    )
    calf = Link(
        f"{leg}_calf",
        thigh.name,
        (0.0, 0.0, -SEGMENT),
        mass=0.241352,
        com=(0.006296, -0.000622 * sy, -0.141417),
        inertia=(1463.5, 1490.0, 53.27, 0.22 * sy, 5.97, 12.25 * sy),
        joint=Joint(f"{leg}_calf_joint", Y_AXIS, (-2.7227, -0.83776), 45.43, 15.7, 0.01, 0.2),
        shapes=(
            Shape("cylinder", (0.013, 0.06), (0.01, 0.0, -0.06), (0.0, -0.2, 0.0)),
            Shape("cylinder", (0.011, 0.0325), (0.02, 0.0, -0.148), (0.0, 0.05, 0.0)),
            Shape("sphere", (FOOT_RADIUS,), FOOT_CENTRE, name=f"{leg}_foot"),
        ),
    )
    return hip, thigh, calf


LINKS = (TRUNK, *(link for leg in zip(LEGS, FRONT, LEFT, strict=True) for link in _leg(*leg)))
JOINTS = tuple(link.joint for link in LINKS if link.joint)


def feet_b(leg_pos: Array, calf_share: float = 1.0) -> Array:
    """Foot centres (..., 4, 3) in the trunk frame, from joint angles (..., 12). Share 0 gives knees."""
    hip, thigh = leg_pos[..., 0::3], leg_pos[..., 1::3]
    calf = thigh + leg_pos[..., 2::3]
    down = SEGMENT * (np.cos(thigh) + calf_share * np.cos(calf))
    sin_hip, cos_hip = np.sin(hip), np.cos(hip)
    feet = np.empty((*hip.shape, 3))
    feet[..., 0] = HIP_X * FRONT - SEGMENT * (np.sin(thigh) + calf_share * np.sin(calf))
    feet[..., 1] = (HIP_Y + THIGH_Y * cos_hip) * LEFT + down * sin_hip
    feet[..., 2] = THIGH_Y * LEFT * sin_hip - down * cos_hip
    return feet
