"""Visual WBC's task: keep to a forward speed and a yaw rate, and lean so that the IK arm reaches its target."""

import numpy as np

from reco.arrays import Array
from reco.baselines.tool import Tool, heading_pose
from reco.baselines.visual_wbc import WORKSPACE, VisualWbcObserver, VisualWbcPolicy
from reco.baselines.workspace import WanderingTarget
from reco.training.tasks.trotting import TrottingEnvironment, closeness


class VisualWbcEnvironment(TrottingEnvironment):
    POLICY, OBEYS = VisualWbcPolicy, (1, 0, 1)
    _observer: VisualWbcObserver

    def _prepare(self) -> None:
        self._observer, self._tool = VisualWbcObserver((self._count,)), Tool((self._count,))
        self._targets = WanderingTarget(WORKSPACE, self._count, self._rng, (0.6, 3.0), (0.3, 2.0))
        self._distance = np.zeros(self._count)
        super()._prepare()

    def _arm_angles(self) -> Array:
        return self._observer.arm_pos

    def observe(self) -> tuple[Array, ...]:
        self._next_command()
        self._target, state = self._targets.advance(), self._noisy_state()
        self._arm_pos = self._observer.arm_targets(state, self._height, self._target)
        seen = self._observer.see(state, self._velocity, self._standing, self._target)
        return seen, self._privileged(8 * self._distance)

    def _act(self, *outputs: Array) -> tuple[Array, dict[str, Array]]:
        speed_error, yaw_error, penalties = self._trot(outputs[0], self._arm_pos)
        state = self.physics.state
        tool = self._tool(heading_pose(state, self._height))
        self._distance, angle = tool.error_to(self._target)
        gains = {
            "velocity": 2.0 * closeness(speed_error, 0.45, 0.16),
            "yaw_rate": 0.7 * closeness(yaw_error, 0.55, 0.25),
            "tool": 1.2 * np.exp(-6 * np.abs(tool.pos - self._target.pos).sum(axis=1)),
            "alive": np.full(self._count, 0.5),
        }
        penalties["pitch"] = 2.0 * state.yaw_pitch_roll[:, 1] ** 2
        total = 0.08 * np.maximum(sum(gains.values()) - 1.8 * sum(penalties.values()), 0.0)
        errors = {"speed": speed_error, "yaw_rate": yaw_error, "position": self._distance, "orientation": angle}
        return total, gains | penalties | {f"error_{name}": error for name, error in errors.items()}
