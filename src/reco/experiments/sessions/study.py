"""A series of sessions, run now or read from an earlier series' folder, and the rows that come of it."""

import sys
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reco.ctcs.bracing.trial import SPEED
from reco.errors import RecoError, require_choice
from reco.experiments import bracing
from reco.experiments.profiles import listed
from reco.experiments.sessions import faults, programs
from reco.experiments.sessions.log import SOURCE_LABELS, SessionLog
from reco.experiments.sessions.program import Program
from reco.experiments.sessions.supervisor import run_session
from reco.experiments.tracking import ControllerSpec
from reco.identification.fit import Forecasts, fit
from reco.identification.model import ResponseModel
from reco.identification.prediction import prediction_errors
from reco.policy.loading import PolicySource, load_policy
from reco.robot.hardware.rig import Rig
from reco.robot.loop import columns

SOURCES = ("robot", "robot/hardware", "robot/twin", "policy", "mpc", "ctcs/bracing", "experiments/sessions")
_STACK = ("ended", "cycles", "missed_deadlines", "cpu_cores", "memory_mb", "commands", "bad_checksums")
_ERRORS = ("position_rmse_m", "orientation_rmse_deg")


class Series:
    """Its sessions go into a new folder under `out`, so no log is ever replaced; or come from `logs`."""

    def __init__(self, name: str, out: str | Path, rig: Any = None, logs: str | Path | None = None) -> None:
        self._rig, self._stored = Rig.of(rig), logs is not None
        self.folder = Path(logs or Path(out) / "sessions" / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
        self.logs: list[SessionLog] = []

    @property
    def source(self) -> str:
        return SOURCE_LABELS[self.logs[0].twin]

    def _load(self) -> None:
        headers = [*self.folder.glob("session.json"), *sorted(self.folder.glob("*/session.json"))]
        self.logs = [SessionLog.load(header.parent) for header in headers]
        if not self.logs:
            raise RecoError(f"{self.folder} holds no session.")
        if len({log.twin for log in self.logs}) > 1:
            raise RecoError(f"{self.folder} mixes the twin's sessions with a robot's. Keep them apart.")

    def preflight(self, mocap: bool) -> pd.DataFrame:
        if not self._stored:
            run_session(replace(programs.marching(), mocap=mocap), self.folder / "preflight", self._rig, True)
        self._load()
        if self.logs[0].checks.empty:
            raise RecoError(f"{self.logs[0].folder}: {self.logs[0].outcome['ended']}")
        return self.logs[0].checks

    def faults(self, profile: str, names: Any = None) -> pd.DataFrame:
        """Always on the twin."""
        folder = self.folder / "faults"
        if not self._stored:
            for name in listed("faults", names, faults.FAULTS if profile == "full" else faults.FAULTS[::5]):
                require_choice("A fault", name, faults.FAULTS)
                print(f"Injecting on the twin: {name}", file=sys.stderr)
                faults.inject_fault(programs.marching(), folder / f"{faults.FAULTS.index(name):02d}", name)
        rows = [faults.read_fault(path.parent) for path in sorted(folder.glob("*/fault.json"))]
        return pd.DataFrame(rows, columns=faults.COLUMNS)

    def run(self, planned: Iterable[Program], needs: str) -> None:
        """`needs` is a fact that only this study's sessions have. On a robot, a fault ends the series."""
        for program in () if self._stored else list(planned):
            print(f"{SOURCE_LABELS[self._rig.is_twin]}: {program.name}", file=sys.stderr)
            log = run_session(program, self.folder / program.name, self._rig)
            if not log.finished:
                message = f"{log.folder} stopped: {log.outcome['ended']}"
                if not self._rig.is_twin or log.samples.empty:
                    raise RecoError(message)
                print(message, file=sys.stderr)
        self._load()
        self.logs = [log for log in self.logs if not log.samples.empty]
        if not self.logs or any(needs not in log.facts for log in self.logs):
            raise RecoError(f"{self.folder} holds another notebook's sessions, or none that got under way.")

    def _rows(self, measured: Sequence[dict[str, Any]]) -> pd.DataFrame:
        return pd.DataFrame(
            {"session": log.name, **log.facts, "finished": log.finished, **values}
            | {name: log.outcome.get(name) for name in _STACK}
            for log, values in zip(self.logs, measured, strict=True)
        )

    def errors(self) -> pd.DataFrame:
        """A row for each session. `estimated_` errors are by the robot's own reckoning, as the paper's are."""
        rows = []
        for log in self.logs:
            true, estimated = log.tracking(log.truth), log.tracking(log.samples)
            row = {name: true[name] for name in _ERRORS} | {
                f"estimated_{name}": estimated[name] for name in _ERRORS
            }
            done = log.truth["task_done"].iloc[-1] * log.finished if "task_done" in log.truth else np.nan
            rows.append(row | log.drift() | {"task_done": done})
        return self._rows(rows)

    def paths(self) -> pd.DataFrame:
        """Tool and target from above, at 10 Hz."""
        frames = []
        for log in self.logs:
            path = log.truth.query("time >= 0")[["time", *columns("tool", "xy")]][::5]
            path[columns("target", "xy")] = log.reference.at(path["time"].to_numpy()).pos[:, :2]
            label = log.facts["controller"]
            frames.append(path.assign(controller=label, reference=log.name.removesuffix(f"-{label}")))
        return pd.concat(frames)

    def bracing(self) -> pd.DataFrame:
        rows = []
        for log in self.logs:
            target, force = (
                log.reference.at(log.truth["time"].to_numpy()).pos,
                [log.facts[f"f{axis}"] for axis in "xyz"],
            )
            errors, speed = (
                bracing.trace(log.truth, target, np.array(force)),
                SPEED * (log.facts["mode"] == "walking"),
            )
            rows.append(bracing.score_trial(errors, log.reference.duration, speed, log.finished))
        return self._rows(rows)

    def calibrate(self, policy: PolicySource | None) -> tuple[ResponseModel, pd.DataFrame]:
        """Fit all sessions but the last, and test the fit and the policy's present model on that."""
        walking = load_policy(policy or "reco")
        if any(log.facts["policy"] != walking.digest for log in self.logs):
            raise RecoError(f"{self.folder} was recorded with another policy. Name that one in `policy`.")
        runs = [log.samples.query("time >= 0") for log in self.logs if log.finished]
        if len(runs) < 2:
            raise RecoError(
                f"{self.folder} has {len(runs)} finished sessions, but a fit and its test take two."
            )
        facts = {
            "runs": len(runs) - 1,
            "held_out_runs": 1,
            "falls": len(self.logs) - len(runs),
            "source": self.source,
        }
        refitted = replace(fit(Forecasts.cut(runs[:-1]), walking.interface), policy=walking.digest, fit=facts)
        models = {"before": ControllerSpec.load("reco", policy).fitted, "refitted": refitted}
        return refitted, pd.concat(
            prediction_errors(model, runs[-1:]).assign(model=name) for name, model in models.items()
        )
