"""`reco reproduce`: execute notebooks with papermill."""

import ast
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

from reco.errors import RecoError, require_choice
from reco.plots.report import PROFILES, Report
from reco.storage import IS_CHECKOUT, ROOT

NOTEBOOK_DIR = ROOT / "notebooks"
_ONLY_BY_NAME = {"train", "robot"}  # a notebook and a folder, which need extras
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
    chosen = list(dict.fromkeys(chosen)) or [
        path for path in notebooks if not _ONLY_BY_NAME & {path.stem, path.parent.name}
    ]
    return sorted(chosen, key=lambda path: path.stem == "scorecard")  # it reads the others' results


def _parameter_names(notebook: Path) -> set[str]:
    """Read with Python's own parser, since papermill's misses some forms and then injects them anyway."""
    (cell,) = (
        cell for cell in nbformat.read(notebook, 4).cells if "parameters" in cell.metadata.get("tags", ())
    )
    nodes = ast.walk(ast.parse(cell.source))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _execute(notebook: Path, executed: Path, parameters: Mapping[str, Any]) -> None:
    with tempfile.TemporaryDirectory() as sockets:
        # With no kernel folders, "python3" is this interpreter, whatever kernels the user has installed.
        kernel = AsyncKernelManager(
            kernel_name="python3", kernel_spec_manager=KernelSpecManager(kernel_dirs=[])
        )
        if sys.platform != "win32":
            kernel.transport, kernel.ip = "ipc", f"{sockets}/kernel"
        try:
            papermill.execute_notebook(
                notebook,
                executed,
                dict(parameters),
                progress_bar=False,
                stderr_file=sys.stderr,
                km=kernel,
                store_widget_state=False,  # megabytes of script, for views that need a live kernel
            )
        except papermill.PapermillExecutionError as error:
            cause = (
                error.evalue
                if error.ename == "RecoError"
                else f"{error.ename}: {error.evalue} (see {executed})"
            )
            raise RecoError(f"{notebook.stem}: {cause}") from error
        finally:
            if kernel.has_kernel:
                run_sync(kernel.shutdown_kernel)(now=True)


def reproduce(
    *names: str,
    profile: str = "quick",
    out: str | Path | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Reproduction:
    """Execute the notebooks or folders `names`; by default, all that need no extra.

    Everything goes under `out` (out/PROFILE by default), except that the full profile with no `out` and
    no `parameters` rewrites a checkout's data/results and figures/.
    """
    require_choice("profile", profile, PROFILES)
    parameters = dict(parameters or {})
    accepted = {notebook: _parameter_names(notebook) for notebook in _select(names)}
    for key in parameters:
        require_choice("The parameter", key, sorted(set().union(*accepted.values()) - set(_SET_BY_OPTIONS)))
    publish = IS_CHECKOUT and profile == "full" and out is None and not parameters
    folder = Path(out or f"out/{profile}")
    report = Report(profile, folder, publish)
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    given = parameters | {"profile": profile, "out": str(folder), "publish": publish}
    executed = [folder / "notebooks" / notebook.name for notebook in accepted]
    for (notebook, keys), destination in zip(accepted.items(), executed, strict=True):
        print(f"Running {notebook.stem} ({profile})", file=sys.stderr)
        _execute(notebook, destination, {key: value for key, value in given.items() if key in keys})
    return Reproduction(executed, report.results.folder, report.figures)
