"""ReCo: the MPC plans through the response model, the policy walks and the arm's servos follow."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError
from reco.identification.model import ResponseModel
from reco.mpc.ground import GroundEstimate
from reco.mpc.options import Options
from reco.mpc.planner import Planner, solve_times
from reco.mpc.problem import parameters
from reco.mpc.route import plan_route
from reco.mpc.sqp import ITERATIONS
from reco.mpc.targets import Targets
from reco.mpc.tool_servo import ToolServo
from reco.mpc.update import UPDATE_PERIOD
from reco.mpc.weights import Weights
from reco.policy.protocol import WalkingPolicy
from reco.policy.walker import Walker
from reco.references.trajectory import Trajectory
from reco.robot.arm_servo import ArmServo
from reco.robot.interfaces import FEEDBACK_DELAY, TICK, JointCommand, RobotState

_TICKS_PER_UPDATE = round(UPDATE_PERIOD / TICK)


class RecoController:
    """The paper's controller and, with `options`, ours. It stands only when it has no plan.

    With no `model`, it plans as if commands were met exactly and at once.
    """

    def __init__(
        self,
        policy: WalkingPolicy,
        model: ResponseModel | None,
        weights: Weights,
        options: Options,
        iterations: int = ITERATIONS,
    ) -> None:
        self._options, self._max_arm_speed = options, np.array(weights.max_arm_speed)
        if not options.route:
            weights = replace(weights, route=0.0, corridor=0.0)
        self._policy, self.planner = policy, Planner(parameters(model, policy.interface, weights), iterations)
        self._delay_phase = 2 * np.pi * policy.interface.gait_hz * FEEDBACK_DELAY

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self.planner.reset()
        self._walker, self._ground = Walker(self._policy, state), GroundEstimate(state)
        extras = self._options.steadying, self._options.feed_forward, self._options.weighing
        self._arm = ToolServo(state, *extras) if any(extras) else ArmServo(state)
        self._ticks, self._targets, self._route_seconds = 0, Targets(reference), 0.0
        if self._options.route:
            started = perf_counter()
            self._targets.follow(*plan_route(reference, state, self._policy.interface, self._ground.height))
            self._route_seconds = perf_counter() - started

    def extend(self, poses: Trajectory) -> None:
        """Append to the reference while it is being followed. Keep a second ahead of the robot."""
        if self._options.route:
            raise RecoError("A route needs the whole reference. For a stream, use `spec.streamed()`.")
        self._targets.extend(poses)

    def step(self, time: float, state: RobotState) -> JointCommand:
        since_update = self._ticks % _TICKS_PER_UPDATE
        self._ticks += 1
        if since_update == 0:
            self._ground.update(state, UPDATE_PERIOD)
            preview = self._targets.preview(time, state.pos_w[:2], self._ground.height, self._options.ceiling)
            self.planner.update(self._model_state(state), preview, self._ground.slopes)
        planned = self.planner.input_at(since_update * TICK)
        speeds = np.minimum(np.maximum(planned[5:], -self._max_arm_speed), self._max_arm_speed)
        if isinstance(self._arm, ToolServo) and self.planner.has_plan:
            arm = self._arm.follow(state, speeds, *self._targets.motion(time))
        else:
            arm = self._arm.step(state, speeds)
        return self._walker.step(state, planned[:5], arm, standing=not self.planner.has_plan)

    def rest(self, state: RobotState) -> JointCommand:
        return self._walker.rest(state, self._arm.step(state, np.zeros(6)))

    def _model_state(self, state: RobotState) -> Array:
        x, y, z = state.pos_w.tolist()
        phase = self._walker.phase - self._delay_phase
        twist = *state.lin_vel_h[:2].tolist(), state.ang_vel_b[2]
        pose = x, y, z - self._ground.height, *state.yaw_pitch_roll.tolist()
        return np.array([*pose, *twist, phase, *self._arm.steady_angles.tolist()])

    def telemetry(self) -> dict[str, float]:
        return {**self._walker.telemetry(), "ground_height": float(self._ground.height)}

    def summary(self) -> dict[str, float]:
        return solve_times(self.planner.solve_seconds) | {
            "failed_solves": self.planner.failures,
            "route_s": self._route_seconds,
            "compiled": self.planner.compiled,
        }
