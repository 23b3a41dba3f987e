import json
from dataclasses import replace

import casadi as ca
import mujoco
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import reco
from reco.baselines import centroidal, roboduet, visual_wbc, wrenches
from reco.baselines.demonstrations import demonstration
from reco.baselines.ma import ArmWrench
from reco.baselines.pursuit import Pursuit, pursue
from reco.baselines.spec import BASELINES, BaselineSpec
from reco.baselines.tool import Pose, Tool, batched
from reco.cli import main
from reco.experiments import claims, native
from reco.experiments.summaries import paired_tests
from reco.experiments.tracking import load_controller
from reco.references.files import write_poses
from reco.robot import go2
from reco.robot.interfaces import HOME, RobotState
from reco.robot.model import robot_spec
from reco.robot.x5 import X5
from reco.training.learner import Learner
from reco.training.recipe import RECIPES, SAMPLE_BUDGET

LEARNED = [name for name, baseline in BASELINES.items() if baseline.policy]


def posed(pose, arm_vel=0.0, twist=0.0):
    data = mujoco.MjData(model := robot_spec(X5).compile())
    quat = Rotation.from_euler("ZYX", pose[3:6]).as_quat(scalar_first=True)
    data.qpos, data.qvel[:6], data.qvel[18:] = np.r_[pose[:3], quat, go2.STANCE, pose[6:]], twist, arm_vel
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    return model, data


def test_batched_kinematics_match_mujoco(rng):
    poses = rng.uniform(-1, 1, (5, 12))
    for pose, pos, rotation in zip(poses, *Tool((5,))(poses), strict=True):
        site = posed(pose)[1].site("tool")
        assert_allclose(np.r_[pos, rotation.ravel()], np.r_[site.xpos, site.xmat], atol=1e-12)


def test_the_ik_arm_converges_on_reachable_poses(rng):
    start = np.c_[rng.uniform(-0.2, 0.2, (20, 6)), np.tile(X5.home, (20, 1))]
    goal = Tool((20,))(start + np.c_[np.zeros((20, 6)), rng.uniform(-0.6, 0.6, (20, 6))])
    step = batched(visual_wbc.ik_step(), (20,))
    for _ in range(150):
        (start[:, 6:],) = step(start, *goal)
    assert_allclose(Tool((20,))(start).error_to(goal), 0, atol=5e-3)  # slow where the arm is stretched


@pytest.mark.parametrize("workspace", [roboduet.WORKSPACE, visual_wbc.WORKSPACE])
def test_clamping_keeps_a_target_inside_and_draws_in_any_other(workspace, rng):
    inside = workspace.pose(rng.uniform(workspace.lower, workspace.upper, (200, 6)))
    clear = inside.pos[:, 2] > 0.05  # those lifted off the ground have changed their elevation
    assert_allclose(np.array(workspace.clamp(inside).error_to(inside))[:, clear], 0, atol=1e-6)
    drawn = workspace.clamp(Pose(rng.normal(0, 2, (200, 3)), Rotation.random(200, rng).as_matrix())).pos
    assert np.linalg.norm(drawn - workspace.centre, axis=1).max() < workspace.upper[0] + 1e-9
    assert drawn[:, 2].min() >= 0.05 and drawn[:, 0].min() >= 0


def test_the_arms_wrench_is_its_weight_less_the_rate_of_its_momentum(rng):
    for pos, vel, acceleration in rng.uniform(-1, 1, (5, 3, 6)):
        trunk, momenta, dt = np.r_[0, 0, 0, rng.uniform(-0.4, 0.4, 3)], [], 1e-5
        for time in (-dt, dt, 0):
            model, data = posed(np.r_[trunk, pos + time * vel], vel + time * acceleration)
            arm, pedestal = model.body("arm_link1").id, data.body("arm_base").xipos
            mass, lever = model.body_subtreemass[arm], data.subtree_com[arm] - pedestal
            linear = mass * data.subtree_linvel[arm]
            momenta.append([linear, data.subtree_angmom[arm] + np.cross(lever, linear)])
        weight = mass * model.opt.gravity
        expected = np.array([weight, np.cross(lever, weight)]) - np.subtract(momenta[1], momenta[0]) / (2 * dt)
        found = ArmWrench()(data.qpos[3:7], pos, vel, acceleration)
        assert_allclose(found, (expected @ data.body("trunk").xmat.reshape(3, 3)).ravel(), atol=1e-4)


def test_the_random_wrench_comes_as_it_was_foretold(rng):
    source = wrenches.RandomWrench(300, rng)
    applied, predicted = map(np.array, zip(*(source.advance() for _ in range(60)), strict=True))
    spread, ahead = wrenches.UPPER - wrenches.LOWER, applied[50]
    assert (np.abs(predicted[20, :, 3] - ahead).mean(axis=0) < 0.04 * spread).all()
    assert (np.abs(predicted[20, :, 0] - ahead).mean(axis=0) > 0.06 * spread).all()


def test_the_centroidal_model_moves_the_trunk_as_mujocos_momenta_imply(rng):
    transition, dt = centroidal.CentroidalProblem().transition, 1e-6
    for _ in range(6):
        pose = np.r_[0.1, -0.2, 0.3, rng.uniform(-0.3, 0.3, 3), X5.home + rng.uniform(-0.7, 0.7, 6)]
        twist, arm_vel = rng.uniform(-1, 1, (2, 6))
        model, data = posed(pose, arm_vel, twist)
        feet, forces = pose[:2] + rng.uniform(-0.2, 0.2, (2, 2)), rng.uniform(0, 5, (2, 3))
        momenta = np.r_[data.subtree_linvel[1], data.subtree_angmom[1] / model.body_subtreemass[1]]
        state = np.r_[pose[:6], momenta, feet.ravel(), pose[6:]]
        given = (
            np.r_[forces.ravel(), np.zeros(4), arm_vel],
            np.r_[np.zeros(7), dt, 0, 1],
            ca.DM(*transition.size_in(3)),
        )
        rates = (transition(state, *given).full().ravel() - state) / dt
        turned = Rotation.from_euler("ZYX", pose[3:6]) * Rotation.from_rotvec(dt * twist[3:])
        torque = np.cross(np.c_[feet, [0, 0]] - data.subtree_com[1], forces).sum(axis=0)
        # The arm is four point masses, which is the error allowed for.
        assert_allclose(rates[:3], twist[:3], atol=0.01)
        assert_allclose(rates[3:6], (turned.as_euler("ZYX") - pose[3:6]) / dt, atol=0.06)
        assert_allclose(rates[6:12], np.r_[forces.sum(axis=0) - (0, 0, 9.81), torque], atol=0.03)


def test_pure_pursuit_keeps_pace_behind_its_target_and_within_its_speeds():
    state = RobotState(
        np.array([0, 0, 0.3]), np.array([1.0, 0, 0, 0]), *np.zeros((2, 3)), HOME, *np.zeros((2, 18))
    )
    window, settings = np.zeros((101, 7)), Pursuit(reach=0.5)
    window[:, 0], window[:, 2], window[:, 6] = 0.5 + 0.3 * np.linspace(0, 1, 101), 0.3, 1.0
    assert_allclose(pursue(window, state, np.array([0, 0, 0.4]), settings), (0.3, 0, 0), atol=1e-9)
    window[:, 1] = 5.0
    hurried = pursue(window, state, np.array([0, 0, 0.4]), settings)
    assert min(hurried[1:]) > 0 and np.linalg.norm(hurried / settings.top_speeds) == pytest.approx(1)


def test_demonstrations_start_at_the_tool_and_stay_above_the_ground(rng):
    home = posed(np.r_[0, 0, 0.3, 0, 0, 0, X5.home])[1].site("tool").xpos
    shown = [demonstration(rng) for _ in range(60)]
    assert {each.name for each in shown} == {"rearrange", "push", "carry", "toss"}
    assert all(np.linalg.norm(each.pos[0] - home) < 0.03 and each.pos[:, 2].min() > 0.1 for each in shown)


def test_every_baseline_passes_its_native_test_on_a_new_seed():
    runs = native.run_tests([BaselineSpec.load(name) for name in BASELINES], 1, seed=140, workers=1)
    table = native.native_table(runs.assign(real_time_factor=2.0))  # speed is for the benchmarks to judge
    assert len(table) == 10 and (table["Met"] == "yes").all() and not runs["fell"].any(), table
    assert_allclose(runs.set_index("controller")["training_samples"][LEARNED], SAMPLE_BUDGET, rtol=1e-3)
    assert (
        native.native_table(
            runs.assign(position_m=0.1, velocity_error=0.2, orientation_deg=9.0, real_time_factor=0.9)
        )["Met"]
        == "no"
    ).all()


@pytest.mark.parametrize("name", BASELINES)
def test_each_tracks_a_file_and_a_stream(name, stroll, tmp_path, capsys):
    write_poses(path := tmp_path / "stroll.tum", stroll)
    assert main(["track", str(path), "--controller", name, "--json", "--out", str(tmp_path)]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert scores["controller"] == name and scores["success"] and scores["position_rmse_m"] < 0.08
    assert reco.track(stroll, controller=name, stream=True).scores["position_rmse_m"] < 0.08


@pytest.mark.parametrize("name", LEARNED)
def test_each_trains_into_a_file_that_only_its_own_controller_takes(name, tmp_path):
    recipe = replace(RECIPES[name], samples=16 * 4 * 20, simulations=16, steps_per_update=4, hidden=(16, 16))
    learner = Learner(recipe, tmp_path / "checkpoint.pt", 1)
    first = learner._ppos[-1].actor.mlp.output_layer.weight.clone()
    learner._improve()
    assert first.equal(learner._ppos[-1].actor.mlp.output_layer.weight) == (
        name == "roboduet"
    )  # its first stage
    (policy := learner.train()).save(path := tmp_path / "mine.npz")
    assert not first.equal(learner._ppos[-1].actor.mlp.output_layer.weight)
    assert load_controller(name, path).policy.digest == policy.digest
    with pytest.raises(reco.RecoError, match=f"trained for the controller {name}, not for reco"):
        load_controller("reco", path)
    with pytest.raises(reco.RecoError, match=f"trained for the controller reco, not for {name}"):
        load_controller(name, "reco")


def test_what_a_baseline_has_no_use_for_is_refused():
    for attempt, cause in (
        (lambda: load_controller("pure-mpc", "reco"), "takes no policy"),
        (lambda: load_controller("umi", model="any.json"), "no response model"),
        (lambda: load_controller("ma", object()), "reco train ma"),
        (lambda: reco.train("pure-mpc"), "nothing to train"),
    ):
        with pytest.raises(reco.RecoError, match=cause):
            attempt()


def test_a_baseline_that_wins_counts_against_the_papers_claims():
    own = pd.DataFrame({"reference": np.repeat(range(6), 2), "push": [False, True] * 6, "seed": 0})
    own[[*claims._ERRORS, *claims._OTHER_MEANS, "progress", "solve_ms_p99"]] = np.tile(
        np.arange(1, 13)[:, None] / 20, 10
    )
    own["success"] = own["fell"] = False
    scaled = {"reco": 1.0, "ma": 2.0, "pure-mpc": 0.5}
    runs = pd.concat(
        [
            own.assign(controller=name, **{e: factor * own[e] for e in claims._ERRORS})
            for name, factor in scaled.items()
        ],
        ignore_index=True,
    )
    # All 12 differences have one sign, which has the chance 2 / 2^12, and Holm doubles that for two tests.
    assert_allclose(paired_tests(runs, ["position_rmse_m"])[["change", "p"]], [[1, 2**-10], [-0.5, 2**-10]])
    found = claims.MEASURES["benchmark"](runs, {})
    assert found["best_baseline_position"].value == pytest.approx(1) and found["wilcoxon"].value > 0.9
    assert found["ma_ratio"].value == pytest.approx(2)
