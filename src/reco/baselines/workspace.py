"""Tool targets in the heading frame, as RoboDuet and Visual WBC take them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.baselines.tool import Pose
from reco.policy.commands import POLICY_PERIOD

_BODY = np.array([0.42, 0.27, 0.53])  # half length, half width and top of the space that the robot fills
_FLOOR = 0.05


def spherical(offset: Array) -> Array:
    """Radius, elevation and azimuth."""
    x, y, z = offset.T
    return np.array([np.sqrt(x * x + y * y + z * z), np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]).T


@dataclass(frozen=True)
class Workspace:
    """A box of coordinates: radius, elevation and azimuth about `centre`, then the tool's yaw, pitch and roll.

    Those three count from pointing away from the centre, with the share `pointing` of the elevation.
    """

    centre: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    pointing: float

    def _outwards(self, coordinates: Array) -> Rotation:
        return Rotation.from_euler("ZY", coordinates[..., [2, 1]] * (1, -self.pointing))

    def pose(self, coordinates: Array) -> Pose:
        """The target at `coordinates`, moved out of the robot's body and the ground."""
        radius, elevation, azimuth = coordinates.T[:3]
        ray = np.array(
            [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
        ).T
        outward = np.concatenate([np.abs(ray[..., :2]), ray[..., 2:]], axis=-1).clip(min=1e-6)
        radius = np.maximum(radius, ((_BODY - self.centre) / outward).min(axis=-1).clip(max=self.upper[0]))
        pos = self.centre + radius[..., None] * ray
        pos[..., 2] = np.maximum(pos[..., 2], _FLOOR)
        return Pose(
            pos, (self._outwards(coordinates) * Rotation.from_euler("ZYX", coordinates[..., 3:])).as_matrix()
        )

    def clamp(self, target: Pose) -> Pose:
        place = spherical(target.pos - self.centre).clip(self.lower[:3], self.upper[:3])
        turn = self._outwards(place).inv() * Rotation.from_matrix(target.rotation, assume_valid=True)
        angles = turn.as_euler("ZYX", suppress_warnings=True)
        return self.pose(np.concatenate([place, angles.clip(self.lower[3:], self.upper[3:])], axis=-1))


class WanderingTarget:
    """Targets that move to a random place in the workspace in `travel` seconds, and stay for `stay`."""

    def __init__(
        self,
        workspace: Workspace,
        count: int,
        rng: np.random.Generator,
        travel: tuple[float, float],
        stay: tuple[float, float],
    ) -> None:
        self._workspace, self._rng, self._times = workspace, rng, np.array([travel, stay]).T
        self._now = np.tile(
            [0.55, 0.6, 0.0, 0.0, 0.6 * workspace.pointing, 0.0], (count, 1)
        )  # near the arm's home
        self._start, self._end = self._now.copy(), self._now.copy()
        self._age, self._durations = np.zeros((count, 1)), np.zeros((count, 2))

    def advance(self) -> Pose:
        self._age += POLICY_PERIOD
        if (due := np.flatnonzero(self._age[:, 0] >= self._durations.sum(axis=1))).size:
            self._start[due], self._age[due] = self._now[due], 0.0
            self._end[due] = self._rng.uniform(self._workspace.lower, self._workspace.upper, (len(due), 6))
            self._durations[due] = self._rng.uniform(self._times[0], self._times[1], (len(due), 2))
        self._now = self._start + np.minimum(self._age / self._durations[:, :1], 1.0) * (
            self._end - self._start
        )
        return self._workspace.pose(self._now)
