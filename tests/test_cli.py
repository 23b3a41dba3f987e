import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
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
        ("track stroll.txt bad.txt", "bad.txt, line 2: 3 columns"),
        ("track stroll.txt again/stroll.csv", "share an output folder"),
        ("track stroll.txt --controller magic", "must be one of: reco"),
        ("track stroll.txt --speed 0", "speed is 0"),
        ("track stroll.txt --offset 0 nan 0", "offset is"),
        ("track stroll.txt --offset 0 0 2", "--offset"),
        ("track stroll.txt --seed -1", "seed is -1"),
        ("track stroll.txt --policy bad.txt", "not a policy file"),
        ("track stroll.txt --out bad.txt", "Not a directory"),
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
