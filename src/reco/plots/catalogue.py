"""Every figure and table, with the stored result that it is drawn from."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from reco.experiments import contact_summaries
from reco.experiments.results import Results
from reco.experiments.summaries import detail_table, published, tracking_table
from reco.plots import style
from reco.plots.benchmark import error_figure, gallery_figure
from reco.plots.contact import scaling_figure, surfaces_figure
from reco.plots.identification import forecast_error_figure, forecast_figure
from reco.plots.run import run_figure
from reco.plots.training import training_figure
from reco.storage import atomic_path


@dataclass(frozen=True)
class Exhibit:
    """`make` takes the stored table `result`, then the entries `facts` of its provenance."""

    result: str
    make: Callable[..., Figure | pd.DataFrame]
    facts: tuple[str, ...] = ()


def _example_run(trace: pd.DataFrame, scores: dict[str, Any]) -> Figure:
    return run_figure(trace, scores, published("reco_fig4").loc["reco"])


def _parameter_table(parameters: pd.DataFrame) -> pd.DataFrame:
    return parameters.set_index("response").map("{:.4f}".format, na_action="ignore").fillna("")


EXHIBITS = {
    "table2_tracking": Exhibit("benchmark", tracking_table),
    "table_details": Exhibit("benchmark", detail_table),
    "benchmark_errors": Exhibit("benchmark", error_figure),
    "fig3_references": Exhibit("references", gallery_figure),
    "fig4_example_run": Exhibit("example_run", _example_run, ("scores",)),
    "table_response_model": Exhibit("response_model", _parameter_table),
    "forecast": Exhibit("forecast", forecast_figure),
    "forecast_error": Exhibit("forecast_error", forecast_error_figure),
    "training": Exhibit("training", training_figure),
    "tour": Exhibit("tour", run_figure, ("scores",)),
    "ctcs_table1_selection": Exhibit("selection", contact_summaries.selection_table),
    "ctcs_table_speedup": Exhibit("selection", contact_summaries.speedup_table),
    "ctcs_table_refinement": Exhibit("refinement", contact_summaries.refinement_table),
    "ctcs_table_sweep": Exhibit("sweep", contact_summaries.sweep_table),
    "ctcs_fig4_surfaces": Exhibit("surfaces", surfaces_figure),
    "ctcs_scaling": Exhibit("scaling", scaling_figure),
    "ctcs_table_scaling": Exhibit("scaling", contact_summaries.scaling_table),
    "ctcs_table_highs": Exhibit("highs", contact_summaries.highs_table),
}


@dataclass(frozen=True)
class Exhibits:
    """Figures and tables that were saved in `folder`, each with its label. A notebook shows them."""

    folder: Path
    items: dict[str, tuple[Figure | pd.DataFrame, str]]

    def _repr_html_(self) -> str:
        return "".join(
            style.html_image(item) if isinstance(item, Figure) else f"{item.to_html()}<p>{escape(label)}</p>"
            for item, label in self.items.values()
        )


def _markdown_text(cell: str) -> str:
    return re.sub(r"([\\|*_`<\[])", r"\\\1", " ".join(cell.split()))


def _save_table(table: pd.DataFrame, label: str, stem: Path) -> None:
    flat = table.reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.to_numpy()]
    markdown = "".join(f"| {' | '.join(map(_markdown_text, row))} |\n" for row in rows) + f"\n{label}.\n"
    for suffix, text in ((".md", markdown), (".csv", flat.assign(Source=label).to_csv(index=False))):
        with atomic_path(stem.with_suffix(suffix)) as scratch:
            scratch.write_text(text, "utf-8")


def draw(names: Sequence[str], results: Results, folder: Path) -> Exhibits:
    """Draw the exhibits `names` and save them: figures as PNG and PDF, tables as Markdown and CSV."""
    items = {}
    for name in names:
        exhibit = EXHIBITS[name]
        table, provenance = results.load(exhibit.result)
        item, label = exhibit.make(table, *(provenance[fact] for fact in exhibit.facts)), provenance["label"]
        if isinstance(item, Figure):
            for suffix in ("png", "pdf"):
                style.save(style.stamp(item, label), folder / f"{name}.{suffix}")
        else:
            _save_table(item, label, folder / name)
        items[name] = item, label
    return Exhibits(folder, items)
