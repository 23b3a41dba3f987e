"""Where a notebook stores its results and draws them, and how they are labelled."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reco.errors import RecoError, require_choice
from reco.experiments.results import LABELS, places
from reco.plots.catalogue import EXHIBITS, Exhibits, draw
from reco.storage import source_digest


class Report:
    """Writes under `out` or, with `publish`, to the repository's data/results and figures/.

    `changes` are a notebook's own parameters; any that is not None is named in the label.
    """

    def __init__(self, profile: str, out: str | Path, publish: bool = False, **changes: Any) -> None:
        require_choice("profile", profile, LABELS)
        self._changes = {name: value for name, value in changes.items() if value is not None}
        if publish and (profile != "full" or self._changes):
            raise RecoError("Only the full profile, with no parameter changed, may replace data/results.")
        self.results, self.figures = places(Path(out), publish)
        self._label = LABELS[profile]
        if self._changes:
            self._label += f", with custom {', '.join(self._changes)}"

    def add(
        self,
        name: str,
        table: pd.DataFrame,
        /,
        sources: Sequence[str],
        on: str = "Simulation",
        **provenance: Any,
    ) -> Exhibits:
        """Store a result that the code in `sources` made, then draw all that comes from it.

        `on` says what was measured.
        """
        code = source_digest(*sources)
        facts = {
            "label": self._label.replace("Simulation", on),
            "parameters": self._changes,
            "code": code,
        } | provenance
        self.results.save(name, table, **facts)
        return draw(
            [key for key, exhibit in EXHIBITS.items() if exhibit.result == name], self.results, self.figures
        )
