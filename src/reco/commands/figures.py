"""`reco figures`: redraw figures and tables from stored results."""

from pathlib import Path

from reco.errors import RecoError
from reco.experiments.results import SHIPPED, Results
from reco.plots.catalogue import EXHIBITS, Exhibits, draw
from reco.storage import IS_CHECKOUT, ROOT


def figures(results: str | Path | None = None, out: str | Path | None = None) -> Exhibits:
    """Draw everything that the folder `results` has data for, simulating nothing.

    By default that is data/results, drawn into figures/. Other results are drawn into `figures` beside them.
    """
    folder = Path(results or SHIPPED.folder)
    stored = Results(folder)
    names = [name for name, exhibit in EXHIBITS.items() if exhibit.result in stored]
    if not names:
        raise RecoError(f"{folder} holds no results. `reco reproduce` makes them.")
    default = folder.parent if results else ROOT if IS_CHECKOUT else Path("out")
    return draw(names, stored, Path(out or default / "figures"))
