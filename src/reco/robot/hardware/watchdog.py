"""Damps the legs once a session stops, whatever has become of the controller."""

import os
import time

from reco.robot.hardware.board import Board, Step
from reco.robot.hardware.legs import COMMAND_TOPIC, DAMPING, low_command
from reco.robot.hardware.messages import LowCmd
from reco.robot.hardware.network import Network
from reco.robot.hardware.rig import Rig

_PERIOD, _DAMPING_TIME = 0.005, 0.5  # s


def watchdog(board: Board, rig: Rig) -> None:
    network = Network(rig)
    commands, damping = network.writer(COMMAND_TOPIC, LowCmd), low_command(DAMPING)
    board["watchdog_pid"] = os.getpid()
    try:
        while not board.stopped:
            board["watchdog_at"] = time.monotonic()
            board.watch(_PERIOD)
    finally:
        # Before that, the built-in controller is holding the robot up, and must not be fought.
        if board["step"] >= Step.ARMED:
            for _ in range(round(_DAMPING_TIME / _PERIOD)):
                commands.write(damping)
                time.sleep(_PERIOD)
