"""`reco reproduce`: execute notebooks with papermill."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import loky
import nbformat
from filelock import FileLock, Timeout

from reco import cluster
from reco.arrays import ONE_THREAD
from reco.errors import RecoError, require_choice
from reco.experiments.kernels import Execution, Kernels
from reco.experiments.results import LABELS, places
from reco.storage import IS_CHECKOUT, ROOT

NOTEBOOK_DIR = ROOT / "notebooks"
_ONLY_BY_NAME = {"train", "robot"}  # a notebook and a folder, which need extras
_MAX_LANES = 4
_SET_BY_OPTIONS = ("profile", "out", "publish")


@dataclass(frozen=True)
class Reproduction:
    """Where the executed notebooks, the results, and the figures and tables went."""

    notebooks: list[Path]
    results: Path
    figures: Path

    def __str__(self) -> str:
        places = {
            "Notebooks": self.notebooks[0].parent,
            "Results": self.results,
            "Tables and figures": self.figures,
        }
        return "\n".join(f"{name}: {place}" for name, place in places.items())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def _select(names: Sequence[str]) -> list[Path]:
    notebooks = sorted([*NOTEBOOK_DIR.glob("*.ipynb"), *NOTEBOOK_DIR.glob("[!.]*/*.ipynb")])
    choices = {path.stem: [path] for path in notebooks}
    for path in notebooks:
        if path.parent != NOTEBOOK_DIR:
            folder = choices.setdefault(path.parent.name, [])
            folder += [] if path.stem in _ONLY_BY_NAME else [path]
    for name in names:
        require_choice("NAME", name, choices)
    chosen = [path for name in names for path in choices[name]]
    return list(dict.fromkeys(chosen)) or [
        path for path in notebooks if not _ONLY_BY_NAME & {path.stem, path.parent.name}
    ]


def _parameter_names(notebook: Path) -> set[str]:
    """Read with Python's own parser, since papermill's misses some forms and then injects them anyway."""
    (cell,) = (
        cell for cell in nbformat.read(notebook, 4).cells if "parameters" in cell.metadata.get("tags", ())
    )
    nodes = ast.walk(ast.parse(cell.source))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _chains(executions: Sequence[Execution]) -> list[list[Execution]]:
    """What may run side by side, longest first. CTCS's notebooks share jobs, so they take turns."""
    shared = [each for each in executions if each.notebook.parent.name == "ctcs"]
    others = sorted(
        (each for each in executions if each not in shared), key=lambda each: each.notebook.stem != "benchmark"
    )
    return [shared] * bool(shared) + [[each] for each in others]


def reproduce(
    *names: str,
    profile: str = "quick",
    out: str | Path | None = None,
    parameters: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
) -> Reproduction:
    """Execute the notebooks or folders `names`; by default, all that need no extra.

    Everything goes under `out` (out/PROFILE by default), except that the full profile with no `out` and
    no `parameters` rewrites a checkout's data/results and figures/. With the address of a dask `scheduler`,
    the jobs run on its cluster.
    """
    require_choice("profile", profile, LABELS)
    parameters = dict(parameters or {})
    accepted = {notebook: _parameter_names(notebook) for notebook in _select(names)}
    for key in parameters:
        require_choice("The parameter", key, sorted(set().union(*accepted.values()) - set(_SET_BY_OPTIONS)))
    publish = IS_CHECKOUT and profile == "full" and out is None and not parameters
    folder = Path(out or f"out/{profile}")
    given = parameters | {"profile": profile, "out": str(folder), "publish": publish}
    executions = [
        Execution(
            notebook, folder / "notebooks" / notebook.name, {key: given[key] for key in given if key in keys}
        )
        for notebook, keys in accepted.items()
    ]
    last = [each for each in executions if each.notebook.stem == "scorecard"]  # it reads the others' results
    chains, cores = _chains([each for each in executions if each not in last]), loky.cpu_count()

    # Quick notebooks are mostly start-up, so they share the cores. The rest need them all.
    alone = profile == "full" or any(_ONLY_BY_NAME & {path.stem, path.parent.name} for path in accepted)
    lanes = 1 if alone else max(min(cores, len(chains), _MAX_LANES), 1)
    environment = (
        {"LOKY_MAX_CPU_COUNT": str(cores // lanes), "TQDM_DISABLE": "1", **ONE_THREAD} if lanes > 1 else {}
    )
    if scheduler is not None:
        with cluster.connect(scheduler):  # a wrong address is refused at once
            environment[cluster.SCHEDULER_VARIABLE] = scheduler
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", timeout=0):
            kernels = Kernels(environment)
            kernels.execute(chains, lanes)
            kernels.execute([last], 1)
    except Timeout:
        raise RecoError(f"Another reproduction is writing to {folder}. Wait for it, or use --out.") from None
    results, figures = places(folder, publish)
    return Reproduction([each.executed for each in executions], results.folder, figures)
