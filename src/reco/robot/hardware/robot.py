"""A Go2 and its arm behind the Robot interface, in real time. It runs in a session's controller process."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np

from reco.arrays import Array
from reco.references.trajectory import smoothstep
from reco.robot import go2
from reco.robot.hardware import safety
from reco.robot.hardware.board import Board, Step
from reco.robot.hardware.legs import DAMPING, LegReading, Legs
from reco.robot.hardware.mocap import MotionCapture
from reco.robot.hardware.network import Network
from reco.robot.hardware.odometry import Odometry
from reco.robot.hardware.rig import Rig
from reco.robot.interfaces import ARM_JOINTS, LEG_JOINTS, TICK, JointCommand, Measurement, RobotState
from reco.robot.model import robot_spec
from reco.robot.stage import Stage

FOLDED = np.tile([0.0, 1.36, -2.65], 4)
_RAMP_SPEED, _SHORTEST_RAMP = 0.9, 0.4  # rad/s; s
_LEG_GAINS = (80.0, 5.0)
_HOLDING_PATIENCE = 0.5  # s for which a robot that stands still may go without a command
_MOCAP_PATIENCE = 1.0  # s for which odometry stands in


class Stopped(Exception):
    """The session has ended, for the reason on its board."""


class HardwareRobot:
    """Reads from the start, and sends nothing before `take_over`."""

    def __init__(self, board: Board, rig: Rig, stage: Stage, mocap: bool) -> None:
        self.board, self._stage, network = board, stage, Network(rig)
        self.legs, self.odometry = Legs(network), Odometry(rig.level_floor)
        self.mocap = MotionCapture(network, rig) if mocap else None
        self.limits, self._arm_joints = safety.Limits((*go2.JOINTS, *stage.arm.joints)), len(stage.arm.joints)
        self._model = robot_spec(stage.arm).compile()
        self._data = mujoco.MjData(self._model)
        self.reading: LegReading | None = None
        self.legs_at, self._patience, self._due = -np.inf, safety.STALE, 0.0
        self.lateness: list[float] = []  # s from when each tick was due until its command had gone
        self.fell = False  # a fall ends the session by its tilt

    def poll(self) -> None:
        """Take in whatever has arrived."""
        now = time.monotonic()
        if (reading := self.legs.read()) and (self.reading is None or reading.tick != self.reading.tick):
            self.reading, self.legs_at = reading, now
            self.odometry.update(reading, now)
        if self.reading:
            odometry = self.odometry
            if self.mocap:
                self.mocap.update(odometry, now)
            joints = np.hstack([self.reading.joints, self.board["arm_state"][:, : self._arm_joints]])
            self._state = RobotState(
                odometry.pos_w, odometry.quat_wxyz, odometry.lin_vel_w, self.reading.ang_vel_b, *joints
            )

    def fault(self) -> str | None:
        now = time.monotonic()
        silences = {
            "the Go2": self.legs_at,
            "the arm": self.board["arm_at"],
            "the watchdog": self.board["watchdog_at"],
        }
        for name, heard_at in silences.items():
            if now - heard_at > safety.STALE:
                return f"nothing new came from {name} for {1e3 * safety.STALE:g} ms"
        if self.mocap and now - self.mocap.seen_at > _MOCAP_PATIENCE:
            return f"motion capture gave no usable pose for {_MOCAP_PATIENCE:g} s"
        assert self.reading
        return safety.fault(self.reading, self._state, self.limits.speed)

    def read(self) -> RobotState:
        return self._state

    def measure(self) -> Measurement:
        self._state.to_mujoco(self._data)
        extras = {"clock": self.legs_at, "gripper": float(self.board["gripper"])}
        return Measurement.of_model(self._model, self._data, self._state, **extras)

    def write(self, command: JointCommand) -> None:
        board, servos = self.board, self.limits.servos(command, self._state)
        if servos is None:
            board.stop("the controller gave a command that is not finite")
        elif reason := self.fault():
            board.stop(reason)
        elif time.monotonic() - self._due > self._patience:
            board.stop("the controller missed its deadlines")
        if servos is None or board.stopped:
            raise Stopped
        self.legs.write(servos[:, LEG_JOINTS])
        board["arm_command"][:, : self._arm_joints] = servos[:, ARM_JOINTS]
        if command.gripper is not None:
            board["gripper_command"] = command.gripper
        board["arm_command_at"] = now = time.monotonic()
        board["command_due"], self._command = now + self._patience, command
        self.lateness.append(now - self._due)
        self._due += TICK
        time.sleep(max(self._due - now, 0.0))
        self.poll()

    def take_over(self) -> None:
        """Release the built-in controller, stand up from wherever the joints are, and start the world there."""
        self.legs.release()
        self.poll()
        if self.board.stopped:
            raise Stopped
        self._due, self._arm_rest = time.monotonic(), self._state.joint_pos[ARM_JOINTS]
        self.board["gripper_command"], self.board["command_due"] = (
            self.board["gripper"],
            self._due + safety.STALE,
        )
        self.board["step"] = Step.ARMED
        self._ramp((FOLDED, self._arm_rest), (go2.STANCE, self._stage.arm.home))
        self._hold(0.4)
        self.odometry.restart(self._stage.start_xy)
        if self.mocap:
            self.mocap.align(self.odometry.pos_w)
        self._hold(0.05)

    def lie_down(self) -> None:
        self._ramp((go2.STANCE, self._stage.arm.home), (FOLDED, self._arm_rest))

    def damp(self) -> None:
        """The watchdog does this too; but it may be what has died."""
        if self.board["step"] >= Step.ARMED:
            for _ in range(20):
                self.legs.write(DAMPING)
                time.sleep(TICK)

    def hold_during(self, work: Callable[[], None]) -> None:
        """Keep the robot standing, and watched, while `work` takes its time."""
        self._patience = _HOLDING_PATIENCE
        self._hold(TICK)
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(work)
            while not future.done():
                self._due = time.monotonic()
                self._hold(TICK)
        future.result()
        self._due, self._patience = time.monotonic(), safety.STALE

    def _hold(self, seconds: float) -> None:
        for _ in range(round(seconds / TICK)):
            self.write(self._command)

    def _ramp(self, *poses: tuple[Array, Array | tuple[float, ...]]) -> None:
        """Go through `poses` of legs and arm, from the measured angles and torques, so with no jolt."""
        arm, start, torque = self._stage.arm, self._state.joint_pos, self._state.joint_torque
        kp, kd = (np.r_[np.full(12, leg), rest] for leg, rest in zip(_LEG_GAINS, (arm.kp, arm.kd), strict=True))
        for goal in map(np.concatenate, poses):
            duration = max(np.abs(goal - start).max() / _RAMP_SPEED, _SHORTEST_RAMP)
            for share in smoothstep(np.linspace(0, 1, round(duration / TICK))):
                self.write(JointCommand(start + share * (goal - start), 0 * goal, (1 - share) * torque, kp, kd))
            start, torque = goal, 0 * torque
