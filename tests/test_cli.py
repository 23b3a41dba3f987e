import json
import subprocess
import sys
from ctypes.util import find_library
from dataclasses import replace
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import reco
from reco.cli import main
from reco.references.files import write_poses


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch, stroll):
    monkeypatch.chdir(tmp_path)
    write_poses(Path("stroll.txt"), stroll)
    write_poses(Path("again/stroll.csv"), stroll)
    Path("bad.txt").write_text("0 0 0 0.5 0 0 0 1\n1 0 0\n")


def test_track_reports_what_its_files_show(capsys):
    options = ["--push", "--seed", "100", "--offset", "0", "0.1", "0.05", "--speed", "1.5", "--json"]
    assert main(["track", "stroll.txt", *options]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (
        result["reference"] == "stroll"
        and result["success"]
        and result["compiled"]
        and result["duration_s"] == 2
    )
    wanted, actual = (np.loadtxt(f"out/track/stroll/{name}.tum") for name in ("reference", "actual"))
    assert wanted[:, 0] == pytest.approx(np.arange(151) / 50) and (wanted[:, 0] == actual[:, 0]).all()
    assert wanted[0, 3] == pytest.approx(0.6)
    distances = np.linalg.norm(wanted[:, 1:4] - actual[:, 1:4], axis=1)
    angles = np.degrees(
        (Rotation.from_quat(wanted[:, 4:]).inv() * Rotation.from_quat(actual[:, 4:])).magnitude()
    )
    assert result["position_rmse_m"] == pytest.approx(np.sqrt(np.mean(distances**2)), abs=1e-7)
    assert result["orientation_rmse_deg"] == pytest.approx(np.sqrt(np.mean(angles**2)), abs=1e-5)
    assert result["position_rmse_m"] < 0.03 and Path("out/track/stroll/run.png").stat().st_size > 10_000


def test_runs_repeat_exactly_and_the_push_comes_on_time(stroll):
    first, second, pushed = (reco.track(stroll, push=push).run.log.samples for push in (False, False, True))
    assert first.equals(second)
    assert first["time"][(first != pushed).any(axis=1)].min() == pytest.approx(0.12)


def test_a_built_motion_is_followed_in_the_world_frame_and_can_be_watched():
    motion = reco.Motion.start((0.6, 0.2, 0.5), (0, 20, 0)).line((0.9, 0.2, 0.5))
    tracked = reco.track(motion, terrain="flat")
    tool = tracked.run.log.samples[["tool_x", "tool_y", "tool_z"]].to_numpy()
    assert tracked.scores["success"] and tool[-1] == pytest.approx((0.9, 0.2, 0.5), abs=0.02)

    view, controls, caption = tracked.scrub().children
    before = np.array(view.data[0].x)
    controls.children[1].value = len(tool) - 1
    assert np.max(view.data[0].x - before) > 0.3 and view.data[1].x[0] == pytest.approx(0.9)
    assert caption.value.startswith(f"{tracked.run.errors['time'].iloc[-1]:.2f} s: 0.0")


def test_a_noisy_recording_that_pauses_still_counts_as_covered(stroll, rng):
    time = np.arange(0, 4, 0.001)
    paused = stroll.at(np.interp(time, [0, 1, 3, 4], [0, 1, 1, 2]))
    noisy = replace(paused, time=time, pos=paused.pos + rng.normal(0, 3e-4, paused.pos.shape))
    assert noisy.arc_length[-1] > 5 * paused.arc_length[-1] and reco.track(noisy).scores["success"]


@pytest.mark.skipif(not find_library("OSMesa") and not find_library("EGL"), reason="needs OpenGL")
def test_videos_show_the_robot_and_the_target(stroll):
    tracked = reco.track(stroll, window=(0, 0.2), out="films", video="gif")
    with Image.open("films/stroll/run.gif") as film:
        first = np.array(film.convert("RGB"), int)
        film.seek(film.n_frames - 1)
        last = np.array(film.convert("RGB"), int)
        assert film.n_frames == -(-len(tracked.run.log.samples) // 4)
    red, _, blue = np.moveaxis(last, 2, 0)
    assert np.sum(red > blue + 120) > 30 and np.mean(first != last) > 0.1
    assert next(imageio_ffmpeg.read_frames(tracked.video("run.mp4")))["fps"] == 25


def test_without_opengl_the_run_is_kept_and_the_message_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    assert main(["track", "stroll.txt", "--window", "0", "0.2", "--video"]) == 2
    printed = capsys.readouterr()
    assert "success" in printed.out and "apt install libosmesa6" in printed.err
    assert {path.suffix for path in Path("out/track/stroll").iterdir()} == {".tum", ".csv", ".json", ".png"}


def test_the_support_view_follows_its_sliders():
    sliders, mode, view, caption = reco.contact((0, 20, 0), "sticking", candidates=40).explore().children
    sliders.children[2].value, mode.value = -30, "walking"
    answer = reco.contact((0, 20, -30), "walking", candidates=40)
    assert answer.headline in caption.value and "mobility" in caption.value
    assert view.data[2].z[0] == pytest.approx(answer.pose["contact_pos"][0, 2])


def test_poses_from_python_are_checked_like_a_file(stroll):
    with pytest.raises(reco.RecoError, match="stroll, row 1: time runs backwards"):
        reco.track(replace(stroll, time=-stroll.time))
    with pytest.raises(reco.RecoError, match="shapes"):
        reco.track(replace(stroll, pos=stroll.pos.T))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("track missing.txt", "missing.txt: No such file"),
        ("track again", "again: Is a directory"),
        ("track stroll.txt bad.txt", "bad.txt, line 2: z is missing or not finite, at 1.00 s"),
        ("track stroll.txt again/stroll.csv", "share an output folder"),
        ("track stroll.txt --controller magic", "must be one of: reco"),
        ("track stroll.txt --speed 0", "speed is 0"),
        ("track stroll.txt --offset 0 nan 0", "offset is"),
        ("track stroll.txt --offset 0 0 2", "--offset"),
        ("track stroll.txt --seed -1", "seed is -1"),
        ("track stroll.txt --policy bad.txt", "not a policy file"),
        ("track stroll.txt --out bad.txt", "Not a directory"),
        ("track stroll.txt --video run.avi", "must be mp4, gif"),
        ("track stroll.txt --window 7 9", "run from 0 to 3.00 s"),
        ("track stroll.txt --unit furlong", "must be one of: m, cm, mm"),
        ("track stroll.txt --rotation wxyz", "it states xyzw"),
        ("track stroll.txt --policy unshaped --model nowhere.json", "no such response model"),
        ("identify nobody", "no such policy"),
        ("train nobody", "reco, unshaped"),
        ("reproduce nothing", "NAME is 'nothing'"),
        ("reproduce tour -p lenght 2", "must be one of: length"),
        ("reproduce example_run -p reference nowhere --out elsewhere", "No reference is called 'nowhere'"),
        ("figures --results again", "holds no results"),
        ("contact --force 0 nan 0 --mode walking", "force is"),
        ("contact --force 0 0 1 --mode walking --candidates 0", "candidates is 0"),
        ("contact --force 0 0 1 --mode walking --candidates 9999999", "the limit is"),
        ("contact --force 0 0 1 --mode walking --scene bad.txt", "not TOML"),
    ],
)
def test_bad_input_gets_a_message_and_status_2(capsys, arguments, message):
    assert main(arguments.split()) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out and not Path("out").exists()


def test_contact_answers_feasible_and_infeasible_loads(capsys):
    def ask(*force):
        assert (
            main(["contact", "--force", *map(str, force), "--mode", "sticking", "--candidates", "40", "--json"])
            == 0
        )
        return json.loads(capsys.readouterr().out)

    light, heavy = ask(0, 20, 0), ask(0, 900, 0)
    assert light["certified"] and light["objective"] > 0 and light["lp_count"] > 0 and light["limit"]
    assert not heavy["certified"] and heavy["surface"] is None and Path("out/contact/contact.png").exists()
    assert (
        ask(0, heavy["largest_force"], 0)["certified"]
        and not ask(0, heavy["largest_force"] + 0.01, 0)["certified"]
    )


def test_only_training_imports_torch_and_help_imports_nothing_heavy():
    def imported(code):
        script = f"import sys, reco.cli; {code}; print(*sys.modules)"
        return set(
            subprocess.run(
                [sys.executable, "-c", script], capture_output=True, text=True, check=True
            ).stdout.split()
        )

    assert not imported("pass") & {"numpy", "mujoco"}
    assert "torch" not in imported("reco.track, reco.reproduce, reco.identify, reco.train, reco.contact")
