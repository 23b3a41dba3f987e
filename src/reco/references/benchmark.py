"""The benchmark's 50 references: 36 sketches, 7 lines and 7 circles (docs/benchmark.md)."""

from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.errors import RecoError, require_count
from reco.references.trajectory import Trajectory, smoothstep

NAMES = (
    *(f"sketch_g{geometry}_t{timing}" for geometry in range(6) for timing in range(6)),
    *(f"{shape}_{size}" for shape in ("line", "circle") for size in range(7)),
)
_NOMINAL_TIME = 8.0
_SHARE = np.linspace(0.0, 1.0, 2001)  # of a path, or of its duration
_ARC_STEP = 0.04  # m between the positions that a path is splined through
_PERIOD = 0.01  # s between the samples of a finished reference


@dataclass(frozen=True)
class Limits:
    """In m/s and m/s^2. Arc quantities are in the pose metric."""

    arc_speed: float
    arc_acceleration: float
    acceleration: float
    shortest_duration: float = 0.0


def _between(level: int, first: float, last: float, levels: int = 6) -> float:
    return first + (last - first) * level / (levels - 1)


def limits(name: str) -> Limits:
    if not name.startswith("sketch"):
        return Limits(0.35, 0.4, 0.75)
    timing = int(name[-1])
    return Limits(_between(timing, 0.25, 0.75), _between(timing, 0.2, 1.2), _between(timing, 0.75, 2.5), 8.0)


def _sines(rng: np.random.Generator, amplitude: float, top_hz: float, axes: int, count: int = 8) -> Array:
    size = (axes, count)
    cycles = rng.uniform(0, top_hz, size) * _NOMINAL_TIME * _SHARE[:, None, None] + rng.random(size)
    return np.sum(rng.uniform(-amplitude, amplitude, size) * np.sin(2 * np.pi * cycles), axis=2)


def _sketch(rng: np.random.Generator, level: int) -> Trajectory:
    heading = rng.uniform(-1, 1) * _between(level, 0, np.pi)
    ahead, left = np.array([np.cos(heading), np.sin(heading)]), np.array([-np.sin(heading), np.cos(heading)])
    wave = _between(level, 0.02, 0.55) * np.sin(2 * np.pi * _between(level, 0.5, 3) * _SHARE)
    xy = _sines(rng, _between(level, 0.04, 0.16), _between(level, 0.15, 0.6), axes=2) + np.outer(wave, left)
    xy += np.outer(_SHARE, _between(level, 0.25, 5.0) * ahead - (xy[-1] - xy[0]))
    low, high = _between(level, 0.35, 0.0), _between(level, 0.65, 1.5)
    pos = np.c_[xy - xy[0], (high + low) / 2 + (high - low) / 2 * np.sin(2 * np.pi * _SHARE)]

    dx, dy, dz = np.gradient(pos, axis=0).T
    along_path = Rotation.from_euler("ZY", np.c_[np.arctan2(dy, dx), -np.arctan2(dz, np.hypot(dx, dy))])
    wobble = Rotation.from_rotvec(_sines(rng, _between(level, 0.2, 0.8), _between(level, 0.1, 0.5), axes=3))
    blend = wobble * Rotation.from_rotvec(0.6 * (wobble.inv() * along_path).as_rotvec())
    return Trajectory(_SHARE, pos, blend.as_quat())


def _through_random_poses(rng: np.random.Generator, xy: Array) -> Trajectory:
    heights = np.c_[np.zeros((9, 2)), rng.uniform(0.05, 1.0, 9)]
    knots = Trajectory(np.arange(9.0), heights, Rotation.from_quat(rng.standard_normal((9, 4))).as_quat())
    knot, share = np.divmod(8 * _SHARE, 1)
    blended = knots.at(knot + smoothstep(share))
    return Trajectory(_SHARE, np.c_[xy, blended.pos[:, 2]], blended.quat_xyzw)


def _timed(path: Trajectory, speed_profile: Array, bounds: Limits, name: str) -> Trajectory:
    """Run along `path` with the speed's shape over time given, as fast as `bounds` allow."""
    length = path.arc_length[-1]
    # A spline in arc length rounds the corners where the position pauses for a flip of the orientation.
    knots = path.at_arc(np.linspace(0, length, int(np.ceil(length / _ARC_STEP)) + 1))
    position = CubicSpline(knots.time, knots.pos)
    arc = cumulative_trapezoid(speed_profile, _SHARE, initial=0)
    speed, arc = speed_profile * length / arc[-1], arc * length / arc[-1]  # for a duration of 1 s
    arc_acceleration, probes = (
        np.gradient(speed, _SHARE),
        np.r_[arc, knots.time],
    )  # a spline bends most at its knots
    along, across = (np.interp(probes, arc, part)[:, None] for part in (arc_acceleration, speed**2))
    acceleration = position(probes, 1) * along + position(probes, 2) * across
    duration = max(
        bounds.shortest_duration,
        speed.max() / bounds.arc_speed,
        np.sqrt(np.abs(arc_acceleration).max() / bounds.arc_acceleration),
        np.sqrt(np.linalg.norm(acceleration, axis=1).max() / bounds.acceleration),
    )
    time = _PERIOD * np.arange(2 * np.ceil(duration / (2 * _PERIOD)) + 1)  # ends on a 50 Hz sample
    arc = CubicSpline(_SHARE, arc)(time / time[-1])
    return Trajectory(time, position(arc), path.at_arc(arc).quat_xyzw, name)


def generate(name: str, seed: int) -> Trajectory:
    """The reference `name`, one of `NAMES`, as drawn from `seed`."""
    if name not in NAMES:
        raise RecoError(
            f"No reference is called {name!r}. There are sketch_g0_t0 to sketch_g5_t5, "
            "line_0 to line_6 and circle_0 to circle_6."
        )
    require_count("seed", seed)
    rng, bounds = np.random.default_rng([seed, NAMES.index(name)]), limits(name)
    if name.startswith("sketch"):
        path = _sketch(rng, level=int(name[-4]))
        modulation = np.logaddexp(0, _sines(rng, 1.0, _between(int(name[-1]), 0.1, 0.4), axes=1, count=6)[:, 0])
        return _timed(path, 0.25 + 0.75 * modulation / modulation.max(), bounds, name)

    size, angle = _between(int(name[-1]), 0.25, 3.0, levels=7), 2 * np.pi * _SHARE
    xy = np.c_[_SHARE, 0 * _SHARE] if name.startswith("line") else np.c_[np.sin(angle), 1 - np.cos(angle)]
    path = _through_random_poses(rng, size * xy)
    # From rest to rest: accelerate, cruise, brake.
    ramp_time = bounds.arc_speed / bounds.arc_acceleration
    ramp_share = ramp_time / (path.arc_length[-1] / bounds.arc_speed + ramp_time)
    return _timed(path, np.minimum(np.minimum(_SHARE, 1 - _SHARE) / ramp_share, 1.0), bounds, name)
