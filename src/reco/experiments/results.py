"""Stored results: a CSV table, and beside it a JSON file that says what made it."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reco.errors import RecoError
from reco.storage import ROOT, atomic_path, digest, package_versions

FORMAT_VERSION = 1
LABELS = {"quick": "Simulation, quick profile: a subset", "full": "Simulation, full profile"}


@dataclass(frozen=True)
class Results:
    folder: Path

    def __contains__(self, name: str) -> bool:
        return (self.folder / f"{name}.csv").is_file()

    def save(self, name: str, table: pd.DataFrame, **provenance: Any) -> None:
        text = table.to_csv(index=False, float_format="%.7g", lineterminator="\n")
        header = {"format": FORMAT_VERSION, "table": digest(text), **provenance, "versions": package_versions()}
        with (
            atomic_path(self.folder / f"{name}.csv") as rows,
            atomic_path(self.folder / f"{name}.json") as facts,
        ):
            rows.write_text(text, "utf-8")
            facts.write_text(pd.Series(header).to_json(indent=1) + "\n", "utf-8")

    def load(self, name: str) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The table and its provenance."""
        path = self.folder / f"{name}.csv"
        try:
            header = json.loads(path.with_suffix(".json").read_bytes())
            if header["format"] != FORMAT_VERSION:
                raise RecoError(f"{path}: format {header['format']} is unknown here. Update reco.")
            if header["table"] != digest(path.read_text("utf-8")):
                raise ValueError("it is not the table that its .json file describes")
            return pd.read_csv(path), header
        except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
            raise RecoError(f"{path}: damaged result ({error}). `reco reproduce` makes it again.") from error


SHIPPED = Results(ROOT / "data" / "results")


def places(out: Path, publish: bool) -> tuple[Results, Path]:
    """Where results and figures go: under `out` or, with `publish`, into the repository."""
    return (SHIPPED, ROOT / "figures") if publish else (Results(out / "results"), out / "figures")
