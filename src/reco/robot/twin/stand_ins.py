"""The calls of the arms' SDKs that the drivers use, answered by the twin, with the SDKs' known refusals."""

import time
from types import SimpleNamespace
from typing import Any

import numpy as np

from reco.arrays import Array
from reco.robot.hardware.board import Board
from reco.robot.twin.bus import open_bus

X5_DAMPING, NERO_DAMPING = np.array([2.0, 2.0, 2.0, 1.0, 1.0, 0.7]), np.array([4.0, 4.0, 3.0, 3.0, 1, 1, 1])


def _powered(board: Board) -> Any:
    bus = open_bus(board)
    while not (bus["arm_at"] or board.stopped):
        time.sleep(0.01)
    return bus


def _damp(bus: Any, kd: Array) -> None:
    bus["arm_command"][1:4], bus["arm_command"][4, : len(kd)], bus["gripper_kp"] = 0.0, kd, 0.0


def _arrays(rows: Array, *names: str, **values: float) -> SimpleNamespace:
    return SimpleNamespace(
        **{name: lambda row=row: row for name, row in zip(names, rows, strict=True)}, **values
    )


def _factory(**settings: Any) -> SimpleNamespace:
    return SimpleNamespace(
        get_instance=lambda: SimpleNamespace(get_config=lambda *_: SimpleNamespace(**settings))
    )


class _X5:
    def __init__(self, bus: Any, settings: Any) -> None:
        if settings.gravity_compensation:
            raise NotImplementedError("The twin has no gravity compensation of the SDK's.")
        self._bus = bus

    def get_joint_state(self) -> Any:
        state = self._bus["arm_state"][:, :6].copy()
        return _arrays(state, "pos", "vel", "torque", gripper_pos=float(self._bus["gripper"]))

    def set_joint_cmd(self, command: Any) -> None:
        self._bus["arm_command"][:3, :6] = command.pos(), command.vel(), command.torque()
        self._bus["gripper_command"] = command.gripper_pos

    def set_gain(self, gain: Any) -> None:
        servos, pos = self._bus["arm_command"][:, :6], self._bus["arm_state"][0, :6]
        if not servos[3].any() and gain.kp().max() > 1 and np.abs(servos[0] - pos).max() > 0.2:
            raise RuntimeError("kp was raised with the target far from the arm.")
        servos[3:], self._bus["gripper_kp"] = (gain.kp(), gain.kd()), gain.gripper_kp

    def set_to_damping(self) -> None:
        _damp(self._bus, X5_DAMPING)


def x5_sdk(board: Board) -> Any:
    bus = _powered(board)
    return SimpleNamespace(
        RobotConfigFactory=_factory(),
        ControllerConfigFactory=_factory(
            gravity_compensation=True, default_gripper_kp=5.0, default_gripper_kd=0.2
        ),
        Arx5JointController=lambda robot, settings, can: _X5(bus, settings),
        JointState=lambda count: _arrays(np.zeros((3, count)), "pos", "vel", "torque"),
        Gain=lambda count: _arrays(np.zeros((2, count)), "kp", "kd"),
    )


class _Nero:
    def __init__(self, bus: Any, firmware: str, driver: str) -> None:
        self._bus, self._firmware, self._driver, self._mode = bus, firmware, driver, "disabled"

    def connect(self, *_: Any) -> None:
        """Nothing to do, as for the two below."""

    disconnect = set_auto_set_motion_mode_enabled = connect

    def has_comm_error(self) -> bool:
        return False

    def get_firmware(self) -> dict[str, str]:
        return {"software_version": self._firmware}

    def enable(self) -> bool:
        self._mode = "p"
        return True

    def set_motion_mode(self, mode: str) -> None:
        self._mode = self._mode if self._mode == "disabled" else mode

    def get_motor_states(self, joint_index: int) -> Any:
        pos, vel, torque = self._bus["arm_state"][:, joint_index - 1].tolist()
        message = SimpleNamespace(position=pos, velocity=vel * (self._firmware >= "1.20"), torque=torque)
        return SimpleNamespace(msg=message, timestamp=float(self._bus["arm_at"]))

    def move_mit(self, joint_index: int, p_des: float, v_des: float, kp: float, kd: float, t_ff: float) -> None:
        if self._driver != (f"v{self._firmware.replace('.', '')}" if self._firmware > "1.10" else "default"):
            raise RuntimeError(f"The driver {self._driver} garbles commands for firmware {self._firmware}.")
        if self._mode == "mit":
            most = 16.0 if self._firmware > "1.10" else (24, 24, 16, 16, 8, 8, 8)[joint_index - 1]
            self._bus["arm_command"][:, joint_index - 1] = p_des, v_des, min(max(t_ff, -most), most), kp, kd

    def electronic_emergency_stop(self) -> None:
        _damp(self._bus, NERO_DAMPING)


def nero_sdk(board: Board, firmware: str = "1.20") -> Any:
    bus = _powered(board)
    return SimpleNamespace(
        create_agx_arm_config=lambda **settings: settings,
        AgxArmFactory=SimpleNamespace(
            create_arm=lambda given: _Nero(bus, firmware, given["firmeware_version"])
        ),
    )
