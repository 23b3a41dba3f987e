"""The models against the check values that the makers' own descriptions give."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from reco.robot import go2
from reco.robot.arm_servo import ArmServo
from reco.robot.domain import Domain
from reco.robot.interfaces import HOME, JOINT_NAMES, JointCommand, RobotState
from reco.robot.model import robot_spec, world_model
from reco.robot.nero import nero
from reco.robot.simulator import Push, SimulatedRobot
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

HOLD = JointCommand(HOME, 0 * HOME, 0 * HOME, np.r_[[200] * 12, X5.kp], np.r_[[5] * 12, X5.kd])
LIMP = JointCommand(*[0 * HOME] * 5)


def posed(arm, legs=go2.STANCE, angles=None, model=None):
    model = model or robot_spec(arm).compile()
    data = mujoco.MjData(model)
    data.qpos[2], data.qpos[7:] = 1.0, np.r_[legs, arm.home if angles is None else angles]
    mujoco.mj_forward(model, data)
    return model, data


def tool_in_arm_base(data):
    base = data.body("arm_base")
    return base.xmat.reshape(3, 3).T @ (data.site("tool").xpos - base.xpos)


@pytest.mark.parametrize(("arm", "mass"), [(X5, 3.520), (nero(), 5.128)])
def test_masses(arm, mass):
    model, _ = posed(arm)
    assert model.body("arm_base").subtreemass[0] == pytest.approx(mass, abs=1e-3)
    assert model.body_mass.sum() - mass == pytest.approx(15.206, abs=1e-3)


def test_joints_and_actuators_are_in_the_interface_order():
    model = world_model(X5, Terrain.flat())
    assert tuple(model.joint(i + 1).name for i in range(18)) == JOINT_NAMES
    assert tuple(model.actuator(i).name for i in range(18)) == JOINT_NAMES
    assert_allclose(model.actuator_forcerange[9:, 1], [23.7, 23.7, 45.43, 20, 20, 15, 7, 5, 5])
    assert model.actuator_forcelimited.all()
    assert model.opt.timestep == 0.0025


@pytest.mark.parametrize(
    ("angles", "foot"),
    [((0, 0.9, -1.8), (0.1934, 0.1420, -0.2648)), ((0.1, 0.8, -1.5), (0.1778, 0.1726, -0.3002))],
)
def test_front_left_foot(angles, foot):
    assert_allclose(go2.feet_b(np.tile(angles, 4))[0], foot, atol=1e-4)


def test_leg_kinematics_match_mujoco(rng):
    for legs in go2.STANCE + rng.uniform(-0.7, 0.7, (10, 12)):
        _, data = posed(X5, legs)
        calves = [data.body(f"{leg}_calf") for leg in go2.LEGS]
        feet = [calf.xpos + calf.xmat.reshape(3, 3) @ (0, 0, -0.213) for calf in calves]
        assert_allclose(go2.feet_b(legs), feet - data.qpos[:3], atol=1e-12)


@pytest.mark.parametrize(
    ("angles", "tool", "rpy", "torque"),
    [
        ((0,) * 6, (0.2402, 0.0010, 0.1565), (0, 0, 0), (0, 0.83, 5.51, 1.32, 0, 0)),
        ((0, 0.3, 0.5, 0, 0, 0), (0.2312, 0.0010, 0.3296), (0, -0.2, 0), (0, 0.90, 5.15, 1.25, 0, 0)),
        (
            (0.5, 1.2, 0.9, -0.4, 0.3, 0.7),
            (0.333, 0.1246, 0.1785),
            (0.456, 0.663, 0.1157),
            (0, -3.14, 5.44, 1.14, 0.09, 0),
        ),
    ],
)
def test_x5(angles, tool, rpy, torque):
    _, data = posed(X5, angles=angles)
    assert_allclose(tool_in_arm_base(data), tool, atol=1e-4)
    assert_allclose(Rotation.from_matrix(data.site("tool").xmat.reshape(3, 3)).as_euler("xyz"), rpy, atol=1e-4)
    state = RobotState.from_mujoco(data.qpos, data.qvel, data.actuator_force)
    assert_allclose(ArmServo(state).holding_torque(state), torque, atol=0.006)


@pytest.mark.parametrize(
    ("angles", "tool", "torque"),
    [
        ((0,) * 7, (0, 0, 0.8913), (0,) * 7),
        ((0, 0, 0, 2, 0, 0, 0), (-0.4031, 0, 0.2635), (0, -3.48, 0, -3.48, 0.01, 0, -0.35)),
        ((0, np.pi / 2, 0, 0, 0, 0, 0), (-0.7533, 0, 0.1380), (0, -11.95, 0.02, -3.82, 0.01, 0, -0.38)),
        (
            (0.5, -0.6, 0.4, 1.5, -0.3, 0.2, 0.7),
            (-0.1183, -0.1837, 0.5597),
            (0, 1.75, -0.77, -3.05, -0.14, 0.09, -0.36),
        ),
    ],
)
def test_nero(angles, tool, torque):
    _, data = posed(nero(), angles=angles)
    assert_allclose(tool_in_arm_base(data), tool, atol=1e-4)
    assert_allclose(data.qfrc_bias[18:], torque, atol=0.015)


def test_state_angles_match_scipy(rng):
    rotations, velocity = Rotation.from_quat(rng.standard_normal((50, 4))), rng.standard_normal((50, 3))
    state = RobotState(velocity, rotations.as_quat(scalar_first=True), velocity, velocity, None, None, None)
    angles = rotations.as_euler("ZYX")
    assert_allclose(state.yaw_pitch_roll, angles, atol=1e-9)
    assert_allclose(state.lin_vel_h, Rotation.from_euler("z", -angles[:, :1]).apply(velocity), atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_terrain_has_the_papers_statistics(seed):
    heights = Terrain.rolling(seed).heights
    assert heights.shape == (129, 129)
    assert (heights.min(), heights[64, 64], heights.max()) == pytest.approx((-0.1, 0, 0.1))
    assert np.sqrt(np.mean(heights**2)) == pytest.approx(0.0438, abs=0.002)


def test_terrain_heights_match_mujoco_rays(rng):
    terrain = Terrain.rolling(3)
    model, data = posed(X5, model=world_model(X5, terrain))
    for x, y in rng.uniform(1, 7.9, (20, 2)) * rng.choice([-1, 1], (20, 2)):
        depth = mujoco.mj_ray(model, data, [x, y, 1], [0, 0, -1], None, 1, -1, np.zeros(1, np.int32))
        height, slope_x, slope_y = terrain.surface(x, y)
        assert height == pytest.approx(1 - depth, abs=2e-3)
        assert (terrain.surface(x + 1e-7, y - 2e-7)[0] - height) / 1e-7 == pytest.approx(
            slope_x - 2 * slope_y, abs=1e-5
        )


def test_every_link_meets_the_ground_and_the_arm_meets_the_body():
    model = world_model(X5, Terrain.rolling(0))
    collides = (model.geom_contype[:, None] & model.geom_conaffinity) > 0
    on_arm = np.array([model.body(body).name.startswith("arm") for body in model.geom_bodyid])
    assert collides[0, 1:].all()
    assert collides[np.ix_(on_arm, ~on_arm & (model.geom_bodyid > 0))].all()
    assert set(model.geom_bodyid) == set(range(model.nbody))
    _, data = posed(X5, angles=(0, 3.0, 0.3, 0, 0, 0), model=model)
    assert any(
        "trunk" in {model.body(model.geom_bodyid[geom]).name for geom in pair} for pair in data.contact.geom
    )


def test_the_robot_starts_settled_with_a_level_tool():
    robot = SimulatedRobot(Terrain.flat())
    start = robot.measure()
    assert np.abs(start.state.joint_vel).max() < 0.02
    assert start.state.pos_w == pytest.approx((0, 0, 0.29), abs=0.01)
    assert Rotation.from_quat(start.tool_quat_xyzw).magnitude() < 0.02
    assert_allclose(robot.data.contact.friction[:, 0], 0.8)


def test_feedback_is_ten_milliseconds_late():
    robot, truths = SimulatedRobot(Terrain.flat()), []
    for _ in range(6):
        robot.write(LIMP)
        truths.append(robot.data.qpos[2])
    assert robot.read().pos_w[2] == truths[-3] != truths[-1]


def test_the_push_is_eight_newton_seconds():
    robot = SimulatedRobot(Terrain.flat(), push=Push(0.1, (80.0, 0.0, 0.0)))
    robot.data.qpos[2] = 5.0
    for _ in range(60):
        robot.write(HOLD)
    mujoco.mj_subtreeVel(robot.model, robot.data)
    assert robot.data.subtree_linvel[1, 0] * robot.model.body_mass.sum() == pytest.approx(8.0, abs=0.05)


def test_a_limp_robot_counts_as_fallen():
    robot = SimulatedRobot(Terrain.rolling(0))
    assert not robot.fell
    for _ in range(200):
        robot.write(LIMP)
    assert robot.fell


def test_a_domain_changes_mass_and_friction(rng):
    domain = Domain.sample(rng, 1.0)
    robot = SimulatedRobot(Terrain.flat(), domain)
    assert robot.model.body_mass.sum() == pytest.approx(18.726 + domain.added_mass + domain.payload, abs=1e-3)
    assert_allclose(robot.data.contact.friction[:, 0], domain.friction)
