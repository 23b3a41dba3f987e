"""RoboDuet: an arm policy that also commands the pitch and roll of a leg policy."""

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.baselines.pursuit import PursuitController
from reco.baselines.tool import Pose
from reco.baselines.trot import WALKING, Trot, trot_layout
from reco.baselines.workspace import Workspace, spherical
from reco.mpc.postures import MOUNT, SHOULDER
from reco.policy.commands import PITCH, POLICY_PERIOD
from reco.policy.network import Network, contract
from reco.policy.observation import ARM_TERMS, MAX_ACTION, VECTOR, Layout, Term, proprioception
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import RobotState
from reco.robot.x5 import ARM_LOWER, ARM_UPPER, X5

FREQUENCY = 3.0
WORKSPACE = Workspace(
    (0.0, 0.0, 0.38),
    (0.3, -0.75, -1.57, -1.31, -1.05, -1.41),
    (0.77, 1.41, 1.57, 1.31, 1.05, 1.41),
    pointing=0.0,
)
ATTITUDE_LOWER, ATTITUDE_UPPER = np.array([-0.3, -0.4]), np.array([0.4, 0.4])  # pitch (nose down) and roll
_TARGET = Term("target", 0.25, VECTOR)
LEG_OBSERVATION = trot_layout(
    Term("attitude", 0.2, (1, -1)), Term("attitude_error", 0.08, (1, -1)), *ARM_TERMS, _TARGET
)
ARM_OBSERVATION = Layout(
    ARM_TERMS[0],
    Term("servo_gap", 0.25, (1,) * 6),
    Term("tilt", 0.2, (1, 1)),
    Term("attitude", 0.2, (1, 1)),
    _TARGET,
    Term("place_b", np.array([0.12, 0.5, 0.7]), (1,) * 3),
    Term("axes_b", 0.5, (1,) * 6),
)
_ARM_SCALE = np.array([0.6, 0.5, 0.5, 0.5, 0.5, 0.6, 0.4, 0.4])  # six joints, pitch and roll
_SMOOTHING = POLICY_PERIOD / np.array([0.04] * 6 + [0.12] * 2)  # s; the original's servos are as heavily damped
_REST = np.r_[X5.home, 0.0, 0.0]


class RoboDuetPolicy(Network):
    """`layers` holds the leg policy's, then as many of the arm policy's."""

    METHOD = "roboduet"
    CONTRACT = contract(
        LEG_OBSERVATION,
        gait_hz=FREQUENCY,
        arm_observation=list(ARM_OBSERVATION.sizes),
        arm_scale=_ARM_SCALE.tolist(),
    )


class RoboDuetObserver(Trot):
    def __init__(self, batch: tuple[int, ...]) -> None:
        super().__init__(LEG_OBSERVATION, batch, FREQUENCY)
        self._outputs = np.zeros((*batch, 8)) + _REST

    @property
    def arm_pos(self) -> Array:
        return self._outputs[..., :6]

    @property
    def attitude(self) -> Array:
        return self._outputs[..., 6:]

    def see(self, state: RobotState, velocity: Array, standing: Array, target_h: Pose) -> Array:
        error, target = state.yaw_pitch_roll[..., 1:] - self.attitude, target_h.pos - (0.35, 0.0, 0.5)
        return self.observe(
            state, velocity, standing, attitude=self.attitude, attitude_error=error, target=target
        )

    def arm_sees(self, state: RobotState, height: Array, target_h: Pose) -> Array:
        """Beside the target as given, the same target as seen from the shoulder, which speeds up learning."""
        trunk = Rotation.from_euler("YX", state.yaw_pitch_roll[..., 1:]).as_matrix()
        offset = target_h.pos - np.multiply.outer(height, (0.0, 0.0, 1.0))
        place = spherical(np.einsum("...ji,...j->...i", trunk, offset) - (MOUNT[0], 0.0, SHOULDER))
        bearing = trunk @ Rotation.from_euler("Z", place[..., 2:]).as_matrix()
        axes = np.swapaxes(target_h.rotation[..., :2], -1, -2) @ bearing - 0.6 * np.eye(2, 3)
        measured = proprioception(state)
        return ARM_OBSERVATION.pack(
            np.array(False),
            **measured,
            servo_gap=self.arm_pos - X5.home - measured["arm_pos"],
            attitude=self.attitude,
            target=target_h.pos - (0.35, 0.0, 0.5),
            place_b=place - (0.48, 0.1, 0.0),
            axes_b=axes.reshape(*axes.shape[:-2], 6),
        )

    def arm_targets(self, output: Array) -> Array:
        """Take up the arm policy's output: joint targets, and the attitude that the legs see next."""
        wanted = _REST + _ARM_SCALE * output.clip(-MAX_ACTION, MAX_ACTION)
        wanted = wanted.clip(np.r_[ARM_LOWER, ATTITUDE_LOWER], np.r_[ARM_UPPER, ATTITUDE_UPPER])
        self._outputs = self._outputs + _SMOOTHING * (wanted - self._outputs)
        return self.arm_pos


class RoboDuetController(PursuitController):
    WORKSPACE = WORKSPACE

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        super().reset(state, reference)
        layers, self._observer = self._policy.layers, RoboDuetObserver(())
        self._legs, self._arm = Network(layers[: len(layers) // 2], {}), Network(layers[len(layers) // 2 :], {})

    def drive(self, state: RobotState, height: Array, velocity: Array, target_h: Pose) -> Array:
        observer = self._observer
        self._command[PITCH] = observer.attitude[0]
        legs = observer.leg_targets(self._legs(observer.see(state, velocity, WALKING, target_h)), WALKING)
        return np.r_[legs, observer.arm_targets(self._arm(observer.arm_sees(state, height, target_h)))]
