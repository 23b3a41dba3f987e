"""A policy that shares none of our code is identified, and planned through."""

import json
import shutil
from dataclasses import replace

import foreign_policy
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import reco
from reco.cli import main
from reco.policy.loading import load_policy
from reco.policy.protocol import Interface
from reco.references.files import write_poses
from reco.robot.interfaces import JOINT_NAMES, RobotState
from reco.storage import ROOT


@pytest.fixture(scope="module", params=["clocked", "no clock"])
def trot(request, tmp_path_factory):
    return foreign_policy.export(tmp_path_factory.mktemp("policy") / "trot.onnx", request.param == "clocked")


def test_an_onnx_policy_with_velocity_commands_only(trot, tmp_path, capsys):
    write_poses(tmp_path / "walk.txt", reco.Motion.start().line((1.6, 0.3, 0.55), speed=0.3).poses)
    track = ["track", str(tmp_path / "walk.txt"), "--policy", str(trot), "--out", str(tmp_path), "--json"]
    assert main(track) == 2 and "reco identify" in capsys.readouterr().err
    assert main(["identify", str(trot), "--runs", "3"]) == 0
    report, model = capsys.readouterr().out, json.loads(trot.with_suffix(".response.json").read_text())
    assert "Normalised MSE" in report and min(model["gain"][:3]) > 0.3 and model["gain"][3:] == [0, 0]
    assert np.any(model["a0"]) == ("a0_1" in report) == (model["gait_hz"] == 3.0)
    assert main(track) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["success"] and result["position_rmse_m"] < 0.06
    log = np.genfromtxt(tmp_path / "walk" / "log.csv", delimiter=",", names=True)
    assert (
        log["base_x"][-1] > 0.6 and not log["command_height"].any() and np.abs(log["command_vy"]).max() <= 0.3
    )


def linear_policy(path, weights, layout):
    """actions = observation @ weights"""
    ports = [[onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])]
             for name, size in zip("xy", weights.shape, strict=True)]  # fmt: skip
    node, matrix = (
        onnx.helper.make_node("MatMul", ["x", "w"], ["y"]),
        onnx.numpy_helper.from_array(np.float32(weights), "w"),
    )
    graph = onnx.helper.make_graph([node], "linear", *ports, [matrix])
    onnx.save(
        onnx.helper.make_model(graph, ir_version=9, opset_imports=[onnx.helper.make_opsetid("", 17)]), path
    )
    path.with_suffix(".toml").write_text(layout)
    return path


@pytest.mark.parametrize("newest_first", [False, True])
def test_observations_are_laid_out_as_declared(tmp_path, rng, newest_first):
    more = """{ term = "last_action" },
        { term = "joint_positions", joints = ["arm_joint2", "FL_calf_joint"], default_angles = 1, history = 2 },
        { term = "clock", offsets = [0.5] }, { term = "roll_pitch" }, { term = "constant", values = [7] },
        { term = "commands", channels = ["pitch", "vy"] },"""
    layout = f"history = 2\ngait_hz = 2\nnewest_first = {str(newest_first).lower()}" + foreign_policy.LAYOUT
    weights, order = rng.normal(0, 0.1, (116, 12)), -1 if newest_first else 1
    policy = load_policy(
        linear_policy(tmp_path / "p.onnx", weights, layout.replace('{ term = "last_action" },', more))
    )
    theirs, default = [JOINT_NAMES.index(name) for name in foreign_policy.JOINTS], np.tile([0, 0.8, -1.5], 4)

    act, action, frames, pairs = None, np.zeros(12), [], []
    for _ in range(3):
        attitude, command, phase = Rotation.from_rotvec(rng.uniform(-0.5, 0.5, 3)), rng.random(5), rng.random()
        state = RobotState(
            np.zeros(3), attitude.as_quat(scalar_first=True), *rng.random((2, 3)), *rng.random((3, 18))
        )
        pairs = [*pairs[-1:], state.joint_pos[[13, 2]] - 1] * (1 if pairs else 2)
        parts = [
            2 * attitude.inv().apply(state.lin_vel_w),
            state.ang_vel_b / 4,
            attitude.inv().apply([0, 0, -1]),
            command[:3] * (2, 2, 0.25),
            state.joint_pos[theirs] - default,
            state.joint_vel[theirs] / 20,
            action,
            *pairs[::order],
            [-np.sin(phase), *attitude.as_euler("xyz")[:2], 7, command[4], command[1]],
        ]
        frames = [*frames[-1:], np.concatenate(parts)] * (1 if frames else 2)
        action, act = np.concatenate(frames[::order]) @ weights, act or policy.start(state)
        assert_allclose(act(state, command, phase, False)[theirs], default + action / 4, atol=1e-5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format = 1", "format = 2", "format 2 is unknown"),
        ("format = 1", "", "format must be given"),
        ("format = 1", "format = ", "not TOML"),
        ("kp = 50", "kp = 50\nkv = 1", "A key is 'kv'"),
        ("kp = 50", "kp = [1, 2]", "one or 12 finite numbers"),
        ("FR_hip_joint", "FR_hip", "One of joints is 'FR_hip'"),
        ("FR_hip_joint", "FL_hip_joint", "each of the 12 leg joints once"),
        ("period = 0.02", "period = 0.013", "multiple of 0.005"),
        ("vy = [-0.3, 0.3]", "vy = [0.3, -0.3]", r"must be \[low, high\]"),
        ("vy = ", "roll = ", "A command is 'roll'"),
        ('"gravity"', '"lidar"', "term is 'lidar'"),
        ('"gravity"', '"clock"', "needs gait_hz"),
        ('"gravity"', '"roll_pitch"', r"takes 48 observations.* declares 47: linear_velocity 3 \+"),
    ],
)
def test_a_wrong_declaration_is_refused_by_name(tmp_path, old, new, message):
    path = linear_policy(tmp_path / "p.onnx", np.zeros((48, 12)), foreign_policy.LAYOUT.replace(old, new))
    with pytest.raises(reco.RecoError, match=message):
        load_policy(path)


def test_wrong_files_are_refused(tmp_path):
    path = linear_policy(tmp_path / "p.onnx", np.zeros((48, 18)), foreign_policy.LAYOUT)
    for name, message in (
        ("p.onnx", "18 actions"),
        ("q.onnx", r"declare .* in .*q\.toml"),
        ("p.pt", "Export .* ONNX"),
    ):
        with pytest.raises(reco.RecoError, match=message):
            load_policy(path if name == path.name else shutil.copy(path, tmp_path / name))
    path.write_bytes(path.read_bytes()[:99])
    with pytest.raises(reco.RecoError, match="not an ONNX network"):
        load_policy(path)


def test_a_policy_that_collapses_is_a_result_to_track_and_an_error_to_identify(spec, stroll, tmp_path):
    layout = foreign_policy.LAYOUT.replace("kp = 50", "kp = 0")
    limp = load_policy(linear_policy(tmp_path / "limp.onnx", np.zeros((48, 12)), layout))
    tracked = reco.track(stroll, policy=limp, model=replace(spec.model, policy=limp.digest), out=tmp_path)
    assert tracked.scores["fell"] and np.isnan(tracked.scores["position_rmse_m"])
    assert "lead-in" in tracked.scrub().children[2].value and (tmp_path / "stroll" / "run.png").exists()
    with pytest.raises(reco.RecoError, match="fell in 4 of 4"):
        reco.identify(limp, runs=3, workers=1)


def test_the_documented_layout_is_valid(tmp_path):
    layout = (ROOT / "docs" / "policies.md").read_text("utf-8").split("```toml")[1].split("```")[0]
    assert load_policy(linear_policy(tmp_path / "p.onnx", np.zeros((48, 12)), layout)).interface.kp[0] == 25


def test_a_python_object_can_be_a_policy(spec, stroll):
    class HalfSpeed:
        interface, digest = (
            replace(spec.policy.interface, commands={"vx": (-0.8, 0.8), "yaw_rate": (-1, 1)}),
            "half",
        )
        inner = spec.policy

        def start(self, state):
            act = self.inner.start(state)
            return lambda state, command, *clock: act(state, command / 2, *clock)

    with pytest.raises(reco.RecoError, match="needs model="):
        reco.track(stroll, policy=HalfSpeed())
    with pytest.raises(reco.RecoError, match="not to this one, half"):
        reco.track(stroll, policy=HalfSpeed(), model=spec.model)
    with pytest.raises(reco.RecoError, match="no walking policy"):
        reco.identify(Interface({"vx": (0, 1)}, 20, 1))
    fitted = reco.identify(HalfSpeed(), runs=3)
    assert_allclose(fitted.model.gain, (0.5, 0, 0.5, 0, 0), atol=0.1)
    assert reco.track(stroll, policy=HalfSpeed(), model=fitted.model).scores["position_rmse_m"] < 0.03
