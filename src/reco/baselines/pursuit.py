"""The pure-pursuit adapter, which lets a policy with body-frame commands follow a world-frame path."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.baselines.follower import Follower
from reco.baselines.tool import Pose
from reco.baselines.workspace import Workspace
from reco.mpc.postures import wrap
from reco.mpc.update import UPDATE_PERIOD
from reco.policy.network import Network
from reco.robot.interfaces import RobotState


@dataclass(frozen=True)
class Pursuit:
    """The trunk makes for a point behind the target, and faces the sum of three weighted directions.

    The defaults are RoboDuet's.
    """

    reach: float = 0.66  # m from the workspace's centre at which the target is kept
    nearest: float = 0.2  # m; the least ground distance, for a high target
    look_ahead: float = 0.3  # s
    lead: float = 0.04  # s by which the arm is told its target early
    position_gain: float = 2.0  # 1/s
    yaw_gain: float = 2.0  # 1/s
    tangent: float = 0.2  # s; weighs the path's mean velocity over the next second
    pointing: float = 1.5  # m; weighs the tool's own direction
    bearing: float = 0.5  # weighs the line from the trunk to the target
    top_speeds: tuple[float, ...] = (0.85, 0.5, 1.3)  # forwards, sideways and turning: what the policy sustains
    clamp_orientation: bool = True  # an IK arm can also try orientations that it never trained on


def pursue(window: Array, state: RobotState, centre: Array, settings: Pursuit) -> Array:
    """Forward speed, sideways speed and yaw rate. `centre` is the workspace's, at its height in the world."""
    trunk, yaw = complex(*state.pos_w[:2]), state.yaw_pitch_roll[0]
    path, ahead = window[:, 0] + 1j * window[:, 1], round(settings.look_ahead / UPDATE_PERIOD)
    x, y, z, w = window[::10, 3:7].T
    pointing = np.mean(1 - 2 * (y * y + z * z) + 2j * (x * y + w * z))
    facing = (
        settings.tangent * (path[-1] - path[0])
        + settings.pointing * pointing
        + settings.bearing * (path[ahead] - trunk)
    )
    turn = wrap(np.angle(facing) - yaw)
    rise = max(window[ahead, 2] - centre[2], 0.0)
    behind = centre[0] + np.sqrt(max(settings.reach**2 - rise**2, settings.nearest**2))
    # While the trunk has far to turn, it keeps the target in front of where it faces now.
    goal = path[0] - behind * np.exp(1j * (yaw + turn.clip(-0.5, 0.5)))
    velocity = (path[2 * ahead] - path[0]) / (2 * settings.look_ahead) + settings.position_gain * (goal - trunk)
    velocity_h = velocity * np.exp(-1j * yaw)
    top = np.array(settings.top_speeds)
    command = np.array([velocity_h.real, velocity_h.imag, settings.yaw_gain * turn]).clip(-top, top)
    return command / max(np.linalg.norm(command / np.maximum(top, 1e-9)), 1.0)


class PursuitController(Follower):
    """Subclasses are the policies behind the adapter. Replace `commands` to drive one without it."""

    WORKSPACE: ClassVar[Workspace]

    def __init__(self, policy: Network, settings: Pursuit) -> None:
        self._policy, self._settings = policy, settings
        self.commands: Callable[[float, RobotState], tuple[Array, Pose]] = self._adapt

    @abstractmethod
    def drive(self, state: RobotState, height: Array, velocity: Array, target_h: Pose) -> Array:
        """All joint targets, from the trunk's `height` over the ground and commands in the heading frame."""

    def _adapt(self, time: float, state: RobotState) -> tuple[Array, Pose]:
        """The trunk's velocity, and the tool's target in the workspace."""
        settings, ground, window = self._settings, self._ground.height, self._targets.window(time)
        velocity = pursue(window, state, np.add(self.WORKSPACE.centre, (0.0, 0.0, ground)), settings)
        target = window[round(settings.lead / UPDATE_PERIOD)]
        origin = np.r_[state.pos_w[:2] + settings.lead * state.lin_vel_w[:2], ground]
        heading = Rotation.from_euler("Z", state.yaw_pitch_roll[0] + settings.lead * self._yaw_rate).as_matrix()
        wanted = Pose((target[:3] - origin) @ heading, heading.T @ Rotation.from_quat(target[3:7]).as_matrix())
        clamped = self.WORKSPACE.clamp(wanted)
        return velocity, clamped if settings.clamp_orientation else Pose(clamped.pos, wanted.rotation)

    @property
    def _yaw_rate(self) -> float:
        return float(np.nan_to_num(self._command[2]))

    def _update(self, time: float, state: RobotState) -> None:
        velocity, target_h = self.commands(time, state)
        self._command[:3] = velocity
        self._joint_pos = self.drive(state, np.array(state.pos_w[2] - self._ground.height), velocity, target_h)
