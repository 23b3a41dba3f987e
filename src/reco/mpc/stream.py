"""Shows a controller its reference as a live source would: never more than a second ahead."""

import numpy as np

from reco.mpc.problem import HORIZON
from reco.mpc.update import UPDATE_PERIOD
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import JointCommand, RobotState, StreamController

_PACKET = UPDATE_PERIOD * np.arange(-4, 1)  # stamps of the poses that arrive together, from the newest


class Streamed:
    def __init__(self, controller: StreamController) -> None:
        self._controller = controller
        self.telemetry, self.summary = controller.telemetry, controller.summary

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self._reference, self._newest = reference, reference.time[0] + HORIZON
        self._controller.reset(state, reference.at(np.linspace(reference.time[0], self._newest, 101)))

    def step(self, time: float, state: RobotState) -> JointCommand:
        if time + HORIZON > self._newest + len(_PACKET) * UPDATE_PERIOD - 1e-6:
            self._newest = time + HORIZON
            self._controller.extend(self._reference.at(self._newest + _PACKET))
        return self._controller.step(time, state)
