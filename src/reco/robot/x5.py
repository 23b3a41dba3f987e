"""ARX X5 with its stock gripper. Frames and masses are arx5-sdk's, inertias the maker's (docs/robot.md)."""

from math import pi

import numpy as np

from reco.robot.description import X_AXIS, Y_AXIS, Z_AXIS, Arm, Joint, Link, Shape, Vector
from reco.robot.go2 import TRUNK

_FLIPPED = (pi, 0.0, 0.0)
_ALONG_X = (0.0, pi / 2, 0.0)


def _joint(number: int, axis: Vector, limits: tuple[float, float], torque: float, speed: float) -> Joint:
    # Armature and friction are not published; these are MuJoCo Menagerie's for the sister arm L5.
    return Joint(f"arm_joint{number}", axis, limits, torque, speed, armature=0.005, friction=0.3)


X5 = Arm(
    links=(
        Link(
            "arm_base",
            TRUNK.name,
            (0.085, 0.0, 0.094),
            mass=0.428,
            com=(0.0, 0.0, 0.030379),
            inertia=(170, 170, 160, 0, 0, 0),
            shapes=(Shape("cylinder", (0.03, 0.031), (0.0, 0.0, 0.031)),),
        ),
        Link(
            "arm_link1",
            "arm_base",
            (0.0, 0.0, 0.0603),
            mass=0.064,
            com=(0.005712, 0.000255, 0.017507),
            inertia=(80, 30, 80, 0, 10, 0),
            joint=_joint(1, Z_AXIS, (-3.14, 2.618), 20.0, 5.0),
            shapes=(Shape("box", (0.0295, 0.039, 0.0285), (0.0075, 0.0, 0.0285)),),
        ),
        Link(
            "arm_link2",
            "arm_link1",
            (0.02, 0.0, 0.0402),
            mass=1.165,
            com=(-0.132257, 0.000724, 0.000043),
            inertia=(510, 15990, 16050, 10, -40, 0),
            joint=_joint(2, Y_AXIS, (-0.05, 3.5), 20.0, 5.0),
            shapes=(Shape("capsule", (0.025, 0.132), (-0.132, 0.0, 0.0), _ALONG_X),),
        ),
        Link(
            "arm_link3",
            "arm_link2",
            (-0.264, 0.0, 0.0),
            mass=0.546,
            com=(0.190961, 0.000691, -0.053422),
            inertia=(360, 4230, 4200, -30, -390, 10),
            joint=_joint(3, Y_AXIS, (-0.1, 3.2), 15.0, 5.5),
            rpy=_FLIPPED,
            shapes=(Shape("capsule", (0.022, 0.1), (0.15, 0.0, -0.056), _ALONG_X),),
        ),
        Link(
            "arm_link4",
            "arm_link3",
            (0.245, 0.0, -0.056),
            mass=0.080971,
            com=(0.030923, 0.006611, -0.031385),
            inertia=(190, 230, 140, -20, -90, 20),
            joint=_joint(4, Y_AXIS, (-1.6, 1.55), 7.0, 5.5),
            shapes=(Shape("cylinder", (0.025, 0.025), (0.06575, -0.001, -0.06)),),
        ),
        Link(
            "arm_link5",
            "arm_link4",
            (0.06575, -0.001, -0.0825),
            mass=0.655,
            com=(0.004068, 0.000009, 0.051207),
            inertia=(830, 820, 260, 0, 70, 0),
            joint=_joint(5, Z_AXIS, (-1.57, 1.57), 5.0, 5.0),
            shapes=(Shape("cylinder", (0.031, 0.0565), (0.0, 0.0, 0.0585)),),
        ),
        Link(
            "arm_link6",
            "arm_link5",
            (0.02845, 0.0, 0.0825),
            mass=0.581,
            com=(0.054353, 0.0, 0.0),
            inertia=(380, 280, 500, 0, 0, 0),
            joint=_joint(6, X_AXIS, (-2.0, 2.0), 5.0, 5.0),
            rpy=_FLIPPED,
            shapes=(
                Shape("cylinder", (0.03, 0.03), (0.03, 0.0, 0.0), _ALONG_X),
                Shape("box", (0.012, 0.087, 0.03), (0.072, 0.0, 0.0)),  # the fingers' rail
                Shape("box", (0.0365, 0.02, 0.012), (0.1205, 0.0, 0.0)),  # the fingers, closed
            ),
        ),
    ),
    tool_pos=(0.145, 0.0, 0.0),
    home=(0.0, 1.1, 1.1, 0.0, 0.0, 0.0),
    kp=(80.0, 100.0, 100.0, 30.0, 20.0, 20.0),
    kd=(5.0, 5.0, 5.0, 1.5, 1.0, 0.7),
)
ARM_LOWER, ARM_UPPER = np.array([joint.limits for joint in X5.joints]).T
