"""Scenes, candidates and their polytopes, against MuJoCo, HiGHS and finite differences."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from reco import RecoError
from reco.ctcs.capability import capabilities, fill_reserves, is_feasible, reserve
from reco.ctcs.dynamics import realise_all
from reco.ctcs.highs import HighsSolver
from reco.ctcs.library import Library, collision_model, configurations, coordinate_bounds
from reco.ctcs.polytope import assemble
from reco.ctcs.scene import Scene, Surface, Weights
from reco.ctcs.sensitivity import linearise
from reco.ctcs.simplex import COLUMNS, OPTIMAL, value_of
from reco.ctcs.task import FOUR_FOOT_WALKING, MODES, PHASES, Task, paper_tasks
from reco.robot import go2

ALL_PHASES = np.concatenate([*PHASES.values(), FOUR_FOOT_WALKING])


@pytest.fixture(scope="module")
def library():
    return Library(count=12, seed=100)


def in_mujoco(library, index):
    model = collision_model(library.scene, library.surfaces[index // library.count])
    data = mujoco.MjData(model)
    data.qpos = configurations(library.poses[[index]])[0]
    mujoco.mj_forward(model, data)
    return model, data


def reserves_of(library, pose, task):
    reserves = np.zeros((2, 10, 2))
    fill_reserves(library.lp[0], library.robot[0], pose, task.phases, task.outputs, reserves)
    return reserves


def test_the_papers_conditions():
    tasks = paper_tasks()
    assert len(set(tasks)) == 392
    assert {round(np.linalg.norm(task.force), 9) for task in tasks} == set(range(5, 75, 5))


def test_candidates_stand_touch_and_reach(library):
    for index in range(0, len(library.poses), 3):
        (model, data), pose = in_mujoco(library, index), library.poses[index]
        assert data.ncon == 0
        assert_allclose(data.site("tool").xpos, library.scene.target, atol=1e-9)
        assert_allclose([data.geom(f"{leg}_foot").xpos[2] for leg in go2.LEGS], 0.022, atol=1e-9)
        on_frame = data.body("trunk").xmat.reshape(3, 3).T @ (pose["contact_pos"] - data.qpos[:3])
        assert on_frame[:2] == pytest.approx((0, 0.22)) and -0.08 <= on_frame[2] <= 0.10
        height = library.surfaces[index // library.count].height
        assert pose["contact_pos"][1:] == pytest.approx((0, height or pose["contact_pos"][2]))
        assert np.all(
            np.abs(data.qpos[7:] - model.jnt_range[1:].mean(axis=1))
            <= np.ptp(model.jnt_range[1:], axis=1) / 2 - 0.05
        )


@pytest.mark.parametrize("phase", ALL_PHASES)
def test_lp_solutions_obey_mujocos_inverse_dynamics(library, rng, phase):
    lp, checked = library.lp[0], 0
    for index in range(0, len(library.poses), 7):
        (model, data), pose = in_mujoco(library, index), library.poses[index]
        assemble(lp, library.robot[0], pose, phase, np.r_[rng.uniform(-10, 10, 3), np.zeros(7)])
        if reserve(lp, rng.integers(phase["first"], phase["last"]), rng.integers(2), -np.inf)[0] != OPTIMAL:
            continue
        values, checked = [value_of(lp, column) for column in range(lp["columns"])], checked + 1

        def take(count, values=values):
            return np.array([values.pop(0) for _ in range(count)])

        def jacobian(point, body, model=model, data=data):
            both = np.zeros((6, model.nv))
            mujoco.mj_jac(model, data, both[:3], both[3:], point, model.body(body).id)
            return both

        rotation, free = data.body("trunk").xmat.reshape(3, 3), np.zeros(13) if phase["at_rest"] else take(13)
        acceleration, applied = (
            np.r_[free[:3], rotation.T @ free[3:6], np.zeros(12), free[6:]],
            np.zeros(model.nv),
        )
        for leg in np.flatnonzero(phase["stance"]):
            name, own = go2.LEGS[leg], slice(6 + 3 * leg, 9 + 3 * leg)
            foot, force = (
                jacobian(data.geom(f"{name}_foot").xpos - (0, 0, 0.022), f"{name}_calf")[:3],
                np.roll(take(3), -1),
            )
            acceleration[own] = -np.linalg.solve(foot[:, own], foot @ acceleration)
            applied += force @ foot
            assert np.hypot(*force[:2]) <= 0.6 * force[2] + 1e-6
        normal, along, (static, kinetic) = -rotation[:, 1], np.eye(3)[0], pose["friction"]
        support = jacobian(pose["contact_pos"], "trunk")[:3]
        force = (
            take(1) * (normal - kinetic * along)
            if phase["sliding"]
            else take(3) @ [normal, along, np.cross(normal, along)]
        )
        assert np.linalg.norm(np.cross(force, normal)) <= static * (force @ normal) + 1e-6
        assert_allclose((normal if phase["sliding"] else np.eye(3)) @ support @ acceleration, 0, atol=1e-7)
        outputs, tool = take(10), jacobian(data.site("tool").xpos, "arm_gripper")
        applied += force @ support + (outputs[:6] * [1, 1, 1, 0.25, 0.25, 0.25]) @ tool

        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        data.qacc = acceleration
        mujoco.mj_inverse(model, data)
        torque = data.qfrc_inverse - applied
        assert_allclose(torque[:6], 0, atol=1e-5)
        assert_allclose(
            torque[6:], [value_of(lp, COLUMNS + row) for row in range(6, 25)] + pose["gravity"][6:], atol=1e-5
        )
        assert np.all(np.abs(torque[6:]) <= model.actuator_forcerange[:, 1] + 1e-5)
        assert_allclose(
            0.02 * (tool[:3] @ acceleration - phase["sliding"] * free[0] * along), outputs[6:9], atol=1e-8
        )
        ends = data.qpos[7:] + 0.02 * acceleration[6:]
        assert np.all((ends >= model.jnt_range[1:, 0] - 1e-7) & (ends <= model.jnt_range[1:, 1] + 1e-7))
    assert checked >= 5


@pytest.mark.parametrize("support", [True, False])
def test_feasibility_and_reserves_match_highs(rng, support):
    library, highs, feasible = Library(count=8 if support else 60, seed=101, support=support), HighsSolver(), []
    lp, robot = library.lp[0], library.robot[0]
    for index, pose in enumerate(library.poses):
        task = Task(tuple(rng.uniform(-45, 45, 3)), MODES[index % 2])
        feasible.append(is_feasible(lp, robot, pose, task.phases, task.outputs))
        ours, theirs = reserves_of(library, pose, task), []
        for p, phase in enumerate(task.phases):
            assemble(lp, robot, pose, phase, task.outputs)
            highs.load(lp)
            theirs.append(highs.is_feasible())
            for axis in range(phase["first"], phase["last"]) if feasible[-1] else ():
                assert_allclose(
                    ours[p, axis], [highs.reserve(axis, side) for side in (0, 1)], rtol=1e-6, atol=1e-7
                )
        assert feasible[-1] == all(theirs)
    assert 10 < sum(feasible) < len(feasible) - 5


def test_a_capability_is_the_largest_ball_in_the_worst_phase(rng):
    reserves = rng.uniform(1, 9, (2, 10, 2))

    def ball(axes):
        corners = [np.r_[np.diag(phase[axes, 0]), -np.diag(phase[axes, 1])] for phase in reserves]
        return min(-ConvexHull(points).equations[:, -1].max() for points in corners)

    assert capabilities(reserves, PHASES["walking"]) == pytest.approx(
        (ball(slice(6)), ball(slice(6, 9)), reserves[:, 9].min())
    )
    reserves[1, 2, 0] = 0
    assert capabilities(reserves, PHASES["walking"])[0] == pytest.approx(0)


@pytest.mark.parametrize("mode", MODES)
def test_sensitivities_match_finite_differences(library, rng, mode):
    task, anchors = Task((5, 10, -10), mode), 0
    for index in range(0, len(library.poses), 5):
        free = np.ptp(coordinate_bounds(library.scene, library.surfaces[index // library.count]), axis=0) > 0
        checked, other = rng.standard_normal((2, 17)) * free / 4
        reserves, gradient = np.zeros((2, 10, 2)), np.zeros((2, 10, 2, 17))
        if linearise(
            library.lp,
            library.robot,
            library.poses,
            index,
            task.phases,
            task.outputs,
            checked,
            reserves,
            gradient,
        ):
            moved, anchors = library.poses[[index, index]], anchors + 1
            moved["coordinates"] += np.outer([1e-6, -1e-6], other)
            realise_all(library.robot, moved)
            ahead, behind = (reserves_of(library, pose, task) - reserves for pose in moved)
            # Where the binding limit changes within the step, only one side is on the anchor's piece.
            close = [
                np.isclose(gradient @ other, change / 1e-6, rtol=1e-3, atol=1e-3) for change in (ahead, -behind)
            ]
            assert np.all(close[0] | close[1]) and np.mean(close) > 0.95
    assert anchors >= 10


def test_a_scene_file_equals_the_same_scene_in_python(tmp_path):
    text = "target = [0, -0.1, 0.7]\n[weights]\nreach = 0.5\n"
    text += '[[surfaces]]\nkind = "rail"\nheight = 0.3\nname = "bar"\n'
    (tmp_path / "scene.toml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    expected = Scene([Surface("rail", 0.3, name="bar")], target=(0, -0.1, 0.7), weights=Weights(reach=0.5))
    assert Scene.load(tmp_path / "scene.toml") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target = [0, 1]", "target is"),
        ("target = [0, nan, 1]", "target is"),
        ("targte = [0, 0, 1]", "targte is not a field"),
        ("format = 2", "format is 2"),
        ("\n# saved too soon\n", "it sets nothing"),
        ("weights = 3", "weights is 3"),
        ("[weights]\nreach = -1", "weights.reach is -1"),
        ('[weights]\ncost = "low"', "weights.cost is 'low'"),
        ("[current]\narm_joints = [0, 0]", "current.arm_joints .* 7 numbers"),
        ("surfaces = []", "surfaces has 0"),
        ('[surfaces]\nkind = "wall"', r"\[\[surfaces\]\]"),
        ("[[surfaces]]\nheight = 0.3", "surface 1: kind is missing"),
        ('[[surfaces]]\nkind = "table"', "surface 1: height must be given"),
        ('[[surfaces]]\nkind = "table"\nheight = 75', "surface 1: height is 75"),
        ('[[surfaces]]\nkind = "wall"\n[[surfaces]]\nkind = "sofa"', "surface 2: kind is 'sofa'"),
        ('[[surfaces]]\nkind = "wall"\n[[surfaces]]\nkind = "wall"', "two entries called 'wall'"),
    ],
)
def test_an_invalid_scene_names_the_field(tmp_path, text, message):
    (tmp_path / "scene.toml").write_text(text)
    with pytest.raises(RecoError, match=rf"scene\.toml: .*{message}"):
        Scene.load(tmp_path / "scene.toml")


@pytest.mark.parametrize(
    ("scene", "name"),
    [(Scene(target=(0, 0.1, 0.75)), "wall"), (Scene([Surface("table", 0.75)]), "table 0.75 m")],
)
def test_a_surface_that_yields_no_pose_is_named(scene, name):
    with pytest.raises(RecoError, match=f"{name}: 0 usable poses"):
        Library(scene, 10)
