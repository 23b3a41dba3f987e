"""The trunk's pose from a ROS 2 PoseStamped topic, with no ROS installed."""

import numpy as np
from scipy.spatial.transform import Rotation

from reco.arrays import Array
from reco.robot.hardware.messages import PoseStamped
from reco.robot.hardware.network import Network, ros_topic, take
from reco.robot.hardware.odometry import Odometry
from reco.robot.hardware.rig import Rig

TO_Z_UP = {"z": Rotation.identity(), "y": Rotation.from_euler("x", 90, degrees=True)}
_JUMP = (0.25, 0.5)  # m and rad from the odometry, beyond which the tracker has taken other markers for ours


class MotionCapture:
    """Poses are timed by their arrival, less the rig's delay, since trackers' stamps are on other clocks."""

    def __init__(self, network: Network, rig: Rig) -> None:
        self._reader, self._delay = network.reader(ros_topic(rig.mocap_topic), PoseStamped), rig.mocap_delay
        self._world, self._marker_pos = TO_Z_UP[rig.mocap_up].as_matrix(), np.array(rig.marker_pos)
        self._from_marker = Rotation.from_euler("xyz", rig.marker_rpy_deg, degrees=True).as_matrix().T
        self._shift, self._aligned = np.zeros(3), False
        self.pos, self.rotation, self.seen_at = np.zeros(3), np.eye(3), -np.inf
        self._last: list[float] = []

    def update(self, odometry: Odometry, now: float) -> None:
        for sample in take(self._reader):
            point, quat = sample.pose.position, sample.pose.orientation
            values = [point.x, point.y, point.z, quat.x, quat.y, quat.z, quat.w]
            # A tracker that has lost the body sends zeros, NaN, or its last pose again.
            if values == self._last or not (np.isfinite(values).all() and np.linalg.norm(values[3:]) > 0.5):
                return
            self._last = values
            self.rotation = self._world @ Rotation.from_quat(values[3:]).as_matrix() @ self._from_marker
            self.pos = self._world @ values[:3] - self.rotation @ self._marker_pos + self._shift
            if self._aligned:
                error = odometry.error(np.r_[self.pos, self._yaw], now - self._delay)
                if np.linalg.norm(error[:3]) > _JUMP[0] or abs(error[3]) > _JUMP[1]:
                    return
                odometry.correct(error)
            self.seen_at = now

    @property
    def _yaw(self) -> float:
        return float(np.arctan2(self.rotation[1, 0], self.rotation[0, 0]))

    def align(self, pos_w: Array) -> None:
        """From now on, report in the frame in which the trunk is now at `pos_w`, facing along x."""
        turn = Rotation.from_euler("z", -self._yaw).as_matrix()
        self._world, self._shift, self._aligned = turn @ self._world, pos_w - turn @ self.pos, True
