"""ReCo: the MPC plans through the response model, the policy walks and the arm's servos follow."""

import numpy as np

from reco.arrays import Array
from reco.identification.model import ResponseModel
from reco.mpc.ground import GroundEstimate
from reco.mpc.planner import Planner
from reco.mpc.problem import MAX_ARM_SPEED, parameters
from reco.mpc.sqp import ITERATIONS, PREVIEW, UPDATE_PERIOD
from reco.mpc.weights import Weights
from reco.policy.protocol import WalkingPolicy
from reco.policy.walker import Walker
from reco.references.trajectory import Trajectory
from reco.robot.arm_servo import ArmServo
from reco.robot.interfaces import FEEDBACK_DELAY, TICK, JointCommand, RobotState

_TICKS_PER_UPDATE = round(UPDATE_PERIOD / TICK)
_CEILING = 1.3  # m above the ground: a little more than the tool reaches, so that it stretches fully
_LEASH = 1.2  # m from the trunk, beyond which a target only says which way to walk


class RecoController:
    """The paper's controller. It trots throughout, and stands only when it has no plan.

    With no `model`, it plans as if commands were met exactly and at once.
    """

    def __init__(
        self, policy: WalkingPolicy, model: ResponseModel | None, weights: Weights, iterations: int = ITERATIONS
    ) -> None:
        self._policy, self.planner = policy, Planner(parameters(model, policy.interface, weights), iterations)
        self._delay_phase = 2 * np.pi * policy.interface.gait_hz * FEEDBACK_DELAY

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self.planner.reset()
        self._walker, self._arm, self._ground = (
            Walker(self._policy, state),
            ArmServo(state),
            GroundEstimate(state),
        )
        self._ticks, self._start = 0, reference.time[0]
        count = int(np.ceil(reference.duration / UPDATE_PERIOD)) + PREVIEW + 1
        poses = reference.at(self._start + UPDATE_PERIOD * np.arange(count))
        quat = poses.quat_xyzw
        quat[1:] *= np.cumprod(np.copysign(1.0, np.sum(quat[1:] * quat[:-1], axis=1)))[:, None]
        self._targets = np.c_[poses.pos, quat, np.gradient(poses.pos, UPDATE_PERIOD, axis=0)]

    def step(self, time: float, state: RobotState) -> JointCommand:
        since_update = self._ticks % _TICKS_PER_UPDATE
        self._ticks += 1
        if since_update == 0:
            self._ground.update(state, UPDATE_PERIOD)
            self.planner.update(self._model_state(state), self._preview(time, state), self._ground.slopes)
        planned = self.planner.input_at(since_update * TICK)
        arm = self._arm.step(state, np.minimum(np.maximum(planned[5:], -MAX_ARM_SPEED), MAX_ARM_SPEED))
        return self._walker.step(state, planned[:5], arm, standing=not self.planner.has_plan)

    def _model_state(self, state: RobotState) -> Array:
        x, y, z = state.pos_w
        phase = self._walker.phase - self._delay_phase
        twist = *state.lin_vel_h[:2], state.ang_vel_b[2]
        height = z - self._ground.height
        return np.array([x, y, height, *state.yaw_pitch_roll, *twist, phase, *self._arm.steady_angles])

    def _preview(self, time: float, state: RobotState) -> Array:
        """The next second of targets, with heights counted from the ground, pulled into the workspace."""
        first = min(round((time - self._start) / UPDATE_PERIOD), len(self._targets) - PREVIEW)
        targets = self._targets[first : first + PREVIEW].copy()
        targets[:, 2] = np.minimum(targets[:, 2] - self._ground.height, _CEILING)
        offset = targets[0, :2] - state.pos_w[:2]
        targets[:, :2] -= offset * (1 - _LEASH / max(np.hypot(*offset), _LEASH))
        return targets

    def telemetry(self) -> dict[str, float]:
        return {**self._walker.telemetry(), "ground_height": float(self._ground.height)}

    def summary(self) -> dict[str, float]:
        median, p99, worst = 1e3 * np.percentile(self.planner.solve_seconds, (50, 99, 100))
        return {
            "solve_ms_median": float(median),
            "solve_ms_p99": float(p99),
            "solve_ms_worst": float(worst),
            "failed_solves": self.planner.failures,
            "compiled": self.planner.compiled,
        }
