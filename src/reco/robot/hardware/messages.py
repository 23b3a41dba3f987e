"""The Go2's DDS types, ROS 2's PoseStamped, and the checksum of a motor command.

Names and the order of fields are the wire format. Cyclone reads these annotations at run time.
"""

# mypy: disable-error-code="valid-type, name-defined, call-arg"

import struct
import zlib
from dataclasses import dataclass, field
from typing import Any

from cyclonedds.idl import IdlStruct
from cyclonedds.idl.annotations import autoid, final
from cyclonedds.idl.types import (
    array,
    float32,
    float64,
    int16,
    int32,
    int64,
    sequence,
    uint8,
    uint16,
    uint32,
)

_GO, _API = "unitree_go.msg.dds_.", "unitree_api.msg.dds_."
SLOTS = 20  # for motors, of which a Go2 has 12


def _zeros(count: int) -> Any:
    return field(default_factory=lambda: [0] * count)


def _many(kind: Any, count: int) -> Any:
    return field(default_factory=lambda: [kind() for _ in range(count)])


def _message(kind: Any) -> Any:
    return dataclass(final(autoid("sequential")(kind)))


@_message
class MotorCmd(IdlStruct, typename=_GO + "MotorCmd_"):
    mode: uint8 = 0
    q: float32 = 0.0
    dq: float32 = 0.0
    tau: float32 = 0.0
    kp: float32 = 0.0
    kd: float32 = 0.0
    reserve: array[uint32, 3] = _zeros(3)


@_message
class BmsCmd(IdlStruct, typename=_GO + "BmsCmd_"):
    off: uint8 = 0
    reserve: array[uint8, 3] = bytes(3)


@_message
class LowCmd(IdlStruct, typename=_GO + "LowCmd_"):
    head: array[uint8, 2] = b"\xfe\xef"
    level_flag: uint8 = 0xFF
    frame_reserve: uint8 = 0
    sn: array[uint32, 2] = _zeros(2)
    version: array[uint32, 2] = _zeros(2)
    bandwidth: uint16 = 0
    motor_cmd: array[MotorCmd, SLOTS] = _many(MotorCmd, SLOTS)
    bms_cmd: BmsCmd = field(default_factory=BmsCmd)
    wireless_remote: array[uint8, 40] = bytes(40)
    led: array[uint8, 12] = bytes(12)
    fan: array[uint8, 2] = bytes(2)
    gpio: uint8 = 0
    reserve: uint32 = 0
    crc: uint32 = 0


@_message
class IMUState(IdlStruct, typename=_GO + "IMUState_"):
    quaternion: array[float32, 4] = _zeros(4)
    gyroscope: array[float32, 3] = _zeros(3)
    accelerometer: array[float32, 3] = _zeros(3)
    rpy: array[float32, 3] = _zeros(3)
    temperature: uint8 = 0


@_message
class MotorState(IdlStruct, typename=_GO + "MotorState_"):
    mode: uint8 = 0
    q: float32 = 0.0
    dq: float32 = 0.0
    ddq: float32 = 0.0
    tau_est: float32 = 0.0
    q_raw: float32 = 0.0
    dq_raw: float32 = 0.0
    ddq_raw: float32 = 0.0
    temperature: uint8 = 0
    lost: uint32 = 0
    reserve: array[uint32, 2] = _zeros(2)


@_message
class BmsState(IdlStruct, typename=_GO + "BmsState_"):
    version_high: uint8 = 0
    version_low: uint8 = 0
    status: uint8 = 0
    soc: uint8 = 0
    current: int32 = 0
    cycle: uint16 = 0
    bq_ntc: array[uint8, 2] = bytes(2)
    mcu_ntc: array[uint8, 2] = bytes(2)
    cell_vol: array[uint16, 15] = _zeros(15)


@_message
class LowState(IdlStruct, typename=_GO + "LowState_"):
    head: array[uint8, 2] = b"\xfe\xef"
    level_flag: uint8 = 0
    frame_reserve: uint8 = 0
    sn: array[uint32, 2] = _zeros(2)
    version: array[uint32, 2] = _zeros(2)
    bandwidth: uint16 = 0
    imu_state: IMUState = field(default_factory=IMUState)
    motor_state: array[MotorState, SLOTS] = _many(MotorState, SLOTS)
    bms_state: BmsState = field(default_factory=BmsState)
    foot_force: array[int16, 4] = _zeros(4)
    foot_force_est: array[int16, 4] = _zeros(4)
    tick: uint32 = 0
    wireless_remote: array[uint8, 40] = bytes(40)
    bit_flag: uint8 = 0
    adc_reel: float32 = 0.0
    temperature_ntc1: uint8 = 0
    temperature_ntc2: uint8 = 0
    power_v: float32 = 0.0
    power_a: float32 = 0.0
    fan_frequency: array[uint16, 4] = _zeros(4)
    reserve: uint32 = 0
    crc: uint32 = 0


@_message
class RequestIdentity(IdlStruct, typename=_API + "RequestIdentity_"):
    id: int64
    api_id: int64


@_message
class RequestLease(IdlStruct, typename=_API + "RequestLease_"):
    id: int64 = 0


@_message
class RequestPolicy(IdlStruct, typename=_API + "RequestPolicy_"):
    priority: int32 = 0
    noreply: bool = False


@_message
class RequestHeader(IdlStruct, typename=_API + "RequestHeader_"):
    identity: RequestIdentity
    lease: RequestLease = field(default_factory=RequestLease)
    policy: RequestPolicy = field(default_factory=RequestPolicy)


@_message
class Request(IdlStruct, typename=_API + "Request_"):
    header: RequestHeader
    parameter: str = "{}"
    binary: sequence[uint8] = _zeros(0)


@_message
class ResponseStatus(IdlStruct, typename=_API + "ResponseStatus_"):
    code: int32


@_message
class ResponseHeader(IdlStruct, typename=_API + "ResponseHeader_"):
    identity: RequestIdentity
    status: ResponseStatus


@_message
class Response(IdlStruct, typename=_API + "Response_"):
    header: ResponseHeader
    data: str = ""
    binary: sequence[uint8] = _zeros(0)


@_message
class Time(IdlStruct, typename="builtin_interfaces.msg.dds_.Time_"):
    sec: int32
    nanosec: uint32


@_message
class Header(IdlStruct, typename="std_msgs.msg.dds_.Header_"):
    stamp: Time
    frame_id: str


@_message
class Point(IdlStruct, typename="geometry_msgs.msg.dds_.Point_"):
    x: float64
    y: float64
    z: float64


@_message
class Quaternion(IdlStruct, typename="geometry_msgs.msg.dds_.Quaternion_"):
    x: float64
    y: float64
    z: float64
    w: float64


@_message
class Pose(IdlStruct, typename="geometry_msgs.msg.dds_.Pose_"):
    position: Point
    orientation: Quaternion


@_message
class PoseStamped(IdlStruct, typename="geometry_msgs.msg.dds_.PoseStamped_"):
    header: Header
    pose: Pose


_IMAGE = struct.Struct("<2s2B4IH2x" + "B3x5f3I" * SLOTS + "B3s40s12s2sBxI")
_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def crc32(image: bytes) -> int:
    """Unitree's CRC: little-endian words, top bit first. Reversing each word's bits makes it zlib's."""
    words = struct.unpack(f"<{len(image) // 4}I", image)
    reflected = struct.pack(f">{len(words)}I", *words).translate(_REVERSED_BITS)
    return int(f"{zlib.crc32(reflected) ^ 0xFFFFFFFF:032b}"[::-1], 2)


def checksum(command: LowCmd) -> int:
    """It covers the message as C lays it out in memory, which differs from its bytes on the wire."""
    c = command
    motors = (part for m in c.motor_cmd for part in (m.mode, m.q, m.dq, m.tau, m.kp, m.kd, *m.reserve))
    head = bytes(c.head), c.level_flag, c.frame_reserve, *c.sn, *c.version, c.bandwidth
    tail = map(bytes, (c.bms_cmd.reserve, c.wireless_remote, c.led, c.fan))
    return crc32(_IMAGE.pack(*head, *motors, c.bms_cmd.off, *tail, c.gpio, c.reserve))
