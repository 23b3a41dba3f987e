"""Pose topics of ROS 1 and ROS 2 bags, read without ROS."""

from array import array
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reco.errors import RecoError, require_extra
from reco.references.columns import Columns
from reco.references.conventions import Conventions
from reco.references.recording import Table, require_size

_SUFFIXES = (".bag", ".db3", ".mcap")


def _fields(position: str, orientation: str) -> Callable[[Any], tuple[float, ...]]:
    return attrgetter(*(f"{position}.{axis}" for axis in "xyz"), *(f"{orientation}.{axis}" for axis in "xyzw"))


_POSES = {
    "geometry_msgs/msg/Pose": _fields("position", "orientation"),
    "geometry_msgs/msg/PoseStamped": _fields("pose.position", "pose.orientation"),
    "geometry_msgs/msg/PoseWithCovarianceStamped": _fields("pose.pose.position", "pose.pose.orientation"),
    "geometry_msgs/msg/TransformStamped": _fields("transform.translation", "transform.rotation"),
    "nav_msgs/msg/Odometry": _fields("pose.pose.position", "pose.pose.orientation"),
}


def is_bag(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES or (path / "metadata.yaml").is_file()


def _read(reader: Any, given: Conventions) -> Table:
    topics = sorted({link.topic for link in reader.connections if link.msgtype in _POSES and link.msgcount})
    if not topics:
        kinds = ", ".join(kind.rpartition("/")[2] for kind in _POSES)
        raise RecoError(f"none of its topics ({', '.join(reader.topics)}) holds any of: {kinds}.")
    topic = given.pick(topics, "pose topics", "--topic")
    links = [link for link in reader.connections if link.topic == topic and link.msgtype in _POSES]
    require_size(sum(link.msgcount for link in links))
    poses, stamps, received, frames = array("d"), array("q"), array("q"), []
    for link, clock, payload in reader.messages(links):
        message = reader.deserialize(payload, link.msgtype)
        header = getattr(message, "header", None)
        poses.extend(_POSES[link.msgtype](message))
        stamps.append(header.stamp.sec * 10**9 + header.stamp.nanosec if header else 0)
        received.append(clock)
        frames.append(header.frame_id if header else "")
    cells = pd.DataFrame(np.reshape(poses, (-1, 7)), index=range(1, len(frames) + 1))
    cells[7], cells[8], cells[9] = np.asarray(stamps), frames, np.asarray(received)
    conventions = given.with_stated(rotation="xyzw", time_unit="ns")
    columns = Columns(conventions, range(3), range(3, 7), 7, frame_id=8, received=9, notes=(f"topic {topic}",))
    return Table(cells, columns, "message")


def read_bag(path: Path, given: Conventions) -> Table:
    highlevel = require_extra("rosbags.highlevel", "bags", "a ROS bag")
    types = require_extra("rosbags.typesys", "bags", "a ROS bag")
    try:
        # Older ROS 2 bags do not carry their message definitions.
        with highlevel.AnyReader([path], default_typestore=types.get_typestore(types.Stores.LATEST)) as reader:
            return _read(reader, given)
    except (RecoError, OSError):
        raise
    except Exception as error:  # each storage format and compression fails with errors of its own
        raise RecoError(f"damaged, or not a ROS bag ({error}).") from error
