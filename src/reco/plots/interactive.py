"""3D views for JupyterLab: a run that can be scrubbed, and a support that follows sliders for the force."""

from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

import ipywidgets
import mujoco
import numpy as np
import plotly.graph_objects as go
from scipy.spatial import ConvexHull

from reco.arrays import Array
from reco.ctcs.task import MODES, Task
from reco.experiments.tracking import Run
from reco.plots import solids
from reco.plots.style import GREEN, RED
from reco.robot.loop import LOG_PERIOD, columns
from reco.robot.model import robot_spec
from reco.robot.x5 import X5

_PATH_POINTS = 3000  # at most, however long the run
_PLAY_STEP = 5  # samples
_ARROW = 0.25  # m


def _xyz(points: Array) -> dict[str, Array]:
    return dict(zip("xyz", np.reshape(points, (-1, 3)).T.astype(np.float32), strict=True))


class _Mesh:
    """All of a model's shapes as one mesh."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model, self._points = model, {}
        faces, self._colours, count = [], [], 0
        for geom in solids.solid_geoms(model):
            points = solids.surface_points(model, geom)
            self._points[geom] = points = points[ConvexHull(points).vertices]
            hull = ConvexHull(points)
            a, b, c = points[hull.simplices.T]
            outwards = np.sum(np.cross(b - a, c - a) * hull.equations[:, :3], axis=1) > 0
            faces.append(count + np.where(outwards[:, None], hull.simplices, hull.simplices[:, ::-1]))
            self._colours += [solids.colour(model, geom)] * len(points)
            count += len(points)
        self._faces = np.concatenate(faces).astype(np.int32)

    def shape(self) -> dict[str, Any]:
        return dict(zip("ijk", self._faces.T, strict=True)) | {"vertexcolor": self._colours}

    def at(self, qpos: Array) -> dict[str, Array]:
        data = solids.posed(self._model, qpos)
        return _xyz(
            np.concatenate([solids.in_world(points, data, geom) for geom, points in self._points.items()])
        )


def _view(traces: list[Any], low: Array, high: Array, eye: tuple[float, float, float]) -> go.FigureWidget:
    """The robot's mesh, then `traces`, in a fixed box with equal scales."""
    robot = go.Mesh3d(
        hoverinfo="skip", lighting={"ambient": 0.6, "facenormalsepsilon": 0, "vertexnormalsepsilon": 0}
    )
    size = (high - low) / np.linalg.norm(high - low) * 2.2
    scene: dict[str, Any] = {
        f"{axis}axis": {"range": [a, b], "title": f"{axis} (m)"}
        for axis, a, b in zip("xyz", low, high, strict=True)
    }
    scene |= {
        "aspectratio": dict(zip("xyz", size, strict=True)),
        "camera": {"eye": dict(zip("xyz", eye, strict=True)), "center": {"z": -0.2}},
    }
    layout = {"height": 520, "margin": dict.fromkeys("lrtb", 0), "legend": {"orientation": "h", "y": 1.0}}
    return go.FigureWidget(
        [robot, *traces], layout | {"scene": scene, "template": "plotly_white", "uirevision": 1}
    )


def run_view(run: Run) -> ipywidgets.VBox:
    samples, mesh = run.log.samples, _Mesh(robot_spec(X5).compile())
    time, qpos, tool = (
        samples["time"].to_numpy(),
        solids.logged_qpos(samples),
        samples[columns("tool")].to_numpy(),
    )
    target, every = run.reference.at(time), slice(None, None, 1 + len(time) // _PATH_POINTS)
    x, y, ground = solids.ground_around(run.terrain, np.r_[qpos[:, :3], target.pos], 0.6)
    shades = [[0, "#BFB59F"], [1, solids.GROUND_COLOUR]]
    traces = [
        go.Scatter3d(
            mode="lines+markers", name="target", line={"color": RED, "width": 6}, marker={"size": [8, 0]}
        ),
        go.Scatter3d(**_xyz(target.pos[every]), mode="lines", name="reference", line={"color": "black"}),
        go.Scatter3d(**_xyz(tool[every]), mode="lines", name="tool", line={"color": GREEN, "width": 4}),
        go.Surface(x=x, y=y, z=ground, colorscale=shades, showscale=False, hoverinfo="skip"),
    ]
    top = max(tool[:, 2].max(), target.pos[:, 2].max()) + 0.25
    view = _view(
        traces, np.array([x[0], y[0], ground.min() - 0.01]), np.array([x[-1], y[-1], top]), (1.0, -1.7, 0.8)
    )
    view.data[0].update(mesh.shape())
    slider = ipywidgets.IntSlider(max=len(time) - 1, readout=False, description="time", layout={"width": "60%"})
    play = ipywidgets.Play(max=slider.max, step=_PLAY_STEP, interval=round(1000 * _PLAY_STEP * LOG_PERIOD))
    ipywidgets.jslink((play, "value"), (slider, "value"))
    caption, errors = ipywidgets.HTML(), run.errors.set_index("time")

    def show(_: Any = None) -> None:
        index = slider.value
        with view.batch_update():
            view.data[0].update(mesh.at(qpos[index]))
            view.data[1].update(
                _xyz(target.pos[index] + [[0], [0.12]] * target.rotation[index].apply([1, 0, 0]))
            )
        state = "lead-in, not scored"
        if time[index] >= 0:
            state = "{position_m:.3f} m and {orientation_deg:.1f} deg off".format_map(errors.loc[time[index]])
        caption.value = f"{time[index]:.2f} s: {state} (simulation)"

    slider.observe(show, "value")
    show()
    return ipywidgets.VBox([view, ipywidgets.HBox([play, slider]), caption])


@dataclass(frozen=True)
class Stance:
    """What `support_view` shows of an answer. `model` and `qpos` are None if no pose bears any of the load."""

    text: str
    model: mujoco.MjModel | None = None
    qpos: Array | None = None
    contact: Array | None = None


def support_view(answer: Callable[[Task], Stance], first: Task, tool: Array) -> ipywidgets.VBox:
    most = max(100.0, *np.abs(first.force))
    sliders = [
        ipywidgets.FloatSlider(
            part, min=-most, max=most, step=1, description=f"F{axis} (N)", continuous_update=False
        )
        for axis, part in zip("xyz", first.force, strict=True)
    ]
    mode, caption = ipywidgets.ToggleButtons(options=MODES, value=first.mode), ipywidgets.HTML()
    traces = [
        go.Scatter3d(
            mode="lines+markers",
            name="load on the tool",
            line={"color": RED, "width": 8},
            marker={"size": [9, 0]},
        ),
        go.Scatter3d(mode="markers", name="support contact", marker={"color": GREEN, "size": 7}),
    ]
    low, high = np.array([tool[0] - 1.1, -0.8, 0.0]), np.array([tool[0] + 0.4, 0.35, max(1.0, tool[2] + 0.3)])
    view = _view(traces, low, high, (1.5, -1.7, 0.6))

    def show(_: Any = None) -> None:
        force = np.array([slider.value for slider in sliders])
        stance = answer(Task(tuple(force.tolist()), mode.value))
        with view.batch_update():
            view.data[0].visible = stance.qpos is not None
            if stance.qpos is not None:
                mesh = _Mesh(stance.model)
                view.data[0].update(mesh.shape() | mesh.at(stance.qpos))
            view.data[1].update(
                _xyz(np.array([tool, tool + _ARROW * force / max(np.linalg.norm(force), 1e-9)]))
            )
            view.data[2].update(_xyz(np.empty(0) if stance.contact is None else stance.contact))
        caption.value = f"<pre style='line-height: 1.3'>{escape(stance.text)}</pre>"

    for control in (*sliders, mode):
        control.observe(show, "value")
    show()
    return ipywidgets.VBox([ipywidgets.HBox(sliders), mode, view, caption])
