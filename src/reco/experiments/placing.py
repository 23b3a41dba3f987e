"""Places a user's recording in the simulated world, and checks it there."""

from collections.abc import Sequence
from dataclasses import replace

from scipy.spatial.transform import Rotation

from reco.errors import require_choice, require_number, require_numbers
from reco.references.checks import ROOM_ON_FLAT, Finding, Placement, check_gaps, check_reach
from reco.references.trajectory import Trajectory
from reco.robot.simulator import SimulatedRobot
from reco.robot.terrain import HALF_WIDTH, Terrain

FRAMES = ("anchored", "file")
_EDGE_MARGIN = 0.5  # m


def anchor(reference: Trajectory, terrain: Terrain) -> Trajectory:
    """`reference`, started at the tool of a robot that stands on `terrain`."""
    start = SimulatedRobot(terrain).measure()
    return reference.anchored(start.tool_pos_w, start.tool_quat_xyzw)


def place(
    recording: Trajectory,
    terrain: Terrain,
    frame: str = "anchored",
    offset: Sequence[float] = (0.0, 0.0, 0.0),
    speed: float = 1.0,
    tool_rotation: Sequence[float] = (0.0, 0.0, 0.0),
) -> tuple[Trajectory, list[Finding]]:
    """The reference to follow, timed from 0, and what stands in the way of following it."""
    require_choice("frame", frame, FRAMES)
    speed, shift = require_number("speed", speed, positive=True), require_numbers("offset", offset, 3)
    turn = Rotation.from_euler("xyz", require_numbers("tool_rotation", tool_rotation, 3), degrees=True)
    reference = anchor(recording, terrain) if frame == "anchored" else recording
    quat = (reference.rotation * turn).as_quat() if turn.magnitude() else reference.quat_xyzw
    reference = replace(
        reference, time=(recording.time - recording.time[0]) / speed, pos=reference.pos + shift, quat_xyzw=quat
    )
    room = HALF_WIDTH - _EDGE_MARGIN if terrain.heights.any() else ROOM_ON_FLAT
    placed = Placement(recording.time[0], speed, shift, room, lambda x, y: terrain.surface(x, y)[0])
    return reference, check_gaps(recording) + check_reach(reference, placed)
