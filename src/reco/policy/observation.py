"""What the policy sees and how its output becomes joint targets, in training and on the robot alike.

The network only ever sees the first half of a stride. In the second half, observation and action are
mirrored left to right, so the gait cannot limp and every sample teaches both sides.
"""

from dataclasses import dataclass

import numpy as np

from reco.arrays import Array
from reco.policy import commands, gait
from reco.robot import go2
from reco.robot.description import Arm
from reco.robot.interfaces import ARM_JOINTS, HOME, LEG_JOINTS, RobotState

LEG_KP, LEG_KD = 40.0, 1.0
ACTION_SCALE = np.tile([0.2, 0.25, 0.25], 4)  # rad per unit
MAX_ACTION = 6.0
BIAS_TIME = 0.7  # s over which the tracking error is averaged


def servo_gains(arm: Arm) -> tuple[Array, Array]:
    """kp and kd of every joint."""
    return np.r_[np.full(12, LEG_KP), arm.kp], np.r_[np.full(12, LEG_KD), arm.kd]


@dataclass(frozen=True)
class Term:
    """A part of an observation: its typical size, and its mirror image `sign * value[order]`."""

    name: str
    scale: float | Array
    sign: tuple[int, ...]
    order: tuple[int, ...] | None = None


class Layout:
    """Terms laid end to end."""

    def __init__(self, *terms: Term) -> None:
        self.sizes = {term.name: len(term.sign) for term in terms}
        starts = np.cumsum([0, *self.sizes.values()])
        self._scale = np.concatenate([np.broadcast_to(term.scale, len(term.sign)) for term in terms])
        self._sign = np.concatenate([term.sign for term in terms])
        self._order = np.concatenate(
            [
                at + np.array(term.order or range(len(term.sign)))
                for at, term in zip(starts, terms, strict=False)
            ]
        )

    def mirror(self, values: Array, where: Array) -> Array:
        return np.where(where[..., None], self._sign * values[..., self._order], values)

    def pack(self, mirrored: Array, **values: Array) -> Array:
        joined = np.concatenate([values[name] for name in self.sizes], axis=-1)
        return self.mirror(joined / self._scale, mirrored).astype(np.float32)


VECTOR, AXIAL, CHANNEL, ARM = (1, -1, 1), (-1, 1, -1), (1, -1, -1, 1, 1), (-1, 1, 1, 1, -1, -1)
FEET = (1, 1, 1, 1), (1, 0, 3, 2)
LEGS = (-1, 1, 1) * 4, (3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8)
COMMAND_SCALE = np.array([0.5, 0.35, 0.8, 0.05, 0.2])

ACTION = Layout(Term("legs", 1.0, *LEGS))
LEG_TERMS = (
    Term("tilt", 0.15, VECTOR[:2]),
    Term("ang_vel", 0.8, AXIAL),
    Term("lin_vel", 0.4, VECTOR),
    Term("sole_depths", 0.06, *FEET),
    Term("leg_pos", 0.25, *LEGS),
    Term("leg_vel", 4.0, *LEGS),
    Term("last_action", 1.2, *LEGS),
)
ARM_TERMS = Term("arm_pos", 1.0, ARM), Term("arm_vel", 1.5, ARM)
CLOCK_TERMS = Term("clock", 0.7, (-1, -1)), Term("standing", 1.0, (1,))
OBSERVATION = Layout(
    *LEG_TERMS,
    *ARM_TERMS,
    Term("arm_torque", 4.0, ARM[:3]),
    *CLOCK_TERMS,
    Term("command_lead", 0.5 * COMMAND_SCALE, CHANNEL),
    Term("reference", COMMAND_SCALE, CHANNEL),
    Term("reference_rate", 0.6 * commands.RATE_LIMIT, CHANNEL),
    Term("error", 0.5 * COMMAND_SCALE, CHANNEL),
    Term("bias", 0.25 * COMMAND_SCALE, CHANNEL),
)


def estimated_response(state: RobotState) -> Array:
    return commands.response(state, gait.height_above_feet(state.sole_depths) - go2.NOMINAL_HEIGHT)


def proprioception(state: RobotState) -> dict[str, Array]:
    """The terms that are read straight off the state."""
    offset = state.joint_pos - HOME[: state.joint_pos.shape[-1]]
    return {
        "tilt": state.up_b[..., :2],
        "ang_vel": state.ang_vel_b,
        "lin_vel": state.lin_vel_h,
        "sole_depths": state.sole_depths - go2.NOMINAL_HEIGHT,
        "leg_pos": offset[..., LEG_JOINTS],
        "leg_vel": state.joint_vel[..., LEG_JOINTS],
        "arm_pos": offset[..., ARM_JOINTS],
        "arm_vel": state.joint_vel[..., ARM_JOINTS],
        "arm_torque": state.joint_torque[..., ARM_JOINTS][..., :3],
    }


class Stride:
    """What every trotting policy remembers: its gait clock and last action. Arrays have the shape `batch`."""

    def __init__(self, batch: tuple[int, ...], frequency: float) -> None:
        self.phase: Array = np.zeros(batch)
        self.last_action, self._frequency = np.zeros((*batch, 12)), frequency

    @property
    def mirrored(self) -> Array:
        return np.asarray(self.phase >= np.pi)

    def pack(self, layout: Layout, state: RobotState, standing: Array, **others: Array) -> Array:
        return layout.pack(
            self.mirrored,
            **proprioception(state),
            last_action=self.last_action,
            clock=(np.array([np.sin(self.phase), np.cos(self.phase)]) * (1 - standing)).T,
            standing=standing[..., None],
            **others,
        )

    def leg_targets(self, output: Array, standing: Array) -> Array:
        """Turn the network's output into leg joint targets, and move the clock on by one period."""
        self.last_action = ACTION.mirror(output.clip(-MAX_ACTION, MAX_ACTION), self.mirrored)
        targets = gait.marching_targets(self.phase, standing, LEG_KP) + ACTION_SCALE * self.last_action
        advance = 2 * np.pi * self._frequency * commands.POLICY_PERIOD
        self.phase = (self.phase + advance * (1 - standing)) % (2 * np.pi)
        return targets


class Observer(Stride):
    """ReCo's policy also remembers its reference generator and its mean tracking error.

    Call `observe`, then `act`, once a policy period. Arrays have the batch shape of the first state.
    """

    def __init__(self, state: RobotState) -> None:
        self.reference = estimated_response(state)
        super().__init__(self.reference.shape[:-1], gait.FREQUENCY)
        self.reference_rate, self._bias = np.zeros_like(self.reference), np.zeros_like(self.reference)

    def reset(self, which: Array, state: RobotState) -> None:
        """Forget the past of some simulations. Their clocks run on."""
        self.reference[which] = estimated_response(state)[which]
        self.reference_rate[which] = self._bias[which] = self.last_action[which] = 0.0

    def observe(self, state: RobotState, command: Array, standing: Array) -> Array:
        error = estimated_response(state) - self.reference
        self._bias += commands.POLICY_PERIOD / BIAS_TIME * (error - self._bias)
        return self.pack(
            OBSERVATION,
            state,
            standing,
            command_lead=command - self.reference,
            reference=self.reference,
            reference_rate=self.reference_rate,
            error=error,
            bias=self._bias,
        )

    def act(self, output: Array, command: Array, standing: Array) -> Array:
        """The leg joint targets. The reference moves on by one period."""
        self.reference, self.reference_rate = commands.advance_reference(
            self.reference, self.reference_rate, command
        )
        return self.leg_targets(output, standing)
