"""A session's controller process: preflight, the hand-over, the one loop, and lying down again."""

import gc
import json
import os
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reco.experiments.sessions.program import Program
from reco.mpc.update import UPDATE_PERIOD
from reco.references.trajectory import Trajectory
from reco.robot.hardware.board import FINISHED, Board, Step
from reco.robot.hardware.preflight import preflight
from reco.robot.hardware.rig import Rig
from reco.robot.hardware.robot import HardwareRobot, Stopped
from reco.robot.interfaces import TICK, JointCommand, RobotState, SessionController
from reco.robot.journal import Journal
from reco.robot.loop import follow, log_columns
from reco.robot.twin.bus import open_bus

_REST_TIME = 1.0  # s
_RECHECK_AFTER = 2.0  # s spent waiting for the confirmation


class _Paced:
    """Keeps the robot standing while the controller plans, and tells the other processes the time."""

    def __init__(self, controller: SessionController, robot: HardwareRobot, twin_bus: Any) -> None:
        self._controller, self._robot, self._bus = controller, robot, twin_bus
        self.telemetry, self.summary = controller.telemetry, controller.summary

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self._robot.hold_during(lambda: self._controller.reset(state, reference))
        self._robot.lateness.clear()
        self._robot.board["time"], self._robot.board["step"] = reference.time[0], Step.RUNNING

    def step(self, time: float, state: RobotState) -> JointCommand:
        self._robot.board["time"], command = time, self._controller.step(time, state)
        if self._bus is not None and self._bus["fault"] == b"non-finite command":
            return replace(command, torque=np.nan * command.torque)
        return command


def _check(robot: HardwareRobot, folder: Path) -> None:
    checks = preflight(robot)
    (folder / "preflight.json").write_text(json.dumps([check._asdict() for check in checks], indent=1), "utf-8")
    if failed := [check for check in checks if not check.passed]:
        robot.board.stop("preflight failed. " + " ".join(f"{c.check}: {c.found}. {c.remedy}" for c in failed))
        raise Stopped


def _wait_for_confirmation(robot: HardwareRobot, folder: Path) -> None:
    board, checked_at = robot.board, time.monotonic()
    board["step"] = Step.CHECKED
    while board["step"] < Step.CONFIRMED:
        board.watch(0.01)
        if board.stopped:
            raise Stopped
    if time.monotonic() - checked_at > _RECHECK_AFTER:
        _check(robot, folder)


def _deadlines(lateness: list[float]) -> dict[str, float]:
    """A 100 Hz deadline is missed if a cycle's command has not gone by the time that the next is due."""
    late = np.array(lateness[:: round(UPDATE_PERIOD / TICK)] or [0.0])
    return {
        "cycles": len(late),
        "missed_deadlines": int(np.sum(late > UPDATE_PERIOD)),
        "worst_lateness_ms": 1e3 * late.max(),
    }


def controller(board: Board, rig: Rig, program: Program, folder: Path) -> None:
    board["controller_pid"], built = os.getpid(), program.build()
    robot = HardwareRobot(board, rig, program.stage, program.mocap)
    outcome: dict[str, float] = {}
    # A pause to collect garbage would miss deadlines, and so would a planning thread that kept the interpreter.
    gc.freeze()
    sys.setswitchinterval(0.001)
    try:
        _check(robot, folder)
        _wait_for_confirmation(robot, folder)
        robot.take_over()
        paced = _Paced(built, robot, open_bus(board) if rig.is_twin else None)
        with closing(Journal(folder / "samples.csv", log_columns(len(robot.limits.speed)))) as journal:
            try:
                for sample in follow(robot, paced, program.reference, program.lead_in):
                    journal.write(*sample)
            finally:
                lateness = robot.lateness.copy()
        board["step"] = Step.PARKING
        for _ in range(round(_REST_TIME / TICK)):
            robot.write(built.rest(robot.read()))
        robot.lie_down()
        board.stop(FINISHED)
    except Stopped:
        pass
    except Exception as error:
        board.fail("controller", error)
        raise
    finally:
        robot.damp()
        if board["step"] >= Step.RUNNING:
            outcome = _deadlines(lateness) | built.summary()
            (folder / "controller.json").write_text(json.dumps(outcome), "utf-8")
