import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import solve_ivp

from reco import RecoError
from reco.policy import commands
from reco.policy.loading import policy_path
from reco.policy.network import Policy
from reco.policy.observation import Observer
from reco.policy.walker import Walker
from reco.robot.arm_servo import ArmServo
from reco.robot.interfaces import HOME, RobotState
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain


def test_the_generator_is_exact(rng):
    value, rate, command = rng.uniform(-1, 1, (3, 5))

    def equation(_, state):
        return np.r_[
            state[5:], commands.BANDWIDTH**2 * (command - state[:5]) - 2 * commands.BANDWIDTH * state[5:]
        ]

    expected = solve_ivp(equation, (0, 0.4), np.r_[value, rate], rtol=1e-11, atol=1e-12).y[:, -1]
    for _ in range(20):
        value, rate = commands.advance_reference(value, rate, command, rate_limit=np.inf)
    assert_allclose(np.r_[value, rate], expected, atol=1e-8)


def test_the_generator_ramps_at_its_limit():
    values, rate = [np.zeros(5)], np.zeros(5)
    for _ in range(600):
        value, rate = commands.advance_reference(values[-1], rate, np.full(5, 2.0))
        values.append(value)
    assert_allclose(np.diff(values, axis=0).max(axis=0), commands.RATE_LIMIT * 0.02)
    assert_allclose(values[-1], 2.0, atol=1e-6)


def test_feasible_commands_meet_every_limit(rng):
    command = commands.feasible(rng.uniform(-1, 1, (2000, 5)) * (2, 2, 2, 0.2, 0.6))
    assert np.max(commands.posture_excess(command[:, 3], command[:, 4])) < 1e-12
    assert (command >= commands.LOWER - 1e-12).all() and (command <= commands.UPPER + 1e-12).all()


def test_a_mirrored_robot_half_a_stride_later_gets_mirrored_targets(spec, rng):
    def mirror(joints):
        legs = joints[:12].reshape(4, 3)[[1, 0, 3, 2]] * (-1, 1, 1)
        return np.r_[legs.ravel(), joints[12:] * np.array([-1, 1, 1, 1, -1, -1])[: len(joints) - 12]]

    def targets(state, command, phase):
        observer, trotting = Observer(state), np.array(0.0)
        observer.phase = np.array(phase)
        return observer.act(spec.policy(observer.observe(state, command, trotting)), command, trotting)

    quat, twist, joints = (
        np.r_[1, rng.normal(0, 0.05, 3)],
        rng.normal(0, 0.2, (2, 3)),
        rng.normal(0, 0.1, (3, 18)),
    )
    joints[0] += HOME
    state = RobotState(np.zeros(3), quat / np.linalg.norm(quat), *twist, *joints)
    image = RobotState(
        np.zeros(3), state.quat_wxyz * (1, -1, 1, -1), *twist * [(1, -1, 1), (-1, 1, -1)], *map(mirror, joints)
    )
    command = np.array([0.3, 0.2, 0.5, 0.02, 0.1])
    assert_allclose(
        targets(image, command * (1, -1, -1, 1, 1), 1 + np.pi), mirror(targets(state, command, 1.0)), atol=1e-5
    )


def test_the_policy_cannot_tell_where_it_is():
    state = SimulatedRobot(Terrain.flat()).read()
    moved = replace(state, pos_w=np.array([5.0, -3.0, 2.0]))
    assert_allclose(*(Observer(at).observe(at, np.zeros(5), np.array(0.0)) for at in (state, moved)))


def walk(policy, command, standing=False):
    robot, states = SimulatedRobot(Terrain.flat()), []
    walker, arm = Walker(policy, robot.read()), ArmServo(robot.read())
    for _ in range(600):
        states.append(state := robot.read())
        robot.write(walker.step(state, np.array(command), arm.step(state, np.zeros(6)), standing))
    assert not robot.fell
    return states[300:]


@pytest.mark.parametrize("command", [(0.5, 0, 0, 0.03, 0), (0, -0.3, 0, -0.05, -0.2), (-0.2, 0, 0.8, 0, 0.2)])
def test_the_shipped_policy_follows_all_five_commands(spec, command):
    mean = np.mean(
        [commands.response(state, state.pos_w[2] - 0.3) for state in walk(spec.policy, command)], axis=0
    )
    assert (np.abs(mean - command) < (0.05, 0.05, 0.08, 0.012, 0.04)).all()


def test_it_trots_at_a_zero_command_and_stands_only_when_told(spec):
    def lift(states):
        return np.ptp([state.pos_w[2] - state.sole_depths for state in states], axis=0)

    assert lift(walk(spec.policy, np.zeros(5))).min() > 0.03
    assert lift(walk(spec.policy, (0.5, 0, 0, 0, 0), standing=True)).max() < 0.01


def test_a_policy_file_round_trips(spec, tmp_path):
    spec.policy.save(tmp_path / "copy.npz")
    loaded = Policy.load(tmp_path / "copy.npz")
    assert (loaded.digest, loaded.training) == (spec.policy.digest, spec.policy.training)


@pytest.mark.parametrize(("key", "value"), [("format", 2), ("joint_names", ["knee"]), ("leg_gains", [25, 0.5])])
def test_a_mismatched_policy_is_refused(tmp_path, key, value):
    arrays = dict(np.load(policy_path("reco")))
    arrays["header"] = json.dumps(json.loads(arrays["header"].item()) | {key: value})
    np.savez(tmp_path / "other.npz", **arrays)
    with pytest.raises(RecoError, match=key):
        Policy.load(tmp_path / "other.npz")


def test_damaged_and_pickled_policies_are_refused(tmp_path):
    (tmp_path / "cut.npz").write_bytes(policy_path("reco").read_bytes()[:5000])
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], dtype=object))
    for name in ("cut.npz", "pickled.npz"):
        with pytest.raises(RecoError, match=f"{name}: damaged"):
            Policy.load(tmp_path / name)
