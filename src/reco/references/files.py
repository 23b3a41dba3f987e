"""Pose files of eight columns: time in seconds, x y z in metres, qx qy qz qw."""

import re
from pathlib import Path
from typing import NoReturn

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError
from reco.references.trajectory import Trajectory
from reco.storage import atomic_path

MAX_BYTES = 1_000_000_000
_LAYOUT = "time x y z qx qy qz qw"
_FIELDS = _LAYOUT.split()
_UNITS = r"[\[(].*?[\])]"
_OTHER_UNITS = re.compile(r"(?:[\[(]\s*|_)(mm|cm|in|ft|ms|us|ns)(?![a-z])", re.IGNORECASE)
_LATEST_SECONDS = 1e11  # Unix time in any finer unit is larger
_STARTS_WITH_NUMBER = re.compile(r'"?[-+]?[.,]?\d')
_NUMBER = re.compile(r"(?<![\w.])\d[\d.]*")


def _refuse(path: Path, line: int, cause: str) -> NoReturn:
    raise RecoError(f"{path}, line {line}: {cause}")


def _check_header(path: Path, number: int, line: str) -> None:
    """Refuse a line of column names that contradicts the layout. Titles and remarks pass."""
    names = re.findall(r"[a-z][\w.]*", re.sub(_UNITS, "", line.lower()))
    axes = "".join(
        found[1] for name in names if (found := re.fullmatch(r"(?:.*[._]|[tpqr]|pos|quat|rot)?([xyzw])", name))
    )
    if sorted(axes) != sorted("xyzxyzw"):
        return
    if unit := _OTHER_UNITS.search(line):
        _refuse(path, number, f"a column is in {unit[1]}. Convert to seconds and metres.")
    time_first = len(names) != len(_FIELDS) or not re.fullmatch(r".*[xyzw]", names[0])
    if axes != "xyzxyzw" or not time_first:
        _refuse(path, number, f"the columns are named in another order than `{_LAYOUT}`. Reorder them.")


def _rows(path: Path) -> tuple[Array, list[str]]:
    """The line numbers and text of the rows that should hold poses."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RecoError(f"{path}: larger than the limit of {MAX_BYTES // 10**9} GB. Cut or thin it out.")
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RecoError(f"{path}: not UTF-8 text. Save it as UTF-8, with the columns `{_LAYOUT}`.") from error
    except OSError as error:
        raise RecoError(f"{path}: {error.strerror}.") from error
    numbers: list[int] = []
    rows: list[str] = []
    for number, line in enumerate(text.split("\n"), start=1):
        row = line.partition("#")[0].rstrip(",; \t").strip()
        # A first row whose time alone is unreadable must not pass for a title.
        if not rows and not _STARTS_WITH_NUMBER.match(row) and len(_NUMBER.findall(row)) < len(_FIELDS) - 1:
            _check_header(path, number, line)
        elif row:
            numbers.append(number)
            rows.append(row)
    if len(rows) < 2:
        raise RecoError(f"{path}: {len(rows)} poses found. At least two rows of `{_LAYOUT}` are needed.")
    return np.array(numbers), rows


def _parse(path: Path, numbers: Array, rows: list[str]) -> Array:
    delimiter = next((mark for mark in ";\t," if rows[0].count(mark) == len(_FIELDS) - 1), None)
    if delimiter in (";", "\t"):
        rows = [row.replace(",", ".") for row in rows]  # spreadsheets that write these use decimal commas
    elif "," in rows[0]:
        delimiter = ","
    try:
        table = np.loadtxt(rows, delimiter=delimiter, quotechar='"')
        if table.shape[1] == len(_FIELDS):
            return table
    except ValueError:
        pass  # NumPy's message has neither the file's line number nor the column's name
    for number, row in zip(numbers, rows, strict=True):
        cells = row.split(delimiter)
        if len(cells) != len(_FIELDS):
            _refuse(path, number, f"{len(cells)} columns, where 8 are expected: `{_LAYOUT}`.")
        for name, cell in zip(_FIELDS, cells, strict=True):
            try:
                np.loadtxt([f"{cell.strip()},0"], delimiter=",", quotechar='"').reshape(2)
            except ValueError:
                _refuse(path, number, f"{name} is {cell.strip()[:40]!r}, which is not a number.")
    raise RecoError(f"{path}: its quotation marks do not pair up.")


def read_poses(path: Path) -> Trajectory:
    """The poses in `path`, timed from 0. Of rows with the same stamp, the first is kept."""
    numbers, rows = _rows(path)
    return _tidied(_parse(path, numbers, rows), path.stem, f"{path}, line", numbers)


def checked(poses: Trajectory) -> Trajectory:
    """Poses that were built in Python, put through the same checks as a file's."""
    count, name = np.size(poses.time), poses.name or "reference"
    shapes = [np.shape(part) for part in (poses.time, poses.pos, poses.quat_xyzw)]
    if count < 2 or shapes != [(count,), (count, 3), (count, 4)]:
        raise RecoError(f"{name}: its arrays have the shapes {shapes}, not (n,), (n, 3) and (n, 4) with n > 1.")
    table = np.column_stack([poses.time, poses.pos, poses.quat_xyzw]).astype(float)
    return _tidied(table, name, f"{name}, row", np.arange(count))


def _tidied(table: Array, name: str, place: str, numbers: Array) -> Trajectory:
    def refuse_first(faulty: Array, cause: str) -> None:
        if faulty.any():
            raise RecoError(f"{place} {numbers[faulty.argmax()]}: {cause}")

    refuse_first(
        np.sum(~np.isfinite(table), axis=1) > 0,
        "a value is not finite. Remove the rows where tracking was lost.",
    )
    time, pos, quat = table[:, 0], table[:, 1:4], table[:, 4:]
    refuse_first(
        time > _LATEST_SECONDS,
        f"the time is too large to be in seconds. Convert it, and check that the order is `{_LAYOUT}`: "
        "files in nanoseconds often put qw first.",
    )
    length = np.linalg.norm(quat, axis=1, keepdims=True)
    refuse_first(
        np.abs(length[:, 0] - 1) > 0.05, f"the last four columns of `{_LAYOUT}` are no unit quaternion."
    )
    step = np.diff(time, prepend=-np.inf)
    refuse_first(step < 0, "time runs backwards. Sort the rows, or split the file here.")
    hidden_motion = (step == 0) & np.diff(table, axis=0, prepend=table[:1]).any(axis=1)
    if hidden_motion.mean() > 0.25 or time[-1] == time[0]:
        refuse_first(step == 0, "many poses share their time stamps. Save the time with more digits.")
    kept = step > 0
    return Trajectory(time[kept] - time[0], pos[kept], (quat / length)[kept], name)


def write_poses(path: Path, poses: Trajectory) -> None:
    """Write the TUM format."""
    with atomic_path(path) as scratch:
        table = np.c_[poses.time, poses.pos, poses.quat_xyzw]
        np.savetxt(scratch, table, fmt="%.9f", header="timestamp tx ty tz qx qy qz qw")
