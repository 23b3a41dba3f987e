"""A run as an MP4 or GIF, with the target and its trail."""

import os
import sys
from concurrent.futures import BrokenExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import mujoco
import numpy as np
from matplotlib.colors import to_rgba
from PIL import Image, ImageDraw
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from reco.arrays import Array
from reco.errors import RecoError
from reco.experiments.executors import process_pool
from reco.experiments.tracking import Run
from reco.plots import solids
from reco.plots.style import BLUE, RED
from reco.robot.loop import LOG_PERIOD, columns
from reco.robot.model import robot_spec
from reco.robot.x5 import X5
from reco.storage import atomic_path

_PALETTE = "split[a][b];[a]palettegen=max_colors=128:stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
# Width, height, samples of the log for each frame, and how ffmpeg encodes it.
_FORMATS: dict[str, tuple[int, int, int, dict[str, Any]]] = {
    ".mp4": (800, 480, 2, {"codec": "libx264", "quality": 7}),
    ".gif": (
        560,
        336,
        4,
        {"codec": "gif", "pix_fmt_out": "pal8", "quality": None, "output_params": ["-vf", _PALETTE]},
    ),
}
_TRAIL, _TRAIL_STEP = 200, 4  # samples
_NO_OPENGL = (
    "No video was written, since OpenGL is not available. Install Mesa's software renderer (on Debian or "
    "Ubuntu: `sudo apt install libosmesa6`), and unset MUJOCO_GL if it is set."
)


def _stage(run: Run, width: int, height: int) -> mujoco.MjModel:
    """The robot on the ground around its path, with light and a sky."""
    spec = robot_spec(X5)
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = [0.5] * 3, [0.3] * 3
    spec.visual.quality.shadowsize, spec.visual.quality.numslices, spec.visual.quality.numstacks = 1024, 14, 8
    spec.stat.extent, spec.visual.map.zfar, spec.visual.map.znear = 2.0, 50.0, 0.1
    kinds, patterns = mujoco.mjtTexture, mujoco.mjtBuiltin
    sky = {"rgb1": (0.72, 0.83, 0.95), "rgb2": (1, 1, 1), "width": 32, "height": 192}
    spec.add_texture(name="sky", type=kinds.mjTEXTURE_SKYBOX, builtin=patterns.mjBUILTIN_GRADIENT, **sky)
    tiles = {"rgb1": (0.88, 0.85, 0.78), "rgb2": (0.80, 0.77, 0.70), "width": 128, "height": 128}
    spec.add_texture(name="tiles", type=kinds.mjTEXTURE_2D, builtin=patterns.mjBUILTIN_CHECKER, **tiles)
    x, y, ground = solids.ground_around(run.terrain, run.log.samples[columns("base")].to_numpy(), 4.0)
    material = spec.add_material(name="tiles", texrepeat=(np.ptp(x), np.ptp(y)), specular=0.0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "tiles"
    size = np.ptp(x) / 2, np.ptp(y) / 2, np.ptp(ground) + 1e-4, 0.01
    spec.add_hfield(name="ground", nrow=len(y), ncol=len(x), size=size, userdata=ground.ravel())
    centre = x.mean(), y.mean(), ground.min()
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground", pos=centre, material="tiles"
    )
    sun = {
        "pos": (0.6, -0.9, 3.0),
        "dir": (-0.2, 0.3, -1.0),
        "diffuse": [0.45] * 3,
        "cutoff": 60,
        "exponent": 0,
    }
    spec.body("trunk").add_light(mode=mujoco.mjtCamLight.mjCAMLIGHT_TRACK, **sun)
    return spec.compile()


def _draw_line(scene: mujoco.MjvScene, points: Array, radius: float, colour: str) -> None:
    for start, end in pairwise(points):
        geom, capsule = scene.geoms[scene.ngeom], mujoco.mjtGeom.mjGEOM_CAPSULE
        mujoco.mjv_initGeom(
            geom, capsule, np.zeros(3), np.zeros(3), np.eye(3).ravel(), np.array(to_rgba(colour), np.float32)
        )
        mujoco.mjv_connector(geom, capsule, radius, start, end + 1e-6)
        geom.emission, geom.category = 0.4, mujoco.mjtCatBit.mjCAT_DECOR  # which casts no shadow
        scene.ngeom += 1


def _render(run: Run, path: Path) -> bool:
    """False if this process has no OpenGL."""
    width, height, step, encoding = _FORMATS[path.suffix.lower()]
    model, samples = _stage(run, width, height), run.log.samples
    try:
        renderer = mujoco.Renderer(model, height, width)
    except Exception:  # each backend fails with errors of its own
        return False
    qpos, tool, target = (
        solids.logged_qpos(samples),
        samples[columns("tool")].to_numpy(),
        run.reference.at(samples["time"].to_numpy()),
    )
    focus = uniform_filter1d((qpos[:, :3] + tool) / 2, 75, axis=0, mode="nearest")
    data, camera = mujoco.MjData(model), mujoco.MjvCamera()
    camera.distance, camera.azimuth, camera.elevation = 1.65, 115.0, -16.0
    with renderer, atomic_path(path) as scratch:
        writer = imageio_ffmpeg.write_frames(
            str(scratch), (width, height), fps=1 / (step * LOG_PERIOD), ffmpeg_log_level="error", **encoding
        )
        writer.send(None)
        for index in tqdm(range(0, len(samples), step), "video", leave=False, mininterval=1, delay=1):
            data.qpos, camera.lookat = qpos[index], focus[index]
            mujoco.mj_fwdKinematics(model, data)
            renderer.update_scene(data, camera)
            trail = np.r_[max(index - _TRAIL, 0) // _TRAIL_STEP * _TRAIL_STEP : index : _TRAIL_STEP, index]
            _draw_line(renderer.scene, target.pos[trail], 0.004, RED)
            _draw_line(renderer.scene, tool[trail], 0.005, BLUE)
            _draw_line(renderer.scene, target.pos[[index, index]], 0.02, RED)
            _draw_line(
                renderer.scene,
                target.pos[index] + [[0], [0.07]] * target.rotation[index].apply([1, 0, 0]),
                0.006,
                RED,
            )
            image = Image.fromarray(renderer.render())
            caption = f"Simulation, {target.time[index]:5.1f} s.  Target in orange, tool in blue."
            ImageDraw.Draw(image).text((8, height - 22), caption, "#333333", font_size=14)
            writer.send(image.tobytes())
        writer.close()
    return True


def write_video(run: Run, path: Path) -> None:
    """Render in another process: MuJoCo fixes its OpenGL backend on import, and a bad one can abort."""
    chosen = os.environ.get("MUJOCO_GL")
    for backend in [chosen] if chosen else ["egl", "osmesa", "glfw"] if sys.platform == "linux" else [""]:
        environment = {
            "MUJOCO_GL": backend,
            "PYOPENGL_PLATFORM": backend if backend in ("egl", "osmesa") else "",
        }
        with process_pool(1, environment | {"PYTHONWARNINGS": "ignore"}) as worker:
            try:
                if worker.submit(_render, run, path).result():
                    return
            except BrokenExecutor:
                continue
    raise RecoError(_NO_OPENGL)
