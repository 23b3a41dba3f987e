"""Injects each fault into a session on the twin, and times how long the robot takes to reach damping."""

import json
import os
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from reco.errors import RecoError, require_choice
from reco.experiments.sessions.log import SessionLog
from reco.experiments.sessions.program import Program
from reco.experiments.sessions.supervisor import run_session
from reco.robot.hardware.board import Board, spawn
from reco.robot.hardware.rig import Rig
from reco.robot.twin.bus import open_bus

_SWITCHED = ("stale state", "stale arm", "tilt", "motor heat", "remote", "non-finite command")
_SIGNALLED = {
    "missed deadlines": ("controller_pid", signal.SIGSTOP),
    "controller's death": ("controller_pid", signal.SIGKILL),
    "watchdog's death": ("watchdog_pid", signal.SIGKILL),
    "interrupt": ("kernel", signal.SIGINT),
    "kernel's death": ("kernel", signal.SIGKILL),
}
FAULTS = (*_SWITCHED, *_SIGNALLED)
COLUMNS = ("fault", "ended", "damping_ms", "samples_kept", "processes_left")
_WALK_TIME, _GRACE = 0.7, 0.3  # s before the fault; s for which a frozen controller stays so


def _kernel(_: Board, program: Program, folder: Path, fault: str) -> None:
    """Plays the notebook's kernel, in a process that may be killed."""

    def inject(board: Board) -> None:
        time.sleep(_WALK_TIME)
        children = [child.pid for child in psutil.Process().children()]
        record = {"fault": fault, "children": children, "scratch": str(board.folder), "at": time.monotonic()}
        (folder / "fault.json").write_text(json.dumps(record), "utf-8")
        if fault in _SWITCHED:
            open_bus(board)["fault"] = fault.encode()
            return
        target, number = _SIGNALLED[fault]
        os.kill(pid := os.getpid() if target == "kernel" else int(board[target]), number)
        if number == signal.SIGSTOP:
            time.sleep(_GRACE)
            os.kill(pid, signal.SIGCONT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        run_session(program, folder, Rig(), once_running=inject)


def inject_fault(program: Program, folder: Path, fault: str) -> None:
    require_choice("fault", fault, FAULTS)
    with tempfile.TemporaryDirectory(prefix="reco-") as scratch:
        with spawn(outer := Board(Path(scratch)), _kernel, program, folder.absolute(), fault) as kernel:
            kernel.wait()
        problem = outer.reason
    if not (folder / "fault.json").exists():
        raise RecoError(f"The session for the fault {fault!r} did not start: {problem or folder}")
    record, orphans = json.loads((folder / "fault.json").read_bytes()), []
    for pid in record["children"]:
        with suppress(psutil.NoSuchProcess):
            orphans.append(psutil.Process(pid))
    _, alive = psutil.wait_procs(orphans, timeout=3)
    left = Path(record.pop("scratch"))
    if left.exists():  # a killed kernel cannot tidy up, nor write down why the session ended
        record["ended"] = Board(left).reason
        shutil.rmtree(left)
    record["processes_left"] = sum(process.status() != psutil.STATUS_ZOMBIE for process in alive)
    (folder / "fault.json").write_text(json.dumps(record), "utf-8")


def read_fault(folder: Path) -> dict[str, Any]:
    log, record = SessionLog.load(folder), json.loads((folder / "fault.json").read_bytes())
    damping = 1e3 * ((log.outcome.get("damped_at") or float("nan")) - record["at"])
    found = log.outcome | record | {"damping_ms": damping, "samples_kept": len(log.samples)}
    return {name: found.get(name) for name in COLUMNS}
