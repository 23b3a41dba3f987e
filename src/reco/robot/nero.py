"""AgileX NERO with its gripper, and the support frame on the Go2's side (sources in docs/robot.md)."""

from math import pi

from reco.robot.description import ORIGIN, Z_AXIS, Arm, Joint, Link, Shape, Vector
from reco.robot.go2 import TRUNK

MOUNT = (0.0, 0.0, 0.094)
# The frame's face: this far to the trunk's left, and spanning these heights about its origin.
FRAME_OFFSET, FRAME_BOTTOM, FRAME_TOP = 0.22, -0.08, 0.10
_FRAME_HALF_SIZE = (0.15, 0.003, (FRAME_TOP - FRAME_BOTTOM) / 2)
SUPPORT_FRAME = Link(
    "support_frame",
    TRUNK.name,
    (0.0, FRAME_OFFSET - _FRAME_HALF_SIZE[1], (FRAME_TOP + FRAME_BOTTOM) / 2),
    mass=0.5,
    com=ORIGIN,
    inertia=(1351.5, 5100, 3751.5, 0, 0, 0),
    shapes=(Shape("box", _FRAME_HALF_SIZE),),
)
_ALONG_Y = (pi / 2, 0.0, 0.0)


def _joint(number: int, lower: float, upper: float, torque: float) -> Joint:
    # No ratings are published: the torque is the protocol's range, and the rest is our choice.
    return Joint(f"arm_joint{number}", Z_AXIS, (lower, upper), torque, 5.0, armature=0.01, friction=0.3)


def nero(mount: Vector = MOUNT) -> Arm:
    """The arm at `mount` in the trunk frame, turned half round so that it bends forwards."""
    links = (
        Link(
            "arm_base",
            TRUNK.name,
            mount,
            mass=1.064584,
            com=(-0.003195, -0.000055, 0.043218),
            inertia=(1026.6, 1144.0, 908.7, 1.86, -2.95, -0.79),
            rpy=(0.0, 0.0, pi),
            shapes=(Shape("cylinder", (0.04, 0.043), (0.0, 0.0, 0.043)),),
        ),
        Link(
            "arm_link1",
            "arm_base",
            (0.0, 0.0, 0.138),
            mass=0.767105,
            com=(-0.000768, -0.000057, -0.006864),
            inertia=(666.9, 545.0, 515.1, 2.74, 14.63, 1.83),
            joint=_joint(1, -2.705261, 2.705261, 24.0),
            shapes=(Shape("cylinder", (0.038, 0.0435), (0.0, 0.0, -0.0135)),),
        ),
        Link(
            "arm_link2",
            "arm_link1",
            ORIGIN,
            mass=0.693819,
            com=(0.000797, -0.078903, 0.001118),
            inertia=(2010.9, 635.4, 1819.4, -23.99, -0.73, 58.31),
            joint=_joint(2, -1.745330, 1.745330, 24.0),
            rpy=(pi / 2, pi, 0.0),
            shapes=(Shape("capsule", (0.043, 0.095), (0.0, -0.095, 0.0), _ALONG_Y),),
        ),
        Link(
            "arm_link3",
            "arm_link2",
            (0.0, -0.31, 0.0),
            mass=0.672465,
            com=(0.000145, -0.001214, -0.048611),
            inertia=(3432.3, 3386.6, 288.5, -0.27, 3.05, -35.50),
            joint=_joint(3, -2.757621, 2.757621, 16.0),
            rpy=(-pi / 2, 0.0, pi),
            shapes=(Shape("capsule", (0.035, 0.04), (0.0, 0.0, -0.04)),),
        ),
        Link(
            "arm_link4",
            "arm_link3",
            ORIGIN,
            mass=0.484514,
            com=(-0.000313, -0.056752, 0.000761),
            inertia=(503.9, 235.0, 401.5, -5.30, 0.06, 18.16),
            joint=_joint(4, -1.012291, 2.146755, 16.0),
            rpy=(-pi / 2, 0.0, pi),
            shapes=(Shape("capsule", (0.037, 0.035), (0.0, -0.035, 0.0), _ALONG_Y),),
        ),
        Link(
            "arm_link5",
            "arm_link4",
            (0.0, -0.27001, 0.0),
            mass=0.583684,
            com=(0.002656, 0.002012, -0.116209),
            inertia=(895.4, 858.7, 217.7, 6.48, -14.63, -40.35),
            joint=_joint(5, -2.757621, 2.757621, 8.0),
            rpy=(pi / 2, -pi / 2, 0.0),
            shapes=(Shape("capsule", (0.033, 0.06), (0.0, 0.0, -0.09)),),
        ),
        Link(
            "arm_link6",
            "arm_link5",
            ORIGIN,
            mass=0.314041,
            com=(0.000095, 0.001078, -0.000191),
            inertia=(60.27, 47.00, 57.57, -0.25, 0.16, 0.04),
            joint=_joint(6, -0.733039, 0.959932, 8.0),
            rpy=(pi / 2, -pi / 2, 0.0),
            shapes=(Shape("sphere", (0.027,)),),
        ),
        Link(
            "arm_link7",
            "arm_link6",
            (0.0, -0.0235, 0.0),
            mass=1e-6,
            com=(-0.00014, -0.0001, -0.00275),
            inertia=(0.11, 0.11, 0.2, 0, 0, 0),
            joint=_joint(7, -1.570797, 1.570797, 8.0),
            rpy=(pi / 2, 0.0, 0.0),
        ),
        Link(
            "arm_flange",
            "arm_link7",
            (0.032, 0.0, -0.0235),
            mass=0.047711,
            com=(0.000253, -0.000323, -0.010083),
            inertia=(36.14, 17.82, 26.96, 0, 0, 0),
            rpy=(-pi / 2, 0.0, -pi / 2),
        ),
        # The gripper's body and its two closed fingers, as one.
        Link(
            "arm_gripper",
            "arm_flange",
            (0.0, 0.0, 0.0055),
            mass=0.5,
            com=(-0.000166, 0.000073, 0.03759),
            inertia=(1215.0, 997.5, 414.7, 0.34, -7.38, 0.05),
            shapes=(
                Shape("cylinder", (0.029, 0.0205), (0.0, 0.0, 0.0205)),
                Shape("box", (0.0375, 0.082, 0.012), (0.0045, 0.0, 0.053)),
                Shape("box", (0.028, 0.026, 0.0354), (0.0, 0.0, 0.1004)),
            ),
        ),
    )
    # No gains are proven on a moving base; these are of the X5's order.
    kp, kd = (80.0, 100.0, 60.0, 80.0, 20.0, 20.0, 20.0), (4.0, 4.0, 3.0, 3.0, 1.0, 1.0, 1.0)
    return Arm(links, tool_pos=(0.0, 0.0, 0.1358), home=(0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0), kp=kp, kd=kd)
