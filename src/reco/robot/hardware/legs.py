"""The Go2's low-level topics, and the hand-over from its built-in controller."""

import json
import time
from typing import NamedTuple

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError
from reco.robot.go2 import LEGS
from reco.robot.hardware import messages
from reco.robot.hardware.messages import LowCmd, LowState, MotorCmd
from reco.robot.hardware.network import Network, take

COMMAND_TOPIC, STATE_TOPIC = "rt/lowcmd", "rt/lowstate"
# The message's slot for each of our joints.
SLOT_OF = [3 * ("FR", "FL", "RR", "RL").index(leg) + joint for leg in LEGS for joint in range(3)]
BUTTON_B = 1 << 9
SWITCHER, CHECK, RELEASE = "motion_switcher", 1001, 1003
SPORT, LIE_DOWN = "sport", 1005
DAMPING = np.outer([0.0, 0.0, 0.0, 0.0, 3.0], np.ones(12))
_CALL_TIMEOUT, _REPEAT_AFTER, _RELEASE_TRIES = 5.0, 2.0, 5


class LegReading(NamedTuple):
    joints: Array  # (3, 12): position, velocity and torque
    quat_wxyz: Array
    ang_vel_b: Array
    acceleration_b: Array  # as the IMU feels it, so with gravity
    temperatures: list[int]
    buttons: int
    battery: int  # per cent
    tick: int  # ms


def low_command(servos: Array) -> LowCmd:
    """`servos` (5, 12) holds position, velocity, torque, kp and kd, with the joints in our order."""
    motors = [MotorCmd()] * messages.SLOTS
    for slot, values in zip(SLOT_OF, servos.T.tolist(), strict=True):
        motors[slot] = MotorCmd(1, *values)
    command = LowCmd(motor_cmd=motors)
    command.crc = messages.checksum(command)
    return command


def reading(state: LowState) -> LegReading:
    motors, imu = [state.motor_state[slot] for slot in SLOT_OF], state.imu_state
    return LegReading(
        np.array([(motor.q, motor.dq, motor.tau_est) for motor in motors]).T,
        np.array(imu.quaternion),
        np.array(imu.gyroscope),
        np.array(imu.accelerometer),
        [motor.temperature for motor in motors],
        int.from_bytes(bytes(state.wireless_remote[2:4]), "little"),
        state.bms_state.soc,
        state.tick,
    )


def service_topic(service: str, side: str) -> str:
    return f"rt/api/{service}/{side}"


class Legs:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._states, self._commands = (
            network.reader(STATE_TOPIC, LowState),
            network.writer(COMMAND_TOPIC, LowCmd),
        )
        self._services = {
            service: (
                network.writer(service_topic(service, "request"), messages.Request),
                network.reader(service_topic(service, "response"), messages.Response, depth=16),
            )
            for service in (SWITCHER, SPORT)
        }

    def read(self) -> LegReading | None:
        """The newest state, if one has come since the last call."""
        return reading(states[0]) if (states := take(self._states)) else None

    def write(self, servos: Array) -> None:
        self._commands.write(low_command(servos))

    def built_in_mode(self) -> str:
        """The name of the built-in controller that is running, or nothing."""
        return str(json.loads(self._call(SWITCHER, CHECK)).get("name", ""))

    def release(self) -> None:
        """Lay the robot down and stop its built-in controller. Nothing else may be writing commands then."""
        for _ in range(_RELEASE_TRIES):
            if not self.built_in_mode():
                break
            self._call(SPORT, LIE_DOWN)
            self._call(SWITCHER, RELEASE)
            time.sleep(1.0)
        else:
            raise RecoError("The Go2's built-in controller is still running after five requests to stop.")
        others = self._network.reader(COMMAND_TOPIC, LowCmd)
        time.sleep(0.25)
        if take(others):
            raise RecoError(f"Another program is writing {COMMAND_TOPIC}. Stop it first.")

    def _call(self, service: str, api: int) -> str:
        (requests, responses), deadline = self._services[service], time.monotonic() + _CALL_TIMEOUT
        identity = messages.RequestIdentity(time.monotonic_ns(), api)
        send_at = 0.0
        while time.monotonic() < deadline:
            # A request is lost if the robot has not discovered us yet. Repeating any of ours is harmless.
            if time.monotonic() >= send_at:
                requests.write(messages.Request(messages.RequestHeader(identity)))
                send_at = time.monotonic() + _REPEAT_AFTER
            for response in take(responses, 16):
                if response.header.identity.id == identity.id:
                    if code := response.header.status.code:
                        raise RecoError(f"The Go2's {service} service refused call {api}, with code {code}.")
                    return str(response.data)
            time.sleep(0.01)
        raise RecoError(f"The Go2's {service} service did not answer call {api} in {_CALL_TIMEOUT:g} s.")
