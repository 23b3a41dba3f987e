"""What can be told about a user's reference before running it."""

import numpy as np

from reco.errors import RecoError
from reco.references.trajectory import Trajectory

MAX_DURATION = 7200.0  # s
HIGHEST_REACH = 1.2  # m above the ground
_NOTED_GAP, _LONGEST_GAP = 0.1, 0.5  # s
_BRISK_SPEED, _HOPELESS_SPEED = 0.9, 3.0  # m/s


def check_gaps(recording: Trajectory) -> list[str]:
    """Notes on short dropouts, which are interpolated. Long ones are refused."""
    time, steps = recording.time, np.diff(recording.time)
    gaps = np.flatnonzero(steps > max(_NOTED_GAP, 5 * np.median(steps)))
    if not gaps.size:
        return []
    worst = steps.argmax()
    found = f"{len(gaps)} gap(s) in time, the longest of {steps[worst]:.2f} s at {time[worst]:.2f} s"
    if steps[worst] <= _LONGEST_GAP:
        return [f"{found}; interpolated."]
    breaks = gaps[steps[gaps] > _LONGEST_GAP]
    starts, ends = time[np.r_[0, breaks + 1]], time[np.r_[breaks, -1]]
    best = np.argmax(ends - starts)
    raise RecoError(
        f"{found}. Gaps over {_LONGEST_GAP} s are not bridged. "
        f"Cut the file: its longest clean window is {starts[best]:.2f} to {ends[best]:.2f} s from the start."
    )


def check_reach(reference: Trajectory, half_width: float) -> list[str]:
    """Notes on the parts of an anchored reference that the robot will miss. A hopeless one is refused."""
    if reference.duration > MAX_DURATION:
        raise RecoError(
            f"it lasts {reference.duration:.0f} s; the limit is {MAX_DURATION:.0f}. Is its time in seconds?"
        )
    if (extent := np.abs(reference.pos[:, :2]).max()) > half_width:
        raise RecoError(
            f"it leads {extent:.1f} m from the start, and the ground ends at {half_width:.1f} m. "
            "Are its positions in metres? `--terrain flat` has more room."
        )
    # Ten samples a second: noise between closer ones would pass for speed.
    pos = reference.at(np.linspace(0, reference.duration, 2 + int(10 * reference.duration))).pos
    height, notes = pos[:, 2], []
    unreachable = np.mean((height < 0) | (height > HIGHEST_REACH))
    heights = f"its heights are {height.min():.2f} to {height.max():.2f} m; the tool's are 0 to {HIGHEST_REACH}"
    remedy = f"`--offset 0 0 {0.6 - (height.min() + height.max()) / 2:.2f}` centres it"
    if unreachable == 1:
        raise RecoError(f"{heights}. If it is in metres with z up, {remedy}.")
    if unreachable > 0:
        notes.append(f"{unreachable:.0%} of it is out of reach: {heights}; {remedy}.")
    speed = (
        np.percentile(np.linalg.norm(np.diff(pos, axis=0), axis=1), 95) * (len(pos) - 1) / reference.duration
    )
    if speed > _BRISK_SPEED:
        fast = f"it moves at {speed:.1f} m/s; slow it {speed / _BRISK_SPEED:.1f} times with `--speed`."
        if speed > _HOPELESS_SPEED:
            raise RecoError(f"{fast} Are its positions in metres?")
        notes.append(fast)
    return notes
