"""The paper's three tasks: a motion with a gripper channel, and the twin's props for it.

The planner knows nothing of furniture, so shelves and cabinet hang above the robot's head.
"""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from reco.references.build import Motion
from reco.references.trajectory import GRIPPER_WIDTH
from reco.robot.model import ARM_BIT, GROUND_BIT
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain

_SHELF_TOP, _GRIP_HEIGHT, _CARTON = 0.55, 0.64, (0.02, 0.017, 0.06)  # m; the last are half-sizes
_BACK, _UP, _DOWNWARDS = np.array([-0.15, 0, 0]), np.array([0, 0, 0.07]), (0, 15, 0)
_DEEPER = np.array([0.015, 0, 0])  # the tool is the fingers' tip, and they hold further back
_SPEED, _NEAR_SPEED = 0.35, 0.2


def _box(body: mujoco.MjsBody, size: Sequence[float], pos: Sequence[float] = (0, 0, 0), **more: Any) -> None:
    box = mujoco.mjtGeom.mjGEOM_BOX
    body.add_geom(type=box, size=size, pos=pos, contype=GROUND_BIT, conaffinity=GROUND_BIT | ARM_BIT, **more)


class Task(Stage):
    name: str

    def motion(self) -> Motion:
        raise NotImplementedError

    def done(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        raise NotImplementedError

    def observe(self, model: mujoco.MjModel, data: mujoco.MjData) -> dict[str, float]:
        return {"task_done": float(self.done(model, data))}

    def _start(self) -> Motion:
        return Motion.start((0.5, 0.0, 0.7), speed=_SPEED, name=self.name).grip(GRIPPER_WIDTH, 0.1)


class _Carrying(Task):
    """Each of `moves` takes a carton of 150 g from one xy to another. It must end upright, within 6 cm."""

    moves: tuple[tuple[tuple[float, float], tuple[float, float]], ...]
    shelves: tuple[tuple[float, float, float], ...]  # the x of the front edge, then the y of each end

    def spec(self, terrain: Terrain) -> mujoco.MjSpec:
        spec = super().spec(terrain)
        for front, right, left in self.shelves:
            _box(
                spec.worldbody,
                (0.15, (left - right) / 2, 0.01),
                (front + 0.15, (left + right) / 2, _SHELF_TOP - 0.01),
            )
        for index, (source, _) in enumerate(self.moves):
            carton = spec.worldbody.add_body(name=f"carton{index}", pos=(*source, _SHELF_TOP + _CARTON[2]))
            carton.add_freejoint()
            _box(carton, _CARTON, mass=0.15)
        return spec

    def motion(self) -> Motion:
        motion = self._start()
        for move in self.moves:
            source, goal = (np.r_[xy, _GRIP_HEIGHT] for xy in move)
            motion = motion.line(source + _BACK, _DOWNWARDS).line(source + _DEEPER, speed=_NEAR_SPEED).grip(0.0)
            motion = motion.waypoints([source + _UP, goal + _UP]).line(goal + _DEEPER, speed=_NEAR_SPEED)
            motion = motion.grip(GRIPPER_WIDTH).line(goal + _BACK)
        return motion.line(goal + 2 * _BACK)

    def done(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        cartons = (data.body(f"carton{index}") for index in range(len(self.moves)))
        return all(
            np.hypot(*carton.xpos[:2] - goal) < 0.06 and abs(carton.xpos[2] - _SHELF_TOP - _CARTON[2]) < 0.005
            for carton, (_, goal) in zip(cartons, self.moves, strict=True)
        )


class PickAndPlace(_Carrying):
    name = "pick-and-place"
    moves = (((1.2, 0.0), (1.5, 0.9)),)
    shelves = ((1.14, -0.25, 0.25), (1.42, 0.65, 1.15))


class Organisation(_Carrying):
    name = "object-organisation"
    moves = (((1.0, 0.0), (1.02, 0.55)), ((1.0, -0.18), (1.02, 0.38)))
    shelves = ((0.94, -0.4, 0.8),)


class CabinetDoor(Task):
    """A door 0.45 m wide with an upright bar for a handle. It must end open by 45 degrees or more."""

    name = "cabinet-door"
    _HINGE, _HANDLE = np.array([1.36, 0.4, 0.7]), np.array([1.3, 0.0, 0.7])

    def spec(self, terrain: Terrain) -> mujoco.MjSpec:
        spec = super().spec(terrain)
        _box(spec.worldbody, (0.15, 0.225, 0.2), np.add(self._HINGE, (0.17, -0.225, 0)))
        door = spec.worldbody.add_body(pos=self._HINGE)
        door.add_joint(name="door", axis=(0, 0, -1), range=(0, 2), damping=0.2, frictionloss=0.3)
        _box(door, (0.008, 0.225, 0.2), (0, -0.225, 0), mass=1.5)
        _box(door, (0.008, 0.008, 0.08), self._HANDLE - self._HINGE, mass=0.1)
        return spec

    def motion(self) -> Motion:
        grasp = self._HANDLE + _DEEPER
        motion = self._start().line(grasp + _BACK).line(grasp, speed=_NEAR_SPEED).grip(0.0)
        motion = motion.door(self._HINGE, -60, speed=_NEAR_SPEED).grip(GRIPPER_WIDTH)
        return motion.line(motion.poses.pos[-1] + motion.poses.rotation[-1].apply(2 * _BACK))

    def done(self, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
        return bool(data.joint("door").qpos[0] >= np.radians(45))


TASKS = {task.name: task for task in (Organisation(), CabinetDoor(), PickAndPlace())}
