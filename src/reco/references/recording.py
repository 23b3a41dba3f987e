"""Turns a table's columns into a trajectory, and says how it read them and what it left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.errors import RecoError
from reco.references.columns import Columns
from reco.references.conventions import METRES, ROTATIONS, SECONDS, UPRIGHT
from reco.references.trajectory import Trajectory

MAX_ROWS = 10_000_000
_UNIX_TIME_ABOVE = {"ns": 1e17, "us": 1e14, "ms": 1e11, "s": -np.inf}


class RowError(RecoError):
    """Its message starts with the line or row."""


@dataclass(frozen=True)
class Recording:
    """`poses` are timed from the first stamp of the source, in seconds and metres, with z up."""

    poses: Trajectory
    interpretation: str
    notes: list[str]


@dataclass(frozen=True)
class Table:
    """The cells of the columns in use, labelled by position. The index numbers the rows, as `place`s."""

    cells: pd.DataFrame
    columns: Columns
    place: str = "row"

    def refuse(self, faulty: Array, cause: str) -> None:
        if faulty.any():
            raise RowError(f"{self.place} {self.cells.index[faulty.argmax()]}: {cause}")

    def numbers(self, column: int, name: str) -> Array:
        """Integers stay integers, since nanosecond stamps do not fit a float."""
        cells = self.cells[column]
        numbers = pd.to_numeric(cells, errors="coerce")
        if (unreadable := (numbers.isna() & cells.notna()).to_numpy()).any():
            self.refuse(
                unreadable, f"{name} is {str(cells.iloc[unreadable.argmax()])[:40]!r}, which is not a number."
            )
        exact = pd.api.types.is_integer_dtype(numbers) and not numbers.hasnans
        return numbers.to_numpy(np.int64) if exact else numbers.to_numpy(float, na_value=np.nan)


def in_use(columns: Columns) -> list[int]:
    others = columns.time, columns.nanoseconds, columns.frame, columns.lost, columns.frame_id, columns.received
    return sorted({*columns.position, *columns.rotation, *(index for index in others if index is not None)})


def require_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise RecoError(f"it has over {MAX_ROWS:,} poses, which is the limit. Cut or thin it out.")


def _dates(table: Table, cells: pd.Series) -> Array | None:
    """Seconds from the first row, if `cells` are dates or durations."""
    if cells.dtype.kind not in "mM":
        if ":" not in str(cells.iloc[0]):
            return None
        text = cells.astype(str).str.replace(",", ".")
        if "-" in text.iloc[0]:
            cells = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
        else:
            cells = pd.to_timedelta(text, errors="coerce")
        table.refuse(
            cells.isna().to_numpy(), "the time is no number, and no date such as 2027-01-31 12:00:00.25."
        )
    return (cells - cells.iloc[0]).dt.total_seconds().to_numpy()


def _seconds(table: Table) -> tuple[Array, str]:
    """Each row's time from the first, and where that came from."""
    columns, (rate, unit) = table.columns, (table.columns.conventions.rate, table.columns.conventions.time_unit)
    column = columns.frame if columns.frame is not None and (rate or columns.time is None) else columns.time
    if not rate and columns.time is None:
        raise RecoError("it has no time column. Name one `time`, or give the rows' rate in Hz with `--rate`.")
    clock = ""
    if column is None:
        stamps: Array = np.arange(len(table.cells))
    elif (dates := _dates(table, table.cells[column])) is not None:
        stamps, unit = dates, "s"
    else:
        stamps = table.numbers(column, "time")
        if columns.received is not None and not stamps.any():
            stamps, clock = table.numbers(columns.received, "time"), ", by the recorder's clock"
    table.refuse(~np.isfinite(stamps), "the time is missing or not finite. Remove the row.")
    elapsed = stamps - stamps[0]
    step = np.median(steps) if (steps := np.diff(elapsed)[np.diff(elapsed) > 0]).size else 0.0
    if rate:
        frames = elapsed if column == columns.frame or step == 1 else np.arange(len(elapsed))
        return frames / rate, f"frames at {rate:g} Hz"
    if columns.nanoseconds is not None:
        nanoseconds = table.numbers(columns.nanoseconds, "time")
        table.refuse(~np.isfinite(nanoseconds), "the time is missing or not finite. Remove the row.")
        return elapsed + 1e-9 * (nanoseconds - nanoseconds[0]), "time in s and ns"
    if unit:
        return elapsed * SECONDS[unit], f"time in {unit}{clock}"
    unit = next(name for name, least in _UNIX_TIME_ABOVE.items() if stamps[0] > least)
    if step * SECONDS[unit] >= (1.0 if len(stamps) > 50 else 20.0):
        raise RecoError(
            f"its stamps are {step:g} apart, and it does not state their unit. Give it with `--time-unit` "
            f"({', '.join(SECONDS)}) or, if they count frames, use `--rate`."
        )
    return elapsed * SECONDS[unit], f"time in {unit} (assumed){clock}"


def _window(time: Array, window: Sequence[float] | None) -> slice:
    """The first run of rows within `window`, so that a window can also leave out a jump back in time."""
    if window is None:
        return slice(None)
    start = int(np.r_[time >= window[0], True].argmax())
    end = start + int(np.r_[time[start:] > window[1], True].argmax())
    if end - start < 2:
        raise RecoError(f"the window holds {end - start} poses. Its times run from 0 to {time.max():.2f} s.")
    return slice(start, end)


def _rotations(table: Table, values: Array) -> Rotation:
    form = table.columns.conventions.rotation
    if form is None:
        matrices = values.reshape(-1, 3, 3)
        skew = np.abs(matrices @ matrices.mT - np.eye(3)).max(axis=(1, 2))
        cause = "its 12 columns are not KITTI's pose matrix. Add a row that names them."
        table.refuse((skew > 0.05) | (np.linalg.det(matrices) < 0), cause)
        return Rotation.from_matrix(matrices)
    if form in ("xyzw", "wxyz"):
        cause = f"the orientation is no unit quaternion (read as {'; '.join(table.columns.notes)})."
        table.refuse(np.abs(np.linalg.norm(values, axis=1) - 1) > 0.05, cause)
        return Rotation.from_quat(values, scalar_first=form == "wxyz")
    if form == "none":
        return Rotation.identity(len(values))
    return (
        Rotation.from_rotvec(values) if form == "rotvec" else Rotation.from_euler("xyz", values, form != "rpy")
    )


def _lost(table: Table, pos: Array, turn: Array) -> Array:
    """Trackers mark a lost frame with a flag, with empty cells or with a quaternion of zeros."""
    lost = np.isnan(pos).all(axis=1) | ((turn.shape[1] == 4) & (turn == 0).all(axis=1) & (pos == 0).all(axis=1))
    if table.columns.lost is not None:
        flags = table.cells[table.columns.lost].astype(str).str.strip().str.lower()
        cause = "the flag for a lost frame must be true, false, 1 or 0."
        table.refuse(~flags.isin(["true", "1", "1.0", "false", "0", "0.0"]).to_numpy(), cause)
        lost |= flags.isin(["true", "1", "1.0"]).to_numpy()
    return lost


def _check_order(table: Table, time: Array, pos: Array) -> None:
    step = np.diff(time, prepend=-np.inf)
    if (backwards := step < 0).any():
        before, after = time[backwards.argmax() - 1], time[backwards.argmax()]
        table.refuse(
            backwards,
            f"time runs backwards, from {before:.3f} to {after:.3f} s. Sort the rows, or keep what comes "
            f"before with `--window {time[0]:g} {np.ceil(1000 * before - 1) / 1000:g}`.",
        )
    hidden_motion = (step == 0) & np.diff(pos, axis=0, prepend=pos[:1]).any(axis=1)
    if hidden_motion.mean() > 0.25 or time[-1] == time[0]:
        table.refuse(step == 0, "many poses share their time stamps. Save more digits, or use `--rate`.")
    if table.columns.frame_id is not None:
        frames = table.cells[table.columns.frame_id].fillna("").astype(str).to_numpy()
        if (changed := frames != frames[0]).any():
            at = changed.argmax()
            table.refuse(
                changed,
                f"the frame changes from {frames[0]!r} to {frames[at]!r} at {time[at]:.2f} s. "
                "Keep to one with `--window`.",
            )


def interpret(table: Table, name: str, window: Sequence[float] | None = None) -> Recording:
    """Lost frames and repeated stamps are dropped, and noted. Any other fault within `window` is refused."""
    columns, conventions = table.columns, table.columns.conventions
    if len(table.cells) < 2:
        raise RecoError(f"{len(table.cells)} poses found. At least two are needed.")
    time, timing = _seconds(table)
    time = time.round(6)  # a float holds Unix time no finer
    rows = _window(time, window)
    table, time = Table(table.cells.iloc[rows], columns, table.place), time[rows]
    form = conventions.rotation
    labels = [*"xyz", *([f"q{axis}" for axis in form] if form in ("xyzw", "wxyz") else ["the orientation"] * 9)]
    pose = np.column_stack([*map(table.numbers, (*columns.position, *columns.rotation), labels)]).astype(float)

    notes = []
    if (lost := _lost(table, pose[:, :3], pose[:, 3:])).any():
        notes.append(f"{lost.sum()} lost frame(s), the first at {time[lost.argmax()]:.2f} s; left out.")
        table, time, pose = Table(table.cells[~lost], columns, table.place), time[~lost], pose[~lost]
        if len(time) < 2:
            raise RecoError(f"tracking was lost in all but {len(time)} of its frames.")
    if (faulty := ~np.isfinite(pose)).any():
        row, column = np.argwhere(faulty)[0]
        table.refuse(
            faulty.any(axis=1),
            f"{labels[column]} is missing or not finite, at {time[row]:.2f} s. "
            "Remove such rows, or leave them out with `--window`.",
        )
    _check_order(table, time, pose[:, :3])
    quat = _rotations(table, pose[:, 3:]).as_quat(canonical=True)
    if not (kept := np.diff(time, prepend=-np.inf) > 0).all():
        notes.append(f"{np.sum(~kept)} repeated stamp(s); the first pose of each is kept.")

    upright = UPRIGHT[conventions.up or "z"]
    pos = pose[kept, :3] * METRES[conventions.unit or "m"] @ upright.T
    quat = np.c_[quat[kept, :3] @ upright.T, quat[kept, 3]]
    # Rounded, so that one recording gives one run however its numbers were written.
    poses = Trajectory(time[kept], pos.round(9), quat.round(12), name)
    facts = [
        f"{len(poses.time):,} poses over {poses.duration:.2f} s",
        *columns.notes,
        timing,
        f"positions in {conventions.unit or 'm (assumed)'}",
        ROTATIONS[form][1] if form else "rotation matrices",
        f"{conventions.up} up" if conventions.up else "z up (assumed)",
    ]
    return Recording(poses, "; ".join(facts), notes)
