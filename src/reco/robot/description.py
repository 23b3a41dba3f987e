"""The vocabulary in which a robot is described once, for the simulator and the planner alike.

Units are m, kg, rad and N m. `rpy` follows URDF: R = Rz(yaw) Ry(pitch) Rx(roll).
"""

from dataclasses import dataclass
from typing import Literal

Vector = tuple[float, ...]
ORIGIN = (0.0, 0.0, 0.0)
X_AXIS, Y_AXIS, Z_AXIS = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Shape:
    """A collision primitive. `size` holds MuJoCo's half-sizes; round shapes run along their z."""

    kind: Literal["box", "sphere", "cylinder", "capsule"]
    size: Vector
    pos: Vector = ORIGIN
    rpy: Vector = ORIGIN
    name: str = ""


@dataclass(frozen=True)
class Joint:
    """A hinge through its link's origin."""

    name: str
    axis: Vector
    limits: tuple[float, float]
    max_torque: float
    max_speed: float
    armature: float
    friction: float
    damping: float = 0.1


@dataclass(frozen=True)
class Link:
    """A rigid body. `inertia` is about the centre of mass: xx yy zz xy xz yz, in 1e-6 kg m^2."""

    name: str
    parent: str
    pos: Vector
    mass: float
    com: Vector
    inertia: Vector
    joint: Joint | None = None
    rpy: Vector = ORIGIN
    shapes: tuple[Shape, ...] = ()


@dataclass(frozen=True)
class Arm:
    """A serial arm whose first link is fixed to the trunk, with its joint servo's gains."""

    links: tuple[Link, ...]
    tool_pos: Vector
    home: Vector
    kp: Vector
    kd: Vector

    @property
    def joints(self) -> tuple[Joint, ...]:
        return tuple(link.joint for link in self.links if link.joint)
