"""The twin's process: steps the world in real time, plays each device, and records the truth."""

import json
import time
from collections import deque
from itertools import count
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.robot.hardware import messages
from reco.robot.hardware.board import Board, Step
from reco.robot.hardware.legs import BUTTON_B
from reco.robot.hardware.mocap import TO_Z_UP
from reco.robot.hardware.network import Network, ros_topic
from reco.robot.hardware.rig import Rig
from reco.robot.journal import Journal
from reco.robot.loop import LOG_PERIOD, log_columns, log_row
from reco.robot.stage import Stage
from reco.robot.twin import stand_ins
from reco.robot.twin.bus import open_bus
from reco.robot.twin.onboard import Onboard
from reco.robot.twin.world import STEP, Sensed, World

_SENSOR_DELAY, _MOCAP_PERIOD, _MOCAP_NOISE = 0.004, 0.01, 3e-4  # s, s, m and rad
_LINGER = 0.4  # s after the session stops, in which to see it damp
# The tracker's frame is its own, as in a laboratory.
_ROOM = Rotation.from_euler("z", 0.7), np.array([1.5, -2.0, 0.0])


def _marker_pose(trunk: Array, rig: Rig, noise: Array) -> messages.PoseStamped:
    rotation, room = Rotation.from_quat(trunk[3:], scalar_first=True), TO_Z_UP[rig.mocap_up].inv() * _ROOM[0]
    pos = room.apply(trunk[:3] + rotation.apply(rig.marker_pos) + _ROOM[1]) + noise[:3]
    marker = Rotation.from_euler("xyz", np.radians(rig.marker_rpy_deg) + noise[3:])
    pose = messages.Pose(messages.Point(*pos), messages.Quaternion(*(room * rotation * marker).as_quat()))
    return messages.PoseStamped(messages.Header(messages.Time(*divmod(time.time_ns(), 10**9)), "world"), pose)


def _every(period: float, step: int) -> bool:
    return step % round(period / STEP) == 0


def twin(board: Board, rig: Rig, stage: Stage, seed: int, folder: Path, mocap: bool) -> None:
    world, network, bus, rng = World(stage, seed), Network(rig), open_bus(board), np.random.default_rng(seed)
    onboard, arm = Onboard(network), bus["arm_command"][:, : len(stage.arm.joints)]
    poses = network.writer(ros_topic(rig.mocap_topic), messages.PoseStamped, best_effort=True)
    if len(stage.arm.joints) == 6:
        arm[4] = stand_ins.X5_DAMPING
    else:  # a NERO holds its pose until it is told otherwise
        arm[0], arm[3], arm[4] = world.arm_start, stage.arm.kp, stage.arm.kd
    past: deque[Sensed] = deque(maxlen=1 + round(max(_SENSOR_DELAY, rig.mocap_delay) / STEP))
    truth, started, tilted = Journal(folder / "truth.csv", log_columns(world.joints)), time.monotonic(), False
    for step in count():
        if (wait := started + step * STEP - time.monotonic()) > 0:
            time.sleep(wait)
        now, fault = time.monotonic(), bus["fault"].item().decode()
        if board.stopped and now > board["stopped_at"] + _LINGER:
            break
        if _every(LOG_PERIOD, step):
            onboard.serve()
        onboard.receive()
        servos = np.hstack([onboard.servos, arm])
        if board["step"] >= Step.RUNNING and not bus["damped_at"] and not servos[1:4].any():
            bus["damped_at"] = now
        if fault == "tilt" and not tilted:
            world.data.qpos[2:7], tilted = (0.45, np.cos(0.5), np.sin(0.5), 0, 0), True
        clock = board["time"] if board["step"] >= Step.RUNNING else -np.inf
        world.step(servos, float(bus["gripper_command"]) if bus["gripper_kp"] else None, clock)
        past.append(world.sense())
        sensed = past[max(len(past) - 1 - round(_SENSOR_DELAY / STEP), 0)]
        if fault != "stale arm":
            bus["arm_state"][:, : arm.shape[1]], bus["gripper"] = sensed.joints[:, 12:], sensed.gripper
            bus["arm_at"] = now
        if fault != "stale state" and wait > -STEP:  # when catching up, only the newest state is worth sending
            heat, buttons = 90 if fault == "motor heat" else 35, BUTTON_B * (fault == "remote")
            onboard.publish(sensed, round(1e3 * step * STEP), heat, buttons)
        if mocap and _every(_MOCAP_PERIOD, step):
            seen = past[max(len(past) - 1 - round(rig.mocap_delay / STEP), 0)]
            poses.write(_marker_pose(seen.trunk, rig, _MOCAP_NOISE * rng.standard_normal(6)))
        if board["step"] >= Step.ARMED and _every(LOG_PERIOD / 2, step):
            measured = world.truth()
            truth.write(log_row(started + step * STEP, measured), measured.extras)
    truth.close()
    (folder / "twin.json").write_text(
        json.dumps(onboard.counts | {"damped_at": float(bus["damped_at"])}), "utf-8"
    )
