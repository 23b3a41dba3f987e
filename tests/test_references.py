import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation, Slerp

from reco import Motion, RecoError
from reco.references import benchmark
from reco.references.trajectory import Trajectory, angle_between


@pytest.mark.parametrize("seed", [0, 11])
def test_the_fifty_references_keep_their_limits(seed):
    references = [benchmark.generate(name, seed) for name in benchmark.NAMES]
    assert len(references) == 50
    assert 1400 < sum(reference.duration for reference in references) < 1900
    for reference in references:
        limits, step = benchmark.limits(reference.name), reference.time[1]
        speeds = np.diff(reference.arc_length[::10]) / (10 * step)
        acceleration = np.linalg.norm(np.diff(reference.pos, 2, axis=0), axis=1) / step**2
        assert 0.9 < reference.arc_length[-1] < 24
        assert reference.duration >= limits.shortest_duration
        assert speeds.max() <= 1.15 * limits.arc_speed
        assert acceleration.max() <= 1.01 * limits.acceleration
        assert angle_between(reference.quat_xyzw[1:], reference.quat_xyzw[:-1]).max() < 0.06  # flips are turns


@pytest.mark.parametrize(("level", "travel", "low", "high"), [(0, 0.25, 0.35, 0.65), (5, 5.0, 0.0, 1.5)])
def test_sketch_geometry(level, travel, low, high):
    pos = benchmark.generate(f"sketch_g{level}_t2", 5).pos
    assert np.linalg.norm(pos[-1, :2] - pos[0, :2]) == pytest.approx(travel)
    assert (pos[:, 2].min(), pos[:, 2].max()) == pytest.approx((low, high), abs=0.005)


def test_a_circle_closes():
    xy = benchmark.generate("circle_6", 5).pos[:, :2]
    assert_allclose(np.linalg.norm(xy - (0, 3), axis=1), 3, atol=2e-3)
    assert_allclose(xy[0], xy[-1], atol=1e-6)


def test_angles_match_scipy(rng):
    a, b = (Rotation.from_quat(rng.standard_normal((100, 4))) for _ in range(2))
    assert_allclose(angle_between(a.as_quat(), b.as_quat()), (a.inv() * b).magnitude(), atol=1e-9)


def test_anchoring_keeps_heights_and_world_frame_turns(rng):
    reference, tool = benchmark.generate("line_2", 5), Rotation.from_quat(rng.standard_normal(4))
    anchored = reference.anchored(np.array([1.0, 2.0, 9.0]), tool.as_quat())
    assert_allclose(anchored.pos[0], (1, 2, reference.pos[0, 2]))
    turn, original = anchored.rotation * tool.inv(), reference.rotation * reference.rotation[0].inv()
    assert (turn.inv() * original).magnitude().max() < 1e-9


def test_interpolation_matches_scipy_and_holds_the_ends(rng):
    time, rotations = np.cumsum(rng.uniform(0.1, 1, 20)), Rotation.from_quat(rng.standard_normal((20, 4)))
    poses, wanted = Trajectory(time, rng.random((20, 3)), rotations.as_quat()), rng.uniform(-1, 14, 200)
    held = wanted.clip(time[0], time[-1])
    assert (poses.at(wanted).rotation.inv() * Slerp(time, rotations)(held)).magnitude().max() < 1e-12
    assert_allclose(poses.at(wanted).pos[:, 1], np.interp(wanted, time, poses.pos[:, 1]))


def test_a_built_motion_is_its_pieces_joined_smoothly():
    start = Motion.start((0.5, 0, 0.6), speed=0.3)
    line = start.line((1.5, 0, 0.6), rpy_deg=(0, 30, 0))
    circle = line.circle((1.5, 0.2, 0.6), turns=-1.5)
    door = circle.hold(0.5).door((1.5, 1.2, 0), 90)
    whole = door.waypoints([(2.5, 1.2, 0.8), (2.5, 1.2, 0.8), (2.0, 1.6, 0.5)], speed=0.15).poses

    def piece(before, after):
        return slice(len(before.poses.time), len(after.poses.time))

    assert_allclose(whole.pos[piece(start, line), 1:] - (0, 0.6), 0, atol=1e-12)
    assert_allclose(np.linalg.norm(whole.pos[piece(line, circle)] - (1.5, 0.2, 0.6), axis=1), 0.2, atol=1e-6)
    assert whole.pos[piece(line, circle)][50, 0] < 1.5  # clockwise
    assert_allclose(circle.poses.pos[-1], (1.5, 0.4, 0.6), atol=1e-9)
    assert_allclose(door.poses.pos[-1], (2.3, 1.2, 0.6), atol=1e-9)
    assert_allclose(door.poses.rotation[-1].as_euler("xyz", degrees=True), (0, 30, 90), atol=1e-6)
    assert np.linalg.norm(whole.pos - (2.5, 1.2, 0.8), axis=1).min() < 2e-3
    assert_allclose(whole.pos[-1], (2.0, 1.6, 0.5))
    speed = np.diff(whole.arc_length) / np.diff(whole.time)
    assert speed.max() == pytest.approx(0.3, rel=0.01) and speed[len(door.poses.time) :].max() < 0.151
    assert np.abs(np.diff(speed)).max() / 0.01 < 0.45 and max(speed[0], speed[-1]) < 1e-3


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda motion: motion.line((1, 0)), "3 finite numbers"),
        (lambda motion: motion.line((1, 0, 1), speed=0), "speed is 0"),
        (lambda motion: motion.line((1e6, 0, 1)), "the limit"),
        (lambda motion: motion.circle((1, 0, 1), normal=(0, 0, 0)), "axis"),
        (lambda motion: motion.waypoints([(1, 0, 1)], []), "one orientation for each"),
        (lambda motion: motion.hold("long"), "seconds is 'long'"),
    ],
)
def test_a_bad_piece_is_refused(build, message):
    with pytest.raises(RecoError, match=message):
        build(Motion.start())
