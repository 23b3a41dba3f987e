"""The physical parameters that training and identification randomise."""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np

from reco.arrays import Array
from reco.robot.interfaces import FEEDBACK_DELAY, JOINTS, JointCommand
from reco.robot.model import FOOT_FRICTION


@dataclass(frozen=True)
class Domain:
    """One set of dynamics, or one per simulation along a leading axis."""

    added_mass: Array  # kg on the trunk
    com_shift: Array  # (3,) m, of the trunk
    payload: Array  # kg at the tool
    friction: Array
    strength: Array  # factor on each servo's torque
    damping: Array  # factor on each servo's kd
    delay: Array  # s between measuring and acting

    @classmethod
    def sample(cls, rng: np.random.Generator, spread: Array | float, joints: int = len(JOINTS)) -> "Domain":
        """Draw one domain for each entry of `spread`: 0 is nominal, 1 the whole range."""
        spread = np.asarray(spread)

        def draw(nominal: float, low: float, high: float, *size: int) -> Array:
            share = spread[..., None] if size else spread
            return nominal + share * (rng.uniform(low, high, (*spread.shape, *size)) - nominal)

        return cls(
            added_mass=draw(0.0, -1.5, 2.5),
            com_shift=draw(0.0, -0.04, 0.04, 3),
            payload=draw(0.0, -0.5, 1.5).clip(min=0.0),
            friction=draw(FOOT_FRICTION, 0.4, 1.4),
            strength=draw(1.0, 0.88, 1.12, joints),
            damping=draw(1.0, 0.85, 1.25, joints),
            delay=draw(FEEDBACK_DELAY, 0.0, 0.0175),
        )

    @classmethod
    def nominal(cls) -> "Domain":
        return cls.sample(np.random.default_rng(0), 0.0)

    def apply(self, nominal: mujoco.MjModel, field: Callable[[str], Array]) -> None:
        """Write masses and friction into the arrays that `field` names; their constants are then stale."""
        trunk, hand, tool = nominal.body("trunk"), nominal.site("tool").bodyid[0], nominal.site("tool").pos
        mass, com = field("body_mass"), field("body_ipos")
        mass[..., trunk.id] = trunk.mass[0] + self.added_mass
        com[..., trunk.id, :] = trunk.ipos + self.com_shift
        mass[..., hand] = nominal.body_mass[hand] + self.payload
        payload_share = np.asarray(self.payload / mass[..., hand])[..., None]
        com[..., hand, :] = nominal.body_ipos[hand] + payload_share * (tool - nominal.body_ipos[hand])
        field("geom_friction")[..., 0] = np.asarray(self.friction)[..., None]

    def servo(self, command: JointCommand, bias: Array) -> Array:
        """Write `command`'s gains into MuJoCo's `actuator_biasprm`, and return its `ctrl`."""
        kp, kd = self.strength * command.kp, self.damping * command.kd
        bias[..., 1], bias[..., 2] = -kp, -kd
        return kp * command.pos + kd * command.vel + self.strength * command.torque
