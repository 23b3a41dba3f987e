"""Ma et al.: a walking policy that is told the wrenches which the MPC's arm plan will cause."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import mujoco
import numpy as np

from reco.arrays import Array
from reco.baselines import wrenches
from reco.baselines.trot import Trot, trot_layout
from reco.mpc.controller import RecoController
from reco.mpc.options import Options
from reco.mpc.problem import ARM, NODES, STEP
from reco.mpc.weights import WITHOUT_IDENTIFICATION, Weights
from reco.policy import gait
from reco.policy.commands import POLICY_PERIOD
from reco.policy.network import Network, contract
from reco.policy.observation import AXIAL, LEG_KD, LEG_KP, VECTOR, Term
from reco.policy.protocol import Actor, Interface
from reco.robot.interfaces import ARM_JOINTS, RobotState
from reco.robot.model import robot_spec
from reco.robot.x5 import X5

_MIDDLE, _COUNT = (wrenches.LOWER + wrenches.UPPER) / 2, len(wrenches.PREVIEW_TIMES)
OBSERVATION = trot_layout(
    Term("wrenches", np.tile(0.6 * (wrenches.UPPER - _MIDDLE), _COUNT), (*VECTOR, *AXIAL) * _COUNT)
)


class MaPolicy(Network):
    METHOD, CONTRACT = "ma", contract(OBSERVATION, gait_hz=gait.FREQUENCY)


class MaObserver(Trot):
    def __init__(self, batch: tuple[int, ...]) -> None:
        super().__init__(OBSERVATION, batch, gait.FREQUENCY)

    def see(self, state: RobotState, velocity: Array, standing: Array, predicted: Array) -> Array:
        offset = (predicted - _MIDDLE).reshape(*predicted.shape[:-2], -1)
        return self.observe(state, velocity, standing, wrenches=offset)


class ForetoldWalking:
    """The policy as a `WalkingPolicy`, which asks `foretell` for the wrenches (5, 6) of the next 0.8 s."""

    def __init__(
        self, policy: Network, foretell: Callable[[RobotState], Array], top_speeds: tuple[float, ...]
    ) -> None:
        self._policy, self._foretell, self.digest = policy, foretell, policy.digest
        ranges = {name: (-top, top) for name, top in zip(("vx", "vy", "yaw_rate"), top_speeds, strict=True)}
        self.interface = Interface(ranges, LEG_KP, LEG_KD, POLICY_PERIOD, gait.FREQUENCY, stands=True)

    def start(self, state: RobotState) -> Actor:
        observer = MaObserver(())

        def act(state: RobotState, command: Array, phase: float, standing: bool) -> Array:
            observer.phase, mode = np.array(phase), np.array(float(standing))
            seen = observer.see(state, command[:3], mode, self._foretell(state))
            return observer.leg_targets(self._policy(seen), mode)

        return act


class ArmWrench:
    """Inverse dynamics: what the moving links exert on the pedestal, in the convention of `wrenches`."""

    def __init__(self) -> None:
        self._model = model = robot_spec(X5).compile()
        model.body_mass[: model.body(X5.links[1].name).id] = model.body_inertia[
            : model.body(X5.links[1].name).id
        ] = 0.0
        self._data, self._force = mujoco.MjData(model), np.zeros(model.nv)
        self._lever = np.cross(np.eye(3), np.add(X5.links[0].pos, X5.links[0].com))

    def __call__(self, quat_wxyz: Array, pos: Array, vel: Array, acceleration: Array) -> Array:
        model, data = self._model, self._data
        data.qpos[3:7], data.qpos[7:][ARM_JOINTS] = quat_wxyz, pos
        data.qvel[6:][ARM_JOINTS], data.qacc[6:][ARM_JOINTS] = vel, acceleration
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
            stage(model, data)
        mujoco.mj_rne(model, data, 1, self._force)
        force_b = -self._force[:3] @ data.xmat[1].reshape(3, 3)
        return np.concatenate([force_b, -self._force[3:6] - self._lever @ force_b])


@dataclass(frozen=True)
class MaSettings:
    # The discrepancy is here a command's change in one node. If that is cheap, the plan rocks the base.
    weights: Weights = field(
        default=replace(WITHOUT_IDENTIFICATION, discrepancy=(200.0, 260.0, 60.0, 40.0, 2.0))
    )
    top_speeds: tuple[float, ...] = (0.8, 0.45, 1.1)
    span: int = 8  # nodes over which the plan's acceleration is taken
    ceiling: float = 1.3


class MaController(RecoController):
    """ReCo's MPC, with a base that is taken to meet its three velocity commands at once."""

    def __init__(self, policy: Network, settings: MaSettings) -> None:
        walking = ForetoldWalking(policy, self.foretell, settings.top_speeds)
        super().__init__(walking, None, settings.weights, Options(ceiling=settings.ceiling))
        self._wrench, self._span = ArmWrench(), settings.span
        self._nodes = np.round(wrenches.PREVIEW_TIMES / STEP).astype(int).clip(max=NODES - 2 - settings.span)

    def foretell(self, state: RobotState) -> Array:
        nodes, speeds = self._nodes, self.planner.inputs[:, -6:]
        rates = (speeds[nodes + self._span] - speeds[nodes]) / (self._span * STEP)
        planned = zip(self.planner.states[nodes, ARM], speeds[nodes], rates, strict=True)
        return np.array([self._wrench(state.quat_wxyz, *node) for node in planned]).clip(
            wrenches.LOWER, wrenches.UPPER
        )
