"""The one control loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reco.arrays import Array
from reco.references.trajectory import Trajectory
from reco.robot.interfaces import JOINT_NAMES, TICK, Controller, Measurement, Robot

LOG_PERIOD = 0.02
LEAD_IN, RUN_OUT = 2.0, 1.0  # s before and after the reference
QUATERNION = ("qx", "qy", "qz", "qw")
Sample = tuple[Array, dict[str, float]]  # the values of `log_columns`, and others by name
_TICKS_PER_SAMPLE = round(LOG_PERIOD / TICK)


def columns(prefix: str, suffixes: str | tuple[str, ...] = "xyz") -> list[str]:
    return [f"{prefix}_{suffix}" for suffix in suffixes]


def log_columns(joints: int) -> list[str]:
    names = (*JOINT_NAMES, "arm_joint7")[:joints]
    return [
        "time",
        *columns("tool"),
        *columns("tool", QUATERNION),
        *columns("tool_vel"),
        *columns("base"),
        *columns("base", ("yaw", "pitch", "roll")),
        *columns("base_vel"),
        *columns("base", ("vx", "vy", "yaw_rate")),
        *columns("pos", names),
        *columns("torque", names),
    ]


def log_row(time: float, measured: Measurement) -> Array:
    state, tool = measured.state, (measured.tool_pos_w, measured.tool_quat_xyzw, measured.tool_vel_w)
    base = state.pos_w, state.yaw_pitch_roll, state.lin_vel_w, state.lin_vel_h[:2], state.ang_vel_b[2:]
    return np.concatenate([[time], *tool, *base, state.joint_pos, state.joint_torque])


@dataclass(frozen=True)
class Log:
    """A run at 50 Hz, lead-in included (at negative times). docs/formats.md lists the columns."""

    samples: pd.DataFrame
    fell: bool
    summary: dict[str, float]

    @property
    def scored(self) -> pd.DataFrame:
        """The samples from time 0 on."""
        return self.samples[self.samples["time"] >= 0]


def tool_path(samples: pd.DataFrame) -> Trajectory:
    quat = samples[columns("tool", QUATERNION)].to_numpy()
    return Trajectory(samples["time"].to_numpy(), samples[columns("tool")].to_numpy(), quat)


def follow(robot: Robot, controller: Controller, reference: Trajectory, lead_in: float) -> Iterator[Sample]:
    """Lead the tool to `reference`, which starts at time 0, and follow it to 1 s past its end, or a fall."""
    start = robot.measure()
    first_tick = -_TICKS_PER_SAMPLE * round(lead_in / LOG_PERIOD)
    last_tick = _TICKS_PER_SAMPLE * int(np.ceil((reference.duration + RUN_OUT) / LOG_PERIOD - 1e-6))
    controller.reset(robot.read(), reference.with_lead_in(start.tool_pos_w, start.tool_quat_xyzw, lead_in))
    for tick in range(first_tick, last_tick + 1):
        time = round(tick * TICK, 6)
        command = controller.step(time, robot.read())
        if reference.gripper is not None:
            command = replace(command, gripper=float(np.interp(time, reference.time, reference.gripper)))
        if tick % _TICKS_PER_SAMPLE == 0:
            truth = robot.measure()
            yield log_row(time, truth), controller.telemetry() | truth.extras
            if robot.fell:
                return
        robot.write(command)


def run(
    robot: Robot,
    controller: Controller,
    reference: Trajectory,
    lead_in: float = LEAD_IN,
    on_sample: Callable[[], object] = lambda: None,
) -> Log:
    """`follow` to the end, and keep the samples."""
    rows, named = [], []
    for row, values in follow(robot, controller, reference, lead_in):
        rows.append(row)
        named.append(values)
        on_sample()
    samples = pd.DataFrame(np.array(rows), columns=log_columns(len(robot.read().joint_pos)))
    return Log(samples.join(pd.DataFrame(named)), bool(robot.fell), controller.summary())
