"""A CSV file that is written as a run goes, so that a kill loses at most its last line."""

import io
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reco.arrays import Array
from reco.errors import RecoError


class Journal:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._file, self._columns = path.open("x", buffering=1, encoding="utf-8"), list(columns)

    def write(self, row: Array, named: dict[str, float]) -> None:
        if self._columns:
            self._file.write(",".join([*self._columns, *named]) + "\n")
            self._columns = []
        self._file.write(",".join(f"{value:.6f}" for value in (*row.tolist(), *named.values())) + "\n")

    def close(self) -> None:
        self._file.close()


def read_journal(path: Path) -> pd.DataFrame:
    """Its whole lines; nothing if it has none, or was never begun."""
    written = path.read_bytes() if path.is_file() else b""
    try:
        whole = written[: written.rfind(b"\n") + 1]
        table = pd.read_csv(io.BytesIO(whole), dtype=float) if whole else pd.DataFrame()
        if whole and (table.columns[0] != "time" or table.isna().any(axis=None)):
            raise ValueError("it must start with the column `time`, and have no empty cell")
    except ValueError as error:
        raise RecoError(f"{path}: damaged log ({str(error).strip()}).") from error
    return table
