import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from reco import RecoError
from reco.references import benchmark
from reco.references.checks import check_gaps, check_reach
from reco.references.files import read_poses, write_poses
from reco.references.trajectory import Trajectory, angle_between

ROWS = ["10.0 0.1 0.2 0.5 0 0 0 1", "10.5 0.2 0.2 0.5 0 0 0.6 0.8", "11.0 0.3 0.2 0.6 0 0 0.8 0.6"]
CLEAN = "\n".join(ROWS) + "\n"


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


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", ", "),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   ").replace("\n", "  \r\n\r\n"),
        CLEAN.replace(" ", ";").replace(".", ","),
        CLEAN.replace(" ", ",").replace("\n", ",,\n") + ",,,,,,,\n",
        "\ufeff" + CLEAN,
        "# timestamp tx ty tz qx qy qz qw\n" + CLEAN,
        "Run 3, 2 January\n\ntime,x,y,z,qx,qy,qz,qw\n" + CLEAN.replace(" ", ","),
        "\n".join(",".join(f'"{cell}"' for cell in row.split()) for row in ROWS),
        "\n".join([ROWS[0], *ROWS]),
        CLEAN.replace("0.6 0.8", "-6e-1 -8E-01"),
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, text):
    (tmp_path / "poses.txt").write_bytes(text.encode())
    poses = read_poses(tmp_path / "poses.txt")
    assert_allclose(poses.time, [0, 0.5, 1])
    assert_allclose(poses.pos, [[0.1, 0.2, 0.5], [0.2, 0.2, 0.5], [0.3, 0.2, 0.6]])
    assert_allclose(np.abs(poses.quat_xyzw), [[0, 0, 0, 1], [0, 0, 0.6, 0.8], [0, 0, 0.8, 0.6]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "0 poses"),
        (ROWS[0], "1 poses"),
        ("\n# note\n" + CLEAN + "12 1 2 3", "line 6: 4 columns"),
        (CLEAN.replace("0.3", "far"), "line 3: x is 'far'"),
        (CLEAN.replace("10.0", "noon"), "line 1: time is 'noon'"),
        (CLEAN.replace(" ", ",").replace("0.3", ""), "line 3: x is ''"),
        (CLEAN.replace("0.3", "nan"), "line 3: a value is not finite"),
        (CLEAN.replace("11.0", "10.2"), "line 3: time runs backwards"),
        (CLEAN.replace("0.6 0.8", "0 0"), "line 2: .* no unit quaternion"),
        (CLEAN.replace("10.5", "10.0").replace("11.0", "10.0"), "line 2: .* more digits"),
        ("# t x y z qw qx qy qz\n" + CLEAN, "line 1: .* another order"),
        ("x y z t qx qy qz qw\n" + CLEAN, "line 1: .* another order"),
        ("t x[mm] y[mm] z[mm] qx qy qz qw\n" + CLEAN, "line 1: a column is in mm"),
        ("".join(f"15205307170000000{row}\n" for row in ROWS), "line 1: .* too large to be in seconds"),
    ],
)
def test_a_malformed_file_gets_its_name_line_and_cause(tmp_path, text, message):
    (tmp_path / "bad.txt").write_text(text)
    with pytest.raises(RecoError, match=rf"bad\.txt.*{message}"):
        read_poses(tmp_path / "bad.txt")


def test_written_poses_read_back(tmp_path, stroll):
    write_poses(tmp_path / "a.tum", stroll)
    assert_allclose(read_poses(tmp_path / "a.tum").quat_xyzw, stroll.quat_xyzw, atol=1e-8)


def test_gaps_are_reported_or_refused(stroll):
    def without(count):
        kept = np.r_[:10, 10 + count : 61]
        return Trajectory(stroll.time[kept], stroll.pos[kept], stroll.quat_xyzw[kept])

    assert check_gaps(stroll) == []
    assert "0.35 s at 0.45 s" in check_gaps(without(6))[0]
    with pytest.raises(RecoError, match=r"window is 1\.50 to 3\.00 s"):
        check_gaps(without(20))


@pytest.mark.parametrize(
    ("scale", "lift", "seconds", "message"),
    [
        (1, 1, 1, "--offset 0 0 -1.00"),
        (1000, 0, 1, "metres"),
        (1, 0, 0.01, "--speed"),
        (1, 0, 1e4, "in seconds"),
    ],
)
def test_hopeless_references_are_refused(stroll, scale, lift, seconds, message):
    with pytest.raises(RecoError, match=message):
        check_reach(Trajectory(seconds * stroll.time, scale * stroll.pos + (0, 0, lift), stroll.quat_xyzw), 7.5)
