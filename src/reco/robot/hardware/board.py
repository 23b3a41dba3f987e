"""The memory that a session's processes share, and how those processes are started.

Times are `time.monotonic()`, which all processes share. There are no locks, since a process may die
holding one: a reader can at worst mix two successive samples.
"""

import mmap
import os
import pickle
import select
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from enum import IntEnum
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from reco.arrays import ONE_THREAD
from reco.errors import RecoError

ARM_SLOTS = 7
FINISHED = "finished"  # the one reason to stop that is no fault


class Step(IntEnum):
    """From ARMED on the motors are ours, and stopping means damping them."""

    STARTING, CHECKED, CONFIRMED, ARMED, RUNNING, PARKING = range(6)


def shared(path: Path, fields: list[tuple[Any, ...]]) -> Any:
    """A record of `fields` in the file `path`, which the first caller makes, full of zeros."""
    with path.open("a+b") as file:
        file.truncate(size := np.dtype(fields, align=True).itemsize)
        return np.ndarray((), np.dtype(fields, align=True), mmap.mmap(file.fileno(), size))


_FIELDS = [
    *((name, "i8") for name in ("step", "controller_pid", "watchdog_pid")),
    *(
        (name, "f8")
        for name in ("time", "stopped_at", "command_due", "watchdog_at", "arm_at", "arm_command_at")
    ),
    ("arm_command", "f8", (5, ARM_SLOTS)),
    ("arm_state", "f8", (3, ARM_SLOTS)),
    ("gripper_command", "f8"),
    ("gripper", "f8"),
    ("reason", "S600"),
]


class Board:
    """`command_due` is when the controller promises its next command; `time` is the reference's clock."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._record = folder, shared(folder / "board", _FIELDS)

    def __getitem__(self, name: str) -> Any:
        return self._record[name][()]

    def __setitem__(self, name: str, value: Any) -> None:
        self._record[name] = value

    @property
    def stopped(self) -> bool:
        return bool(self["stopped_at"])

    @property
    def reason(self) -> str:
        return str(self["reason"].decode("utf-8", "replace"))

    def stop(self, reason: str) -> None:
        """End the session. The first reason stands."""
        if not self.stopped:
            self["reason"], self["stopped_at"] = reason.encode(), time.monotonic()

    def fail(self, process: str, error: Exception) -> None:
        self.stop(str(error) if isinstance(error, RecoError) else f"{process} failed: {error!r}")

    def watch(self, period: float) -> None:
        """Wait for `period`, and stop the session if its owner has died or its controller is late."""
        if select.select([sys.stdin], [], [], period)[0]:  # the owner never writes again, so this is its end
            self.stop("the notebook's kernel, or the program that started the session, died")
            time.sleep(period)
        if self["step"] >= Step.ARMED and time.monotonic() > self["command_due"]:
            self.stop("the controller missed its deadlines")


def spawn(board: Board, work: Callable[..., None], *arguments: Any) -> "subprocess.Popen[bytes]":
    """Run `work(board, *arguments)` in a process that Ctrl-C does not reach, and that outlives a crash here."""
    job = board.folder / f"{work.__name__}.job"
    job.write_bytes(cloudpickle.dumps((work, arguments)))
    with (board.folder / "messages.txt").open("ab") as messages:
        return subprocess.Popen(
            [sys.executable, "-c", f"from {__name__} import _main; _main()", job],
            stdin=subprocess.PIPE,
            stdout=messages,
            stderr=messages,
            env=os.environ | ONE_THREAD | {"PYTHONSAFEPATH": "1"},
            start_new_session=True,
        )


def _main() -> None:
    job = Path(sys.argv[1])  # written by `spawn` just now, in a folder that only this user can enter
    board = Board(job.parent)
    signal.signal(signal.SIGTERM, lambda *_: board.stop("a process of the session was told to end"))
    try:
        work, arguments = pickle.loads(job.read_bytes())
        work(board, *arguments)
    except Exception as error:
        board.fail(job.stem, error)
        traceback.print_exc()
