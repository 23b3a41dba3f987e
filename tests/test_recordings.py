"""One motion, saved in every way that we know of, must read back as itself."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from reco import RecoError
from reco.experiments.placing import place
from reco.references import text
from reco.references.files import read_recording, write_poses
from reco.references.trajectory import Trajectory, angle_between
from reco.robot.terrain import Terrain

TIME = np.arange(6) / 8
POS = np.column_stack([0.1 + TIME, 0.2 - TIME / 2, 0.5 + TIME**2])
TURN = Rotation.from_rotvec(np.outer(1 + TIME, [0.2, -0.5, 0.9]))
XYZW, WXYZ = TURN.as_quat(), TURN.as_quat(scalar_first=True)
NANOSECONDS = 1520530308189679351 + (TIME * 1e9).astype(int)
# The same motion in a world with y up: our (x, y, z) is its (x, -z, y).
Y_UP = Rotation.from_euler("x", -90, degrees=True)


def table(*parts, delimiter=","):
    cells = [np.array(np.broadcast_to(part, 6) if np.ndim(part) == 0 else part, object) for part in parts]
    return "".join(delimiter.join(map(str, row)) + "\n" for row in np.column_stack(cells))


TUM, CSV = table(10 + TIME, POS, XYZW, delimiter=" "), table(10 + TIME, POS, XYZW)
NAMES = "time,x,y,z,qx,qy,qz,qw\n"
ROSTOPIC = "%time,field.header.seq,field.header.stamp,field.header.frame_id," + ",".join(
    [*(f"field.pose.position.{axis}" for axis in "xyz"), *(f"field.pose.orientation.{axis}" for axis in "xyzw")]
)
OPTITRACK = (
    "Format Version,1.23,Take Name,Take 1,Export Frame Rate,8.000000,Rotation Type,Quaternion,"
    "Length Units,Millimeters,Coordinate Space,Global\n\n"
    ",Type" + ",Rigid Body" * 14 + ",Marker" * 3 + "\n"
    ",Name" + ",Wand" * 7 + ",Hand 2" * 7 + ",Unlabeled" * 3 + "\n"
    ",ID" + ",1" * 7 + ",2" * 7 + ",1000" * 3 + "\n"
    "," + (",Rotation" * 4 + ",Position" * 3) * 2 + ",Position" * 3 + "\n"
    "Frame,Time (Seconds)" + ",X,Y,Z,W,X,Y,Z" * 2 + ",X,Y,Z\n"
) + table(range(6), TIME, *[""] * 7, (Y_UP * TURN * Y_UP.inv()).as_quat(), 1000 * Y_UP.apply(POS), "", "", "")
VICON = (
    "Objects\n8\n,,Global Angle tool:tool,,,,,\nFrame,Sub Frame,RX,RY,RZ,TX,TY,TZ\n,,rad,rad,rad,mm,mm,mm\n"
) + table(range(1, 7), 0, TURN.as_rotvec(), 1000 * POS)
CAMERA = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])

LAYOUTS = {
    "TUM": (TUM, {}),
    "TUM with remarks": (
        "# x y z are in metres\n# file: 'a b.bag'\n# timestamp tx ty tz qx qy qz qw\n" + TUM,
        {},
    ),
    "TUM with w first": (
        "# time [s] x [m] y [m] z [m] qw qx qy qz\n" + table(TIME, POS, WXYZ, delimiter=" "),
        {},
    ),
    "ETH": (CSV.replace(",", ", "), {}),
    "EuRoC": (
        "#timestamp, p_RS_R_x [m], p_RS_R_y [m], p_RS_R_z [m], q_RS_w [], q_RS_x [], q_RS_y [], q_RS_z [], "
        "v_RS_R_x [m s^-1], v_RS_R_y [m s^-1], v_RS_R_z [m s^-1], b_w_RS_S_x [rad s^-1], "
        "b_w_RS_S_y [rad s^-1], b_w_RS_S_z [rad s^-1]\n" + table(NANOSECONDS, POS, WXYZ, POS + 1, POS + 2),
        {},
    ),
    "EuRoC with no header": (table(NANOSECONDS, POS, WXYZ), {"rotation": "wxyz"}),
    "any order and case": (
        "QW,PosZ,Note,Qx,PosX,qy,TimeStamp,qZ,PosY\n"
        + table(XYZW[:, 3], POS[:, 2], "fine", XYZW[:, 0], POS[:, 0], XYZW[:, 1], TIME, XYZW[:, 2], POS[:, 1]),
        {},
    ),
    "units in names": ("t_ms,x_mm,y_mm,z_mm,qx,qy,qz,w\n" + table(1000 * TIME, 1000 * POS, XYZW), {}),
    "a row of units": (NAMES + "ms,cm,cm,cm,-,-,-,-\n" + table(1000 * TIME, 100 * POS, XYZW), {}),
    "units by option": (table(1e6 * TIME, POS / 0.0254, XYZW), {"unit": "in", "time_unit": "us"}),
    "Unix milliseconds": (NAMES + table(1520530308189 + 1000 * TIME, POS, XYZW), {}),
    "dates": (NAMES + table([f"2027-01-02 10:00:{10 + t:.3f}" for t in TIME], POS, XYZW), {}),
    "another language": ("Zeit [s],X,Y,Z,QX,QY,QZ,QW\n" + CSV, {}),
    "pandas' index": ("," + NAMES + table(range(6), TIME, POS, XYZW), {}),
    "rostopic": (ROSTOPIC + "\n" + table(2 * NANOSECONDS[::-1], range(6), NANOSECONDS, "map", POS, XYZW), {}),
    "rostopic with no stamps": (ROSTOPIC + "\n" + table(NANOSECONDS, range(6), 0, "map", POS, XYZW), {}),
    "ros2 topic echo": (table(*np.divmod(NANOSECONDS, 10**9), "map", POS, XYZW), {}),
    "seconds and nanoseconds": (
        "Time,header.stamp.secs,header.stamp.nsecs,"
        + NAMES[5:]
        + table(0, *np.divmod(NANOSECONDS, 10**9), POS, XYZW),
        {},
    ),
    "UMI": (
        "frame_idx,timestamp,state,is_lost,is_keyframe,x,y,z,q_x,q_y,q_z,q_w\n0,-0.1,1,true,false,0,0,0,0,0,0,1\n"
        + table(range(1, 7), TIME, 2, "false", "true", POS, XYZW),
        {},
    ),
    "two bodies": (
        "time,base_x,base_y,base_z,base_qx,base_qy,base_qz,base_qw,tool_x,tool_y,tool_z,tool_qx,tool_qy,tool_qz,tool_qw\n"
        + table(TIME, POS + 1, WXYZ, POS, XYZW),
        {"body": "tool"},
    ),
    "Euler angles": (
        "t,x,y,z,yaw (deg),pitch (deg),roll (deg)\n" + table(TIME, POS, TURN.as_euler("ZYX", True)),
        {},
    ),
    "rotation vectors": ("t,x,y,z,rx,ry,rz\n" + table(TIME, POS, TURN.as_rotvec()), {"rotation": "rotvec"}),
    "frames": ("frame," + NAMES[5:] + table(range(40, 46), POS, XYZW), {"rate": 8}),
    "OptiTrack": (OPTITRACK, {"body": "hand 2"}),
    "Vicon": (VICON, {}),
    "KITTI": (
        table(np.dstack([CAMERA @ TURN.as_matrix() @ CAMERA.T, POS @ CAMERA.T]).reshape(6, 12), delimiter=" "),
        {"rate": 8},
    ),
}


def german(saved):
    return saved.replace(",", ";").replace(".", ",")


def quoted(saved):
    return "".join(",".join(f'"{cell}"' for cell in row.split(",")) + "\n" for row in saved.splitlines())


SAVED_BY = {
    "a logger": lambda saved: saved,
    "Windows": lambda saved: "\ufeff" + saved.replace("\n", "\r\n"),
    "an old Mac": lambda saved: saved.replace("\n", "\r"),
    "a German spreadsheet": german,
    "a Swedish one": lambda saved: german(saved).replace("-0", "\N{MINUS SIGN}0"),
    "a spreadsheet, as text": lambda saved: saved.replace(",", "\t"),
    "a spreadsheet that quotes": quoted,
    "a spreadsheet that pads": lambda saved: "Run 3,,\n,,,\n" + saved.replace("\n", ",,\n") + ",,,,\n",
    "hand": lambda saved: "Run 3, 2 January 2027\n\n" + saved.replace("\n", "  \n\n"),
}


@pytest.fixture
def read(tmp_path):
    def read(saved, **options):
        (tmp_path / "poses.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
        return read_recording(tmp_path / "poses.csv", **options)

    return read


def assert_is_the_motion(poses):
    assert_allclose(poses.time - poses.time[0], TIME, atol=1e-9)
    assert_allclose(poses.pos, POS, atol=1e-8)
    assert angle_between(poses.quat_xyzw, XYZW).max() < 1e-8


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saver", SAVED_BY)
def test_every_layout_reads_the_same_however_it_was_saved(read, layout, saver):
    saved, options = LAYOUTS[layout]
    assert_is_the_motion(read(SAVED_BY[saver](saved), **options).poses)


def test_repeated_stamps_and_sign_flips_change_nothing(read):
    rows = [0, 1, 1, 2, 3, 4, 5]
    flipped = np.c_[10 + TIME, POS, XYZW * [[1], [-1], [-1], [1], [-1], [1]]][rows]
    messy, clean = read_recording(flipped), read(CSV)
    assert all(
        np.array_equal(a, b)
        for a, b in zip(vars(messy.poses).values(), vars(clean.poses).values(), strict=True)
        if np.ndim(a)
    )
    assert "1 repeated stamp" in messy.notes[0] and not clean.notes


def test_the_interpretation_tells_what_was_stated_from_what_was_assumed(read):
    assert "TUM order assumed; time in s (assumed); positions in m (assumed)" in read(TUM).interpretation
    assert read(VICON).interpretation.endswith(
        "frames at 8 Hz; positions in mm; rotation vectors in rad; z up (assumed)"
    )


def test_arrays_and_data_frames(tmp_path):
    rows = np.c_[TIME, POS, XYZW]
    frame = pd.DataFrame(rows, columns=NAMES.strip().upper().split(","))
    dated = frame.drop(columns="TIME").set_axis(pd.Timestamp("2027-01-02") + pd.to_timedelta(TIME, unit="s"))
    np.save(tmp_path / "rows.npy", rows)
    write_poses(tmp_path / "poses.tum", Trajectory(TIME, POS, XYZW))
    for source in (
        rows,
        rows.tolist(),
        frame.iloc[:, ::-1],
        frame.set_index("TIME"),
        dated,
        *tmp_path.iterdir(),
    ):
        assert_is_the_motion(read_recording(source).poses)
    assert_is_the_motion(read_recording(rows[:, 1:], rate=8, rotation="xyzw").poses)
    assert_allclose(read_recording(frame.iloc[:, :4], rotation="none").poses.quat_xyzw, np.eye(4)[[3] * 6])


def with_row(saved, index, row):
    rows = saved.splitlines(keepends=True)
    return "".join([*rows[:index], row + "\n", *rows[index + 1 :]])


@pytest.mark.parametrize(
    ("saved", "options", "message"),
    [
        ("", {}, "0 poses"),
        (TUM.splitlines()[0], {}, "1 poses"),
        (CSV.encode("utf-16"), {}, "not UTF-8"),
        ("\n# note\n" + TUM + "12 1 2 3", {}, "line 9: qx is missing or not finite, at 2.00 s"),
        (with_row(TUM, 2, "10.25 1 2 3 4 0 0 0 1"), {}, "line 3: 9 columns, where 8"),
        (with_row(TUM, 2, "10.25 far 2 3 0 0 0 1"), {}, "line 3: x is 'far'"),
        (german(with_row(CSV, 2, "10.25,#N/A?,2,3,0,0,0,1")), {}, r"line 3: x is '#N/A\?'"),
        (with_row(TUM, 0, "noon 1 2 3 0 0 0 1"), {}, "line 1: time is 'noon'"),
        (with_row(CSV, 0, "#REF!,1,2,3,0,0,0,1"), {}, "line 1: time is '#REF!'"),
        (with_row(TUM, 0, "10 1"), {}, "line 1: 2 columns"),
        (with_row(CSV, 2, "10.25,1,inf,3,0,0,0,1"), {}, "line 3: y is missing or not finite, at 0.25 s"),
        (with_row(CSV, 2, '10.25,1,"2,3,0,0,0,1'), {}, "line 3: its quotation marks"),
        (with_row(TUM, 2, "10.25 1 2 3 0 0 0 0.5"), {}, "line 3: .* no unit quaternion"),
        (TUM + TUM, {}, "line 7: time runs backwards.* `--window 0 0.624`"),
        (table([1, 1, 1, 2, 2, 2], POS, XYZW), {}, "line 2: .* more digits"),
        (table(NANOSECONDS, POS, WXYZ), {}, "`--rotation wxyz`"),
        (table(1000 * TIME, POS, XYZW), {}, "125 apart.*`--time-unit`"),
        ("t,x,y,z,q0,q1,q2,q3\n" + CSV, {}, "`--rotation xyzw` or `--rotation wxyz`"),
        ("t,x,y,z,roll,pitch,yaw\n" + table(TIME, POS, POS), {}, "`--rotation rpy` or `--rotation rpy-deg`"),
        ("t,x,y,z,qx,qy,qz,scalar\n" + CSV, {}, "no columns are named as a whole orientation"),
        ("t,x,y,z\n" + table(TIME, POS), {}, "`--rotation none`"),
        ("t,north,east,down,a,b,c,d\n" + CSV, {}, "line 1: neither numbers nor known column names"),
        ("t,x,y,z,x,y,z,w\n" + CSV, {}, "two columns are named 'x'"),
        ("t,x [mm],y [m],z [m],qx,qy,qz,qw\n" + CSV, {}, "must be in one unit"),
        ("t,x [px],y [px],z [px],qx,qy,qz,qw\n" + CSV, {}, "must be in one unit"),
        (NAMES + table(range(6), TIME, POS, XYZW), {}, "line 1: 8 names, but line 2 has 9 columns"),
        (NAMES[5:] + table(POS, XYZW), {}, "no time column.*`--rate`"),
        (table(TIME, POS, POS), {}, "7 columns and no names"),
        (table(TIME, POS, XYZW, XYZW), {"rate": 8}, "not KITTI's"),
        (VICON, {"unit": "m"}, "it states mm, which `--unit m` contradicts"),
        (VICON.replace("rad", "deg"), {}, "helical angles"),
        (OPTITRACK, {}, "several rigid bodies: 'Wand', 'Hand 2'. Choose one with `--body`"),
        (OPTITRACK, {"body": "Wand"}, "lost in all but 0"),
        (OPTITRACK.replace(",W,", ",,"), {"body": "Wand"}, "Rotation Type: Quaternion"),
        (
            ROSTOPIC + "\n" + table(1, 2, NANOSECONDS, ["map"] * 3 + ["odom"] * 3, POS, XYZW),
            {},
            "line 5: .* 'odom'",
        ),
    ],
)
def test_a_faulty_or_ambiguous_file_gets_its_name_line_and_remedy(read, saved, options, message):
    with pytest.raises(RecoError, match=rf"poses\.csv.*{message}"):
        read(saved, **options)


def test_a_window_leaves_faults_outside_it_alone(read):
    assert len(read(TUM + TUM, window=(0, 0.624)).poses.time) == 5
    assert_allclose(read(with_row(TUM, 1, "10.125 1 nan 3 0 0 0 1"), window=(0.2, 9)).poses.time, TIME[2:])


def test_lost_frames_are_left_out_and_reported(read):
    for saved in (
        with_row(VICON, 7, "3,0,,,,,,"),
        with_row(VICON, 7, "3,0"),
        with_row(TUM, 2, "10.25" + " 0" * 7),
    ):
        recording = read(saved)
        assert_allclose(recording.poses.time, np.delete(TIME, 2))
        assert recording.notes == ["1 lost frame(s), the first at 0.25 s; left out."]


def test_a_body_may_come_into_view_late(read):
    header, _, rows = VICON.partition("mm\n")
    late = header + "mm\n" + "".join(f"{frame},0,,,,,,\n" for frame in range(-999, 1)) + rows
    assert_is_the_motion(read(late).poses)


def test_line_numbers_hold_across_batches_and_the_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(text, "_CELLS_AT_ONCE", 10)
    assert_is_the_motion(read(TUM).poses)
    with pytest.raises(RecoError, match="line 9: 10 columns"):
        read(with_row(TUM, 4, "1 " * 10).replace("\n", "\n\n"))
    monkeypatch.setattr("reco.references.recording.MAX_ROWS", 5)
    with pytest.raises(RecoError, match="over 5 poses"):
        read(TUM)


def write_bag(path, topics):
    ros1 = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.LATEST)
    plugin = rosbag2.StoragePlugin.MCAP if "mcap" in path.name else rosbag2.StoragePlugin.SQLITE3

    def make(kind, *fields):
        return store.types["/msg/".join(kind.split("/"))](*fields)

    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=9, storage_plugin=plugin) as writer:
        for topic, shift in topics.items():
            link = writer.add_connection(topic, "geometry_msgs/msg/PoseStamped", typestore=store)
            for index, stamp in enumerate(NANOSECONDS.tolist()):
                header = make(
                    "std_msgs/Header",
                    *[index] * ros1,
                    make("builtin_interfaces/Time", *divmod(stamp, 10**9)),
                    "map",
                )
                pose = make(
                    "geometry_msgs/Pose",
                    make("geometry_msgs/Point", *POS[index] + shift),
                    make("geometry_msgs/Quaternion", *XYZW[index]),
                )
                serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
                writer.write(
                    link, 5 + index**2, serialize(make("geometry_msgs/PoseStamped", header, pose), link.msgtype)
                )


@pytest.mark.parametrize("name", ["one.bag", "sqlite", "mcap"])
def test_bags_are_timed_by_their_header_stamps(tmp_path, name):
    write_bag(path := tmp_path / name, {"/tool": 0, "/base": 1})
    stored = path if path.is_file() else next(file for file in path.iterdir() if file.suffix != ".yaml")
    for source in (path, stored):
        assert_is_the_motion(read_recording(source, body="tool").poses)
    with pytest.raises(RecoError, match=r"several pose topics: '/base', '/tool'\. Choose one with `--topic`"):
        read_recording(path)
    stored.write_bytes(stored.read_bytes()[:200])
    with pytest.raises(RecoError, match="damaged"):
        read_recording(path, body="tool")


def findings(poses, **options):
    return {finding.text: finding.refused for finding in place(poses, Terrain.rolling(100), **options)[1]}


def test_gaps_are_reported_or_refused(stroll):
    def without(count):
        return stroll.at(np.delete(stroll.time, range(10, 10 + count)))

    assert not findings(stroll)
    assert findings(without(6)) == {"1 gap(s) of up to 0.35 s, at 0.45 to 0.80 s; interpolated.": False}
    ((message, refused),) = findings(without(20), speed=2).items()
    assert refused and "`--window 1.50 3.00`" in message


@pytest.mark.parametrize(
    ("scale", "options", "refused", "message"),
    [
        (1, {"offset": (0, 0.2, 1)}, True, "too high throughout.* `--offset 0 0.2 0.00`"),
        (1, {"offset": (0, 0, 0.6), "speed": 0.5}, False, r"too high at [12]\.\d+ to 3.00 s"),
        (1, {"offset": (0, 0, -0.6)}, False, "too low at 0.00 to"),
        (1, {"speed": 6}, False, "too fast at 0.00 to 3.00 s: up to 1.5 m/s.* `--speed 1.8`"),
        (1, {"speed": 20}, True, "too fast"),
        (1, {"speed": 1e-4}, True, "the limit is 7200"),
        (1, {"offset": (6.8, 0, 0)}, True, r"off the terrain at [01]\.\d+ to 3.00 s.*`--terrain flat`"),
        (1, {"frame": "file", "offset": (-9, 0, 0)}, True, "leave out `--frame file`"),
        (1, {"offset": (0, 0, 0.5), "tool_rotation": (0, 90, 0)}, False, "`--tool-rotation`"),
        (1000, {}, True, "`--unit`"),
    ],
)
def test_what_the_robot_cannot_follow_is_named_with_its_times_and_remedy(
    stroll, scale, options, refused, message
):
    found = pd.Series(findings(Trajectory(stroll.time, scale * stroll.pos, stroll.quat_xyzw), **options))
    assert found.any() == refused and found.index.str.contains(message).any()


def test_the_files_own_frame_and_a_tool_rotation(stroll):
    reference, _ = place(stroll, Terrain.flat(), "file", (0, 0, 0.1), 2.0, (0, 90, 0))
    assert_allclose(reference.pos, stroll.pos + np.array([0, 0, 0.1]))
    assert_allclose(reference.rotation.apply([1, 0, 0]), stroll.rotation.apply([0, 0, -1]), atol=1e-12)
    assert reference.duration == 1.5
