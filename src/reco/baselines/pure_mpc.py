"""Pure MPC: the centroidal plan becomes torques through the whole-body QP. Nothing is learned."""

from dataclasses import dataclass, field

import mujoco
import numpy as np

from reco.arrays import Array
from reco.baselines import centroidal as model
from reco.baselines.centroidal import CentroidalWeights, centroidal_update
from reco.baselines.follower import Follower
from reco.baselines.tool import batched
from reco.mpc.compiled import load_update
from reco.mpc.postures import wrap
from reco.mpc.swing import swing_path
from reco.mpc.update import PREVIEW, UPDATE_PERIOD
from reco.mpc.whole_body import FLOOR_AXES, Contact, Goal, WholeBody
from reco.references.trajectory import Trajectory
from reco.robot import go2
from reco.robot.arm_servo import ArmServo
from reco.robot.interfaces import ARM_JOINTS, FEEDBACK_DELAY, LEG_JOINTS, TICK, JointCommand, RobotState
from reco.robot.model import robot_spec
from reco.robot.x5 import X5

_NODES_PER_STEP = 4
_ITERATIONS = 2
_OPTIMISATION = "-O1"  # -O2 solves a tenth faster, but compiles ten times as long
_SETTLED = 0.75  # share of a swing after which its foothold no longer moves
_MAX_FORCE = 400.0  # N


@dataclass(frozen=True)
class PureMpcSettings:
    weights: CentroidalWeights = field(default_factory=CentroidalWeights)
    updates_per_node: int = 5  # a step has four nodes, so this is a trot of 2.5 Hz and a horizon of 1 s
    lift: float = 0.06  # m
    press: float = 0.008  # m below the estimated ground at which a swing ends
    swing_frequency: float = 24.0  # rad/s
    arm_gain: float = 8.0  # 1/s, on the error of the arm's speeds
    leg_damping: float = 0.5  # N m s/rad
    friction: float = 0.75  # of the QP, which uses the pyramid inside that cone
    ceiling: float = 1.3


class PureMpcController(Follower):
    PERIOD = UPDATE_PERIOD

    def __init__(self, policy: None, settings: PureMpcSettings) -> None:
        self._settings, function = (
            settings,
            load_update(centroidal_update, _ITERATIONS, model.SOURCES, _OPTIMISATION),
        )
        self._solve, self._compiled = batched(function, ()), function.class_name() == "External"
        self._parameters = np.hstack([0.0, 0.0, *vars(settings.weights).values()])
        self._body = WholeBody(robot_spec(X5).compile())
        self._node_ticks = settings.updates_per_node * round(UPDATE_PERIOD / TICK)
        self._step_ticks = _NODES_PER_STEP * self._node_ticks

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        super().reset(state, reference)
        self._body.update(state)
        self._arm, self._torque, self._has_plan = ArmServo(state), state.joint_torque, False
        self._lift_off = self._body.feet_w
        self._landing = self._lift_off.copy()

    def step(self, time: float, state: RobotState) -> JointCommand:
        self._body.update(state, FEEDBACK_DELAY)
        return super().step(time, state)

    @property
    def _standing(self) -> list[int]:
        return list(go2.DIAGONALS[self._ticks // self._step_ticks % 2])

    def _measured(self) -> Array:
        body, data = self._body, self._body.data
        mujoco.mj_subtreeVel(body.model, data)
        now = RobotState.from_mujoco(data.qpos, data.qvel, self._torque)
        trunk = now.pos_w - (0.0, 0.0, self._ground.height), now.yaw_pitch_roll
        momenta = data.subtree_linvel[1], data.subtree_angmom[1] / body.model.body_subtreemass[1]
        arm = self._arm.steady_angles + FEEDBACK_DELAY * (
            self._inputs[0, model.SPEEDS] if self._has_plan else 0.0
        )
        return np.concatenate([*trunk, *momenta, body.feet_w[self._standing, :2].ravel(), arm])

    def _schedule(self, time: float, state: RobotState) -> Array:
        """Nodes keep their places on the gait's clock, so the first one shrinks until it is dropped."""
        nodes = self._ticks // self._node_ticks + np.arange(model.NODES + 1)
        times = TICK * np.maximum(nodes * self._node_ticks - self._ticks, 0)
        rows = np.minimum(np.round(times[:-1] / UPDATE_PERIOD).astype(int), PREVIEW - 1)
        preview = self._targets.preview(time, state.pos_w[:2], self._ground.height, self._settings.ceiling)
        changes, side = nodes[1:] % _NODES_PER_STEP == 0, 1 - 2 * (nodes[:-1] // _NODES_PER_STEP % 2)
        return np.column_stack([preview[rows, :7], np.diff(times), changes, side])

    def _guess(self, measured: Array, targets: Array) -> None:
        """Marching on the spot."""
        self._states, self._inputs = (
            np.tile(measured, (model.NODES, 1)),
            np.zeros((model.NODES - 1, model.INPUTS)),
        )
        front = (go2.HIP_X + 1j * targets[:, model.SIDE] * (go2.HIP_Y + go2.THIGH_Y)) * np.exp(1j * measured[3])
        offsets = np.column_stack([front, -front]).view(float)
        self._states[:, model.FEET] = offsets + np.tile(measured[:2], 2)
        self._inputs[:, model.FOOTHOLDS] = offsets[1:] * targets[:-1, [model.CHANGES]]
        self._inputs[:, [2, 5]] = go2.GRAVITY / 2

    def _update(self, time: float, state: RobotState) -> None:
        measured, targets = self._measured(), self._schedule(time, state)
        if not self._has_plan:
            self._guess(measured, targets)
        elif self._ticks % self._node_ticks == 0:
            # The new last node is the one a whole stride earlier, moved along.
            stride, states = 2 * _NODES_PER_STEP, self._states
            last = states[-1] + states[-stride] - states[-stride - 1]
            self._states, self._inputs = (
                np.vstack([states[1:], last]),
                np.vstack([self._inputs[1:], self._inputs[-stride]]),
            )
        measured[3] = self._states[0, 3] + wrap(measured[3] - self._states[0, 3])
        self._states[0], self._parameters[:2] = measured, self._ground.slopes
        states, inputs, merit = self._solve(self._states, self._inputs, targets, self._parameters)
        self._has_plan = bool(np.isfinite(merit[0] + states.sum() + inputs.sum()))
        if self._has_plan:
            self._states, self._inputs = states.reshape(model.NODES, -1), inputs.reshape(model.NODES - 1, -1)
        else:
            self._failures += 1
            self._guess(measured, targets)
        if self._ticks % self._step_ticks < _SETTLED * self._step_ticks:
            landing = self._states[1 + targets[:, model.CHANGES].argmax(), model.FEET].reshape(2, 2)
            ground = self._ground.height + (landing - state.pos_w[:2]) @ self._ground.slopes
            self._landing[[leg ^ 1 for leg in self._standing]] = np.c_[landing, ground + go2.FOOT_RADIUS]

    def _feet_goals(self, forces: Array) -> tuple[list[Goal], list[Contact]]:
        body, settings, standing = self._body, self._settings, self._standing
        share, duration = self._ticks % self._step_ticks / self._step_ticks, TICK * self._step_ticks
        goals, contacts = [], []
        for leg, centre in enumerate(body.feet_w):
            if leg in standing:
                self._lift_off[leg] = centre
                goals.append(body.planted(leg))
                jacobian, preferred = goals[-1].jacobian, forces[standing.index(leg), 2]
                contacts.append(Contact(jacobian, FLOOR_AXES, settings.friction, _MAX_FORCE, 2.0, preferred))
            else:
                ends = self._lift_off[leg], self._landing[leg]
                path = swing_path(*ends, share, duration, settings.lift, settings.press)
                goals.append(body.swinging(leg, path, settings.swing_frequency, 3.0))
        return goals, contacts

    def _joint_command(self, state: RobotState) -> JointCommand:
        body, settings, data = self._body, self._settings, self._body.data
        mass, dofs = body.model.body_subtreemass[1], body.model.nv
        forces, fastest = (
            mass * self._inputs[0, model.FORCES].reshape(2, 3),
            np.array(settings.weights.max_arm_speed),
        )
        goals, contacts = self._feet_goals(forces)

        # The planned forces fix the rates of both momenta. The trunk's rows of the dynamics give those rates.
        rotation, levers = (
            data.xmat[1].reshape(3, 3),
            self._lift_off[self._standing] - data.qpos[:3] - (0, 0, go2.FOOT_RADIUS),
        )
        moment = levers.T @ forces
        planned = np.concatenate([forces.sum(axis=0), (moment - moment.T)[[1, 2, 0], [2, 0, 1]] @ rotation])
        goals.append(Goal(body.mass_matrix[:6], planned - body.bias[:6], np.repeat([0.01, 0.3], 3)))
        speeds = self._inputs[0, model.SPEEDS].clip(-fastest, fastest)
        arm = self._arm.unloaded(state, speeds)
        goals.append(Goal(np.eye(6, dofs, 18), settings.arm_gain * (speeds - state.joint_vel[ARM_JOINTS]), 1.0))

        leg_vel = state.joint_vel[LEG_JOINTS]
        if solution := body.solve(goals, contacts, np.zeros(dofs)):
            self._torque = solution.torque
            leg_vel = leg_vel + (FEEDBACK_DELAY + TICK) * solution.acceleration[6:18]
        self._failures += solution is None
        return JointCommand(
            np.concatenate([state.joint_pos[LEG_JOINTS], arm.pos]),
            np.concatenate([leg_vel, arm.vel]),
            self._torque,
            np.concatenate([np.zeros(12), arm.kp]),
            np.concatenate([np.full(12, settings.leg_damping), arm.kd]),
        )

    def summary(self) -> dict[str, float]:
        return super().summary() | {"compiled": self._compiled}
