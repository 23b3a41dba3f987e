"""The locomotion reward, r+ exp(c r-). The weights below include c."""

import numpy as np

from reco.arrays import Array
from reco.policy.commands import HEIGHT, PITCH
from reco.robot import go2
from reco.robot.interfaces import LEG_JOINTS
from reco.training.physics import Physics
from reco.training.recipe import Stage
from reco.training.shaping import ShapingTerms

FALL_PENALTY = 3.0
_SWING_HEIGHT = 0.06
_LEG_LOWER, _LEG_UPPER = np.array([joint.limits for joint in go2.JOINTS]).T
_FOOTPRINT = go2.feet_b(go2.STANCE)[:, :2]
# Chin and tail: where the trunk meets the ground first.
_TRUNK_POINTS = np.array([np.subtract(go2.CHIN.pos, (0, 0, go2.CHIN.size[0])), (-0.19, 0.0, -0.057)])


def squared(values: Array) -> Array:
    values = values.reshape(len(values), -1)
    return np.einsum("ij,ij->i", values, values)


def body_clearance(physics: Physics) -> Array:
    """(count, 6) heights over the ground of chin, tail and knees, none of which collides in training."""
    knees = go2.feet_b(physics.state.joint_pos[:, LEG_JOINTS], calf_share=0.0)
    trunk = np.broadcast_to(_TRUNK_POINTS, (len(knees), *_TRUNK_POINTS.shape))
    return physics.height_over_ground(np.concatenate([trunk, knees], axis=1))


def gait_penalties(physics: Physics, swing: Array, foot_vel_w: Array, clearance: Array) -> dict[str, Array]:
    """What makes a clean, level trot."""
    state = physics.state
    leg_pos = state.joint_pos[:, LEG_JOINTS]
    on_ground = (physics.clearance < 0.002) | (swing == 0)
    yaw = state.yaw_pitch_roll[:, :1]
    x, y = np.moveaxis(physics.feet_w[..., :2] - state.pos_w[:, None, :2], -1, 0)
    return {
        "swing": 130.0 * squared(np.maximum(physics.clearance, 0.0) - _SWING_HEIGHT * swing**1.5),
        "slip": 0.35 * np.minimum(squared(foot_vel_w[..., :2] * on_ground[..., None]), 3.0),
        "footprint": 1.0 * squared(np.cos(yaw) * x + np.sin(yaw) * y - _FOOTPRINT[:, 0])
        + 3.0 * squared(np.cos(yaw) * y - np.sin(yaw) * x - _FOOTPRINT[:, 1]),
        "roll": 25.0 * state.yaw_pitch_roll[:, 2] ** 2,
        "grounding": 400.0 * squared(np.minimum(clearance - 0.04, 0.0)),
        "joint_limits": 20.0 * squared(leg_pos - np.clip(leg_pos, _LEG_LOWER + 0.12, _LEG_UPPER - 0.12)),
    }


def effort_penalties(physics: Physics, actions: Array, reference_rate: Array) -> dict[str, Array]:
    """What keeps the motion smooth. `actions` (3, count, 12) holds the last three, oldest first."""
    state = physics.state
    tilt_rate = np.c_[state.ang_vel_b[:, 0], state.ang_vel_b[:, 1] - reference_rate[:, PITCH]]
    return {
        "bounce": 1.5 * (state.lin_vel_w[:, 2] - reference_rate[:, HEIGHT]) ** 2,
        "wobble": 0.12 * squared(tilt_rate),
        "torque": 8e-5 * squared(state.joint_torque[:, LEG_JOINTS]),
        "action_rate": 0.008 * squared(actions[2] - actions[1]),
        "action_curvature": 0.008 * squared(actions[2] - 2 * actions[1] + actions[0]),
    }


def reward(
    error: Array, shaping: ShapingTerms, gait: dict[str, Array], effort: dict[str, Array], stage: Stage
) -> tuple[Array, dict[str, Array]]:
    """The reward, and its weighted terms. `error` is the response minus the command."""
    # Holding the posture to its command at once contradicts the reference, so it fades as that comes in.
    posture = 60.0 * error[:, HEIGHT] ** 2 + 12.0 * error[:, PITCH] ** 2
    gains = {
        "velocity": 1.0 * np.exp(-squared(error[:, :2]) / 0.2),
        "yaw_rate": 0.5 * np.exp(-(error[:, 2] ** 2) / 0.3),
        "reference": 2.0 * stage.reference * shaping.reference,
    }
    penalties = {
        **gait,
        **{name: stage.smoothness * value for name, value in effort.items()},
        "posture": (1 - 0.85 * stage.reference) * posture,
        "phase": 0.12 * stage.consistency * shaping.phase,
        "gain": 0.08 * stage.consistency * shaping.gain,
        "domain": 0.10 * stage.consistency * shaping.domain,
    }
    # Scaled so that values stay near 1 for the critic.
    total = 0.1 * sum(gains.values()) * np.exp(-sum(penalties.values()))
    return total, gains | penalties
