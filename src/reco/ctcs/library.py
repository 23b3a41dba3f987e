"""Draws the candidates: collision-free poses that touch a surface and hold the tool at its target."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.ctcs import records
from reco.ctcs.dynamics import realise_all
from reco.ctcs.records import BASE_X, BASE_Y, BASE_Z, DRAWN_ARM, DRAWN_JOINTS, FEET, LEGS, PITCH, ROLL
from reco.ctcs.scene import Scene, Surface
from reco.ctcs.simplex import PROGRAM
from reco.errors import RecoError, require_count
from reco.robot import go2, nero
from reco.robot.model import robot_spec

CANDIDATES = 5000  # for each surface
MAX_CANDIDATES = 1_000_000  # in all; up to 4 GB
_MOST_HELD = 150_000  # poses, at 5 kB each. A larger library keeps drafts, and realises them as it needs them.
GROUND_Y = (-0.27, -0.17)  # where the trunk may stand without a support
# Half-sizes across and up of what stands behind a surface's face or edge.
SECTIONS = {"wall": (0.5, 3.0), "table": (0.4, 0.015), "rail": (0.015, 0.015)}
_CHUNK = 2000  # poses drawn at a time
_LEAST_YIELD = 0.005
_DRAFT_FIELDS = list(records.DRAFT.names or ())


def coordinate_bounds(scene: Scene, surface: Surface | None) -> Array:
    """(2, coordinates): the box that poses are drawn from. A coordinate that is not free has no width."""
    sampling, bounds = scene.sampling, np.zeros((records.COORDINATES, 2))
    bounds[BASE_X], bounds[BASE_Z] = scene.target[0] - np.array(sampling.behind_target), sampling.base_height
    bounds[[PITCH] if surface and surface.kind == "wall" else [ROLL, PITCH]] = -sampling.tilt, sampling.tilt
    bounds[FEET:DRAWN_ARM] = np.array([-1, 1]) * (sampling.common_foot_shift + sampling.foot_shift)
    bounds[DRAWN_ARM:BASE_Y] = [nero.nero().joints[joint].limits for joint in DRAWN_JOINTS]
    bounds[BASE_Y] = 0.0 if surface else GROUND_Y
    return np.sort(bounds).T


def configurations(poses: Array) -> Array:
    """MuJoCo's qpos for each pose."""
    quat = Rotation.from_matrix(poses["base_rotation"]).as_quat(scalar_first=True)
    return np.column_stack([poses["base_pos"], quat, poses["joints"]])


def collision_model(scene: Scene, surface: Surface | None) -> mujoco.MjModel:
    """The robot at `surface`, where every contact is one too many. Its one sensor counts them."""
    spec = robot_spec(nero.nero(scene.arm_mount), nero.SUPPORT_FRAME)
    robot_bit, ground_bit, surface_bit = 1, 2, 4
    feet = [f"{leg}_foot" for leg in go2.LEGS]
    for geom in spec.geoms:
        is_frame = geom.parent.name == nero.SUPPORT_FRAME.name
        geom.contype = robot_bit
        geom.conaffinity = robot_bit + ground_bit * (geom.name not in feet) + surface_bit * (not is_frame)
    # Joints that share an origin make the shapes of links two apart overlap.
    for first, second in (("base", "link2"), ("link2", "link4"), ("link3", "link5"), ("link5", "gripper")):
        spec.add_exclude(bodyname1=f"arm_{first}", bodyname2=f"arm_{second}")
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(0, 0, 1), contype=ground_bit, conaffinity=0)
    if surface:
        across, up = SECTIONS[surface.kind]
        centre = scene.target[0], across, (surface.height or up) - up
        box = mujoco.mjtGeom.mjGEOM_BOX
        spec.worldbody.add_geom(
            type=box, size=(2.5, across, up), pos=centre, contype=surface_bit, conaffinity=0
        )
    spec.add_sensor(
        type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=(1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1)
    )
    return spec.compile()


class CollisionTest:
    def __init__(self, scene: Scene, surface: Surface | None, capacity: int = _CHUNK) -> None:
        model = collision_model(scene, surface)
        model.opt.iterations = 0  # contacts are only counted
        self._batch = Batch(model, capacity, 1)
        self._contacts = self._batch.bind("sensordata")

    def is_free(self, poses: Array) -> Array:
        if len(poses):
            self._batch.qpos[: len(poses)] = configurations(poses)
            self._batch.forward(np.arange(len(poses)))
        return self._contacts[: len(poses), 0] == 0


class Library:
    """`count` candidates for each of the scene's surfaces; or, with `support` off, as many on the feet alone.

    It also holds the LP workspace and what `certified` has learned, so one thread uses it at a time.
    """

    def __init__(
        self, scene: Scene | None = None, count: int = CANDIDATES, seed: int = 0, support: bool = True
    ):
        self.scene, self.count, self.seed = scene or Scene(), count, seed
        self.surfaces: Sequence[Surface | None] = self.scene.surfaces if support else [None]
        require_count("candidates", count, least=1)
        require_count("seed", seed)
        if count * len(self.surfaces) > MAX_CANDIDATES:
            raise RecoError(f"candidates is {count} a surface, but the limit is {MAX_CANDIDATES:,} in all.")
        self.robot, self.lp = records.robot_record(self.scene), np.zeros(2, PROGRAM)
        self.drafts = np.empty(count * len(self.surfaces), records.DRAFT)
        self.memory: dict[Any, Any] = {}
        for index, surface in enumerate(self.surfaces):
            rng = np.random.default_rng([seed, index, support])
            self._fill(self.drafts[index * count : (index + 1) * count], surface, index, rng)
        self.held = self.poses if len(self.drafts) <= _MOST_HELD else self.realised([])

    def realised(self, candidates: Sequence[int] | slice) -> Array:
        drafts = self.drafts[candidates]
        poses = np.zeros(len(drafts), records.POSE)
        poses[_DRAFT_FIELDS] = drafts
        realise_all(self.robot, poses)
        return poses

    @cached_property
    def poses(self) -> Array:
        """All at once. `batches` takes less memory."""
        return self.realised(slice(None))

    def batches(self) -> Iterator[Array]:
        """All the poses, in order."""
        for first in range(0, len(self.drafts), _MOST_HELD // 10):
            part = slice(first, first + _MOST_HELD // 10)
            yield self.held[part] if len(self.held) else self.realised(part)

    @property
    def lp_count(self) -> int:
        """How many LPs have been solved on this library so far."""
        return int(self.lp["solves"].sum())

    def surface_name(self, candidate: int) -> str:
        surface = self.surfaces[candidate // self.count]
        return surface.name if surface else "ground"

    def _fill(self, drafts: Array, surface: Surface | None, index: int, rng: np.random.Generator) -> None:
        collisions, found, drawn = CollisionTest(self.scene, surface), 0, 0
        while found < len(drafts):
            trial = self._draw(surface, index, rng)
            trial = trial[realise_all(self.robot, trial)][: max(2 * (len(drafts) - found), 200)]
            kept = trial[collisions.is_free(trial)][: len(drafts) - found]
            drafts[found : found + len(kept)] = kept[_DRAFT_FIELDS]
            found, drawn = found + len(kept), drawn + _CHUNK
            if found < len(drafts) and drawn >= 5 * _CHUNK and found < _LEAST_YIELD * drawn:
                cause = "collide" if len(trial) > 2 * len(kept) else "cannot both touch it and reach the target"
                raise RecoError(
                    f"{surface.name if surface else 'ground only'}: {found} usable poses in {drawn} tries; the "
                    f"rest {cause}. Check target, {self.scene.target}, and the surface's height: the support "
                    "frame meets edges at about 0.15 to 0.45 m."
                )

    def _draw(self, surface: Surface | None, index: int, rng: np.random.Generator) -> Array:
        sampling, poses = self.scene.sampling, records.blank_poses(_CHUNK, surface, index)
        coordinates = poses["coordinates"]
        lower, upper = coordinate_bounds(self.scene, surface)
        coordinates[:] = rng.uniform(lower, upper, coordinates.shape)
        common = np.tile(rng.uniform(-1, 1, (_CHUNK, 2)), 4) * sampling.common_foot_shift
        coordinates[:, FEET:DRAWN_ARM] = common + rng.uniform(-1, 1, (_CHUNK, 8)) * sampling.foot_shift
        # Where Newton's method starts decides which of the arm's branches it finds.
        poses["joints"][:, LEGS + np.array(records.SOLVED_JOINTS)] = rng.uniform(
            (-2, -1, 1), (2, 1, 2), (_CHUNK, 3)
        )
        return poses


@lru_cache(maxsize=2)
def library_for(scene: Scene, count: int, seed: int, support: bool = True) -> Library:
    """Kept between calls, since drawing a library takes longer than choosing from it."""
    return Library(scene, count, seed, support)
