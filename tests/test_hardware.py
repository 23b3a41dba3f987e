"""Drivers, estimation and safety. Everything here stays on loopback, and off domain 0."""

import builtins
import json
import struct
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import reco
from reco.experiments.sessions import programs, supervisor
from reco.experiments.sessions.log import SessionLog
from reco.mpc.whole_body import Contact, Goal, WholeBody
from reco.policy.walker import Walker
from reco.robot import go2
from reco.robot.arm_servo import ArmServo
from reco.robot.hardware import arms, legs, messages, network, safety
from reco.robot.hardware.board import Board, Step
from reco.robot.hardware.mocap import MotionCapture
from reco.robot.hardware.odometry import Odometry
from reco.robot.hardware.rig import Rig
from reco.robot.interfaces import HOME, JOINTS, JointCommand, RobotState
from reco.robot.journal import Journal, read_journal
from reco.robot.model import robot_spec
from reco.robot.simulator import SimulatedRobot
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain
from reco.robot.twin import stand_ins
from reco.robot.twin.bus import open_bus
from reco.robot.twin.onboard import Onboard
from reco.robot.twin.world import World
from reco.robot.x5 import X5

UNUSED = messages.MotorCmd(1, 2.146e9, 16000)
STANDING = [messages.MotorCmd(1, q, kp=60, kd=5) for q in (0, 0.67, -1.3) * 4]


@pytest.fixture(scope="module")
def loopback():
    return network.Network(Rig(domain=29))


@pytest.fixture(scope="module")
def standing():
    return SimulatedRobot(Terrain.flat()).read()


def eventually(ask):
    for _ in range(500):
        if answer := ask():
            return answer
        time.sleep(0.01)
    raise TimeoutError


@pytest.mark.dds
@pytest.mark.parametrize(
    ("motors", "expected"),
    [
        ([UNUSED] * 20, 0x06E577CD),
        (STANDING + [UNUSED] * 8, 0x8FE6977E),
        ([messages.MotorCmd(1, kd=2)] * 12 + [messages.MotorCmd()] * 8, 0x2E5B6080),
    ],
)
def test_checksums_are_the_makers(motors, expected):
    command = messages.LowCmd(motor_cmd=motors)
    assert (
        messages.checksum(command)
        == messages.checksum(messages.LowCmd.deserialize(command.serialize()))
        == expected
    )


def test_the_crc_is_the_bitwise_one(rng):
    assert messages.crc32(bytes(808)) == 0x4B5A4880
    image, crc = rng.bytes(808), 0xFFFFFFFF
    for word in struct.unpack("<202I", image):
        for bit in reversed(range(32)):
            crc = (crc << 1 & 0xFFFFFFFF) ^ 0x04C11DB7 * (crc >> 31 ^ word >> bit & 1)
    assert messages.crc32(image) == crc


def test_motors_are_sent_and_read_in_the_robots_order():
    command = legs.low_command(np.outer((1, 2, 3, 4, 5), np.arange(12.0)))
    assert [motor.q for motor in command.motor_cmd[:12]] == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
    front_right_hip = command.motor_cmd[0]
    assert (front_right_hip.dq, front_right_hip.tau, front_right_hip.kp, front_right_hip.kd) == (6, 9, 12, 15)
    assert [motor.mode for motor in command.motor_cmd] == [1] * 12 + [0] * 8
    state = messages.LowState(
        motor_state=[messages.MotorState(q=slot) for slot in range(20)], wireless_remote=b"\0\0\0\2" + bytes(36)
    )
    assert legs.reading(state).joints[0].tolist() == [3, 4, 5, 0, 1, 2, 9, 10, 11, 6, 7, 8]
    assert legs.reading(state).buttons == legs.BUTTON_B


@pytest.mark.dds
def test_the_twin_obeys_only_whole_commands_and_only_once_released(loopback):
    onboard, writer = Onboard(loopback), loopback.writer(legs.COMMAND_TOPIC, messages.LowCmd)
    servos = np.outer((0.5, 0, 1, 30, 1), np.ones(12))

    def send(command):
        seen = onboard.counts["commands"]
        writer.write(command)
        eventually(lambda: onboard.receive() or onboard.counts["commands"] > seen)

    send(legs.low_command(servos))
    assert onboard.counts["commands_before_release"] == 1 and onboard.servos[3, 0] != 30
    request = messages.Request(messages.RequestHeader(messages.RequestIdentity(7, legs.RELEASE)))
    replies = loopback.reader(legs.service_topic(legs.SWITCHER, "response"), messages.Response)
    (requests := loopback.writer(legs.service_topic(legs.SWITCHER, "request"), messages.Request)).write(request)
    (reply,) = eventually(lambda: onboard.serve() or network.take(replies))
    assert (reply.header.identity.id, reply.header.status.code) == (7, 0) and requests
    send(replace(legs.low_command(servos), crc=1))
    assert onboard.counts["bad_checksums"] == 1 and onboard.servos[3, 0] == 0
    send(legs.low_command(servos))
    assert_allclose(onboard.servos, servos)


@pytest.mark.dds
def test_motion_capture_ignores_lost_frozen_and_jumping_poses(loopback):
    rig = Rig(mocap_topic="/body/pose", mocap_up="y", mocap_delay=0.0)
    mocap, odometry = MotionCapture(loopback, rig), Odometry(True)
    writer = loopback.writer("rt/body/pose", messages.PoseStamped, best_effort=True)
    joints = np.array([go2.STANCE, np.zeros(12), np.zeros(12)])
    odometry.update(legs.LegReading(joints, np.eye(4)[0], np.zeros(3), np.zeros(3), [], 0, 0, 0), 0.0)

    def taken(now, pos, quat=(-(0.5**0.5), 0, 0, 0.5**0.5)):
        pose = messages.Pose(messages.Point(*pos), messages.Quaternion(*quat))
        writer.write(messages.PoseStamped(messages.Header(messages.Time(0, 0), "world"), pose))
        mocap.update(odometry, now)
        return mocap.seen_at == now

    assert taken(1, (1, 0.3, 2))
    assert_allclose(np.r_[mocap.pos, mocap.rotation.ravel()], np.r_[1, -2, 0.3, np.eye(3).ravel()], atol=1e-9)
    mocap.align(odometry.pos_w)
    assert not any(
        [
            taken(2, (1, 0.3, 2)),
            taken(3, (0, 0, 0), (0, 0, 0, 0)),
            taken(4, (np.nan, 0, 0)),
            taken(5, (2, 0.3, 2)),
        ]
    )
    assert taken(6, (1.1, 0.3, 2)) and 0 < odometry.pos_w[0] < 0.1


@pytest.mark.dds
def test_a_real_interface_needs_the_robots_cyclone_and_the_twin_keeps_to_loopback(monkeypatch):
    assert 'address="127.0.0.1"' in network.configuration(Rig(domain=29))
    with pytest.raises(reco.RecoError, match="never uses DDS domain 0"):
        network.configuration(Rig())
    assert len(network.loaded_versions()) == 1
    for loaded, message in (
        ({"11.0.1"}, "setup-robot"),
        ({"0.10.2", "0.10.5"}, "setup-robot"),
        ({"0.10.2"}, "no network interface"),
    ):
        monkeypatch.setattr(network, "loaded_versions", lambda loaded=loaded: loaded)
        with pytest.raises(reco.RecoError, match=message):
            network.configuration(Rig(interface="no-such-interface"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"interfase": "eth0"}, "must be one of"),
        ({"interface": ""}, "a name"),
        ({"mocap_delay": 10}, "0 to 0.2"),
        ("eth0", "settings"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(reco.RecoError, match=message):
        Rig.of(settings)


@pytest.mark.parametrize(
    ("keyboard", "typed", "moves"),
    [(False, "move the robot", False), (True, "y", False), (True, "move the robot", True)],
)
def test_a_robot_moves_only_after_a_typed_confirmation(keyboard, typed, moves, tmp_path, monkeypatch):
    """No process is started, and no network joined."""
    steps, wait = [], supervisor._wait

    def start(board, *_):
        board["step"] = Step.CHECKED
        (board.folder / "messages.txt").touch()

    def watch(board, processes, until=None, *timeout):
        steps.append(board["step"])
        wait(board, processes, until, *timeout) if until == Step.CHECKED else board.stop("enough")

    monkeypatch.setattr(network, "configuration", lambda rig: "")
    monkeypatch.setattr(supervisor, "_start", start)
    monkeypatch.setattr(supervisor, "_wait", watch)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: keyboard))
    monkeypatch.setattr(builtins, "input", lambda question: "m ahead" in question and typed)
    session = partial(supervisor.run_session, programs.marching(), tmp_path / "log", Rig(interface="mock"))
    if keyboard:
        assert session().outcome["ended"] == ("enough" if moves else "it was not confirmed")
    else:
        with pytest.raises(reco.RecoError, match="typed confirmation"):
            session()
    assert (Step.CONFIRMED in steps) == moves


def test_commands_are_held_to_range_speed_and_torque(standing, rng):
    limits = safety.Limits(JOINTS)
    for _ in range(50):
        pos, vel, torque = rng.normal(0, [[2], [2], [20]], (3, 18))
        kp = rng.choice([0.0, 40.0, 900.0], 18)
        servos = limits.servos(JointCommand(pos, vel, torque, kp, rng.uniform(0, 1, 18)), standing)
        pos, vel, torque, kp, kd = servos
        total = torque + kp * (pos - standing.joint_pos) + kd * (vel - standing.joint_vel)
        assert (np.abs(total) <= limits.torque + 1e-6).all() and (np.abs(vel) <= limits.speed).all()
        assert (limits.lower <= pos).all() and (pos <= limits.upper).all() and kp.max() <= 200
    gentle = JointCommand(HOME, 0 * HOME, 0 * HOME, 0 * HOME + 20, 0 * HOME + 1)
    assert_allclose(limits.servos(gentle, standing)[0], HOME)
    assert limits.servos(replace(gentle, kd=np.nan * HOME), standing) is None


def test_each_state_that_ends_a_session(standing):
    fine, speeds = legs.LegReading(None, None, None, None, [40] * 12, 1, 90, 0), safety.Limits(JOINTS).speed
    assert safety.fault(fine, standing, speeds) is None
    cases = {
        "remote": (fine._replace(buttons=legs.BUTTON_B + 32), standing),
        "76 C": (fine._replace(temperatures=[40, 76]), standing),
        "tilted": (fine, replace(standing, quat_wxyz=np.array([np.cos(0.45), 0, np.sin(0.45), 0]))),
        "rated speed": (fine, replace(standing, joint_vel=11 * np.eye(18)[12])),
        "not finite": (fine, replace(standing, joint_pos=np.nan * HOME)),
    }
    assert all(word in safety.fault(*case, speeds) for word, case in cases.items())


def test_odometry_follows_the_twins_truth_through_a_curve(spec):
    world, odometry = World(Stage(), 100), Odometry(True)
    world.data.qpos[19:25] = X5.home
    servos = np.array([HOME, 0 * HOME, 0 * HOME, np.r_[[120] * 12, X5.kp], np.r_[[5] * 12, X5.kd]])
    walker = arm = None
    for step in range(4000):
        world.step(servos, None, 0.0)
        if step % 5 in (0, 2):
            sensed = world.sense()
            odometry.update(legs.LegReading(sensed.joints[:, :12], *sensed[1:4], [], 0, 0, 2 * step), 0.0)
            state = RobotState(
                odometry.pos_w, odometry.quat_wxyz, odometry.lin_vel_w, sensed.gyro, *sensed.joints
            )
            if step == 500:
                odometry.restart(tuple(world.data.qpos[:2]))
            elif step > 500:
                walker, arm = walker or Walker(spec.policy, state), arm or ArmServo(state)
                command = walker.step(state, np.array([0.4, 0.1, 0.25, 0, 0]), arm.step(state, np.zeros(6)))
                servos = np.array([command.pos, command.vel, command.torque, command.kp, command.kd])
    walked = np.linalg.norm(world.data.qpos[:2])
    assert walked > 2 and np.linalg.norm(odometry.pos_w - world.data.qpos[:3]) < 0.02 * walked


@pytest.fixture
def wired(tmp_path):
    board = Board(tmp_path)
    bus = open_bus(board)
    bus["arm_at"], bus["arm_state"] = 1.0, np.outer((0.1, 0.2, 0.3), np.arange(7.0))
    return board, bus


def test_the_x5_driver_commands_the_pose_before_it_stiffens(wired):
    board, bus = wired
    driver, servos = (
        arms.X5Driver(stand_ins.x5_sdk(board), Rig()),
        np.outer((0.1, 1, 2, 9, 0.5), np.arange(7.0)),
    )
    assert_allclose(driver.read()[0], bus["arm_state"][:, :6])
    driver.write(servos, 0.04)
    assert_allclose(bus["arm_command"][:, :6], servos[:, :6])
    driver.damp()
    assert bus["gripper_command"] == 0.04 and not bus["arm_command"][1:4].any()
    with pytest.raises(RuntimeError, match="far from the arm"):
        arms.X5Driver(stand_ins.x5_sdk(board), Rig()).write(servos + 0.3, 0.0)


@pytest.mark.dds
def test_the_x5_driver_fits_the_real_sdks_types():
    """All but the class that opens the CAN bus."""
    real, calls = pytest.importorskip("arx5_interface"), {}
    names = ("set_joint_cmd", "set_gain", "get_joint_state", "set_to_damping")
    assert all(hasattr(real.Arx5JointController, name) for name in names)

    def connect(robot, settings, can):
        calls.update(readout=robot.gripper_open_readout, compensates=settings.gravity_compensation)
        return SimpleNamespace(
            set_joint_cmd=partial(calls.__setitem__, "command"),
            set_gain=partial(calls.__setitem__, "gain"),
            get_joint_state=lambda: calls["command"],
        )

    sdk = SimpleNamespace(**vars(real) | {"Arx5JointController": connect})
    driver, servos = (
        arms.X5Driver(sdk, Rig(gripper_open_readout=-3.4)),
        np.outer((0.1, 1, 2, 9, 0.5), np.arange(7.0)),
    )
    driver.write(servos, 0.04)
    assert_allclose(np.r_[driver.read()[0], [calls["gain"].kp(), calls["gain"].kd()]], servos[:, :6])
    assert (calls["readout"], calls["compensates"], driver.read()[1]) == (-3.4, False, 0.04)


@pytest.mark.parametrize("firmware", ["1.10", "1.11", "1.12", "1.20", "1.21"])
def test_the_nero_driver_matches_the_firmware_and_always_gives_speeds(wired, firmware):
    board, bus = wired
    driver, servos = (
        arms.NeroDriver(stand_ins.nero_sdk(board, firmware), Rig()),
        np.outer((0.1, 1, 0.5, 9, 0.5), np.arange(7.0)),
    )
    for _ in range(100):
        bus["arm_at"] += 0.002
        bus["arm_state"][0] += 0.002 * bus["arm_state"][1]
        state = driver.read()[0]
    assert_allclose(state, bus["arm_state"], atol=1e-6)
    driver.enable()
    driver.write(servos, 0.0)
    assert_allclose(bus["arm_command"], servos)
    driver.damp()
    assert not bus["arm_command"][1:4].any()


@pytest.mark.parametrize("sliding", [False, True])
def test_the_whole_body_qp_agrees_with_mujocos_forward_dynamics(standing, rng, sliding):
    body = WholeBody(robot_spec(X5).compile())
    model, moving = body.model, replace(standing, joint_vel=rng.normal(0, 0.3, 18))
    body.update(moving)
    geoms = [model.geom(f"{leg}_foot") for leg in go2.LEGS]
    feet = [body.jacobian(geom.bodyid[0], body.data.geom_xpos[geom.id])[:3] for geom in geoms]
    side = body.jacobian(1, moving.pos_w + np.array([0, 0.2, 0]))[:3]
    contacts = [Contact(foot, np.eye(3)[[2, 0, 1]], 0.6, 400) for foot in feet]
    contacts.append(
        Contact(side, np.array([[0, -1.0, 0], [1, 0, 0], [0, 0, 1]]), 0.3, 250, least=20, sliding=sliding)
    )
    wanted, applied = rng.normal(0, 0.5, 6), rng.normal(0, 1, model.nv)
    goals = [Goal(np.eye(6, model.nv), wanted, 1.0), *(Goal(foot, np.zeros(3), 100.0) for foot in feet)]
    torque, acceleration, forces = body.solve(goals, contacts, applied)

    model.opt.disableflags |= sum(
        int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name}")) for name in ("CONSTRAINT", "DAMPER", "ACTUATION")
    )
    data = mujoco.MjData(model)
    moving.to_mujoco(data)
    data.qfrc_applied = (
        np.r_[np.zeros(6), torque]
        + applied
        + sum(f @ c.axes @ c.jacobian for f, c in zip(forces, contacts, strict=True))
    )
    mujoco.mj_forward(model, data)
    assert_allclose(data.qacc, acceleration, atol=1e-5)
    assert_allclose(acceleration[:6], wanted, atol=0.1)
    assert (np.hypot(*forces[:4, 1:].T) <= 0.6 * forces[:4, 0] + 1e-4).all() and forces[4, 0] >= 20 - 1e-4
    assert not sliding or forces[4, 1:] == pytest.approx((-0.3 * forces[4, 0], 0), abs=1e-6)


def test_a_log_cut_anywhere_keeps_its_whole_lines(tmp_path):
    journal = Journal(path := tmp_path / "samples.csv", ["time", "x"])
    for step in range(3):
        journal.write(np.array([step, 12.5]), {"phase": 1.0})
    written = path.read_bytes()  # before it is closed
    journal.close()
    for size in range(len(written) + 1):
        path.write_bytes(written[:size])
        kept = read_journal(path)
        assert len(kept) == max(written[:size].count(b"\n") - 1, 0) and (
            kept.empty or (kept["x"] == 12.5).all()
        )
    (tmp_path / "session.json").write_text(json.dumps({"format": 2, "name": "", "twin": True, "facts": {}}))
    with pytest.raises(reco.RecoError, match="format 2 is unknown"):
        SessionLog.load(tmp_path)


def test_the_gripper_channel_follows_the_motion():
    poses = reco.Motion.start().line((0.6, 0, 0.6)).grip(0.02, 1.0).hold(1.0).poses
    assert_allclose(
        poses.at(poses.duration - np.array([3, 2, 1.5, 1, 0])).gripper, (0.088, 0.088, 0.054, 0.02, 0.02)
    )
    with pytest.raises(reco.RecoError, match="width is 20"):
        reco.Motion.start().grip(20)


@pytest.mark.dds
@pytest.mark.real_time
def test_a_session_takes_over_marches_and_lies_down(tmp_path, patiently):
    folders = (tmp_path / str(attempt) for attempt in range(9))
    program = replace(programs.marching(), mocap=True)
    log = patiently(
        lambda: supervisor.run_session(program, next(folders), Rig()), lambda log: [log.outcome["ended"]]
    )
    assert log.finished and log.checks["passed"].all() and log.tracking(log.truth)["position_rmse_m"] < 0.02
    assert log.outcome["commands"] > 1500 and log.outcome["damped_at"] > log.samples["clock"].max() + 2
    assert log.outcome["bad_checksums"] == log.outcome["commands_before_release"] == 0
