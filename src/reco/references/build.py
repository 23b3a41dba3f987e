"""Builds a reference from lines, circles, waypoints and door arcs, joined in sequence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation, RotationSpline

from reco.arrays import Array
from reco.errors import RecoError, require_number, require_numbers
from reco.references.checks import MAX_DURATION
from reco.references.trajectory import GRIPPER_WIDTH, Trajectory

Vector = Sequence[float] | Array
_PERIOD = 0.01
_ACCELERATION = 0.4  # m/s^2, along a piece
_POINTS = 2001  # at least, along a piece before it is timed


def _orientation(rpy_deg: Vector) -> Rotation:
    return Rotation.from_euler("xyz", require_numbers("rpy_deg", rpy_deg, 3), degrees=True)


@dataclass(frozen=True)
class Motion:
    """A tool motion in the world: x is where the robot faces at first, and z is up from the ground.

    Each method returns a longer motion, whose new piece starts and ends at rest. Positions are in m, and
    orientations are roll, pitch and yaw in degrees from a level tool that points along x. `speed` is the top
    speed in m/s, a turn of 1 rad counting as 0.15 m.
    """

    poses: Trajectory
    speed: float

    @classmethod
    def start(
        cls,
        at: Vector = (0.5, 0.0, 0.6),
        rpy_deg: Vector = (0, 0, 0),
        speed: float = 0.25,
        name: str = "motion",
    ) -> "Motion":
        pos, quat = require_numbers("at", at, 3), _orientation(rpy_deg).as_quat()
        return cls(
            Trajectory(np.zeros(1), pos[None], quat[None], name), require_number("speed", speed, positive=True)
        )

    def line(self, to: Vector, rpy_deg: Vector | None = None, speed: float | None = None) -> "Motion":
        """Go straight to `to`, turning to `rpy_deg` on the way."""
        return self.waypoints([to], None if rpy_deg is None else [rpy_deg], speed)

    def waypoints(
        self, points: Sequence[Vector], rpy_deg: Sequence[Vector] | None = None, speed: float | None = None
    ) -> "Motion":
        """Pass smoothly through `points`, with the orientation `rpy_deg` at each."""
        if not len(points) or (rpy_deg is not None and len(rpy_deg) != len(points)):
            raise RecoError("Give at least one point and, with rpy_deg, one orientation for each.")
        pos = np.array([self.poses.pos[-1], *(require_numbers("A point", point, 3) for point in points)])
        quat = np.tile(self.poses.quat_xyzw[-1], (len(pos), 1))
        if rpy_deg is not None:
            quat[1:] = [_orientation(angles).as_quat() for angles in rpy_deg]
        knots = Trajectory(np.arange(len(pos)), pos, quat).arc_length
        distinct = np.diff(knots, prepend=-1.0) > 1e-9
        if distinct.sum() < 2:
            return self
        from scipy.interpolate import (
            CubicSpline,
        )  # slow to import, and `reco track` has to refuse a file quickly

        knots, rotations = knots[distinct], Rotation.from_quat(quat[distinct])
        along = np.linspace(0, knots[-1], max(_POINTS, 100 * len(knots)))
        curve = CubicSpline(knots, pos[distinct], bc_type="natural")
        return self._then(curve(along), RotationSpline(knots, rotations)(along), speed)

    def circle(
        self, centre: Vector, normal: Vector = (0, 0, 1), turns: float = 1.0, speed: float | None = None
    ) -> "Motion":
        """Go round the axis `normal` through `centre`, anticlockwise from its tip, without turning."""
        return self._about(centre, normal, 360 * require_number("turns", turns), False, speed)

    def door(
        self, hinge: Vector, angle_deg: float, axis: Vector = (0, 0, 1), speed: float | None = None
    ) -> "Motion":
        """Swing about the `axis` through `hinge`. The tool turns with the door, as if it held the handle."""
        return self._about(hinge, axis, require_number("angle_deg", angle_deg), True, speed)

    def hold(self, seconds: float) -> "Motion":
        time = self._clock(require_number("seconds", seconds, positive=True))
        last = [-1] * len(time)
        return self._joined(Trajectory(time, self.poses.pos[last], self.poses.quat_xyzw[last]))

    def grip(self, width: float, seconds: float = 0.6) -> "Motion":
        """Stay still and move the fingers to `width` apart. They start open, and stop on what they hold."""
        if not 0 <= require_number("width", width) <= GRIPPER_WIDTH:
            raise RecoError(f"width is {width!r}, but must be from 0 to {GRIPPER_WIDTH} m.")
        poses, count = self.hold(seconds).poses, len(self.poses.time)
        widths = np.full(len(poses.time), GRIPPER_WIDTH) if poses.gripper is None else poses.gripper
        widths[count:] = np.linspace(widths[-1], width, len(widths) - count + 1)[1:]
        return replace(self, poses=replace(poses, gripper=widths))

    def _about(
        self, point: Vector, axis: Vector, degrees: float, turning: bool, speed: float | None
    ) -> "Motion":
        point, axis = require_numbers("The centre", point, 3), require_numbers("The axis", axis, 3)
        if not axis.any():
            raise RecoError("The axis must not be (0, 0, 0).")
        shares = np.linspace(0, 1, _POINTS * int(min(1 + abs(degrees) / 720, 100)))
        swing = Rotation.from_rotvec(np.outer(np.radians(degrees) * shares, axis / np.linalg.norm(axis)))
        rotation = (swing if turning else Rotation.identity(len(shares))) * self.poses.rotation[-1]
        return self._then(point + swing.apply(self.poses.pos[-1] - point), rotation, speed)

    def _then(self, pos: Array, rotation: Rotation, speed: float | None) -> "Motion":
        """Append a path, timed so that its speed rises and falls as half a cosine."""
        path = Trajectory(np.arange(len(pos), dtype=float), pos, rotation.as_quat())
        if (length := path.arc_length[-1]) < 1e-9:
            return self
        top = self.speed if speed is None else require_number("speed", speed, positive=True)
        top = min(top, np.sqrt(2 / np.pi * _ACCELERATION * length))
        ramp = np.pi / 2 * top / _ACCELERATION
        time = self._clock(length / top + ramp)
        pace = np.sin(np.pi / 2 * np.minimum(np.minimum(time, time[-1] - time + time[0]) / ramp, 1.0)) ** 2
        return self._joined(replace(path.at_arc(length * np.cumsum(pace) / pace.sum()), time=time))

    def _clock(self, duration: float) -> Array:
        if self.poses.duration + duration > MAX_DURATION:
            raise RecoError(f"The motion would last over {MAX_DURATION:.0f} s, which is the limit.")
        return _PERIOD * np.arange(1, np.ceil(duration / _PERIOD - 1e-9) + 1)

    def _joined(self, piece: Trajectory) -> "Motion":
        poses = self.poses
        time, pos = np.r_[poses.time, poses.time[-1] + piece.time], np.r_[poses.pos, piece.pos]
        gripper = None if poses.gripper is None else np.pad(poses.gripper, (0, len(piece.time)), "edge")
        quat = np.r_[poses.quat_xyzw, piece.quat_xyzw]
        return replace(self, poses=Trajectory(time, pos, quat, poses.name, gripper))
