from functools import partial

import casadi as ca
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from reco.experiments import placing, tracking
from reco.mpc import compiled, sqp
from reco.mpc.ground import GroundEstimate
from reco.mpc.kinematics import Kinematics
from reco.mpc.planner import Planner
from reco.mpc.problem import NODES, STEP, Problem, parameters
from reco.mpc.update import PREVIEW
from reco.mpc.weights import Weights
from reco.policy.walker import Walker
from reco.robot.arm_servo import ArmServo
from reco.robot.model import robot_spec
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

START = np.r_[0, 0, 0.3, np.zeros(7), X5.home]
FLAT = np.zeros(2)
PAPER = Weights(route=0.0, corridor=0.0)  # as the controller has them when it plans no route


@pytest.fixture(scope="module")
def problem():
    return Problem()


def given_by(spec, weights=None):
    return parameters(spec.model, spec.policy.interface, weights or PAPER)


def targets(count, pos=(0.6, 0.15, 0.6), rotvec=(0.3, 0.2, 0.3)):
    return np.tile(np.r_[pos, Rotation.from_rotvec(rotvec).as_quat(), 0, 0, 0, 0, 0, *X5.home], (count, 1))


def mujoco_tool(pose):
    model = robot_spec(X5).compile()
    data = mujoco.MjData(model)
    data.qpos[:7] = *pose[:3], *Rotation.from_euler("ZYX", pose[3:6]).as_quat(scalar_first=True)
    data.qpos[19:] = pose[6:]
    mujoco.mj_kinematics(model, data)
    return data.site("tool").xpos.copy(), Rotation.from_matrix(data.site("tool").xmat.reshape(3, 3))


def test_kinematics_and_jacobians_match_mujoco(rng):
    symbols = ca.SX.sym("pose", 12)
    robot = Kinematics.at(X5, symbols)
    jacobians = (robot.trunk_rotation_w @ part for part in (robot.linear_jacobian_b, robot.angular_jacobian_b))
    function = ca.Function("f", [symbols], [robot.tool_pos_w, robot.tool_rotation_w, *jacobians])
    for pose, step in rng.uniform(-1.4, 1.4, (8, 2, 12)):
        pos, rotation, linear, angular = map(np.array, function(pose))
        (pos_0, rotation_0), (pos_1, rotation_1) = mujoco_tool(pose), mujoco_tool(pose + 1e-7 * step)
        assert_allclose(pos.ravel(), pos_0, atol=1e-12)
        assert_allclose(rotation, rotation_0.as_matrix(), atol=1e-12)
        assert_allclose(linear @ step, (pos_1 - pos_0) / 1e-7, atol=1e-5)
        assert_allclose(angular @ step, (rotation_1 * rotation_0.inv()).as_rotvec() / 1e-7, atol=1e-5)


def test_the_pose_cost_is_equation_11(problem, spec, rng):
    weights = Weights(position=3.0, orientation=5.0, terminal=1.0)
    for state in rng.uniform(-1, 1, (8, 16)):
        target = targets(1, *rng.uniform(-2, 2, (2, 3)))[0]
        pos, rotation = mujoco_tool(np.r_[state[:6], state[10:]])
        (*v, w), (*v_r, w_r) = rotation.as_quat(), target[3:7]
        residual = w * np.array(v_r) - w_r * np.array(v) + np.cross(v, v_r)
        expected = 1.5 * np.sum((pos - target[:3]) ** 2) + 2.5 * residual @ residual
        assert float(problem.terminal(state, target, given_by(spec, weights))[0]) == pytest.approx(expected)


@pytest.mark.parametrize("target", [((0.6, 0.15, 0.6), (0.3, 0.2, 0.3)), ((0.9, -0.3, 0.3), (2.2, 0.0, 0.0))])
def test_the_optimum_is_ipopts(problem, spec, target):
    """The second target presses the wrist and the commands against their soft limits."""
    given, wanted, advance = given_by(spec), targets(NODES, *target).T, problem.advance(STEP)
    guess = np.tile(START, (NODES, 1)).T
    guess[9] = 2 * np.pi * spec.model.gait_hz * STEP * np.arange(NODES)
    opti = ca.Opti()
    x, u = opti.variable(16, NODES), opti.variable(11, NODES - 1)
    stages = problem.stage.map(NODES - 1)(x[:, :-1], u, wanted[:, :-1], given)[0]
    opti.minimize(ca.sum2(stages) + problem.terminal(x[:, -1], wanted[:, -1], given)[0])
    opti.subject_to([x[:, 0] == START, ca.vec(x[:, 1:] - advance.map(NODES - 1)(x[:, :-1], u, given)) == 0])
    opti.set_initial(x, guess)
    opti.solver("ipopt", {"expand": True, "print_time": False}, {"print_level": 0, "sb": "yes"})
    solution = opti.solve()

    improve, ours = sqp.iteration(problem), (guess, np.zeros((11, NODES - 1)))
    for _ in range(300):
        *ours, merit, _ = improve(*ours, wanted, given)
    # The damping makes the last of the approach slow while the error is large, but leaves the optimum in place.
    assert float(merit) == pytest.approx(solution.value(opti.f), rel=5e-3)
    assert_allclose(np.array(ours[1])[:, 0], solution.value(u)[:, 0], atol=0.05)
    assert_allclose(
        improve(solution.value(x), solution.value(u), wanted, given)[1], solution.value(u), atol=1e-5
    )


def test_an_update_stops_early_only_when_its_quadratic_model_was_right(problem, spec):
    improve, given, wanted = sqp.iteration(problem), given_by(spec), targets(NODES).T
    plan = np.tile(START, (NODES, 1)).T, np.zeros((11, NODES - 1))
    plan[0][9] = 2 * np.pi * spec.model.gait_hz * STEP * np.arange(NODES)
    merits, surprises = [], []
    for _ in range(30):
        *plan, merit, surprise = improve(*plan, wanted, given)
        merits.append(float(merit))
        surprises.append(float(surprise))
    stop = np.argmax(np.array(surprises) < sqp.TOLERANCE)
    assert stop >= sqp.ITERATIONS - 1 and surprises[-1] < sqp.TOLERANCE / 10
    # The damping makes the model cautious, so a little is left for the next updates, 10 ms apart.
    assert merits[stop] < 1.1 * merits[-1] < merits[0]


def test_without_identification_the_plan_meets_its_commands_at_once(spec):
    planner = Planner(parameters(None, spec.policy.interface, PAPER))
    for _ in range(20):
        planner.update(START, targets(PREVIEW, (0.9, 0.2, 0.5)), FLAT)
    response = planner.states[1:, [6, 7, 8, 2, 4]] - (0, 0, 0, 0.3, 0)
    assert np.abs(planner.inputs[:, 0]).max() > 0.3
    assert_allclose(response, planner.inputs[:, :5], atol=2e-3)
    assert_allclose(planner.states[0, :9], START[:9])  # the measurement is believed


def test_without_a_compiler_the_same_update_runs_interpreted(spec, tmp_path, monkeypatch, capsys):
    fast = Planner(given_by(spec))
    monkeypatch.setenv("CC", str(tmp_path / "no-such-compiler"))
    monkeypatch.setenv("RECO_CACHE", str(tmp_path))
    monkeypatch.setattr("reco.mpc.planner.load_update", compiled.load_update.__wrapped__)
    slow = Planner(given_by(spec))
    assert fast.compiled and not slow.compiled and "interpreted" in capsys.readouterr().err
    for planner in (fast, slow):
        planner.update(START, targets(PREVIEW), FLAT)
    assert np.abs(fast.inputs).max() > 0.1
    assert_allclose(fast.inputs, slow.inputs, atol=1e-7)


def test_a_damaged_library_is_compiled_again(tmp_path, monkeypatch, capsys):
    x = ca.SX.sym("x")
    monkeypatch.setenv("RECO_CACHE", str(tmp_path))
    load = partial(compiled.load_update.__wrapped__, lambda _: ca.Function("update", [x], [3 * x]), 1, ())
    load()
    (library,) = tmp_path.rglob("*.so")
    cut = library.read_bytes()[:3000]
    library.unlink()
    library.write_bytes(cut)
    assert [float(load()(2)) for _ in range(2)] == [6, 6]
    assert capsys.readouterr().err.count("Compiling") == 2


def test_the_measurement_is_carried_forward_over_the_delay(spec):
    planner, moving = Planner(given_by(spec)), START + np.eye(16)[6] * 0.5
    planner.update(moving, targets(PREVIEW), FLAT)
    assert_allclose(
        planner.states[0, :10], spec.model.predict(moving[:10], np.zeros((1, 5)), 0.01)[0], atol=1e-12
    )


def test_a_target_far_out_of_reach_gives_a_steady_plan(spec):
    planner, state, firsts = Planner(given_by(spec)), START, []
    for _ in range(400):
        planner.update(state, targets(PREVIEW, (0.4, 0, 1.6)), FLAT)
        state = planner.states[0].copy()  # a robot that is exactly the model
        firsts.append(planner.inputs[0].copy())
    assert planner.failures == 0 and mujoco_tool(np.r_[state[:6], state[10:]])[0][2] > 1.15
    assert np.abs(np.diff(firsts[-100:], axis=0)).max() < 0.1


def test_failed_updates_follow_the_last_plan_then_give_up_and_recover(spec):
    planner, good = Planner(given_by(spec)), targets(PREVIEW)
    planner.update(START, good, FLAT)
    plan = planner.inputs.copy()
    planner.update(START, good * np.nan, FLAT)
    assert planner.has_plan and planner.failures == 1
    assert_allclose(planner.input_at(0.0), plan[0] + 0.01 / STEP * (plan[1] - plan[0]))
    for _ in range(25):
        planner.update(START * np.nan, good, FLAT)
    assert not planner.has_plan and planner.failures == 26 and not planner.input_at(0.0).any()
    planner.update(START, good, FLAT)
    assert_allclose(planner.inputs, plan)


def test_a_robot_without_a_plan_stands_and_does_not_succeed(spec, stroll, monkeypatch):
    update = Planner.update

    def failing(self, measured, targets, slopes):
        update(self, measured, targets * (np.nan if len(self.solve_seconds) > 250 else 1), slopes)

    monkeypatch.setattr(Planner, "update", failing)
    terrain = Terrain.rolling(100)
    run = tracking.simulate(spec, placing.anchor(stroll, terrain), terrain)
    assert run.scores["failed_solves"] > 300 and not run.scores["fell"] and not run.scores["success"]
    assert run.log.samples["phase"].tail(50).nunique() == 1
    assert run.log.samples["base_vx"].tail(25).abs().max() < 0.05


def test_the_ground_is_estimated_from_the_feet(spec):
    x, y = np.meshgrid(*[np.linspace(-8, 8, 129)] * 2)
    robot = SimulatedRobot(Terrain(0.12 * x - 0.06 * y))
    state = robot.read()
    walker, arm, ground = Walker(spec.policy, state), ArmServo(state), GroundEstimate(state)
    for _ in range(600):
        ground.update(state := robot.read(), 0.005)
        robot.write(walker.step(state, np.array([0.2, 0, 0.4, 0, 0]), arm.step(state, np.zeros(6))))
    assert_allclose(ground.slopes, (0.12, -0.06), atol=0.02)
    assert ground.height == pytest.approx(state.pos_w[:2] @ (0.12, -0.06), abs=0.015)
