"""The one control loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reco.references.trajectory import Trajectory
from reco.robot.interfaces import JOINT_NAMES, TICK, Controller, Robot

LOG_PERIOD = 0.02
LEAD_IN, RUN_OUT = 2.0, 1.0  # s before and after the reference
QUATERNION = ("qx", "qy", "qz", "qw")
_TICKS_PER_SAMPLE = round(LOG_PERIOD / TICK)


def columns(prefix: str, suffixes: str | tuple[str, ...] = "xyz") -> list[str]:
    return [f"{prefix}_{suffix}" for suffix in suffixes]


_COLUMNS = [
    "time",
    *columns("tool"),
    *columns("tool", QUATERNION),
    *columns("tool_vel"),
    *columns("base"),
    *columns("base", ("yaw", "pitch", "roll")),
    *columns("base_vel"),
    *columns("base", ("vx", "vy", "yaw_rate")),
    *columns("pos", JOINT_NAMES),
    *columns("torque", JOINT_NAMES),
]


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


def run(
    robot: Robot,
    controller: Controller,
    reference: Trajectory,
    lead_in: float = LEAD_IN,
    on_sample: Callable[[], object] = lambda: None,
) -> Log:
    """Lead the tool to `reference`, which starts at time 0, and follow it to 1 s past its end, or a fall."""
    start = robot.measure()
    first_tick = -_TICKS_PER_SAMPLE * round(lead_in / LOG_PERIOD)
    last_tick = _TICKS_PER_SAMPLE * int(np.ceil((reference.duration + RUN_OUT) / LOG_PERIOD - 1e-6))
    controller.reset(robot.read(), reference.with_lead_in(start.tool_pos_w, start.tool_quat_xyzw, lead_in))
    rows, telemetry = [], []
    for tick in range(first_tick, last_tick + 1):
        time = round(tick * TICK, 6)
        command = controller.step(time, robot.read())
        if tick % _TICKS_PER_SAMPLE == 0:
            truth = robot.measure()
            state = truth.state
            tool = truth.tool_pos_w, truth.tool_quat_xyzw, truth.tool_vel_w
            base = state.pos_w, state.yaw_pitch_roll, state.lin_vel_w, state.lin_vel_h[:2], state.ang_vel_b[2:]
            rows.append(np.concatenate([[time], *tool, *base, state.joint_pos, state.joint_torque]))
            telemetry.append(controller.telemetry())
            on_sample()
            if fell := robot.fell:
                break
        robot.write(command)
    samples = pd.DataFrame(np.array(rows), columns=_COLUMNS).join(pd.DataFrame(telemetry))
    return Log(samples, bool(fell), controller.summary())
