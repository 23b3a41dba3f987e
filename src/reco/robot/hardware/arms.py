"""The X5 and the NERO through their makers' SDKs, in a process of their own, since an SDK can hang or abort."""

import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from reco.arrays import Array
from reco.errors import RecoError
from reco.robot.hardware.board import Board, Step
from reco.robot.hardware.rig import Rig

_PERIOD, _CONNECT_TIME = 0.002, 5.0  # s
Reading = tuple[Array, float, Any]  # (3, joints) state; the gripper's width; and what changes with new data


class X5Driver:
    module, remedy = "arx5_interface", "Run `make setup-robot`."

    def __init__(self, sdk: Any, rig: Rig) -> None:
        robot = sdk.RobotConfigFactory.get_instance().get_config("X5")
        for name in ("gripper_open_readout", "gripper_width"):
            if getattr(rig, name) is not None:
                setattr(robot, name, getattr(rig, name))
        self._settings = sdk.ControllerConfigFactory.get_instance().get_config("joint_controller", 6)
        # Its own compensation takes the arm's base for level. Our commands carry the weight.
        self._settings.gravity_compensation, self._settings.default_preview_time = False, 0.0
        self._sdk, self._arm, self._gains = sdk, sdk.Arx5JointController(robot, self._settings, rig.can), None

    def enable(self) -> None:
        """It is in damping from the start, until a command has stiffness."""

    def read(self) -> Reading:
        state = self._arm.get_joint_state()
        joints = np.array([state.pos(), state.vel(), state.torque()])
        return joints, state.gripper_pos, joints.tobytes()  # the SDK's stamp moves on even if CAN is silent

    def write(self, servos: Array, gripper: float) -> None:
        command = self._sdk.JointState(6)
        command.pos()[:], command.vel()[:], command.torque()[:] = servos[:3, :6]
        command.gripper_pos = gripper
        self._arm.set_joint_cmd(command)  # before the gains: the SDK refuses stiffness far from the target
        if self._gains != (gains := servos[3:, :6].tolist()):
            gain, self._gains = self._sdk.Gain(6), gains
            gain.kp()[:], gain.kd()[:] = gains
            gain.gripper_kp, gain.gripper_kd = (
                self._settings.default_gripper_kp,
                self._settings.default_gripper_kd,
            )
            self._arm.set_gain(gain)

    def damp(self) -> None:
        self._arm.set_to_damping()


class NeroDriver:
    module, remedy = "pyAgxArm", "Install it from the repository agilexrobotics/pyAgxArm."
    _DRIVERS = (((1, 21), "v121"), ((1, 20), "v120"), ((1, 12), "v112"), ((1, 11), "v111"), ((), "default"))
    _SPEED_TIME = 0.008  # s, over which differences of position are smoothed

    def __init__(self, sdk: Any, rig: Rig) -> None:
        def connect(driver: str) -> Any:
            settings = {"firmeware_version": driver, "channel": rig.can, "interface": "socketcan"}
            arm = sdk.AgxArmFactory.create_arm(sdk.create_agx_arm_config(robot="nero", **settings))
            arm.connect()
            return arm

        # Each firmware encodes commands in its own way, so the first connection only asks which it is.
        self._arm = connect("default")
        found = self._until(self._arm.get_firmware, "did not say which firmware it has")
        self._arm.disconnect()
        self._firmware = tuple(map(int, found["software_version"].split(".")))
        self._arm = connect(next(name for least, name in self._DRIVERS if self._firmware >= least))
        self._until(self._motors, "sends no feedback. Before firmware 1.12, switch it on in the arm's web page")
        self._last: tuple[Array, Array] | None = None
        self._speed, self._enabled = np.zeros(7), False

    @staticmethod
    def _until(ask: Callable[[], Any], problem: str) -> Any:
        deadline = time.monotonic() + _CONNECT_TIME
        while not (answer := ask()):
            if time.monotonic() > deadline:
                raise RecoError(f"The NERO {problem}. Check its power and CAN cable.")
            time.sleep(0.01)
        return answer

    def _motors(self) -> list[Any]:
        motors = [self._arm.get_motor_states(joint) for joint in range(1, 8)]
        return motors if None not in motors else []

    def enable(self) -> None:
        self._until(self._arm.enable, "could not be enabled")

    def read(self) -> Reading:
        if self._arm.has_comm_error():
            raise RecoError("the NERO's CAN bus failed")
        motors = self._motors()
        joints = np.array([(motor.msg.position, motor.msg.velocity, motor.msg.torque) for motor in motors]).T
        stamps = np.array([motor.timestamp for motor in motors])
        if self._firmware < (1, 20):  # these always report a speed of 0
            if self._last:
                elapsed = stamps - self._last[1]
                self._speed += (joints[0] - self._last[0] - elapsed * self._speed) / (
                    elapsed + self._SPEED_TIME
                )
            self._last, joints[1] = (joints[0], stamps), self._speed
        return joints, 0.0, stamps.min()

    def write(self, servos: Array, gripper: float) -> None:
        if not self._enabled:
            self._arm.set_motion_mode("mit")
            self._arm.set_auto_set_motion_mode_enabled(False)
            self._enabled = True
        for joint, (pos, vel, torque, kp, kd) in enumerate(servos.T.tolist(), start=1):
            self._arm.move_mit(joint, pos, vel, kp, kd, torque)

    def damp(self) -> None:
        if self._enabled:
            self._arm.electronic_emergency_stop()  # `disable` would drop the arm


DRIVERS: dict[int, Any] = {6: X5Driver, 7: NeroDriver}  # by the number of joints


def serve_arm(board: Board, rig: Rig, joints: int, stand_in: Callable[[Board], Any] | None) -> None:
    """Pass states and commands between the board and the SDK, or the twin's `stand_in` for it."""
    kind = DRIVERS[joints]
    try:
        sdk = stand_in(board) if stand_in else import_module(kind.module)
    except ImportError as error:
        raise RecoError(f"The arm needs {kind.module}. {kind.remedy}") from error
    driver, enabled, last_mark, last_command = kind(sdk, rig), False, None, 0.0
    try:
        while not board.stopped:
            if not enabled and (enabled := board["step"] >= Step.CONFIRMED):
                driver.enable()
            if (sent := board["arm_command_at"]) > last_command:
                driver.write(board["arm_command"].copy(), float(board["gripper_command"]))
                last_command = sent
            board["arm_state"][:, :joints], board["gripper"], mark = driver.read()
            # A resting arm can truly repeat its readings. One that is being carried along cannot.
            if mark != last_mark or board["step"] != Step.RUNNING:
                board["arm_at"], last_mark = time.monotonic(), mark
            board.watch(_PERIOD)
    finally:
        driver.damp()
