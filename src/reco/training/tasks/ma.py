"""Ma et al.'s task: keep to a velocity and stay level under a wrench that is foretold."""

import numpy as np

from reco.arrays import Array
from reco.baselines.ma import MaObserver, MaPolicy
from reco.baselines.wrenches import NO_ARM, RandomWrench, applied_forces
from reco.training.tasks.trotting import TrottingEnvironment, closeness


class MaEnvironment(TrottingEnvironment):
    POLICY, ARM = MaPolicy, NO_ARM
    _observer: MaObserver

    def _prepare(self) -> None:
        self._observer, self._wrench = MaObserver((self._count,)), RandomWrench(self._count, self._rng)
        super()._prepare()

    def _restart(self, which: Array) -> None:
        super()._restart(which)
        self._wrench.reset(which)

    def observe(self) -> tuple[Array, ...]:
        self._next_command()
        wrench, predicted = self._wrench.advance(self.stage.randomisation)
        self.physics.load(NO_ARM.links[0].name, applied_forces(wrench, self.physics.world_from_trunk))
        seen = self._observer.see(self._noisy_state(), self._velocity, self._standing, predicted)
        return seen, self._privileged(np.zeros(self._count))

    def _act(self, *outputs: Array) -> tuple[Array, dict[str, Array]]:
        speed_error, yaw_error, penalties = self._trot(outputs[0], np.zeros((self._count, 0)))
        state, asked = self.physics.state, self._velocity[:, :2]
        direction = asked / np.maximum(np.linalg.norm(asked, axis=1, keepdims=True), 0.05)
        velocity = state.lin_vel_h[:, :2]
        off_axis = velocity - np.sum(velocity * direction, axis=1, keepdims=True) * direction
        gains = {
            "velocity": 1.5 * closeness(speed_error, 0.45, 0.14),
            "yaw_rate": 0.75 * closeness(yaw_error, 0.55, 0.22),
            "off_axis": 0.75 * closeness(np.linalg.norm(off_axis, axis=1), 0.55, 0.2),
        }
        penalties["tilt"] = 25.0 * state.yaw_pitch_roll[:, 1] ** 2
        total = 0.1 * np.maximum(sum(gains.values()) - 1.4 * sum(penalties.values()), 0.0)
        return total, gains | penalties | {"error_speed": speed_error, "error_yaw_rate": yaw_error}
