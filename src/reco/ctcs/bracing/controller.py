"""The whole-body controller of a bracing trial. It is never told the load, and feels it through the arm."""

from time import perf_counter

import mujoco
import numpy as np

from reco.arrays import Array
from reco.ctcs.bracing import footwork
from reco.ctcs.bracing.footwork import CRAWL_END, SHIFT_TIME, TROT_START, TROT_STEP, Swing
from reco.ctcs.bracing.trial import APPROACH, LEAN_AT, Trial
from reco.mpc.swing import blend, swing_path
from reco.mpc.whole_body import FLOOR_AXES, Contact, Goal, WholeBody, spring
from reco.references.trajectory import Trajectory
from reco.robot import go2, nero
from reco.robot.interfaces import FEEDBACK_DELAY, TICK, JointCommand, RobotState
from reco.robot.loop import RUN_OUT
from reco.robot.model import robot_spec

# Natural frequencies in rad/s, as high as 10 ms of delay allows.
_OBSERVER, _TOOL, _TRUNK, _SWING, _POSTURE = 25.0, 20.0, 10.0, 24.0, 9.0
_TOOL_WEIGHT, _TRUNK_WEIGHT, _ATTITUDE_WEIGHT = 20.0, 2.0, 1.0
_GAP = 0.012  # m from the surface, at which leaning starts
_LEAN, _LIGHTEST_LEAN = 25.0, 5.0  # N
_STEP_PER_SPEED, _STEP_PER_OFFSET = 0.17, 0.25  # s; m per m
_JOINT_DAMPING = 0.3
_ARM, _ARM_POS = slice(18, None), slice(19, None)  # in MuJoCo's arrays


class BracingController:
    def __init__(self, trial: Trial) -> None:
        self._trial, self._body = trial, WholeBody(robot_spec(trial.arm, *trial.fittings).compile())
        model, data = self._body.model, self._body.data
        self._trunk, self._hand = model.body("trunk").id, model.site("tool").bodyid[0]
        data.qpos = trial.qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        self._footholds, self._posed_com = self._body.feet_w, data.subtree_com[self._trunk].copy()
        self._weight = go2.GRAVITY * model.body_subtreemass[self._trunk]
        self._limits = model.jnt_range[-7:].T + np.array([[0.04], [-0.04]])
        self._time = np.arange(-APPROACH, trial.duration + 2 * RUN_OUT, TICK)
        self._tool_path = [trial.scene.target + trial.tool_offset(self._time)]
        for _ in range(2):
            self._tool_path.append(np.gradient(self._tool_path[-1], TICK, axis=0))
        self._travel = np.zeros((2, len(self._time), 3))
        self._travel[..., 0] = trial.travel(self._time)

    def reset(self, state: RobotState, reference: Trajectory) -> None:
        body = self._body
        body.update(state)
        self._start_joints, self._lift_off = body.data.qpos[_ARM_POS].copy(), body.feet_w
        self._momentum = body.mass_matrix[_ARM] @ body.data.qvel
        self._felt, self._wrench = np.zeros(7), np.zeros(6)
        self._stances = self._crawl_stances(body.data.subtree_com[self._trunk].copy())
        self._torque, self._now, self._failures, self._seconds = state.joint_torque, -APPROACH, 0, [0.0]

    def _crawl_stances(self, com: Array) -> list[Array]:
        """Where the centre of mass is at first, then over the three standing feet during each step."""
        feet, stances = self._lift_off.copy(), [com]
        for leg in footwork.CRAWL_ORDER:
            across = feet[3 - leg]
            middle = (feet.sum(axis=0) - feet[leg] - across) / 2
            stances.append(np.r_[(middle + 0.27 * (across - middle))[:2], com[2]])
            feet[leg] = self._footholds[leg]
        return stances

    def step(self, time: float, state: RobotState) -> JointCommand:
        started, body, self._now = perf_counter(), self._body, time
        body.update(state, FEEDBACK_DELAY)
        row = min(round((time + APPROACH) / TICK), len(self._time) - 1)
        tool = body.jacobian(self._hand, body.data.site_xpos[0])
        self._feel(state, tool)
        goals, contacts = self._feet_goals(time, *self._travel[:, row])
        goals += self._trunk_goals(time, *self._travel[:, row]) + self._arm_goals(time, row, tool[:3])
        if self._leaning(time):
            goal, contact = self._support(time)
            goals, contacts = [*goals, goal], [*contacts, contact]
        applied = tool.T @ self._wrench
        applied[_ARM] = self._felt
        velocity = state.joint_vel
        if solution := body.solve(goals, contacts, applied):
            self._torque, velocity = (
                solution.torque,
                velocity + (FEEDBACK_DELAY + TICK) * solution.acceleration[6:],
            )
        self._failures += solution is None
        self._seconds.append(perf_counter() - started)
        zeros = np.zeros_like(velocity)
        return JointCommand(state.joint_pos, velocity, self._torque, zeros, zeros + _JOINT_DAMPING)

    def rest(self, state: RobotState) -> JointCommand:
        return self.step(self._now + TICK, state)

    def _feel(self, state: RobotState, tool: Array) -> None:
        """A momentum observer: whatever moves the arm's joints, besides their torques, is the load."""
        body = self._body
        self._momentum += TICK * (state.joint_torque[12:] - body.bias[_ARM] + self._felt)
        self._felt = _OBSERVER * (body.mass_matrix[_ARM] @ body.data.qvel - self._momentum)
        arm = tool[:, _ARM]
        self._wrench = np.linalg.solve(arm @ arm.T + np.diag([1e-4] * 3 + [2e-3] * 3), arm @ self._felt)

    def _leaning(self, time: float) -> bool:
        return bool(self._trial.surface) and LEAN_AT <= time < self._trial.duration + RUN_OUT + 0.1

    def _swing(self, time: float) -> Swing | None:
        if time < CRAWL_END:
            return footwork.crawl(time)
        trotting = self._trial.mode == "walking" and TROT_START <= time < self._trial.duration + RUN_OUT
        return footwork.trot(time) if trotting else None

    def _feet_goals(self, time: float, travel: Array, speed: Array) -> tuple[list[Goal], list[Contact]]:
        body, limits, swing = self._body, self._trial.scene.limits, self._swing(time)
        goals, contacts = [], []
        for leg, centre in enumerate(body.feet_w):
            if swing and leg in swing.legs and 0 <= swing.share < 1:
                landing = self._footholds[leg]
                if time >= TROT_START:
                    landing = landing + self._stride(travel, speed, (1 - swing.share) * swing.duration)
                path = swing_path(
                    self._lift_off[leg], landing, swing.share, swing.duration, footwork.LIFT, footwork.PRESS
                )
                goals.append(body.swinging(leg, path, _SWING, 10.0))
                continue
            self._lift_off[leg] = centre
            goals.append(body.planted(leg))
            most = limits.foot_force
            if swing and leg in swing.legs and time < CRAWL_END:  # unload it before it lifts
                most = min(most, 5.0 - 400.0 * swing.share * swing.duration)
            contacts.append(Contact(goals[-1].jacobian, FLOOR_AXES, limits.ground_friction, most, least=2.0))
        return goals, contacts

    def _stride(self, travel: Array, speed: Array, remaining: float) -> Array:
        """From a selected foothold to where a trotting foot lands: ahead, and towards any fall."""
        data = self._body.data
        astray = data.qpos[:3] - self._trial.qpos[:3] - travel
        stride = (
            travel
            + speed * (remaining + TROT_STEP / 2)
            + (1 + _STEP_PER_OFFSET) * astray
            + _STEP_PER_SPEED * (data.qvel[:3] - speed)
        )
        # Two feet balance only if the line between them passes under the weight and the load together.
        force, tool = self._wrench[:3], data.site_xpos[0]
        com = data.subtree_com[self._trunk]
        moment = self._weight * com + tool[2] * force - force[2] * tool + np.cross(self._wrench[3:], (0, 0, 1))
        balance = moment / (self._weight - force[2]) - self._footholds.mean(axis=0) - travel - astray
        if self._trial.surface:
            stride[1], balance[1] = 0.0, min(balance[1] - 0.03, 0.0)
        return (stride + balance) * (1, 1, 0)

    def _trunk_goals(self, time: float, travel: Array, speed: Array) -> list[Goal]:
        body, trial, data = self._body, self._trial, self._body.data
        share = (time - CRAWL_END) / (LEAN_AT - CRAWL_END)
        away = (0.0, -_GAP * bool(trial.surface), 0.0)
        if time < LEAN_AT:
            jacobian = np.empty((3, body.model.nv))
            mujoco.mj_jacSubtreeCom(body.model, data, jacobian, self._trunk)
            if time < CRAWL_END:
                index, since = divmod(max(time + APPROACH, 0.0), SHIFT_TIME + footwork.CRAWL_SWING)
                start, end = self._stances[int(index) : int(index) + 2]
                path = blend(start, end, since / SHIFT_TIME, SHIFT_TIME)
            else:
                path = blend(self._stances[-1], self._posed_com + away, share, LEAN_AT - CRAWL_END)
            pos = data.subtree_com[self._trunk]
        else:
            jacobian, pos = np.eye(3, body.model.nv), data.qpos[:3]
            leaving = np.clip(time - trial.duration - RUN_OUT, 0, 1)
            path = trial.qpos[:3] + travel + 3 * leaving * np.array(away), speed, np.zeros(3)
        weights = np.full(3, _TRUNK_WEIGHT)
        if self._leaning(time):
            weights[1] = 0.0
        moving = Goal(
            jacobian, path[2] + spring(path[0] - pos, path[1] - jacobian @ data.qvel, _TRUNK), weights
        )
        posed, level, error = np.empty(3), np.array([1.0, 0, 0, 0]), np.empty(3)
        mujoco.mju_subQuat(posed, trial.qpos[3:7], level)
        mujoco.mju_quatIntegrate(level, blend(0 * posed, posed, share, 1.0)[0], 1.0)
        mujoco.mju_subQuat(error, level, data.qpos[3:7])
        return [
            moving,
            Goal(np.eye(3, body.model.nv, 3), spring(error, -data.qvel[3:6], 16.0), _ATTITUDE_WEIGHT),
        ]

    def _arm_goals(self, time: float, row: int, tool: Array) -> list[Goal]:
        data, rows = self._body.data, np.eye(7, self._body.model.nv, _ARM.start)
        joints, speeds = data.qpos[_ARM_POS], data.qvel[_ARM]
        duration = CRAWL_END + APPROACH
        pos, vel, _ = blend(
            self._start_joints, self._trial.qpos[_ARM_POS], (time + APPROACH) / duration, duration
        )
        if time < LEAN_AT:
            return [Goal(rows, spring(pos - joints, vel - speeds, 12.0), 1.0)]
        wanted, rate, acceleration = (part[row] for part in self._tool_path)
        pull = acceleration + spring(wanted - data.site_xpos[0], rate - tool @ data.qvel, _TOOL)
        beyond = joints.clip(*self._limits) - joints
        posture = spring(pos - joints, -speeds, _POSTURE) + (beyond != 0) * spring(beyond, -speeds, 15.0)
        return [Goal(tool, pull, _TOOL_WEIGHT), Goal(rows, posture, np.where(beyond, 1.0, 0.003))]

    def _support(self, time: float) -> tuple[Goal, Contact]:
        """Leaning with a small force finds the surface, wherever exactly it is."""
        body, trial = self._body, self._trial
        assert trial.surface
        rotation, origin = body.data.xmat[self._trunk].reshape(3, 3), body.data.qpos[:3]
        up = (nero.FRAME_BOTTOM + nero.FRAME_TOP) / 2
        if trial.surface.height:
            up = (trial.surface.height - origin[2] - nero.FRAME_OFFSET * rotation[2, 1]) / rotation[2, 2]
        jacobian = body.jacobian(self._trunk, origin + rotation @ (0, nero.FRAME_OFFSET, up))[:3]
        axes = np.array([-rotation[:, 1], (1.0, 0, 0), np.cross((1.0, 0, 0), rotation[:, 1])])
        touching = time >= LEAN_AT + 1.0
        sliding = trial.mode == "walking" and time >= TROT_START
        friction = trial.friction * (sliding or touching)
        contact = Contact(
            jacobian,
            axes,
            friction,
            trial.scene.limits.support_force,
            _LIGHTEST_LEAN if touching else _LEAN,
            _LEAN,
            sliding,
        )
        normal = axes[:1] @ jacobian
        return Goal(normal, -25.0 * normal @ body.data.qvel, 100.0), contact

    def telemetry(self) -> dict[str, float]:
        return dict(zip(("felt_x", "felt_y", "felt_z"), self._wrench[:3].tolist(), strict=True))

    def summary(self) -> dict[str, float]:
        return {"solve_ms_median": 1e3 * float(np.median(self._seconds)), "failed_solves": self._failures}
