"""Reads poses from wherever users keep them (docs/recordings.md), and writes the TUM format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.errors import RecoError, require_numbers
from reco.references.bags import is_bag, read_bag
from reco.references.columns import named_columns, unnamed_columns
from reco.references.conventions import Conventions
from reco.references.recording import Recording, RowError, Table, interpret, require_size
from reco.references.text import read_text
from reco.references.trajectory import Trajectory
from reco.storage import atomic_path

PoseSource: TypeAlias = str | Path | Trajectory | pd.DataFrame | Array
_TRAJECTORY_COLUMNS = ["time_s", "x_m", "y_m", "z_m", "qx", "qy", "qz", "qw"]


def label(source: PoseSource) -> str:
    """What messages call `source`."""
    if isinstance(source, str | Path):
        return str(source)
    return source.name if isinstance(source, Trajectory) and source.name else "reference"


def _from_memory(source: Any, given: Conventions) -> Table:
    if isinstance(source, Trajectory):
        count, parts = np.size(source.time), (source.time, source.pos, source.quat_xyzw)
        if (shapes := [np.shape(part) for part in parts]) != [(count,), (count, 3), (count, 4)]:
            raise RecoError(f"its arrays have the shapes {shapes}, not (n,), (n, 3) and (n, 4).")
        source = pd.DataFrame(np.column_stack(parts), columns=_TRAJECTORY_COLUMNS)
    try:
        frame = pd.DataFrame(source)
    except (ValueError, TypeError) as error:
        raise RecoError(f"give a file, a Trajectory, a DataFrame or an array of rows ({error}).") from error
    require_size(len(frame))
    if frame.empty:
        raise RecoError("0 poses found. At least two are needed.")
    if all(isinstance(name, int) for name in frame.columns):
        columns = unnamed_columns(pd.to_numeric(frame.iloc[0], errors="coerce").tolist(), given)
    else:
        if frame.index.name or frame.index.dtype.kind in "fmM":
            frame = frame.reset_index(names=frame.index.name or "time", allow_duplicates=True)
        names = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
        columns = named_columns(names, given)
    return Table(frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True), columns)


def _from_file(path: Path, given: Conventions) -> Table:
    path.stat()  # a missing file is named as that, whatever its suffix
    if is_bag(path):
        return read_bag(path, given)
    if path.suffix.lower() in (".pkl", ".pickle"):
        raise RecoError("opening a pickle can run code in it. Save the poses as CSV.")
    if path.suffix.lower() == ".npy":
        try:
            return _from_memory(np.load(path, mmap_mode="r", allow_pickle=False), given)
        except (ValueError, EOFError) as error:
            raise RecoError("damaged, or not an array of numbers.") from error
    return read_text(path, given)


def read_recording(source: PoseSource, window: Sequence[float] | None = None, **conventions: Any) -> Recording:
    """The poses in a file, bag, array, DataFrame or Trajectory. `conventions` are those of `Conventions`.

    `window` keeps the poses between two times, in seconds from the first stamp.
    """
    conventions.setdefault("body", conventions.pop("topic", None))
    given = Conventions(**conventions)
    if window is not None:
        require_numbers("window", window, 2)
    try:
        if isinstance(source, str | Path):
            return interpret(_from_file(Path(source), given), Path(source).stem, window)
        return interpret(_from_memory(source, given), label(source), window)
    except RecoError as error:
        raise RecoError(f"{label(source)}{',' if isinstance(error, RowError) else ':'} {error}") from error
    except OSError as error:
        raise RecoError(f"{label(source)}: {error.strerror or error}.") from error


def write_poses(path: Path, poses: Trajectory) -> None:
    """Write the TUM format."""
    with atomic_path(path) as scratch:
        table = np.c_[poses.time, poses.pos, poses.quat_xyzw]
        np.savetxt(scratch, table, fmt="%.9f", header="timestamp tx ty tz qx qy qz qw")
