"""UMI on Legs' task: follow a demonstration that is fixed in the world, through pushes and teleports."""

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.baselines.demonstrations import DURATION, demonstration
from reco.baselines.tool import Pose, Tool, world_pose
from reco.baselines.umi import PREVIEW_STEPS, UmiObserver, UmiPolicy
from reco.policy import commands, gait
from reco.policy.commands import POLICY_PERIOD
from reco.policy.observation import LEG_KP
from reco.robot import go2
from reco.robot.interfaces import ARM_JOINTS, LEG_JOINTS
from reco.robot.x5 import ARM_LOWER, ARM_UPPER
from reco.training import rewards
from reco.training.environment import Agent, Environment
from reco.training.rewards import squared
from reco.training.tasks.locomotion import PRIVILEGED

_DEMONSTRATIONS_EACH = 3  # in the library, for each simulation
_TELEPORT_INTERVAL, _TELEPORT = 4.0, (0.1, 0.1, 0.5)  # s; standard deviations of x, y and yaw
# With no clock, a policy this briefly trained only ever leans. So whenever the trunk ought to move, a march
# is added to its actions at first. That fades out between these shares of the budget.
_MARCH_FADES = 0.06, 0.3


class UmiEnvironment(Environment):
    POLICY, AGENTS = UmiPolicy, (Agent(18, discount=0.96, noise=0.4),)
    EPISODE_STEPS = round(DURATION / POLICY_PERIOD)

    def _prepare(self) -> None:
        count = self._count
        library = [demonstration(self._rng) for _ in range(_DEMONSTRATIONS_EACH * count)]
        self._library = Pose(
            np.array([shown.pos for shown in library], np.float32),
            np.array([shown.rotation.as_matrix() for shown in library], np.float32),
        )
        self._observer, self._tool = UmiObserver((count,)), Tool((count,))
        self._shown, self._clock = np.zeros((2, count, 1), int)
        self._frame = Pose(np.zeros((count, 3)), np.zeros((count, 3, 3)))
        self._mean_errors = np.array([0.3, 1.0])

    def learned(self) -> dict[str, Array]:
        return {"mean_errors": self._mean_errors}

    def _restart(self, which: Array) -> None:
        state = self.physics.state
        self._observer.last_action[which], self._clock[which] = 0.0, 0
        self._shown[which, 0] = self._rng.integers(len(self._library.pos), size=len(which))
        self._frame.pos[which] = np.c_[state.pos_w[which, :2], self.physics.ground[which].mean(axis=1)]
        self._frame.rotation[which] = Rotation.from_euler("Z", state.yaw_pitch_roll[which, :1]).as_matrix()

    def _teleport(self) -> None:
        """Moving the demonstration about the robot is the same as moving the robot the other way."""
        due = np.flatnonzero(
            self._randomised & (self._rng.random(self._count) < POLICY_PERIOD / _TELEPORT_INTERVAL)
        )
        if due.size:
            jump = self.stage.disturbance * self._rng.normal(0.0, _TELEPORT, (len(due), 3))
            self._frame.pos[due, :2] += jump[:, :2]
            self._frame.rotation[due] @= Rotation.from_euler("Z", jump[:, 2:]).as_matrix()

    def observe(self) -> tuple[Array, ...]:
        self._teleport()
        rows = self._shown, np.minimum(self._clock + PREVIEW_STEPS, self.EPISODE_STEPS)
        origin, turn = self._frame
        self._targets = Pose(
            origin[:, None] + self._library.pos[rows] @ turn.transpose(0, 2, 1),
            turn[:, None] @ self._library.rotation[rows],
        )
        self._clock += 1
        response = commands.response(self.physics.state, self._height - go2.NOMINAL_HEIGHT)
        privileged = PRIVILEGED.pack(np.array(False), error=response / 2, **self._hidden(self._tool_height()))
        return self._observer.see(self._noisy_state(), self._targets), privileged

    def _tool_height(self) -> Array:
        return self._targets.pos[:, 0, 2] - self._frame.pos[:, 2] - 0.5

    def _astray(self) -> Array:
        """From 0 to 1: how far the target a second ahead is from where the arm reaches easily."""
        state = self.physics.state
        ahead = (
            (self._targets.pos[:, -1, :2] - state.pos_w[:, :2])
            @ (1, 1j)
            * np.exp(-1j * state.yaw_pitch_roll[:, 0])
        )
        beyond = np.maximum(np.abs(ahead.real - 0.55) - 0.17, np.abs(ahead.imag) - 0.25)
        return np.clip(beyond / 0.05, 0.0, 1.0)

    def _march(self, astray: Array) -> Array:
        phase = 2 * np.pi * gait.FREQUENCY * POLICY_PERIOD * (self._age + self._shown[:, 0])
        marching, standing = (gait.marching_targets(phase, np.array(still), LEG_KP) for still in (0.0, 1.0))
        return (
            np.interp(self.stage.progress, _MARCH_FADES, (1.0, 0.0)) * astray[:, None] * (marching - standing)
        )

    def _act(self, *outputs: Array) -> tuple[Array, dict[str, Array]]:
        observer, physics, before = self._observer, self.physics, self._observer.last_action
        astray, joint_pos = self._astray(), observer.joint_targets(outputs[0])
        joint_pos[:, LEG_JOINTS] += self._march(astray)
        self._move(joint_pos, observer.last_action[:, LEG_JOINTS])
        state = physics.state
        distance, angle = self._tool(world_pose(state)).error_to(Pose(*(part[:, 0] for part in self._targets)))
        # The reward narrows as the errors fall.
        self._mean_errors += 0.005 * ((distance.mean(), angle.mean()) - self._mean_errors)
        width, angle_width = np.maximum(1.6 * self._mean_errors, (0.07, 0.4))
        closeness = 0.7 * np.exp(-((distance / width) ** 2)) + 0.3 * np.exp(-distance / 0.25)
        gains = {"pose": 4.0 * closeness * np.exp(-angle / angle_width), "alive": np.full(self._count, 0.6)}

        lifted = physics.clearance.clip(0.0, 0.05)
        diagonal = np.abs(np.minimum(lifted[:, 0], lifted[:, 3]) - np.minimum(lifted[:, 1], lifted[:, 2]))
        gains |= {"stepping": 12.0 * astray * diagonal, "in_reach": 0.7 * (1 - astray)}

        footing = rewards.gait_penalties(physics, np.ones((self._count, 4)), self._foot_vel_w, self._clearance)
        effort = rewards.effort_penalties(physics, self._actions, np.zeros((self._count, 5)))
        arm_pos = state.joint_pos[:, ARM_JOINTS]
        penalties = {
            **{name: footing[name] for name in ("slip", "grounding", "joint_limits")},
            **{name: self.stage.smoothness * value for name, value in effort.items()},
            "footprint": 4.0 * footing["footprint"],
            "lifted_feet": 2.0 * (physics.clearance - 0.07 * astray[:, None]).clip(0.0, 0.15).sum(axis=1),
            "arm_rate": 0.01 * self.stage.smoothness * squared((observer.last_action - before)[:, ARM_JOINTS]),
            "arm_limits": 10.0 * squared(arm_pos - arm_pos.clip(ARM_LOWER + 0.12, ARM_UPPER - 0.12)),
            "alignment": 0.15 * squared(arm_pos[:, [0, 4]]),
            "collision": 10.0 * self._tool.intrusion,
            "height": 30.0 * (self._height - go2.NOMINAL_HEIGHT) ** 2,
            "tilt": 5.0 * state.up_b[:, 0] ** 2 + 12.0 * state.up_b[:, 1] ** 2,
        }
        total = 0.1 * np.maximum(sum(gains.values()) - sum(penalties.values()), 0.0)
        return total, gains | penalties | {"error_position": distance, "error_orientation": angle}
