"""A session's folder, read back (docs/formats.md#sessions)."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from reco.errors import RecoError
from reco.experiments.scoring import score, tracking_errors
from reco.references.files import read_recording
from reco.references.trajectory import Trajectory, align_signs
from reco.robot.hardware.board import FINISHED
from reco.robot.journal import read_journal
from reco.robot.loop import QUATERNION, Log, columns

FORMAT_VERSION = 1
SOURCE_LABELS = {True: "Simulated twin, not hardware", False: "Hardware"}
_UNKNOWN_END = "the program that started it was killed"


def _read_json(path: Path, missing: Any) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else missing
    except ValueError as error:
        raise RecoError(f"{path}: damaged ({error}).") from error


@dataclass(frozen=True)
class SessionLog:
    """`samples` are the robot's own estimates. `outcome` has why it `ended`, its deadlines and its CPU."""

    folder: Path
    name: str
    twin: bool
    facts: dict[str, Any]
    outcome: dict[str, Any]
    checks: pd.DataFrame
    samples: pd.DataFrame

    @classmethod
    def load(cls, folder: Path) -> "SessionLog":
        header = _read_json(folder / "session.json", None)
        if not (isinstance(header, dict) and {"format", "name", "twin", "facts"} <= header.keys()):
            raise RecoError(f"{folder} is not a session's folder: its session.json is missing or incomplete.")
        if header["format"] != FORMAT_VERSION:
            raise RecoError(f"{folder}: format {header['format']} is unknown here. Update reco.")
        outcome = {"ended": _UNKNOWN_END}
        for name in ("controller", "twin", "outcome"):
            outcome |= _read_json(folder / f"{name}.json", {})
        checks = pd.DataFrame(_read_json(folder / "preflight.json", []))
        samples = read_journal(folder / "samples.csv")
        return cls(folder, header["name"], header["twin"], header["facts"], outcome, checks, samples)

    @property
    def finished(self) -> bool:
        return bool(self.outcome["ended"] == FINISHED)

    @cached_property
    def reference(self) -> Trajectory:
        return read_recording(self.folder / "reference.tum").poses

    @cached_property
    def truth(self) -> pd.DataFrame:
        """`samples`, with what the twin really did in place of the estimates. Hardware has only those."""
        if not self.twin:
            return self.samples
        recorded, clock = read_journal(self.folder / "truth.csv"), self.samples["clock"]
        if recorded.empty:
            raise RecoError(f"{self.folder}: truth.csv is missing.")
        quat = recorded[columns("tool", QUATERNION)].to_numpy(copy=True)
        align_signs(quat)
        recorded[columns("tool", QUATERNION)], recorded["base_yaw"] = quat, np.unwrap(recorded["base_yaw"])
        truth = pd.DataFrame(
            {name: np.interp(clock, recorded["time"], values) for name, values in recorded.items()}
        )
        # The session's frame is where the robot stood up, which is not quite where the twin put it.
        first, estimate = truth.iloc[0], self.samples.iloc[0]
        turn = Rotation.from_euler("z", yaw := estimate["base_yaw"] - first["base_yaw"])
        origin, start = (np.r_[row[columns("base", "xy")], 0.0] for row in (first, estimate))
        for part in ("tool", "base"):
            truth[columns(part)] = turn.apply(truth[columns(part)].to_numpy() - origin) + start
        turned = turn * Rotation.from_quat(truth[columns("tool", QUATERNION)].to_numpy(copy=True))
        truth[columns("tool", QUATERNION)], truth["base_yaw"] = turned.as_quat(), truth["base_yaw"] + yaw
        return self.samples.assign(**truth.drop(columns="time"))

    def tracking(self, samples: pd.DataFrame) -> dict[str, Any]:
        """The benchmark's scores of `samples` or `truth`. A session that was cut short counts as a fall."""
        log = Log(samples, not self.finished, {"failed_solves": self.outcome.get("failed_solves", 0)})
        return score(log, tracking_errors(log, self.reference, jitter=0.003))

    def drift(self) -> dict[str, float]:
        """How far the estimate ended from the truth, and how far the trunk walked, sway apart."""
        xy, stride = self.truth[columns("base", "xy")].to_numpy(), 18  # samples
        error = np.linalg.norm(self.samples[columns("base", "xy")].to_numpy()[-1] - xy[-1])
        walked = np.linalg.norm(np.diff(xy[::stride], axis=0), axis=1).sum()
        return {"drift_m": float(error) if self.twin else np.nan, "walked_m": float(walked)}
