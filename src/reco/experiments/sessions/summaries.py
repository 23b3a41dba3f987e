"""Tables of sessions and of bracing trials, beside what the papers measured on their robots."""

import numpy as np
import pandas as pd

from reco.experiments.study_summaries import claimed

_PAPER = "Published, on a robot"


def _spread(values: pd.Series, form: str, scale: float = 1.0) -> str:
    mean, deviation = scale * values.mean(), scale * values.std()
    return (
        ""
        if np.isnan(mean)
        else f"{mean:{form}}" + ("" if np.isnan(deviation) else f" ± {deviation:{form.lstrip('+')}}")
    )


def _count(flags: pd.Series) -> str:
    return f"{flags.sum():.0f} of {flags.count()}" if flags.count() else ""


def _table(rows: dict[str, dict[str, str]], name: str) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index").reindex(list(rows)).fillna("").rename_axis(name)


def checks_table(checks: pd.DataFrame) -> pd.DataFrame:
    remedies = checks["remedy"].where(~checks["passed"], "")
    table = {
        "Result": checks["passed"].map({True: "passed", False: "FAILED"}),
        "Found": checks["found"],
        "Remedy": remedies,
    }
    return pd.DataFrame(table).astype(str).set_index(checks["check"].rename("Check"))


def faults_table(faults: pd.DataFrame) -> pd.DataFrame:
    table = {
        "The session stopped because": faults["ended"],
        "Legs and arm damping after (ms)": faults["damping_ms"].map("{:.0f}".format),
        "Samples kept": faults["samples_kept"],
        "Processes left": faults["processes_left"],
    }
    return pd.DataFrame(table).astype(str).set_index(faults["fault"].rename("Fault"))


def stack_table(sessions: pd.DataFrame) -> pd.DataFrame:
    measured = bool(sessions["cpu_cores"].count())  # only a session that runs to its end is
    missed, cycles = sessions["missed_deadlines"].sum(), sessions["cycles"].sum()
    rows = {
        "100 Hz deadlines missed": {"Ours": f"{missed:.0f} of {cycles:.0f} ({missed / max(cycles, 1):.2%})"},
        "CPU: controller, arm and watchdog": {
            "Ours": f"{sessions['cpu_cores'].mean():.0%} of one core" * measured,
            _PAPER: f"{claimed('onboard_cpu'):.0%} of a Jetson Orin NX",
        },
        "Their memory": {
            "Ours": f"{sessions['memory_mb'].max():.0f} MB" * measured,
            _PAPER: f"{claimed('onboard_memory'):.0%} of its RAM",
        },
    }
    if sessions["commands"].count():
        rows["Commands with a bad CRC"] = {
            "Ours": f"{sessions['bad_checksums'].sum():.0f} of {sessions['commands'].sum():.0f}"
        }
    return _table(rows, "The stack")


def tracking_table(sessions: pd.DataFrame) -> pd.DataFrame:
    position, orientation = "Position RMSE (m)", "Orientation RMSE (deg)"
    rows = {
        str(name): {
            "Finished": _count(part["finished"]),
            position: _spread(part["position_rmse_m"], ".3f"),
            orientation: _spread(part["orientation_rmse_deg"], ".1f"),
        }
        for name, part in sessions.groupby("controller")
    }
    paper = np.array([claimed("mocap_position"), claimed("mocap_orientation")])
    gain = 1 + np.array([claimed("mocap_shaping_position"), claimed("mocap_shaping_orientation")])
    for name, (metres, degrees) in (("shaped", paper), ("unshaped (from its percentages)", paper / gain)):
        rows[f"{_PAPER}: {name}"] = {position: f"{metres:.3f}", orientation: f"{degrees:.1f}"}
    return _table(rows, "With motion capture")


def tasks_table(sessions: pd.DataFrame) -> pd.DataFrame:
    position, orientation = "Position RMSE, as estimated (m)", "Orientation RMSE, as estimated (deg)"
    rows = {}
    for name, part in (*sessions.groupby("task"), ("all", sessions)):
        rows[name] = {
            "Done": _count(part["task_done"]),
            position: _spread(part["estimated_position_rmse_m"], ".3f"),
            orientation: _spread(part["estimated_orientation_rmse_deg"], ".1f"),
        }
        if part["drift_m"].count():
            drift = part["drift_m"] / part["walked_m"]
            rows[name]["Position RMSE, true (m)"] = _spread(part["position_rmse_m"], ".3f")
            rows[name]["Walked (m)"] = f"{part['walked_m'].mean():.1f}"
            rows[name]["Odometry's drift, of that"] = f"{drift.mean():.1%}, at most {drift.max():.1%}"
    rows[_PAPER] = {
        position: f"{claimed('tasks_position'):.3f}",
        orientation: f"{claimed('tasks_orientation'):.1f}",
    }
    return _table(rows, "On odometry")


def calibration_table(errors: pd.DataFrame) -> pd.DataFrame:
    means = (
        errors.groupby(["channel", "model"])[["gain", "tau_s", "normalised_mse"]].mean().map("{:.3f}".format)
    )
    means.columns = ["Gain", "Lag (s)", "Held-out normalised MSE"]
    return means.set_axis([", ".join(key) for key in means.index]).rename_axis("Response")


def bracing_table(trials: pd.DataFrame) -> pd.DataFrame:
    """Errors are over the trials that held."""
    force, position, speed = "Force RMSE (N)", "Position RMSE (mm)", "Mean speed error (mm/s)"
    rows = {}
    for mode, of_mode in trials.groupby("mode"):
        for (*load, surface), part in of_mode.groupby(["fx", "fy", "fz", "surface"], sort=False):
            held, support = part[part["held"]], "no support" if surface == "none" else surface
            rows[f"{mode}, ({', '.join(f'{f:g}' for f in load)}) N, {support}"] = {
                "Certified": "yes" if part["certified"].all() else "no",
                "Held": _count(part["held"]),
                force: _spread(held["force_rmse"], ".2f"),
                position: _spread(held["position_rmse_m"], ".1f", 1e3),
                speed: _spread(held["speed_error"], "+.1f", 1e3) * (mode == "walking"),
                "Support force (N)": _spread(held["support_force"], ".0f") * (surface != "none"),
            }
        rows[f"{mode}: {_PAPER.lower()}"] = {
            force: f"{claimed(f'robot_{mode}_force'):.2f}",
            position: f"{claimed(f'robot_{mode}_position'):.1f}",
            speed: f"{1e3 * claimed('robot_walking_speed'):+.1f}" * (mode == "walking"),
        }
    return _table(rows, "Trial")


def reserve_table(ramps: pd.DataFrame) -> pd.DataFrame:
    rows = {}
    for (*load, surface), part in ramps.groupby(["fx", "fy", "fz", "surface"], sort=False):
        share = part["borne"] / part["predicted"]
        rows[f"({', '.join(f'{f:.0f}' for f in load)}) N, {surface}"] = {
            "Smallest predicted reserve (N)": f"{part['predicted'].min():.1f}",
            "Smallest borne (N)": f"{part['borne'].min():.1f}",
            "Borne over predicted: least, median": f"{share.min():.2f}, {share.median():.2f}",
            "Directions that bore 90% of it": _count(share >= 0.9),
        }
    return _table(rows, "Selection")
