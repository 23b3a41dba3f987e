"""What ends a session, and the bounds that every command is held to."""

from collections.abc import Sequence

import numpy as np

from reco.arrays import Array
from reco.robot.description import Joint
from reco.robot.hardware.legs import BUTTON_B, LegReading
from reco.robot.interfaces import JointCommand, RobotState

STALE = 0.06  # s without news from the legs, the arm or the watchdog, or without a command
MAX_TILT_DEG, MAX_TEMPERATURE = 50.0, 75
_OVERSPEED = 2.0  # times a joint's rated speed; a foot that slips or lands briefly passes the rating
_MAX_GAINS = np.array([[200.0], [5.0]])


def fault(legs: LegReading, state: RobotState, max_speed: Array) -> str | None:
    """Why the robot must not go on from this state, if it must not."""
    if not np.isfinite(np.concatenate([state.pos_w, state.quat_wxyz, state.joint_pos, state.joint_vel])).all():
        return "the robot reported a number that is not finite"
    if legs.buttons & BUTTON_B:
        return "B was pressed on the remote"
    if state.up_b[2] < np.cos(np.radians(MAX_TILT_DEG)):
        return f"the trunk tilted over {MAX_TILT_DEG:g} degrees"
    if (hottest := max(legs.temperatures)) > MAX_TEMPERATURE:
        return f"a leg's motor is at {hottest} C, over {MAX_TEMPERATURE} C"
    if (np.abs(state.joint_vel) > _OVERSPEED * max_speed).any():
        return "a joint ran at over twice its rated speed"
    return None


class Limits:
    def __init__(self, joints: Sequence[Joint]) -> None:
        self.lower, self.upper = np.array([joint.limits for joint in joints]).T
        self.speed, self.torque = np.array([(joint.max_speed, joint.max_torque) for joint in joints]).T

    def servos(self, command: JointCommand, state: RobotState) -> Array | None:
        """(5, joints): `command` within range, speed and, at `state`, torque. None if it is not finite."""
        servos = np.array([command.pos, command.vel, command.torque, command.kp, command.kd])
        if not np.isfinite(servos.sum() + (command.gripper or 0.0)):
            return None
        pos, vel, torque, kp, kd = servos
        pos.clip(self.lower, self.upper, out=pos)
        vel.clip(-self.speed, self.speed, out=vel)
        torque.clip(-self.torque, self.torque, out=torque)
        servos[3:].clip(0.0, _MAX_GAINS, out=servos[3:])
        total = torque + kp * (pos - state.joint_pos) + kd * (vel - state.joint_vel)
        excess = total - total.clip(-self.torque, self.torque)
        # A stiff joint gives way in its target, which stays right as it moves; a soft one in its torque.
        stiff = kp > 1.0
        pos[:] = (pos - stiff * excess / np.maximum(kp, 1.0)).clip(self.lower, self.upper)
        torque -= ~stiff * excess
        return servos
