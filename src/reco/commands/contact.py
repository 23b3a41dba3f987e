"""`reco contact`: choose the support for one load."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.figure import Figure

from reco.arrays import Array
from reco.ctcs import refinement
from reco.ctcs.diagnosis import binding_limit, largest_load
from reco.ctcs.library import CANDIDATES, Library, collision_model, configurations, library_for
from reco.ctcs.scene import Scene
from reco.ctcs.selection import METHODS, Selection, fixed_candidate, select
from reco.ctcs.task import Task
from reco.errors import require_choice
from reco.plots import style
from reco.plots.contact import pose_figure

if TYPE_CHECKING:
    from ipywidgets import Widget


@dataclass(frozen=True)
class Contact:
    """The answer to one task. `ground` is the best that the feet alone can do.

    `pose` is an array of one record, with `base_pos`, `base_rotation`, `joints` and `contact_pos`: the chosen
    pose, refined if that was asked for. If nothing bears the load, it is the pose that bears the most,
    `largest_force` in N; or None, if no pose bears any part of it. `limit` is what binds in that pose.
    """

    task: Task
    selection: Selection
    ground: Selection
    library: Library
    pose: Array | None
    limit: str | None
    largest_force: float | None = None
    refined_objective: float | None = None
    options: dict[str, Any] = field(default_factory=dict)  # with which to ask about another load

    @property
    def headline(self) -> str:
        pick, load = (
            self.selection,
            f"({', '.join(f'{part:g}' for part in self.task.force)}) N, {self.task.mode}",
        )
        if pick.certified:
            return f"{load}: {pick.surface}, candidate {pick.candidate}, objective {pick.objective:.3f}."
        if self.pose is None or self.largest_force is None:
            return f"{load}: infeasible, as is every smaller load in that direction."
        surface = self.library.surface_name(self.pose["surface"][0] * self.library.count)
        most = np.floor(10 * self.largest_force) / 10
        return f"{load}: infeasible. The most in that direction is {most} N ({surface})."

    def __str__(self) -> str:
        pick, ground, lines = self.selection, self.ground, [self.headline]
        if pick.objective is not None:
            mobility = f", {pick.mobility:.3f} m/s of mobility" if self.task.mode == "walking" else ""
            lines.append(f"Left over: {pick.wrench:.1f} N of wrench, {pick.reach:.3f} m of reach{mobility}.")
            if refined := self.refined_objective:
                lines.append(f"Refined: objective {refined:.3f}, a gain of {refined - pick.objective:.3f}.")
        if self.limit:
            lines.append(f"The limit that binds: {self.limit}.")
        if ground.objective is None:
            lines.append("Ground only: infeasible.")
        elif ground is not pick:
            better = pick.objective is None or ground.objective > (self.refined_objective or pick.objective)
            verdict = ", so standing free is the better choice" if better else ""
            lines.append(f"Ground only: objective {ground.objective:.3f}{verdict}.")
        return "\n".join([*lines, f"{pick.lp_count:,} LPs in {pick.select_s:.2f} s."])

    def figure(self) -> Figure | None:
        if self.pose is None:
            return None
        surface = self.library.surfaces[self.pose["surface"][0]]
        refined = (
            "" if self.refined_objective is None else f" Drawn as refined, to {self.refined_objective:.3f}."
        )
        return pose_figure(self.library.scene, surface, self.pose, self.task.force, self.headline + refined)

    def explore(self) -> "Widget":
        """The pose in 3D and its capabilities, following sliders for the force, for JupyterLab."""
        from reco.plots.interactive import Stance, support_view

        def stance(task: Task) -> Stance:
            answer = self if task == self.task else contact(task.force, task.mode, **self.options)
            if answer.pose is None:
                return Stance(str(answer))
            surface = answer.library.surfaces[answer.pose["surface"][0]]
            model, touch = collision_model(answer.library.scene, surface), answer.pose["contact_pos"][0]
            return Stance(str(answer), model, configurations(answer.pose)[0], touch if surface else None)

        return support_view(stance, self.task, np.array(self.library.scene.target))

    def _repr_html_(self) -> str:
        figure = self.figure()
        return f"<pre>{escape(str(self))}</pre>{style.html_image(figure) if figure else ''}"


def _answer(library: Library, task: Task, method: str, ground: Selection, refine: bool) -> Contact:
    pick = ground if method == "ground" else select(library, task, method)
    if pick.candidate is not None:
        pose, refined = library.realised([pick.candidate]), None
        if refine:
            pose, values = refinement.refine(library, task, pick.candidate)
            refined = float(values[3])
        return Contact(task, pick, ground, library, pose, binding_limit(library, pose, task), None, refined)
    only = max(fixed_candidate(library, task.mode), 0) if method == "fixed" else None
    if (most := largest_load(library, task, only)) is None:
        return Contact(task, pick, ground, library, None, None)
    lighter, pose = most[0], library.realised([most[1]])
    return Contact(
        task,
        pick,
        ground,
        library,
        pose,
        binding_limit(library, pose, lighter),
        float(np.linalg.norm(lighter.force)),
    )


def contact(
    force: Sequence[float],
    mode: str,
    method: str = "certified",
    scene: Scene | str | Path | None = None,
    candidates: int = CANDIDATES,
    seed: int = 0,
    refine: bool = False,
    out: str | Path | None = None,
) -> Contact:
    """Choose where and how to brace for `force` (N, world axes, acting on the tool).

    `candidates` is for each surface. The last scene's candidates and cuts are kept, so further loads are quick.
    With `out`, the pose is drawn into that folder.
    """
    task = Task(force, mode)  # type: ignore[arg-type]
    require_choice("method", method, METHODS)
    scene = scene if isinstance(scene, Scene) else Scene.load(scene) if scene else Scene()
    library = library_for(scene, candidates, seed, method != "ground")
    ground = select(library_for(scene, candidates, seed, False), task, "ground")
    options = {"method": method, "scene": scene, "candidates": candidates, "seed": seed, "refine": refine}
    answer = replace(_answer(library, task, method, ground, refine), options=options)
    if out:
        path = Path(out) / "contact.png"
        if figure := answer.figure():
            style.save(figure, path)
        else:
            path.unlink(missing_ok=True)  # an earlier task's pose must not pass for this one's
    return answer
