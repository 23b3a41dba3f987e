"""One bracing trial: the pose to take, what the tool does there, and the world in which that happens."""

from dataclasses import dataclass

import mujoco
import numpy as np

from reco.arrays import Array
from reco.ctcs.library import SECTIONS
from reco.ctcs.scene import Scene, Surface
from reco.ctcs.task import MOMENT_ARM
from reco.references.trajectory import Trajectory, smoothstep
from reco.robot import nero
from reco.robot.model import GROUND_BIT
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain

# On the reference's clock, in s: stepping starts, the trunk leans in, and the load comes on.
APPROACH, LEAN_AT, LOAD_AT = 10.0, -3.2, -2.0
SPEED, RADIUS, DURATION = 0.1, 0.1, 10.0  # m/s along the surface; m, of the circle; s under load
_RAMP = 1.0  # s, for the load and for getting under way


@dataclass(frozen=True)
class Trial(Stage):
    """`qpos` is the selected pose at `surface`, or with no support. `wrench` is (force, moment / 0.25 m).

    With `growth`, the tool stays put and the wrench grows by that much a second from time 0.
    """

    scene: Scene
    surface: Surface | None
    qpos: Array
    mode: str
    wrench: Array
    growth: Array | None = None
    duration: float = DURATION
    fittings = (nero.SUPPORT_FRAME,)

    def __post_init__(self) -> None:
        object.__setattr__(self, "arm", nero.nero(self.scene.arm_mount))
        object.__setattr__(self, "start_xy", self.scene.current.base_position[:2])

    @property
    def friction(self) -> float:
        return self.surface.friction[self.mode == "walking"] if self.surface else 0.0

    def travel(self, time: Array | float) -> tuple[Array, Array]:
        """Distance and speed along the surface. The trunk is at full speed from time 0 to the end."""
        shares = np.clip((time + np.array([[_RAMP], [-self.duration]])) / _RAMP, 0, 1)
        distance = _RAMP * (shares[0] ** 2 / 2 + shares[1] - shares[1] ** 2 / 2) + np.clip(
            time, 0, self.duration
        )
        speed = SPEED * (self.mode == "walking")
        return speed * distance, speed * (shares[0] - shares[1])

    def tool_offset(self, time: Array) -> Array:
        """From the scene's target: along with the trunk, or once round a circle in the plane of x and z."""
        tracing = self.mode == "sticking" and self.growth is None
        angle = 2 * np.pi * tracing * smoothstep(np.clip(time / self.duration, 0, 1))
        return np.c_[self.travel(time)[0] + RADIUS * np.sin(angle), 0 * time, RADIUS * (np.cos(angle) - 1)]

    def reference(self) -> Trajectory:
        time = np.linspace(0, self.duration, round(100 * self.duration) + 1)
        level = np.tile([0.0, 0.0, 0.0, 1.0], (len(time), 1))  # the tool's orientation is left free
        return Trajectory(time, self.scene.target + self.tool_offset(time), level, self.mode)

    def load(self, time: float) -> Array:
        share = np.clip(min(time - LOAD_AT, self.duration + _RAMP - time) / _RAMP, 0, 1)
        return share * (self.wrench if self.growth is None else self.wrench + max(time, 0) * self.growth)

    def spec(self, terrain: Terrain) -> mujoco.MjSpec:
        spec = super().spec(terrain)
        spec.add_sensor(
            name="wrist", type=mujoco.mjtSensor.mjSENS_FORCE, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="tool"
        )
        if surface := self.surface:
            across, up = SECTIONS[surface.kind]
            centre = self.scene.target[0], across, (surface.height or up) - up
            box = mujoco.mjtGeom.mjGEOM_BOX
            spec.worldbody.add_geom(
                name="surface", type=box, size=(2.5, across, up), pos=centre, contype=GROUND_BIT, conaffinity=0
            )
            spec.body(nero.SUPPORT_FRAME.name).geoms[0].name = "frame"
            spec.add_pair(
                geomname1="frame", geomname2="surface", friction=(self.friction, self.friction, 0, 0, 0)
            )
        return spec

    def act(self, model: mujoco.MjModel, data: mujoco.MjData, time: float) -> None:
        tool, (force, moment) = model.site("tool"), self.load(time).reshape(2, 3)
        lever, hand = data.site_xpos[tool.id] - data.xipos[tool.bodyid[0]], data.xfrc_applied[tool.bodyid[0]]
        mujoco.mju_cross(hand[3:], lever, force)
        hand[:3], hand[3:] = force, hand[3:] + MOMENT_ARM * moment

    def observe(self, model: mujoco.MjModel, data: mujoco.MjData) -> dict[str, float]:
        """What a force sensor at the wrist reads, less the hand's weight; and how hard the frame presses."""
        tool, pressing, force = model.site("tool"), 0.0, np.zeros(6)
        wrist = -model.body_mass[tool.bodyid[0]] * model.opt.gravity
        wrist -= data.site_xmat[tool.id].reshape(3, 3) @ data.sensor("wrist").data
        if self.surface:
            for index in np.flatnonzero((data.contact.geom == model.geom("surface").id).any(axis=1)):
                mujoco.mj_contactForce(model, data, index, force)
                pressing += force[0]
        return {"wrist_x": wrist[0], "wrist_y": wrist[1], "wrist_z": wrist[2], "support_force": pressing}
