import numpy as np
import pytest

from reco.ctcs import cuts
from reco.ctcs.capability import fill_reserves, screen
from reco.ctcs.certified import upper_bound
from reco.ctcs.diagnosis import binding_limit, largest_load
from reco.ctcs.dynamics import realise_all
from reco.ctcs.heuristic import Heuristic, Settings
from reco.ctcs.library import CollisionTest, Library
from reco.ctcs.polytope import assemble
from reco.ctcs.refinement import refine
from reco.ctcs.scene import Limits, Scene, Surface, Weights
from reco.ctcs.selection import assess, best_of, select
from reco.ctcs.task import MODES, Task


def random_library(rng):
    surfaces = [
        Surface("wall", None, *rng.uniform(0, 1, 2)),
        Surface("rail", rng.uniform(0.22, 0.36), *rng.uniform(0, 1, 2)),
    ]
    scene = Scene(
        surfaces,
        target=tuple(rng.uniform((-0.1, -0.25, 0.6), (0.1, -0.05, 0.9))),
        weights=Weights(*rng.uniform(0, 2, 4) * (rng.random(4) < 0.8)),
        limits=Limits(rng.uniform(0.5, 4), rng.uniform(2, 10), rng.uniform(3, 20), rng.uniform(0.3, 1)),
    )
    return Library(scene, 60, int(rng.integers(1000)), support=bool(rng.random() < 0.8))


@pytest.fixture(scope="module")
def library():
    return Library(count=150, seed=100)


@pytest.mark.parametrize("seed", range(8))
def test_no_bound_is_below_the_exact_value_and_the_winner_is_exhaustives(seed):
    rng = np.random.default_rng(seed)
    library, tightness, reserves = random_library(rng), np.zeros((2, 10)), np.zeros((2, 10, 2))
    for turn in range(12):
        task = Task(tuple(rng.standard_normal(3) * rng.uniform(0, 45)), MODES[turn % 2])
        values, winner = assess(library, task, library.poses), select(library, task).candidate
        assert (-1 if winner is None else winner) == best_of(values)
        search = library.memory[task.mode]
        for index in np.flatnonzero(np.isfinite(values[:, 3])):
            known = search.seeds[index], search.learned[search.slots[index]]
            assert (
                upper_bound(library.robot[0], *known, task.phases, task.outputs, tightness) >= values[index, 3]
            )
            fill_reserves(
                library.lp[0], library.robot[0], library.poses[index], task.phases, task.outputs, reserves
            )
            for p, phase in enumerate(task.phases):
                axes = slice(phase["first"], phase["last"])
                assert np.all(reserves[p, axes].min(axis=1) * tightness[p, axes] <= 1 + 1e-8)


def test_any_multipliers_give_a_valid_cut(library, rng):
    task, lp, cut = Task((0, 10, -10), "walking"), library.lp[0], np.zeros(11)
    for index in np.flatnonzero(screen(library.lp, library.robot, library.poses, task.phases, task.outputs))[
        :50
    ]:
        reserves, tightness = np.zeros((2, 10, 2)), np.zeros((2, 10))
        fill_reserves(lp, library.robot[0], library.poses[index], task.phases, task.outputs, reserves)
        assemble(lp, library.robot[0], library.poses[index], task.phases[0], task.outputs)
        lp["multiplier"] = rng.standard_normal(64) * (rng.random(64) < 0.1)
        cuts.make_cut(lp, cut)
        assert cuts.apply_cut(cut, 0, task.outputs, tightness)
        assert np.all(reserves[0].min(axis=1) * tightness[0] <= 1)


def test_ties_go_to_the_lowest_index():
    library, task = Library(Scene(weights=Weights(0, 0, 0, 0)), 10, 100), Task((30, 30, 30), "walking")
    feasible = np.flatnonzero(screen(library.lp, library.robot, library.poses, task.phases, task.outputs))
    assert len(feasible) > 1 and select(library, task).candidate == feasible[0]


@pytest.mark.parametrize("mode", MODES)
def test_certified_needs_few_lps_and_fewer_with_its_cuts(library, mode):
    library.memory.clear()
    task = Task((10, 15, -20), mode)
    exhaustive, cold, warm = (
        select(library, task, method) for method in ("exhaustive", "certified", "certified")
    )
    assert exhaustive.candidate == cold.candidate == warm.candidate and exhaustive.objective == cold.objective
    assert warm.lp_count < cold.lp_count < exhaustive.lp_count / 5


@pytest.mark.parametrize("mode", MODES)
def test_the_heuristic_predicts_validates_and_ends_on_an_exact_value(library, mode):
    task = Task((10, 15, -20), mode)
    truth, exact_counts = assess(library, task, library.poses), []
    for settings in (
        Settings(shortlist=0.004, validate=False),
        Settings(shortlist=0.004),
        Settings(tolerance=0.0),
    ):
        heuristic = Heuristic(library, task.phases, task.outputs, settings)
        winner = heuristic.select()
        assert heuristic.exact[winner] and heuristic.values[heuristic.exact] == pytest.approx(
            truth[heuristic.exact]
        )
        assert np.array_equal(np.isfinite(heuristic.values[:, 3]), np.isfinite(truth[:, 3]))
        for anchor in heuristic.anchors:
            assert len(set(anchor.members // library.count)) == 1
            assert heuristic.grouping.distances(anchor.members, anchor.members).max() <= settings.diameter
        exact_counts.append(heuristic.exact.sum())
    assert exact_counts[0] < exact_counts[1] < exact_counts[2] == np.isfinite(truth[:, 3]).sum()
    assert winner == best_of(truth)


def test_fixed_contact_never_changes(library):
    picks = [
        select(library, Task(force, "sticking"), "fixed") for force in ((0, 0, 0), (0, 5, 0), (0, 0, -900))
    ]
    assert picks[0].candidate == picks[1].candidate and picks[0].objective != picks[1].objective
    assert not picks[2].certified


@pytest.mark.parametrize("mode", MODES)
def test_the_largest_load_is_the_edge_of_feasibility(library, mode):
    lighter, index = largest_load(library, Task((300, -200, 100), mode))
    assert np.array(lighter.force) / lighter.force[2] == pytest.approx((3, -2, 1))
    assert select(library, lighter, "exhaustive").candidate == index
    assert not select(library, Task(tuple(1.001 * np.array(lighter.force)), mode), "exhaustive").certified


def test_the_binding_limit_is_the_one_that_was_tightened():
    library, task = Library(count=5, seed=100), Task((0, 0, -5), "sticking")
    library.robot["max_torque"][0, 12] = 0.5
    assert binding_limit(library, library.poses[:1], task).startswith("the torque of arm joint 1, against more")


def test_refinement_gains_and_stays_valid(library):
    task = Task((0, 30, -10), "walking")
    pick = select(library, task)
    pose, values = refine(library, task, pick.candidate)
    assert values[3] > pick.objective and assess(library, task, pose)[0] == pytest.approx(values)
    assert realise_all(library.robot, pose)[0]
    assert CollisionTest(library.scene, library.surfaces[pick.candidate // library.count]).is_free(pose)[0]


@pytest.mark.parametrize("mode", MODES)
def test_a_library_too_large_to_hold_gives_the_same_answers(mode, monkeypatch):
    small = Library(count=30, seed=107)
    monkeypatch.setattr("reco.ctcs.library._MOST_HELD", 200)
    large, rng = Library(count=30, seed=107), np.random.default_rng(107)
    for force in rng.uniform(-35, 35, (6, 3)):
        task = Task(tuple(force), mode)
        values = assess(small, task, small.poses)[:, 3]
        for method in ("certified", "exhaustive"):
            pick = select(large, task, method)
            expected = (values.argmax(), values.max()) if np.isfinite(values).any() else (None, None)
            assert (pick.candidate, pick.objective) == expected
    heavy = Task((300, -200, 100), mode)
    lighter, index = largest_load(large, heavy)
    alone = [largest_load(small, heavy, only) for only in range(270)]
    assert lighter.force[0] == pytest.approx(max(most[0].force[0] for most in alone if most))
    assert alone[index][1] == index and alone[index][0].force == pytest.approx(lighter.force)
    assert "poses" not in vars(large)


def test_a_cut_stored_in_single_precision_is_never_tighter_than_the_exact_one(rng):
    for _ in range(2000):
        cut, outputs = rng.normal(size=11) * 10 ** rng.uniform(-3, 3), np.r_[rng.uniform(-70, 70, 3), [0.0] * 7]
        # The slack is a small difference of large terms, which is where rounding would tell.
        slack = np.abs(cut[:3] @ outputs[:3]) * 10 ** rng.uniform(-9, 0)
        cut[10], tightness = cut[:3] @ outputs[:3] + slack, np.zeros((2, 10))
        assert cuts.apply_cut(cut.astype(cuts.LEARNED["cuts"].base), 0, outputs, tightness)
        assert (tightness[0] <= np.abs(cut[:10]) / slack).all()
        assert slack < 1e-2 * abs(cut[10]) or tightness[0] == pytest.approx(np.abs(cut[:10]) / slack, rel=0.05)
