"""`reco track`: follow a recorded or built motion in simulation.

What only a run needs is imported when it starts, so that a bad file is refused at once.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from reco.errors import RecoError, require_choice, require_count
from reco.experiments.placing import place
from reco.references.build import Motion
from reco.references.files import PoseSource, label, read_recording, write_poses
from reco.references.trajectory import Trajectory
from reco.robot.loop import LOG_PERIOD, RUN_OUT, tool_path
from reco.robot.terrain import Terrain

if TYPE_CHECKING:
    from ipywidgets import Widget
    from matplotlib.figure import Figure

    from reco.experiments.tracking import Run, Spec
    from reco.identification.model import ResponseModel
    from reco.policy.loading import PolicySource

_JITTER = 0.003  # m; a recording's smaller wiggles are not path that the tool has to cover


def _video_path(video: str | Path) -> Path:
    if Path(video).suffix.lower() not in (".mp4", ".gif"):
        raise RecoError(f"video is {str(video)!r}, but must be mp4, gif, or a file name that ends in either.")
    return Path(video)


@dataclass(frozen=True)
class Tracked:
    """A finished run. A notebook shows its figure and scores."""

    run: "Run"
    folder: Path | None

    @property
    def scores(self) -> dict[str, Any]:
        return self.run.scores

    def figure(self) -> "Figure":
        from reco.plots.run import run_figure

        return run_figure(self.run.trace(), self.scores)

    def scrub(self) -> "Widget":
        """The run in 3D, with a slider for the time, for JupyterLab."""
        from reco.plots.interactive import run_view

        return run_view(self.run)

    def video(self, path: str | Path) -> Path:
        """Write an MP4 or a GIF."""
        from reco.plots.video import write_video

        write_video(self.run, path := _video_path(path))
        return path

    def _repr_html_(self) -> str:
        from reco.plots.style import html_image

        return html_image(self.figure()) + pd.DataFrame([self.scores]).to_html(index=False)


@dataclass(frozen=True)
class Tracking:
    """A run that has passed every check, so that many files can be checked before the first is run."""

    spec: "Spec"
    reference: Trajectory
    terrain: Terrain
    push: bool
    stream: bool
    folder: Path | None
    video: Path | None

    @classmethod
    def prepare(
        cls,
        file: PoseSource | Motion,
        *,
        controller: str = "reco-plus",
        policy: "PolicySource | None" = None,
        model: "str | Path | ResponseModel | None" = None,
        terrain: str = "rolling",
        seed: int = 0,
        push: bool = False,
        stream: bool = False,
        frame: str | None = None,
        offset: Sequence[float] = (0.0, 0.0, 0.0),
        speed: float = 1.0,
        tool_rotation: Sequence[float] = (0.0, 0.0, 0.0),
        out: str | Path | None = None,
        video: str | Path | bool | None = None,
        **reading: Any,
    ) -> "Tracking":
        require_choice("terrain", terrain, ("rolling", "flat"))
        require_count("seed", seed)
        source = file.poses if isinstance(file, Motion) else file
        recording = read_recording(source, **reading)
        # Neither a Trajectory's name nor a file called "...txt" may lead out of the folder.
        stem = Path(recording.poses.name).name
        folder = None if out is None else Path(out) / (stem if stem.strip(".") else "reference")
        if video in (True, "mp4", "gif"):
            if folder is None:
                raise RecoError("Give the video a file name, or a folder with `out`.")
            video = folder / f"run.{'mp4' if video is True else video}"
        film = _video_path(str(video)) if video else None

        ground = Terrain.rolling(seed) if terrain == "rolling" else Terrain.flat()
        frame = frame or ("file" if isinstance(file, Motion) else "anchored")
        reference, findings = place(recording.poses, ground, frame, offset, speed, tool_rotation)
        told = [] if isinstance(source, Trajectory) else [f"read as {recording.interpretation}."]
        for line in (*told, *recording.notes, *(finding.text for finding in findings if not finding.refused)):
            print(f"{label(source)}: {line}", file=sys.stderr)
        if refusals := [finding.text for finding in findings if finding.refused]:
            raise RecoError(f"{label(source)}: " + "\nAlso, ".join(refusals))

        from reco.experiments.tracking import load_controller

        return cls(
            load_controller(controller, policy, model), reference, ground, bool(push), stream, folder, film
        )

    def run(self) -> Tracked:
        """Simulate, and write everything but the video."""
        from tqdm import tqdm

        from reco.experiments import tracking
        from reco.experiments.results import Results
        from reco.plots import style

        for folder in (self.folder, self.video and self.video.parent):
            if folder:
                folder.mkdir(parents=True, exist_ok=True)  # one that cannot be made fails before the run
        lead_in = tracking.lead_in_for(self.reference, self.terrain)
        samples = int((lead_in + self.reference.duration + RUN_OUT) / LOG_PERIOD) + 1
        with tqdm(None, self.reference.name, samples, leave=False, mininterval=1, delay=1) as bar:
            run = tracking.simulate(
                self.spec, self.reference, self.terrain, self.push, lead_in, bar.update, _JITTER, self.stream
            )
        tracked = Tracked(run, self.folder)
        if self.folder:
            actual = tool_path(run.log.scored)
            write_poses(self.folder / "actual.tum", actual)
            write_poses(self.folder / "reference.tum", self.reference.at(actual.time))
            Results(self.folder).save("log", run.log.samples, scores=run.scores, **self.spec.digests())
            style.save(tracked.figure(), self.folder / "run.png")
        return tracked


def track(file: PoseSource | Motion, **options: Any) -> Tracked:
    """Follow a pose file or bag, a DataFrame, an array, a `Trajectory` or a `Motion`.

    The options are those of `reco track`, with underscores for hyphens (docs/tracking.md). Nothing is written
    unless `out` or `video` is given.
    """
    tracking = Tracking.prepare(file, **options)
    tracked = tracking.run()
    if tracking.video:
        try:
            tracked.video(tracking.video)
        except RecoError as error:  # raising it would lose the run
            print(error, file=sys.stderr)
    return tracked
