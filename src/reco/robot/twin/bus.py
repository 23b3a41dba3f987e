"""What stands in for the arm's CAN bus, and the switches by which faults are injected."""

from typing import Any

from reco.robot.hardware.board import ARM_SLOTS, Board, shared

_FIELDS = [
    ("arm_command", "f8", (5, ARM_SLOTS)),
    ("arm_state", "f8", (3, ARM_SLOTS)),
    *((name, "f8") for name in ("arm_at", "gripper", "gripper_command", "gripper_kp", "damped_at")),
    ("fault", "S24"),
]


def open_bus(board: Board) -> Any:
    """`damped_at` is when legs and arm were both first found damping, after the session had started."""
    return shared(board.folder / "bus", _FIELDS)
