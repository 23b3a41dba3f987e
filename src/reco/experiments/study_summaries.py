"""Tables of ReCo's studies, beside the paper's."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from reco.experiments import statistics
from reco.experiments.statistics import Estimate
from reco.experiments.summaries import published

POLICIES = ("unshaped", "shaped")
SCORES = {
    "position_rmse_m": ("Position RMSE (m)", ".3f"),
    "orientation_rmse_deg": ("Orientation RMSE (deg)", ".1f"),
    "tool_jerk": ("Tool jerk (m/s³)", ".1f"),
    "base_jerk": ("Base jerk (m/s³)", ".1f"),
    "leg_torque_rms": ("Leg torque RMS (N m)", ".2f"),
}
CLOSED_LOOP_SCORES = {
    "position_rmse_m": ("Position RMSE (mm)", 1000, "ripple_position"),
    "orientation_rmse_deg": ("Orientation RMSE (deg)", 1, "ripple_orientation"),
    "vertical_band_rms_m": ("Vertical error RMS, 1.5 to 8 Hz (mm)", 1000, "ripple_band"),
}
CELLS = list(product(POLICIES, (False, True)))
_PERCENT = "+.1%"


def claimed(name: str) -> float:
    """A number in data/published/claims.csv, which may be given there as `table/row/column`."""
    value = published("claims").loc[name, "published"]
    table, *cell = value.split("/")
    return float(published(table).loc[*cell] if cell else value)


def cell_name(policy: str, identified: bool) -> str:
    return f"{policy}, {'identified' if identified else 'not identified'}"


def first_training(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["training_seed"] == rows["training_seed"].min()]


def by_seed(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """The mean of `column`, with a row for each training seed and a column for each kind of policy."""
    return rows.pivot_table(column, "training_seed", "policy")


def shaping_change(means: pd.DataFrame) -> Estimate:
    return statistics.change_over_seeds(means["shaped"].to_numpy(), means["unshaped"].to_numpy())


def identification_change(runs: pd.DataFrame, column: str, policy: str) -> Estimate:
    """On the first training seed's runs, with an interval over the references."""
    part = first_training(runs).query("policy == @policy")
    return statistics.change(part[column], part["identified"], part["reference"])


def _table(rows: dict[str, dict[str, str]], title: str) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index").fillna("").rename_axis(title)


def _spread(values: Sequence[float] | pd.Series, form: str) -> str:
    """The mean over training seeds, and their range."""
    extremes = (min(values), max(values)) if len(values) > 1 else ()
    return Estimate(float(np.mean(values)), *extremes).text(form)


def ablation_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Table III."""
    cells, paper, rows = first_training(runs).groupby(["policy", "identified"]), published("reco_table3"), {}
    for cell in CELLS:
        part = cells.get_group(cell)
        rows[cell_name(*cell)] = {
            label: f"{part[name].mean():{form}}" for name, (label, form) in SCORES.items()
        } | {
            "Successes": f"{part['success'].sum()} of {len(part)}",
            "Falls": f"{part['fell'].sum()}",
        }
    for name, facts in paper.iterrows():
        rows[f"{name}, as published (other paths)"] = {
            label: f"{facts[key]:{form}}" for key, (label, form) in SCORES.items()
        }
    return _table(rows, "Policy and model")


def effects_table(runs: pd.DataFrame) -> pd.DataFrame:
    """The factorial's effects on the first training seed, with 95% intervals over the references."""
    runs, paper = (
        first_training(runs),
        np.log(published("reco_table3").loc[[cell_name(*cell) for cell in CELLS]]),
    )
    shaped, identified = (runs["policy"] == "shaped") - 0.5, runs["identified"] - 0.5
    design = pd.DataFrame({"Shaping": shaped, "Identification": identified, "Interaction": shaped * identified})
    contrasts = dict(zip(design, np.array([[-1, -1, 1, 1], [-1, 1, -1, 1], [2, -2, -2, 2]]) / 2, strict=True))
    rows = {}
    for name, (label, _) in SCORES.items():
        found = statistics.effects(runs[name], design, runs["reference"])
        rows[label.partition(" (")[0]] = {
            effect: estimate.text(_PERCENT) for effect, estimate in found.items()
        } | {
            "Published, in that order": ", ".join(
                f"{np.expm1(row @ paper[name]):+.1%}" for row in contrasts.values()
            )
        }
    for family, part in runs.groupby("family"):
        found = statistics.effects(part["position_rmse_m"], design.loc[part.index], part["reference"])
        rows[f"Position RMSE, {family}"] = {
            effect: estimate.text(_PERCENT) for effect, estimate in found.items()
        }
    return _table(rows, "Change in the mean (95% interval over references)")


def seeds_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Every trained policy on the nominal runs, and the effects with 95% intervals over training seeds."""
    nominal, rows = runs[~runs["push"]], {}
    shown = {name: SCORES[name] for name in ("position_rmse_m", "orientation_rmse_deg")}
    for cell in CELLS:
        seeds = nominal.groupby(["policy", "identified"]).get_group(cell).groupby("training_seed")
        rows[cell_name(*cell)] = {
            **{
                label: " / ".join(seeds[name].mean().map(f"{{:{form}}}".format))
                for name, (label, form) in shown.items()
            },
            "Successes": " / ".join(seeds["success"].sum().map(str)),
            "Falls": " / ".join(seeds["fell"].sum().map(str)),
        }
    for name, (label, _) in shown.items():
        without, fitted = (by_seed(nominal[nominal["identified"] == flag], name) for flag in (False, True))
        changes = {
            "Shaping, not identified": shaping_change(without),
            "Shaping, identified": shaping_change(fitted),
        } | {
            f"Identification, {policy}": statistics.change_over_seeds(
                fitted[policy].to_numpy(), without[policy].to_numpy(), True
            )
            for policy in POLICIES
        }
        for effect, estimate in changes.items():
            rows.setdefault(f"{effect} (95% interval over seeds)", {})[label] = estimate.text(_PERCENT)
    count = nominal["reference"].nunique()
    return _table(
        rows,
        f"Training seed {' / '.join(map(str, sorted(runs['training_seed'].unique())))}, {count} nominal runs",
    )


def _versus(means: pd.DataFrame, form: str, paper: pd.Series | None = None) -> dict[str, str]:
    row = {policy.capitalize(): _spread(means[policy], form) for policy in POLICIES}
    row["Change (95% interval over seeds)"] = (
        shaping_change(means).text(_PERCENT) if (means > 0).all(axis=None) else ""
    )
    if paper is not None:
        row["Published"] = f"{paper['unshaped']:g} to {paper['shaped']:g}"
    return row


def prediction_table(errors: pd.DataFrame) -> pd.DataFrame:
    """Table IV's upper part, then each channel's error, gain and lag."""
    paper, rows = published("reco_table4"), {}
    for horizon, part in errors.groupby("horizon_s"):
        rows[f"Normalised MSE at {horizon:.2f} s"] = _versus(
            by_seed(part, "normalised_mse"), ".4f", paper.loc[f"mse_{horizon:.2f}"]
        )
    rows["Normalised MSE, mean"] = _versus(by_seed(errors, "normalised_mse"), ".4f", paper.loc["mse"])
    rows["... less the gait's sway"] = _versus(by_seed(errors, "aperiodic_mse"), ".4f")
    for channel, part in errors.groupby("channel"):
        rows[f"{channel}: normalised MSE"] = _versus(by_seed(part, "normalised_mse"), ".4f")
        rows[f"{channel}: RMSE ({'rad' if channel == 'yaw_rate' else 'm'}/s)"] = _versus(
            by_seed(part, "mse") ** 0.5, ".3f"
        )
        rows[f"{channel}: gain"] = _versus(by_seed(part, "gain"), ".2f")
        rows[f"{channel}: lag (s)"] = _versus(by_seed(part, "tau_s"), ".3f")
    return _table(rows, f"{errors['run'].nunique()} held-out trajectories: mean (range) over training seeds")


def residuals(runs: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    held, moving = (by_seed(runs[runs["arm"] == arm], column) for arm in ("held", "moving"))
    return {"held": held, "moving": moving, "moving minus held": moving - held}


def repeatability_table(runs: pd.DataFrame) -> pd.DataFrame:
    """Table IV's lower part, and the same for height."""
    paper, rows = published("reco_table4"), {}
    for arm, means in residuals(runs, "vx_residual").items():
        rows[f"Forward speed, arm {arm} (m/s)"] = _versus(means, ".4f", paper.loc[arm])
    for arm, means in residuals(runs, "height_residual").items():
        rows[f"Height, arm {arm} (mm)"] = _versus(1000 * means, ".2f")
    rows["Mean speed over its command"] = _versus(by_seed(runs.eval("gain = mean_vx / speed"), "gain"), ".2f")
    count = runs.groupby(["speed", "initial_phase"]).ngroups
    return _table(rows, f"Residual RMS in {count} conditions: mean (range) over training seeds")


def ripple_change(errors: pd.DataFrame, response: str, term: str = "with") -> Estimate:
    """From no periodic term to `term`, with an interval over the trajectories."""
    part = errors[errors["term"].isin([term, "without"])]
    return statistics.rms_change(part[f"{response}_mse"], part["term"] == term, part["run"])


def ripple_prediction_table(errors: pd.DataFrame) -> pd.DataFrame:
    """Errors are pooled over the training seeds."""
    units, rows = {"height": "mm", "pitch": "mrad", "roll": "mrad"}, {}
    motions = {"commands": "changing commands", "steady": "steady walking"}
    for (response, unit), policy, (motion, label) in product(units.items(), POLICIES[::-1], motions.items()):
        part = errors[(errors["policy"] == policy) & (errors["motion"] == motion)]
        rmse = 1000 * part.groupby("term")[f"{response}_mse"].mean() ** 0.5
        rows[f"{response} ({unit}), {policy}, {label}"] = {
            **{f"{term.capitalize()}": f"{rmse[term]:.2f}" for term in ("without", "with", "shifted")},
            "Change with the term (95% interval over runs)": ripple_change(part, response).text(_PERCENT),
        }
    rows["height (mm), as published"] = {
        "Without": f"{claimed('ripple_without'):.2f}",
        "With": f"{claimed('ripple_with'):.2f}",
        "Change with the term (95% interval over runs)": f"{claimed('ripple_prediction'):{_PERCENT}}",
    }
    return _table(rows, "Forecast RMSE at 0.10, 0.25 and 0.34 s")


def closed_loop_change(runs: pd.DataFrame, column: str) -> Estimate:
    return statistics.change(runs[column], runs["term"] == "with", runs["reference"])


def ripple_closed_loop_table(runs: pd.DataFrame) -> pd.DataFrame:
    rows, terms = {}, runs.groupby("term")
    for name, (label, scale, claim) in CLOSED_LOOP_SCORES.items():
        rows[label] = {
            **{term.capitalize(): f"{scale * terms[name].mean()[term]:.2f}" for term in ("without", "with")},
            "Change (95% interval over references)": closed_loop_change(runs, name).text(_PERCENT),
            "Published": f"{claimed(claim):{_PERCENT}}",
        }
    for name, label in (("success", "Successes"), ("fell", "Falls")):
        rows[label] = {str(term).capitalize(): str(count) for term, count in terms[name].sum().items()}
    return _table(rows, f"The periodic term in the MPC, {len(runs) // 2} runs")
