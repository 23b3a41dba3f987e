"""MuJoCo models built from the robot description."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.robot import go2
from reco.robot.description import Arm, Link, Vector
from reco.robot.terrain import HALF_WIDTH, Terrain

TIMESTEP = 0.0025
FOOT_FRICTION = 0.8
# Contact bits. A shape collides with those whose type is in its affinity.
GROUND_BIT, ARM_BIT = 1, 2


def _quat_wxyz(rpy: Vector) -> Array:
    return Rotation.from_euler("xyz", rpy).as_quat(scalar_first=True)


def _add_link(spec: mujoco.MjSpec, link: Link, on_arm: bool) -> None:
    body = spec.body(link.parent).add_body(name=link.name, pos=link.pos, quat=_quat_wxyz(link.rpy))
    body.mass, body.ipos, body.fullinertia = link.mass, link.com, 1e-6 * np.array(link.inertia)
    body.explicitinertial = True
    for shape in link.shapes:
        body.add_geom(
            name=shape.name,
            type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}"),
            size=(*shape.size, 0.0, 0.0)[:3],
            pos=shape.pos,
            quat=_quat_wxyz(shape.rpy),
            contype=ARM_BIT if on_arm else 0,
            conaffinity=GROUND_BIT if on_arm else GROUND_BIT | ARM_BIT,
            friction=(FOOT_FRICTION, 0.02, 0.01),
            rgba=(0.2, 0.2, 0.22, 1.0) if on_arm else (0.7, 0.72, 0.76, 1.0),
        )
    if joint := link.joint:
        body.add_joint(
            name=joint.name,
            axis=joint.axis,
            range=joint.limits,
            armature=joint.armature,
            frictionloss=joint.friction,
            damping=joint.damping,
        )
        # A torque-limited servo. Its gains sit in the bias, so that MuJoCo integrates them implicitly.
        spec.add_actuator(
            name=joint.name,
            target=joint.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-joint.max_torque, joint.max_torque),
        )


def robot_spec(arm: Arm, *fittings: Link) -> mujoco.MjSpec:
    """A Go2 carrying `arm` and rigid `fittings`, with no ground. Joints are in the order legs, arm."""
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep = TIMESTEP
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    for link in (*go2.LINKS, *fittings):
        _add_link(spec, link, on_arm=False)
    spec.body(go2.TRUNK.name).add_freejoint()
    for link in arm.links:
        _add_link(spec, link, on_arm=True)
    spec.body(arm.links[-1].name).add_site(name="tool", pos=arm.tool_pos)
    return spec


def world_spec(arm: Arm, terrain: Terrain, *fittings: Link) -> mujoco.MjSpec:
    """The robot on `terrain`. The first sensor counts contacts between trunk and ground."""
    spec = robot_spec(arm, *fittings)
    # The makers' cone: a pyramidal one lets stance feet creep.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 100
    ground = spec.worldbody.add_geom(name="ground", contype=GROUND_BIT, conaffinity=0, friction=(0, 0, 0))
    if span := np.ptp(terrain.heights):
        rows, columns = terrain.heights.shape
        field = spec.add_hfield(name="terrain", nrow=rows, ncol=columns)
        field.size = (HALF_WIDTH, HALF_WIDTH, span, 0.1)
        field.userdata = terrain.heights.ravel()  # MuJoCo rescales these to [0, span]
        ground.type, ground.hfieldname = mujoco.mjtGeom.mjGEOM_HFIELD, field.name
    else:
        ground.type, ground.size = mujoco.mjtGeom.mjGEOM_PLANE, (HALF_WIDTH, HALF_WIDTH, 1.0)
    ground.pos = (0.0, 0.0, terrain.heights.min())
    spec.add_sensor(
        type=mujoco.mjtSensor.mjSENS_CONTACT,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        objname=go2.TRUNK.name,
        reftype=mujoco.mjtObj.mjOBJ_GEOM,
        refname=ground.name,
        intprm=(1 << int(mujoco.mjtConDataField.mjCONDATA_FOUND), 0, 1),
    )
    return spec


def world_model(arm: Arm, terrain: Terrain) -> mujoco.MjModel:
    return world_spec(arm, terrain).compile()
