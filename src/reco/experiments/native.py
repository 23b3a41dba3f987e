"""Each baseline at its own job, in the benchmark's world: a broken one would flatter ReCo."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.baselines import wrenches
from reco.baselines.demonstrations import demonstration
from reco.baselines.ma import ForetoldWalking
from reco.baselines.pursuit import PursuitController
from reco.baselines.spec import BaselineSpec
from reco.baselines.tool import Pose
from reco.baselines.workspace import WanderingTarget
from reco.experiments import playback, tracking
from reco.experiments.jobs import run_jobs
from reco.experiments.scoring import rms
from reco.policy.commands import POLICY_PERIOD
from reco.policy.walker import Walker
from reco.references.build import Motion
from reco.references.trajectory import Trajectory
from reco.robot.domain import Domain
from reco.robot.interfaces import JointCommand, RobotState
from reco.robot.loop import LEAD_IN, Log, columns, run
from reco.robot.simulator import SimulatedRobot
from reco.robot.stage import Stage
from reco.robot.terrain import Terrain

SOURCES = (
    *tracking.SOURCES,
    "baselines",
    "references/build.py",
    "experiments/playback.py",
    "experiments/native.py",
)
RUNS = {"quick": 1, "full": 12}
_DURATION = 15.0
_ROWS = round((LEAD_IN + _DURATION) / POLICY_PERIOD) + 2
# The largest speeds, and the seconds for which each is held.
_COMMANDS = {
    "ma": ((0.5, 0.3, 1.0), 5.0),
    "roboduet": ((0.8, 0.5, 1.0), 5.0),
    "visual-wbc": ((0.8, 0.0, 1.0), 3.0),
}


class Requirement(NamedTuple):
    label: str
    column: str
    bound: float | None  # None for "more than the row above"
    how: str = "mean"
    at_least: bool = False


_WALKING = (
    Requirement("position RMSE on its workspace's targets while walking (m)", "position_m", 0.06),
    Requirement("velocity error (m/s)", "velocity_error", 0.15),
)
REQUIREMENTS = {
    "ma": (
        Requirement("velocity error under its training wrenches (m/s)", "velocity_error", 0.1),
        Requirement("the same with the prediction withheld (m/s)", "withheld_error", None, at_least=True),
    ),
    "pure-mpc": (
        Requirement("largest tool error while trotting 5 m (m)", "position_m", 0.05, "max"),
        Requirement("times real time on one core", "real_time_factor", 1.0, "min", at_least=True),
    ),
    "umi": (
        Requirement("position RMSE on held-out demonstrations (m)", "position_m", 0.05),
        Requirement("orientation RMSE (deg)", "orientation_deg", 8.0),
    ),
    "roboduet": _WALKING,
    "visual-wbc": _WALKING,
}


def _row(time: Any) -> Any:
    return np.clip(np.floor((time + LEAD_IN) / POLICY_PERIOD + 1e-6), 0, _ROWS - 1).astype(int)


def _velocities(name: str, rng: np.random.Generator) -> Array:
    tops, hold = _COMMANDS[name]
    return (rng.uniform(-1, 1, (_ROWS, 3)) * tops)[(np.arange(_ROWS) * POLICY_PERIOD // hold).astype(int)]


def _velocity_error(log: Log, velocities: Array) -> float:
    """The mean, with the gait's sway and the steps in the command included."""
    error = log.scored[["base_vx", "base_vy"]].to_numpy() - velocities[_row(log.scored["time"].to_numpy()), :2]
    return float(np.linalg.norm(error, axis=1).mean()) if len(error) else np.nan


class _Wrenched(Stage):
    arm = wrenches.NO_ARM

    def __init__(self, applied: Array) -> None:
        self._applied = applied

    def act(self, model: mujoco.MjModel, data: mujoco.MjData, time: float) -> None:
        rotation = data.xmat[1].reshape(3, 3)
        data.xfrc_applied[-2:] = wrenches.applied_forces(self._applied[_row(time)], rotation)


class _Commanded:
    """Ma et al.'s policy with no planner and no arm."""

    def __init__(self, spec: BaselineSpec, velocities: Array, predicted: Array) -> None:
        assert spec.policy
        self._policy = ForetoldWalking(spec.policy, lambda _: predicted[self._now], spec.settings.top_speeds)
        self._commands, self._now = np.pad(velocities, ((0, 0), (0, 2))), 0

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        self._walker = Walker(self._policy, state)

    def step(self, time: float, state: RobotState) -> JointCommand:
        self._now, none = _row(time), np.zeros(0)
        return self._walker.step(state, self._commands[self._now], JointCommand(none, none, none, none, none))

    def telemetry(self) -> dict[str, float]:
        return {}

    summary = telemetry


def _ma(spec: BaselineSpec, terrain: Terrain, rng: np.random.Generator) -> dict[str, Any]:
    velocities, wrench = _velocities(spec.name, rng), wrenches.RandomWrench(1, rng)
    applied, predicted = map(np.concatenate, zip(*(wrench.advance() for _ in range(_ROWS)), strict=True))

    def walk(told: Array) -> Log:
        robot = SimulatedRobot(terrain, Domain.sample(rng, 0.0, 12), stage=_Wrenched(applied), lead_in=LEAD_IN)
        return run(robot, _Commanded(spec, velocities, told), playback.clock(_DURATION))

    told, withheld = (
        walk(predicted),
        walk(np.broadcast_to((wrenches.LOWER + wrenches.UPPER) / 2, predicted.shape)),
    )
    errors = _velocity_error(told, velocities), _velocity_error(withheld, velocities)
    return {"fell": told.fell, "velocity_error": errors[0], "withheld_error": errors[1]}


def _body_frame(spec: BaselineSpec, terrain: Terrain, rng: np.random.Generator) -> dict[str, Any]:
    controller, velocities = spec.build(), _velocities(spec.name, rng)
    assert isinstance(controller, PursuitController)
    wandering = WanderingTarget(controller.WORKSPACE, 1, rng, travel=(1.0, 3.0), stay=(0.5, 2.0))
    pos, rotation = map(np.concatenate, zip(*(wandering.advance() for _ in range(_ROWS)), strict=True))
    controller.commands = lambda time, _: (velocities[row := _row(time)], Pose(pos[row], rotation[row]))
    log = run(SimulatedRobot(terrain), controller, playback.clock(_DURATION))

    samples, rows = log.scored, _row(log.scored["time"].to_numpy())
    x, y, heading = (
        samples["base_x"],
        samples["base_y"],
        Rotation.from_euler("Z", samples[["base_yaw"]].to_numpy()),
    )
    origin = np.column_stack([x, y, terrain.surface(x.to_numpy(), y.to_numpy())[0]])
    turned = heading.inv() * Rotation.from_quat(
        samples[columns("tool", ("qx", "qy", "qz", "qw"))].to_numpy(copy=True)
    )
    tool = Pose(heading.apply(samples[columns("tool")].to_numpy() - origin, inverse=True), turned.as_matrix())
    distance, angle = tool.error_to(Pose(pos[rows], rotation[rows]))
    errors = {"position_m": rms(distance), "orientation_deg": np.degrees(rms(angle))}
    return {"fell": log.fell, "velocity_error": _velocity_error(log, velocities), **errors}


def _umi(spec: BaselineSpec, terrain: Terrain, rng: np.random.Generator) -> dict[str, Any]:
    scores = tracking.simulate(spec, demonstration(rng), terrain).scores
    errors = {"position_m": scores["position_rmse_m"], "orientation_deg": scores["orientation_rmse_deg"]}
    return {"fell": scores["fell"], **errors}


def _pure_mpc(spec: BaselineSpec, terrain: Terrain, rng: np.random.Generator) -> dict[str, Any]:
    line = Motion.start((0.5, 0.0, 0.6), name="trot").line((5.5, 0.0, 0.6), speed=0.4)
    done = tracking.simulate(spec, line.poses, terrain)
    speed, worst = done.scores["real_time_factor"], float(done.errors["position_m"].max())
    return {"fell": done.log.fell, "position_m": worst, "real_time_factor": speed}


def native_run(spec: BaselineSpec, seed: int, index: int) -> dict[str, Any]:
    """Each run has a terrain of its own."""
    test = {"ma": _ma, "umi": _umi, "pure-mpc": _pure_mpc}.get(spec.name, _body_frame)
    result = test(spec, Terrain.rolling(100 * seed + index), np.random.default_rng([seed, index, 5]))
    samples = spec.policy.training["samples"] if spec.policy else 0
    return {"controller": spec.name, "run": index, "training_samples": samples, **result}


def run_tests(specs: Sequence[BaselineSpec], count: int, seed: int = 0, workers: int = 0) -> pd.DataFrame:
    """`count` runs of each, and four times as many of `umi`'s, which are short."""
    jobs = [
        {"spec": spec, "seed": seed, "index": index}
        for spec in specs
        for index in range(count * (4 if spec.name == "umi" else 1))
    ]
    return pd.DataFrame(run_jobs(native_run, jobs, SOURCES, workers))


def native_table(runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, own in runs.groupby("controller", sort=False):
        falls, value = own["fell"].sum(), np.nan
        for label, column, bound, how, at_least in REQUIREMENTS[str(name)]:
            bound, value = value if bound is None else bound, own[column].agg(how)
            passes = value > bound if at_least else value <= bound
            required = f"{'over' if at_least else 'at most'} {bound:.3g}"
            rows.append(
                (name, label, f"{value:.3g}", required, f"{falls} in {len(own)}", "yes" if passes else "no")
            )
    return pd.DataFrame(rows, columns=["Baseline", "Test", "Measured", "Required", "Falls", "Met"]).set_index(
        "Baseline"
    )
