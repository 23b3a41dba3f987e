"""The reference as the planner reads it: a table with a row for each update, which a stream can extend."""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.errors import RecoError
from reco.mpc.problem import ROUTE, TARGETS
from reco.mpc.update import PREVIEW, UPDATE_PERIOD
from reco.references.trajectory import Trajectory, align_signs
from reco.robot.x5 import X5

_TWIST, _ACCELERATION = slice(TARGETS, TARGETS + 6), slice(TARGETS + 6, TARGETS + 12)
_LEASH = 1.2  # m from the trunk, beyond which a target only says which way to walk
_SMOOTHING = 3.0  # rows; a recording's noise must not be fed forward
_REACH = round(8 * _SMOOTHING) + 3  # rows that a change at the end can affect


class Targets:
    """Past the newest pose, the target holds still. With no route, the arm is drawn to its home."""

    def __init__(self, reference: Trajectory) -> None:
        self._start, self._known, self._last = reference.time[0], 0, reference.at(reference.time[:1])
        self._rows = np.zeros((0, _ACCELERATION.stop))
        self._write(reference)

    def extend(self, poses: Trajectory) -> None:
        """Append poses that are later than all so far."""
        last = self._last
        if not poses.time[0] > last.time[-1]:
            raise RecoError(f"A stream's poses must be later than its last, at {last.time[-1]:g} s.")
        self._write(
            Trajectory(
                np.r_[last.time, poses.time], np.r_[last.pos, poses.pos], np.r_[last.quat_xyzw, poses.quat_xyzw]
            )
        )

    def _write(self, poses: Trajectory) -> None:
        first, self._known = self._known, self._row(poses.time[-1] - UPDATE_PERIOD / 2 + 1e-9) + 1
        self._last = Trajectory(poses.time[-1:], poses.pos[-1:], poses.quat_xyzw[-1:])
        end = self._known + _REACH + PREVIEW
        if end > len(self._rows):
            self._rows = np.pad(self._rows, ((0, max(end - len(self._rows), len(self._rows))), (0, 0)))
        new = poses.at(self._start + UPDATE_PERIOD * np.arange(first, end))
        self._rows[first:end, :7] = np.c_[new.pos, new.quat_xyzw]
        self._rows[first:end, ROUTE] = 0.0, 0.0, *X5.home

        lead = min(first, 2 * _REACH)
        rows = self._rows[first - lead : end]
        quat = rows[:, 3:7]
        align_signs(quat)
        velocity = np.gradient(rows[:, :3], UPDATE_PERIOD, axis=0)
        turned = (
            Rotation.from_quat(np.r_[quat[1:], quat[-1:]])
            * Rotation.from_quat(np.r_[quat[:1], quat[:-1]]).inv()
        )
        twist = gaussian_filter1d(np.c_[velocity, turned.as_rotvec() / (2 * UPDATE_PERIOD)], _SMOOTHING, axis=0)
        acceleration = gaussian_filter1d(twist, _SMOOTHING, axis=0, order=1) / UPDATE_PERIOD
        fresh = slice(lead - min(first, _REACH), None)
        rows[fresh, 7:10], rows[fresh, _TWIST], rows[fresh, _ACCELERATION] = (
            part[fresh] for part in (velocity, twist, acceleration)
        )

    def _row(self, time: float) -> int:
        return round((time - self._start) / UPDATE_PERIOD)

    def follow(self, times: Array, route: Array) -> None:
        """Set the trunk's xy and the arm's joints, `route` (n, 8), that go with the targets."""
        stamps = self._start + UPDATE_PERIOD * np.arange(len(self._rows))
        self._rows[:, ROUTE] = np.column_stack([np.interp(stamps, times, column) for column in route.T])

    def window(self, time: float) -> Array:
        """A copy of the next second's targets."""
        first = min(self._row(time), self._known + _REACH)
        return self._rows[first : first + PREVIEW, :TARGETS].copy()

    def preview(self, time: float, trunk_xy: Array, ground: float, ceiling: float) -> Array:
        """The `window`, with heights counted from the `ground`, pulled into the workspace."""
        targets = self.window(time)
        targets[:, 2] = np.minimum(targets[:, 2] - ground, ceiling)
        offset = targets[0, :2] - trunk_xy
        if (distance := np.hypot(*offset.tolist())) > _LEASH:
            for xy in (targets[:, :2], targets[:, ROUTE][:, :2]):
                xy -= offset * (1 - _LEASH / distance)
        return targets

    def motion(self, time: float) -> tuple[Array, Array, Array, Array]:
        """Position, quaternion (xyzw), twist and its rate, in the world frame."""
        index, share = divmod((time - self._start) / UPDATE_PERIOD + 1e-6, 1)
        before = self._rows[first := min(int(index), self._known + _REACH)]
        row = before + share * (self._rows[first + 1] - before)
        return row[:3], row[3:7], row[_TWIST], row[_ACCELERATION]
