"""`reco track`: follow a pose file in simulation."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from tqdm import tqdm

from reco.errors import RecoError, require_choice
from reco.experiments import tracking
from reco.experiments.results import Results
from reco.experiments.tracking import ControllerSpec, Run
from reco.plots import style
from reco.plots.run import run_figure
from reco.references.checks import check_gaps, check_reach
from reco.references.files import checked, read_poses, write_poses
from reco.references.trajectory import Trajectory
from reco.robot.loop import LOG_PERIOD, RUN_OUT, tool_path
from reco.robot.terrain import HALF_WIDTH, Terrain

_ROOM = {"rolling": HALF_WIDTH - 0.5, "flat": 200.0}  # m from the start that a reference may lead


@dataclass(frozen=True)
class Tracked:
    """A finished run. A notebook shows its figure and scores."""

    run: Run
    folder: Path | None

    @property
    def scores(self) -> dict[str, Any]:
        return self.run.scores

    def figure(self) -> Figure:
        return run_figure(self.run.trace(), self.scores)

    def _repr_html_(self) -> str:
        return style.html_image(self.figure()) + pd.DataFrame([self.scores]).to_html(index=False)


@dataclass(frozen=True)
class Tracking:
    """A run that has passed every check, so that many files can be checked before the first is run."""

    spec: ControllerSpec
    reference: Trajectory
    terrain: Terrain
    push: bool
    folder: Path | None

    @classmethod
    def prepare(
        cls,
        file: str | Path | Trajectory,
        controller: str = "reco",
        terrain: str = "rolling",
        seed: int = 0,
        push: bool = False,
        offset: Sequence[float] = (0.0, 0.0, 0.0),
        speed: float = 1.0,
        out: str | Path | None = None,
        policy: str | Path | None = None,
    ) -> "Tracking":
        require_choice("terrain", terrain, _ROOM)
        if not 0 < speed < np.inf:
            raise RecoError(f"speed is {speed}, but must be a positive factor: 0.5 is half as fast.")
        if np.shape(offset) != (3,) or not np.isfinite(offset).all():
            raise RecoError(f"offset is {offset}, but must be three finite numbers: x, y and z in metres.")
        recording = checked(file) if isinstance(file, Trajectory) else read_poses(Path(file))
        source = recording.name if isinstance(file, Trajectory) else file
        ground = Terrain.rolling(seed) if terrain == "rolling" else Terrain.flat()
        timed = replace(recording, time=recording.time / speed)
        reference = tracking.anchor(timed, ground, tuple(offset))
        try:
            notes = check_gaps(recording) + check_reach(reference, _ROOM[terrain])
        except RecoError as error:
            raise RecoError(f"{source}: {error}") from None
        for note in notes:
            print(f"{source}: {note}", file=sys.stderr)
        # Neither a Trajectory's name nor a file called "...txt" may lead out of the folder.
        stem = Path(recording.name).name
        folder = None if out is None else Path(out) / (stem if stem.strip(".") else "reference")
        return cls(ControllerSpec.load(controller, policy), reference, ground, push, folder)

    def run(self) -> Tracked:
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)  # a folder that cannot be made fails before the run
        lead_in = tracking.lead_in_for(self.reference, self.terrain)
        samples = int((lead_in + self.reference.duration + RUN_OUT) / LOG_PERIOD) + 1
        with tqdm(None, self.reference.name, samples, leave=False, mininterval=1, delay=1) as bar:
            run = tracking.simulate(self.spec, self.reference, self.terrain, self.push, lead_in, bar.update)
        tracked = Tracked(run, self.folder)
        if self.folder:
            actual = tool_path(run.log.scored)
            write_poses(self.folder / "actual.tum", actual)
            write_poses(self.folder / "reference.tum", self.reference.at(actual.time))
            Results(self.folder).save("log", run.log.samples, scores=run.scores, **self.spec.digests())
            style.save(tracked.figure(), self.folder / "run.png")
        return tracked


def track(file: str | Path | Trajectory, **options: Any) -> Tracked:
    """Follow a pose file, or a `Trajectory`, from where the tool stands.

    Options, as for `reco track`: `controller`, `policy`, `terrain`, `seed`, `push`, `offset`, `speed`
    and `out`. Nothing is written unless `out` is given.
    """
    return Tracking.prepare(file, **options).run()
