"""What `reco-plus` adds: closed-form postures, the route, the tool servo, streams, and the geometric floor."""

from dataclasses import replace
from itertools import pairwise, product

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import reco
from reco.experiments import placing, reach, tracking
from reco.experiments.tracking import ControllerSpec
from reco.mpc import postures, route
from reco.mpc.targets import Targets
from reco.policy import commands
from reco.references.trajectory import Trajectory
from reco.robot.domain import Domain
from reco.robot.loop import run
from reco.robot.model import robot_spec
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

LIMITS = np.array([joint.limits for joint in X5.joints]).T
MODEL = robot_spec(X5).compile()


@pytest.fixture(scope="module")
def plus():
    return ControllerSpec.load("reco-plus")


def tool(joints, height=0.0, pitch=0.0):
    data = mujoco.MjData(MODEL)
    data.qpos[2:7], data.qpos[19:] = (height, np.cos(pitch / 2), 0, np.sin(pitch / 2), 0), joints
    mujoco.mj_kinematics(MODEL, data)
    return data.site("tool").xpos.copy(), data.site("tool").xmat.reshape(3, 3).copy()


def test_postures_invert_mujocos_kinematics(rng):
    for joints in rng.uniform(LIMITS[0] + 0.02, np.minimum(LIMITS[1] - 0.02, (9, 9, 2.85, 9, 9, 9)), (50, 6)):
        pos, rotation = tool(joints)
        wrist = pos - postures.HAND * rotation[:, 0] - postures.MOUNT * (1, 1, 0)
        distance = wrist[:2] @ (np.cos(joints[0]), np.sin(joints[0]))
        found = postures.solve(joints[0], distance, wrist[2] - postures.SHOULDER, rotation)
        assert_allclose(found.joints, joints[1:], atol=1e-6)
        assert found.position_error < 1e-8 and found.orientation_error < 1e-6


def test_a_posture_out_of_reach_keeps_to_the_limits_and_owns_its_error(rng):
    for rotation, (bearing, distance, height) in zip(
        Rotation.random(50, rng).as_matrix(), rng.uniform(-0.7, 0.7, (50, 3)), strict=True
    ):
        found = postures.solve(bearing, distance, height, rotation)
        assert (LIMITS[0, 1:] <= found.joints).all() and (found.joints <= LIMITS[1, 1:]).all()
        reached = tool(np.r_[bearing, found.joints])[1]
        assert Rotation.from_matrix(reached.T @ rotation).magnitude() == pytest.approx(
            found.orientation_error, abs=1e-6
        )


def test_the_search_finds_the_cheapest_of_all_its_paths(rng):
    """Against a plain recursion over every predecessor of every state."""
    state, heights, speeds = SimulatedRobot(Terrain.flat()).read(), np.array([0.3]), np.array([0.7, 0.4])
    targets = [
        (
            np.array([0.5 + 0.1 * k, 0.1 * k, 0.6]),
            Rotation.from_rotvec(k * np.array([0.3, 0.2, 0.5])).as_matrix(),
        )
        for k in range(3)
    ]
    stances = [route._stances(*target, heights) for target in targets]
    moves = [route._move_costs(*pair, speeds) for pair in pairwise(stances)]
    stays = [
        route._start_costs(stances[0], state),
        *(route._state_costs(s, *t) for s, t in zip(stances[1:], targets[1:], strict=True)),
    ]

    def cheapest(step, place, yaw):
        options = product(range(len(route._FROM)), (-1, 0, 1)) if step else ()
        ways = (
            moves[step - 1][yaw % 12, n, place]
            + route._TURN * abs(turn)
            + cheapest(step - 1, route._FROM[n, place], (yaw + turn) % 24)
            for n, turn in options
        )
        return stays[step][place, yaw] + min(ways, default=0.0)

    path = route._cheapest_states(targets, state, heights, speeds)
    cost = sum(stay[at] for stay, at in zip(stays, path, strict=True))
    for move, (before, yaw_before), (place, yaw) in zip(moves, path, path[1:], strict=False):
        cost += move[yaw % 12, list(route._FROM[:, place]).index(before), place] + route._TURN * (
            yaw != yaw_before
        )
    assert cost == pytest.approx(cheapest(2, *path[-1]), rel=1e-4)
    near = [
        ((path[-1][0] + step) % 384, (path[-1][1] + turn) % 24) for step, turn in rng.integers(-9, 10, (8, 2))
    ]
    assert all(cheapest(2, *other) >= cost - 1e-4 for other in near)


def test_the_route_walks_round_where_one_second_of_foresight_jams(plus):
    """Pointing down, the tool turns a full circle, which is more than the wrist's roll."""
    motion = reco.Motion.start((0.5, 0, 0.45), (0, 80, 0), speed=0.12).door((0.5, 0, 0), 330)
    planned, streamed = (reco.track(motion, terrain="flat", stream=stream).scores for stream in (False, True))
    assert planned["controller"] == "reco-plus" and planned["success"] and planned["orientation_rmse_deg"] < 3
    assert planned["route_s"] > 0 and streamed["route_s"] == 0 and not streamed["fell"]


def test_a_stream_gives_the_targets_of_the_whole_reference(stroll):
    whole, streamed = Targets(stroll), Targets(stroll.at(np.array([0.0, 0.05])))
    for stamps in np.array_split(stroll.time[2:], 17):
        streamed.extend(stroll.at(stamps))
    for time in (0.0, 0.835, 2.4, 9.0):
        assert_allclose(streamed.window(time), whole.window(time), atol=1e-9)
        assert_allclose(np.hstack(streamed.motion(time)), np.hstack(whole.motion(time)), atol=1e-6)
    assert_allclose(whole.motion(1.5)[2], (0.25, 0, 0.03, 0.1, 0, 0.05), atol=1e-6)
    with pytest.raises(reco.RecoError, match="later than its last"):
        streamed.extend(stroll)


def test_a_streamed_run_cannot_see_past_one_second(plus, stroll):
    terrain = Terrain.flat()
    reference = placing.anchor(stroll, terrain)
    swerving = replace(reference, pos=reference.pos + np.outer(np.maximum(reference.time - 2, 0), (0, 0.3, 0)))
    straight, other = (tracking.simulate(plus, path, terrain, stream=True) for path in (reference, swerving))
    differs = (straight.log.samples != other.log.samples).any(axis=1)
    assert (
        1.0 <= straight.log.samples["time"][differs].min() < 1.2 and straight.scores["position_rmse_m"] < 0.006
    )


def test_the_payload_is_weighed(plus, stroll):
    terrain, controller = Terrain.flat(), plus.build()
    robot = SimulatedRobot(terrain, replace(Domain.nominal(), payload=np.array(1.0)))
    run(robot, controller, placing.anchor(stroll, terrain))
    assert controller._arm.payload == pytest.approx(1.0, abs=0.15)


def test_no_pose_of_the_robot_lies_outside_the_floors_reach(rng):
    lowest, highest = reach.height_range()
    heights = []
    for joints, command in zip(
        rng.uniform(*LIMITS, (3000, 6)), rng.uniform(commands.LOWER, commands.UPPER, (3000, 5)), strict=True
    ):
        height, pitch = commands.feasible(command)[3:]
        pos, rotation = tool(joints, 0.3 + height, pitch)
        index = round(np.degrees(np.arcsin(rotation[2, 0]))) + 90
        if pos[2] - postures.HAND * rotation[2, 0] > 0.03 and pos[2] > 0:
            assert lowest[index] - 0.01 <= pos[2] <= highest[index] + 0.01
        heights.append(pos[2])
    assert max(heights) > highest.max() - 0.08


@pytest.mark.parametrize(("height", "alone"), [(0.6, 0.0), (1.5, 0.18), (-0.1, 0.1)])
def test_the_floor_of_a_level_tool(height, alone):
    still = Trajectory(np.arange(2.0), np.tile((0.5, 0, height), (2, 1)), np.eye(4)[[3, 3]])
    floor = reach.floor(still, Terrain.flat())
    assert floor["floor_position_alone_m"] == pytest.approx(alone, abs=0.005)
    assert floor["floor_position_m"] >= floor["floor_position_alone_m"] and (floor["floor_position_m"] > 0) == (
        alone > 0
    )
