"""The error that geometry forces on any controller, however quick (docs/beyond.md#the-geometric-floor).

The trunk can walk anywhere and face any way, so what limits a pose is its height over the ground and the
tool's elevation. Leaving out the limit of the wrist's roll and the body's bulk only lowers the floor.
"""

from functools import cache

import numpy as np
from scipy.spatial import KDTree

from reco.arrays import Array
from reco.experiments.scoring import rms
from reco.mpc import postures
from reco.policy import commands
from reco.references.trajectory import Trajectory
from reco.robot import go2
from reco.robot.loop import LOG_PERIOD, RUN_OUT
from reco.robot.terrain import Terrain
from reco.robot.x5 import X5

METRES_PER_RADIAN = 0.24  # at which `reco-plus` trades one error for the other
_ELEVATIONS = np.radians(np.arange(-90, 91))
_WRIST_RADIUS = 0.03


@cache
def height_range() -> tuple[Array, Array]:
    """The lowest and highest that the tool can be at each of `_ELEVATIONS`, over the policy's postures."""
    pitch, height = np.meshgrid(np.linspace(commands.LOWER[4], commands.UPPER[4], 14), (-1.0, 1.0))
    trunks = commands.feasible(np.c_[np.zeros((pitch.size, 3)), height.ravel(), pitch.ravel()])[:, 3:]
    shoulder, elbow, bend = np.meshgrid(*(np.linspace(*joint.limits, 41) for joint in X5.joints[1:4]))
    wrist, link4 = (part.ravel() for part in postures.wrist_in_plane(shoulder, elbow, bend))
    lowest, highest = np.full((2, len(_ELEVATIONS)), [[np.inf], [-np.inf]])
    for (height, pitch), facing in ((trunk, facing) for trunk in trunks for facing in (1, -1)):
        tilt = np.exp(-1j * pitch)
        point = postures.MOUNT[0] + facing * wrist.real + 1j * (postures.SHOULDER + wrist.imag)
        z = go2.NOMINAL_HEIGHT + height + (tilt * point).imag
        rise = np.arcsin((tilt * (facing * np.cos(link4) + 1j * np.sin(link4))).imag)
        index = np.searchsorted(_ELEVATIONS, rise - np.radians(0.5))
        np.minimum.at(lowest, index, z)
        np.maximum.at(highest, index, z)
    # Joint 5 swings the tool out of the arm's plane, towards the level.
    level = len(_ELEVATIONS) // 2
    for bound, best in ((lowest, np.minimum), (highest, np.maximum)):
        bound[: level + 1] = best.accumulate(bound[: level + 1])
        bound[level:] = best.accumulate(bound[level:][::-1])[::-1]
    hand = postures.HAND * np.sin(_ELEVATIONS)
    return np.maximum(np.maximum(lowest, _WRIST_RADIUS) + hand, 0.0), highest + hand


def floor(reference: Trajectory, terrain: Terrain) -> dict[str, float]:
    """RMSE of the nearest reachable position, and the two of the nearest reachable pose."""
    poses = reference.at(np.arange(0, reference.duration + RUN_OUT, LOG_PERIOD))
    height = poses.pos[:, 2] - terrain.surface(poses.pos[:, 0], poses.pos[:, 1])[0]
    elevation = np.arcsin(np.clip(poses.rotation.apply([1.0, 0.0, 0.0])[:, 2], -1, 1))
    lowest, highest = height_range()
    wanted = np.c_[height, METRES_PER_RADIAN * elevation]
    edge = np.c_[np.r_[lowest, highest], np.tile(METRES_PER_RADIAN * _ELEVATIONS, 2)]
    outside = (height < np.interp(elevation, _ELEVATIONS, lowest)) | (
        height > np.interp(elevation, _ELEVATIONS, highest)
    )
    gap = outside[:, None] * (wanted - edge[KDTree(edge).query(wanted)[1]])
    return {
        "floor_position_alone_m": rms(height - height.clip(lowest.min(), highest.max())),
        "floor_position_m": rms(gap[:, 0]),
        "floor_orientation_deg": np.degrees(rms(gap[:, 1]) / METRES_PER_RADIAN),
    }
