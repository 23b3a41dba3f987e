"""The Go2's own computer as the twin plays it: the built-in controller, its two services, and the CRC."""

import json

import numpy as np

from reco.arrays import Array
from reco.robot import go2
from reco.robot.hardware import legs, messages
from reco.robot.hardware.network import Network, take
from reco.robot.hardware.robot import FOLDED
from reco.robot.twin.world import STEP, Sensed

_LIE_DOWN_TIME, _UNKNOWN_CALL = 0.8, 3203


class Onboard:
    """`servos` (5, 12) is the command in force. It stays so until another comes, which is the worst case."""

    def __init__(self, network: Network) -> None:
        self._commands = network.reader(legs.COMMAND_TOPIC, messages.LowCmd, depth=8)
        self._states = network.writer(legs.STATE_TOPIC, messages.LowState)
        self._services = {
            service: (
                network.reader(legs.service_topic(service, "request"), messages.Request, depth=8),
                network.writer(legs.service_topic(service, "response"), messages.Response),
            )
            for service in (legs.SWITCHER, legs.SPORT)
        }
        self._state = messages.LowState(bms_state=messages.BmsState(soc=90))
        self.servos: Array = np.array([go2.STANCE, *np.outer((0.0, 0.0, 120.0, 5.0), np.ones(12))])
        self._mode, self._lying = "normal", 0.0
        self._pending: messages.Request | None = None
        self.counts = {"commands": 0, "bad_checksums": 0, "commands_before_release": 0}

    def receive(self) -> None:
        for command in take(self._commands, 8):
            self.counts["commands"] += 1
            if command.crc != messages.checksum(command):
                self.counts["bad_checksums"] += 1
            elif self._mode:
                self.counts["commands_before_release"] += 1
            else:
                motors = [command.motor_cmd[slot] for slot in legs.SLOT_OF]
                self.servos = np.array(
                    [(m.q, m.dq, m.tau, m.kp, m.kd) if m.mode else (0,) * 5 for m in motors]
                ).T
        if self._pending:
            self._lying = min(self._lying + STEP / _LIE_DOWN_TIME, 1.0)
            self.servos[0] = go2.STANCE + self._lying * (FOLDED - go2.STANCE)
            if self._lying == 1.0:
                self._reply(legs.SPORT, self._pending)
                self._pending = None

    def serve(self) -> None:
        for service, (requests, _) in self._services.items():
            for request in take(requests, 8):
                call = service, request.header.identity.api_id
                if call == (legs.SPORT, legs.LIE_DOWN) and self._mode:
                    self._pending = request
                elif call == (legs.SWITCHER, legs.CHECK):
                    self._reply(service, request, json.dumps({"form": "0", "name": self._mode}))
                elif call == (legs.SWITCHER, legs.RELEASE):
                    self._mode, self.servos = "", legs.DAMPING.copy()
                    self._reply(service, request)
                else:
                    self._reply(service, request, code=_UNKNOWN_CALL)

    def _reply(self, service: str, request: messages.Request, data: str = "", code: int = 0) -> None:
        header = messages.ResponseHeader(request.header.identity, messages.ResponseStatus(code))
        self._services[service][1].write(messages.Response(header, data))

    def publish(self, sensed: Sensed, tick: int, temperature: int, buttons: int) -> None:
        state, imu = self._state, self._state.imu_state
        for slot, values in zip(legs.SLOT_OF, sensed.joints.T.tolist(), strict=False):
            motor = state.motor_state[slot]
            (motor.q, motor.dq, motor.tau_est), motor.temperature = values, temperature
        imu.quaternion, imu.gyroscope, imu.accelerometer = (part.tolist() for part in sensed[1:4])
        state.tick, state.wireless_remote = tick, bytes(2) + buttons.to_bytes(2, "little") + bytes(36)
        self._states.write(state)
