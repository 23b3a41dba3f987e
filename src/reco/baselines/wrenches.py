"""Ma et al.'s stand-in for an arm in training: a random wrench on a robot that has none."""

from dataclasses import replace

import numpy as np

from reco.arrays import Array
from reco.policy.commands import POLICY_PERIOD
from reco.robot import go2
from reco.robot.description import Link
from reco.robot.x5 import X5

PREVIEW_TIMES = 0.2 * np.arange(5)
# Force in N and torque in N m on the arm's pedestal, about its centre of mass, in the trunk frame.
LOWER, UPPER = np.array([-20.0, -20.0, -60.0, -9.0, -9.0, -4.0]), np.array([20.0, 20.0, 0.0, 9.0, 10.0, 4.0])
# A weightless lump with the arm's mass causes the unobserved wrench that is proportional to acceleration.
LUMP = Link(
    "lump",
    X5.links[0].name,
    (0.08, 0.0, 0.25),
    sum(link.mass for link in X5.links[1:]),
    (0.0, 0.0, 0.0),
    (50_000, 90_000, 70_000, 0, 0, 0),
)
NO_ARM = replace(X5, links=(X5.links[0], LUMP), home=(), kp=(), kd=())
_WALK = 0.005, 0.1  # the last knot's largest step in a period, as a share of the range
_NOISE = np.array([1.0, 1.0, 1.0, 0.1, 0.1, 0.1])
_PREDICTION_ERROR = 0.05


def _quadratic(times: Array) -> Array:
    """The weights of knots at 0, 1 and 2 s."""
    return np.column_stack([(times - 1) * (times - 2) / 2, times * (2 - times), times * (times - 1) / 2])


class RandomWrench:
    """For each of `count` robots, a quadratic in time whose far end takes a random walk."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._rng, self._knots = rng, np.zeros((count, 3, 6))
        self._walk, self._scale, self._offset = np.zeros((count, 1)), *np.zeros((2, count, 1, 6))
        self.reset(np.arange(count))

    def reset(self, which: Array) -> None:
        rng, count = self._rng, len(which)
        self._knots[which] = rng.uniform(LOWER, UPPER, (count, 3, 6))
        self._walk[which] = rng.uniform(*_WALK, (count, 1))
        scale, offset = rng.uniform(-_PREDICTION_ERROR, _PREDICTION_ERROR, (2, count, 1, 6))
        self._scale[which], self._offset[which] = 1 + scale, offset * (UPPER - LOWER) / 2

    def advance(self, reach: float = 1.0) -> tuple[Array, Array]:
        """The wrench now (count, 6) and its noisy prediction (count, 5, 6), in `reach` of the range."""
        rng, middle, half = self._rng, (LOWER + UPPER) / 2, (UPPER - LOWER) / 2
        last = self._knots[:, 2] + 2 * half * self._walk * rng.uniform(-1, 1, (len(self._knots), 6))
        self._knots[:, :2] = _quadratic(POLICY_PERIOD + np.arange(2)) @ self._knots
        self._knots[:, 2] = last
        self._knots = self._knots.clip(LOWER, UPPER)
        coming = middle + reach * (_quadratic(PREVIEW_TIMES) @ self._knots - middle)
        noise = _PREDICTION_ERROR * half * rng.uniform(-1, 1, coming.shape)
        return coming[:, 0] + _NOISE * rng.standard_normal(
            last.shape
        ), self._scale * coming + self._offset + noise


def applied_forces(wrench_b: Array, world_from_trunk: Array) -> Array:
    """(..., 2, 6): MuJoCo's `xfrc_applied` for the two links of `NO_ARM`."""
    forces = np.zeros((*wrench_b.shape[:-1], 2, 6))
    turned = wrench_b.reshape(*wrench_b.shape[:-1], 2, 3) @ np.swapaxes(world_from_trunk, -1, -2)
    forces[..., 0, :], forces[..., 1, 2] = turned.reshape(wrench_b.shape), go2.GRAVITY * LUMP.mass
    return forces
