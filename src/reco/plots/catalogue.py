"""Every figure and table, with the stored result that it is drawn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from reco.experiments import contact_summaries, native, scorecard, study_summaries
from reco.experiments.results import Results
from reco.experiments.sessions import summaries as sessions
from reco.experiments.summaries import (
    comparison_table,
    detail_table,
    example_table,
    ideas_table,
    published,
    subset_table,
    tracking_table,
)
from reco.plots import studies, style
from reco.plots.benchmark import error_figure, gallery_figure
from reco.plots.beyond import robustness_figure
from reco.plots.contact import scaling_figure, surfaces_figure
from reco.plots.identification import forecast_error_figure, forecast_figure
from reco.plots.run import overlay_figure, run_figure
from reco.plots.sessions import bracing_figure, paths_figure, reserve_figure
from reco.plots.tables import save_table
from reco.plots.training import training_figure


@dataclass(frozen=True)
class Exhibit:
    """`make` takes the stored table `result`, then the entries `facts` of its provenance."""

    result: str
    make: Callable[..., Figure | pd.DataFrame]
    facts: tuple[str, ...] = ()


def _example_run(traces: pd.DataFrame, scores: dict[str, Any]) -> Figure:
    name = "reco" if "reco" in scores else next(iter(scores))
    paper = published("reco_fig4").loc["reco"] if name == "reco" else None
    return run_figure(traces[traces["controller"] == name], scores[name], paper)


def _parameter_table(parameters: pd.DataFrame) -> pd.DataFrame:
    return parameters.set_index("response").map("{:.4f}".format, na_action="ignore").fillna("")


def _speed_table(measured: pd.DataFrame) -> pd.DataFrame:
    def text(value: float) -> str:
        return "" if pd.isna(value) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    return measured.astype({measured.columns[0]: str}).set_index(measured.columns[0]).map(text)


EXHIBITS = {
    "table2_tracking": Exhibit("benchmark", tracking_table),
    "table2_subsets": Exhibit("benchmark", subset_table),
    "table_native": Exhibit("native", native.native_table),
    "table_details": Exhibit("benchmark", detail_table),
    "table_comparison": Exhibit("benchmark", comparison_table),
    "benchmark_errors": Exhibit("benchmark", error_figure),
    "fig3_references": Exhibit("references", gallery_figure),
    "fig4_example_run": Exhibit("example_run", overlay_figure, ("scores",)),
    "table_example_run": Exhibit("example_run", example_table, ("scores",)),
    "example_run_commands": Exhibit("example_run", _example_run, ("scores",)),
    "table_response_model": Exhibit("response_model", _parameter_table),
    "forecast": Exhibit("forecast", forecast_figure),
    "forecast_error": Exhibit("forecast_error", forecast_error_figure),
    "training": Exhibit("training", training_figure),
    "tour": Exhibit("tour", run_figure, ("scores",)),
    "table3_ablation": Exhibit("ablation", study_summaries.ablation_table),
    "table_ablation_effects": Exhibit("ablation", study_summaries.effects_table),
    "table_ablation_seeds": Exhibit("ablation", study_summaries.seeds_table),
    "ablation": Exhibit("ablation", studies.ablation_figure),
    "table4_prediction": Exhibit("prediction", study_summaries.prediction_table),
    "prediction": Exhibit("prediction", studies.prediction_figure),
    "fig5_transients": Exhibit("prediction_example", studies.transient_figure),
    "table4_repeatability": Exhibit("repeatability", study_summaries.repeatability_table),
    "fig6_repeatability": Exhibit("repeatability", studies.repeatability_figure),
    "fig6_strides": Exhibit("repeatability_example", studies.strides_figure),
    "table_ripple_prediction": Exhibit("ripple_prediction", study_summaries.ripple_prediction_table),
    "fig7_ripple_errors": Exhibit("ripple_prediction", studies.ripple_error_figure),
    "fig7_ripple": Exhibit("ripple_example", studies.ripple_figure),
    "table_ripple_closed_loop": Exhibit("ripple_closed_loop", study_summaries.ripple_closed_loop_table),
    "table_ideas": Exhibit("ideas", ideas_table),
    "robustness": Exhibit("robustness", robustness_figure),
    "scorecard_tally": Exhibit("scorecard", scorecard.tally_table),
    "scorecard_headlines": Exhibit("scorecard", scorecard.headline_table),
    "scorecard": Exhibit("scorecard", scorecard.scorecard_table),
    "ctcs_table1_selection": Exhibit("selection", contact_summaries.selection_table),
    "ctcs_table_speedup": Exhibit("selection", contact_summaries.speedup_table),
    "ctcs_table_refinement": Exhibit("refinement", contact_summaries.refinement_table),
    "ctcs_table_sweep": Exhibit("sweep", contact_summaries.sweep_table),
    "ctcs_fig4_surfaces": Exhibit("surfaces", surfaces_figure),
    "ctcs_scaling": Exhibit("scaling", scaling_figure),
    "ctcs_table_scaling": Exhibit("scaling", contact_summaries.scaling_table),
    "ctcs_table_highs": Exhibit("highs", contact_summaries.highs_table),
    "ctcs_table_bracing": Exhibit("bracing", sessions.bracing_table),
    "ctcs_bracing": Exhibit("bracing_traces", bracing_figure),
    "ctcs_table_reserve": Exhibit("ramps", sessions.reserve_table),
    "ctcs_reserve": Exhibit("ramps", reserve_figure),
    "session_preflight": Exhibit("session_preflight", sessions.checks_table),
    "session_faults": Exhibit("session_faults", sessions.faults_table),
    "session_calibration": Exhibit("session_calibration", sessions.calibration_table),
    "session_tracking": Exhibit("session_tracking", sessions.tracking_table),
    "session_tracking_stack": Exhibit("session_tracking", sessions.stack_table),
    "session_paths": Exhibit("session_paths", paths_figure),
    "session_tasks": Exhibit("session_tasks", sessions.tasks_table),
    "session_tasks_stack": Exhibit("session_tasks", sessions.stack_table),
    "session_support": Exhibit("session_support", sessions.bracing_table),
    "session_support_stack": Exhibit("session_support", sessions.stack_table),
    **{
        f"speed_{part}": Exhibit(f"speed_{part}", _speed_table)
        for part in ("interfaces", "mpc", "training", "lp", "quick", "full")
    },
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


def draw(names: Sequence[str], results: Results, folder: Path) -> Exhibits:
    """Draw the exhibits `names` and save them: figures as PNG and PDF, tables as Markdown, CSV and LaTeX."""
    items = {}
    for name in names:
        exhibit = EXHIBITS[name]
        table, provenance = results.load(exhibit.result)
        item, label = exhibit.make(table, *(provenance[fact] for fact in exhibit.facts)), provenance["label"]
        if isinstance(item, Figure):
            for suffix in ("png", "pdf"):
                style.save(style.stamp(item, label), folder / f"{name}.{suffix}")
        else:
            save_table(item, label, folder / name)
        items[name] = item, label
    return Exhibits(folder, items)
