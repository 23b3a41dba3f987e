"""What can be told about a user's reference before running it. Times are the recording's own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reco.arrays import Array
from reco.references.trajectory import HIGHEST_REACH, Trajectory, angle_between

MAX_DURATION = 7200.0  # s
ROOM_ON_FLAT = 200.0  # m from the start
_NOTED_GAP, _LONGEST_GAP = 0.1, 0.5  # s
_EASY_SPEED, _BRISK_SPEED, _HOPELESS_SPEED = 0.45, 0.9, 3.0  # m/s
_BRISK_TURN = 3.0  # rad/s
_STEP = 0.1  # s between the poses that are checked: noise between closer ones would pass for speed
_LISTED = 4  # stretches named in one finding


@dataclass(frozen=True)
class Finding:
    text: str
    refused: bool = False


def _listed(starts: Array, ends: Array) -> str:
    """The longest few stretches, in order of time."""
    longest = np.sort(np.argsort(starts - ends, kind="stable")[:_LISTED])
    more = f" and {len(starts) - _LISTED} more" if len(starts) > _LISTED else ""
    return ", ".join(f"{starts[index]:.2f} to {ends[index]:.2f} s" for index in longest) + more


def _stretches(time: Array, faulty: Array) -> str:
    """`faulty` holds for the poses at `time`, or for the steps between them."""
    edges = np.flatnonzero(np.diff(np.r_[False, faulty, False]))
    return _listed(time[edges[::2]], time[np.minimum(edges[1::2], len(time) - 1)])


def _window(start: float, end: float) -> str:
    return f"`--window {np.floor(100 * start) / 100:.2f} {np.ceil(100 * end) / 100:.2f}`"


def check_gaps(recording: Trajectory) -> list[Finding]:
    """Short dropouts are interpolated, and long ones refused."""
    time, steps = recording.time, np.diff(recording.time).round(6)
    gaps = np.flatnonzero(steps > max(_NOTED_GAP, 5 * np.median(steps)))
    if not gaps.size:
        return []
    found = f"{len(gaps)} gap(s) of up to {steps.max():.2f} s, at {_listed(time[gaps], time[gaps + 1])}"
    if steps.max() <= _LONGEST_GAP:
        return [Finding(f"{found}; interpolated.")]
    breaks = gaps[steps[gaps] > _LONGEST_GAP]
    starts, ends = time[np.r_[0, breaks + 1]], time[np.r_[breaks, -1]]
    best = np.argmax(ends - starts)
    remedy = f"The longest clean time window is {_window(starts[best], ends[best])}."
    return [Finding(f"{found}. Gaps over {_LONGEST_GAP} s are not bridged. {remedy}", refused=True)]


@dataclass(frozen=True)
class Placement:
    """How a recording was made into a reference, so that findings can name the options that would mend it.

    `start` is the recording's time at the reference's 0. `room` is how far from the robot's start, in m
    along x or y, the ground ends; `ground` gives its height at arrays of x and y.
    """

    start: float
    speed: float
    offset: Array
    room: float
    ground: Callable[[Array, Array], Array]


def _heights(time: Array, pos: Array, placed: Placement) -> list[Finding]:
    height = pos[:, 2]
    above = height - placed.ground(pos[:, 0], pos[:, 1])
    faults = {"too high": above > HIGHEST_REACH, "too low": above < 0}
    where = [
        f"{name} {'throughout' if faulty.all() else f'at {_stretches(time, faulty)}'}"
        for name, faulty in faults.items()
        if faulty.any()
    ]
    if not where:
        return []
    x, y, z = placed.offset + np.array([0, 0, (HIGHEST_REACH - height.min() - height.max()) / 2])
    missed = np.mean(faults["too high"] | faults["too low"])
    text = (
        f"{missed:.0%} of it is out of reach: {'; '.join(where)}. Its heights are {height.min():.2f} to "
        f"{height.max():.2f} m, and the tool's 0 to {HIGHEST_REACH} m. "
        f"`--offset {x:g} {y:g} {z:.2f}` centres it."
    )
    if misread := np.ptp(height) > 2 * HIGHEST_REACH or np.abs(height).max() > 10:
        text += " If it is not in metres with z up, use `--unit` or `--up`."
    return [Finding(text, refused=bool(missed == 1 or (misread and missed > 0.9)))]


def _speeds(time: Array, poses: Trajectory, placed: Placement) -> list[Finding]:
    step, findings = poses.time[1], []
    speed = np.linalg.norm(np.diff(poses.pos, axis=0), axis=1) / step
    if (fast := speed > _BRISK_SPEED).any():
        usual = np.percentile(speed, 95)
        slower = placed.speed * min(_EASY_SPEED / max(usual, 1e-9), _BRISK_SPEED / np.median(speed[fast]))
        text = (
            f"it is too fast at {_stretches(time, fast)}: up to {speed.max():.1f} m/s, where the robot "
            f"keeps up with {_BRISK_SPEED}. Slow it with `--speed {slower:.2g}`."
        )
        if hopeless := usual > _HOPELESS_SPEED:
            text += " If it is not in metres and seconds, use `--unit` or `--time-unit`."
        findings.append(Finding(text, hopeless))
    turning = angle_between(poses.quat_xyzw[1:], poses.quat_xyzw[:-1]) / step
    if (fast := turning > _BRISK_TURN).any():
        findings.append(
            Finding(
                f"it turns too fast at {_stretches(time, fast)}: up to {turning.max():.1f} rad/s, "
                f"where the wrist keeps up with {_BRISK_TURN}. Slow it with `--speed`."
            )
        )
    return findings


def _room(time: Array, pos: Array, placed: Placement) -> list[Finding]:
    extent = np.abs(pos[:, :2]).max(axis=1)
    if not (outside := extent > placed.room).any():
        return []
    text = (
        f"it is off the terrain at {_stretches(time, outside)}: it leads {extent.max():.1f} m from the "
        f"robot, and the ground ends at {placed.room:.1f} m. If it is not in metres, use `--unit`."
    )
    if outside[0]:
        text += " Bring it nearer with `--offset`, or leave out `--frame file`."
    elif (last := time[outside.argmax() - 1] - 0.01) > time[0] + 1:
        text += f" {_window(time[0], last)} keeps its start."
    if placed.room < extent.max() < ROOM_ON_FLAT:
        text += f" `--terrain flat` has {ROOM_ON_FLAT:.0f} m of room."
    return [Finding(text, refused=True)]


def _pointing(time: Array, poses: Trajectory, placed: Placement) -> list[Finding]:
    """The arm cannot come at a low target from below, nor at a high one from above."""
    rise = poses.rotation.apply([1.0, 0.0, 0.0])[:, 2]
    height = poses.pos[:, 2] - placed.ground(poses.pos[:, 0], poses.pos[:, 1])
    wrist = height - 0.145 * rise
    awkward = (height >= 0) & (height <= HIGHEST_REACH) & ((wrist < -0.03) | ((rise < -0.7) & (wrist > 1.0)))
    if not awkward.any():
        return []
    return [
        Finding(
            f"the tool would point up from the ground, or down from above the arm, at "
            f"{_stretches(time, awkward)}. Turn it with `--tool-rotation`, or move it with `--offset`."
        )
    ]


def check_reach(reference: Trajectory, placed: Placement) -> list[Finding]:
    """The parts of a placed reference that the robot will miss. A hopeless one is refused."""
    if not reference.duration <= MAX_DURATION:
        text = f"it lasts {reference.duration:.0f} s; the limit is {MAX_DURATION:.0f}."
        return [Finding(f"{text} Use `--window`, or check `--time-unit`.", refused=True)]
    poses = reference.at(np.linspace(0, reference.duration, 2 + int(reference.duration / _STEP)))
    time = placed.start + placed.speed * poses.time
    room = _room(time, poses.pos, placed)
    return [
        *room,
        *_heights(time, poses.pos, placed),
        *_speeds(time, poses, placed),
        *_pointing(time, poses, placed),
    ]
