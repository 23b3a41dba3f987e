"""The robot and the ground as points and triangles, for the drawings that need no OpenGL."""

from itertools import product

import mujoco
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.plots.style import BLUE, ORANGE
from reco.robot.interfaces import JOINT_NAMES
from reco.robot.loop import columns
from reco.robot.terrain import Terrain

GROUND_COLOUR = "#E4DCCB"
_BALL = np.array(
    [
        (np.cos(a) * np.cos(b), np.sin(a) * np.cos(b), np.sin(b))
        for a, b in product(np.linspace(0, 2 * np.pi, 25), np.linspace(-np.pi / 2, np.pi / 2, 13))
    ]
)
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


def solid_geoms(model: mujoco.MjModel) -> Array:
    return np.flatnonzero(model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)


def surface_points(model: mujoco.MjModel, geom: int) -> Array:
    """Points, in the shape's own frame, whose hull is that shape."""
    shapes, kind, size = mujoco.mjtGeom, model.geom_type[geom], model.geom_size[geom]
    if kind == shapes.mjGEOM_BOX:
        return _CORNERS * size
    round_part = size[0] * _BALL * ((1, 1, 0) if kind == shapes.mjGEOM_CYLINDER else 1)
    half_length = np.array([0, 0, 0 if kind == shapes.mjGEOM_SPHERE else size[1]])
    return np.r_[round_part + half_length, round_part - half_length]


def posed(model: mujoco.MjModel, qpos: Array) -> mujoco.MjData:
    data = mujoco.MjData(model)
    data.qpos = qpos
    mujoco.mj_kinematics(model, data)
    return data


def in_world(points: Array, data: mujoco.MjData, geom: int) -> Array:
    return points @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]


def colour(model: mujoco.MjModel, geom: int) -> str:
    body = model.body(model.geom_bodyid[geom]).name
    parts = {"world": GROUND_COLOUR, "frame": ORANGE, "arm": BLUE}
    return next((shade for word, shade in parts.items() if word in body), "#B4B8BE")


def logged_qpos(samples: pd.DataFrame) -> Array:
    """MuJoCo's configuration at each row of a log."""
    attitude = Rotation.from_euler(
        "ZYX", samples[columns("base", ("yaw", "pitch", "roll"))].to_numpy(copy=True)
    )
    return np.c_[
        samples[columns("base")], attitude.as_quat(scalar_first=True), samples[columns("pos", JOINT_NAMES)]
    ]


def ground_around(terrain: Terrain, points: Array, margin: float) -> tuple[Array, Array, Array]:
    """A grid's x and y, and the ground's heights on it (rows along y), as far as `margin` past `points`."""
    low, high = points[:, :2].min(axis=0) - margin, points[:, :2].max(axis=0) + margin
    x, y = (np.linspace(a, b, min(2 + int(8 * (b - a)), 130)) for a, b in zip(low, high, strict=True))
    return x, y, terrain.surface(*np.meshgrid(x, y))[0]
