"""UMI on Legs: one policy for all 18 joints, which sees the tool's coming targets and no command or clock."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.baselines.follower import Follower
from reco.baselines.tool import Pose, Tool, world_pose
from reco.mpc.update import UPDATE_PERIOD
from reco.policy import gait
from reco.policy.commands import POLICY_PERIOD
from reco.policy.network import Network, contract
from reco.policy.observation import (
    ACTION_SCALE,
    ARM_TERMS,
    LEG_KP,
    LEG_TERMS,
    MAX_ACTION,
    Layout,
    Term,
    proprioception,
)
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import ARM_JOINTS, LEG_JOINTS, RobotState

PREVIEW_STEPS = np.array([1, 2, 3, 50])  # policy periods ahead
OBSERVATION = Layout(
    *(term for term in LEG_TERMS if term.name != "last_action"),
    *ARM_TERMS,
    Term("last_action", 1.2, (1,) * 18),
    Term("target_pos", np.repeat([0.1, 0.1, 0.1, 0.2], 3), (1,) * 12),
    Term("target_axes", np.repeat([0.4, 0.4, 0.4, 0.6], 6), (1,) * 24),
)
_ARM_SCALE = np.array([0.1, 0.1, 0.1, 0.12, 0.12, 0.12])
_STANCE = gait.marching_targets(np.array(0.0), np.array(1.0), LEG_KP)


class UmiPolicy(Network):
    METHOD, CONTRACT = "umi", contract(OBSERVATION, arm_scale=_ARM_SCALE.tolist())


class UmiObserver:
    """Call `see`, then `joint_targets`, once a policy period."""

    def __init__(self, batch: tuple[int, ...]) -> None:
        self._tool, self._batch, self.last_action = Tool(batch), batch, np.zeros((*batch, 18))

    def see(self, state: RobotState, targets_w: Pose, leash: float = 0.5) -> Array:
        """`targets_w` has an axis for `PREVIEW_STEPS`. Those over `leash` m away are drawn in."""
        tool, self._arm_pos = self._tool(world_pose(state)), state.joint_pos[..., ARM_JOINTS]
        offsets = (targets_w.pos - tool.pos[..., None, :]) @ tool.rotation
        offsets /= np.maximum(np.linalg.norm(offsets, axis=-1, keepdims=True) / leash, 1.0)
        axes = np.swapaxes(targets_w.rotation[..., :2], -1, -2) @ tool.rotation[..., None, :, :] - np.eye(2, 3)
        return OBSERVATION.pack(
            np.array(False),
            **proprioception(state),
            last_action=self.last_action,
            target_pos=offsets.reshape(*self._batch, -1),
            target_axes=axes.reshape(*self._batch, -1),
        )

    def joint_targets(self, output: Array) -> Array:
        """The arm's are offsets from its measured angles, which spares the network learning to copy them."""
        self.last_action = action = output.clip(-MAX_ACTION, MAX_ACTION)
        legs, arm = ACTION_SCALE * action[..., LEG_JOINTS], _ARM_SCALE * action[..., ARM_JOINTS]
        return np.concatenate([_STANCE + legs, self._arm_pos + arm], axis=-1)


@dataclass(frozen=True)
class UmiSettings:
    leash: float = 0.12  # m from the tool; shown a far target, it lunges and falls


class UmiController(Follower):
    def __init__(self, policy: Network, settings: UmiSettings) -> None:
        self._policy, self._settings = policy, settings

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        super().reset(state, reference)
        self._observer = UmiObserver(())

    def _update(self, time: float, state: RobotState) -> None:
        rows = self._targets.window(time)[PREVIEW_STEPS * round(POLICY_PERIOD / UPDATE_PERIOD)]
        targets = Pose(rows[:, :3], Rotation.from_quat(rows[:, 3:7]).as_matrix())
        seen = self._observer.see(state, targets, self._settings.leash)
        self._joint_pos = self._observer.joint_targets(self._policy(seen))
