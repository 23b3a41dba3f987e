"""Starts a session's processes, asks before a real robot moves, and sees every one of them end."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from reco.errors import RecoError, require_extra
from reco.experiments.sessions.log import FORMAT_VERSION, SessionLog
from reco.experiments.sessions.program import Program
from reco.references.files import write_poses
from reco.robot.hardware.board import FINISHED, Board, Step, spawn
from reco.robot.hardware.rig import Rig
from reco.storage import cache_dir, package_versions

CONFIRMATION = "move the robot"
_TWIN_DOMAINS = range(30, 100)
_POLL, _START_TIME, _EXIT_TIME = 0.02, 120.0, 6.0  # s
Processes = dict[str, "subprocess.Popen[bytes]"]


@contextmanager
def _exclusive(rig: Rig) -> Iterator[Rig]:
    """`rig` with a domain that no other session of this user is on."""
    for domain in random.sample(_TWIN_DOMAINS, len(_TWIN_DOMAINS)) if rig.is_twin else [rig.domain]:
        with ExitStack() as held:
            try:
                held.enter_context(FileLock(cache_dir("sessions") / f"domain-{domain}.lock", timeout=0))
            except Timeout:
                continue
            yield replace(rig, domain=domain)
            return
    raise RecoError("Another session is using this robot.")


def require_keyboard() -> None:
    """A person must be there to confirm: at a terminal, or in a notebook that can ask."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    if not (kernel._allow_stdin if kernel else sys.stdin and sys.stdin.isatty()):
        raise RecoError("A real robot moves only after a typed confirmation. Use JupyterLab or a terminal.")


def _confirmed(program: Program, floor: str) -> bool:
    question = (
        f"Preflight passed. {program.name} will move a REAL robot, with code that has never run on one.\n"
        f"It will lie down, stand up, and go. {floor}\nB on the remote makes it go limp.\n"
        f"Type '{CONFIRMATION}' to start: "
    )
    return input(question).strip() == CONFIRMATION


def _start(board: Board, rig: Rig, program: Program, folder: Path, processes: Processes) -> None:
    from reco.experiments.sessions.control import controller
    from reco.robot.hardware.arms import serve_arm
    from reco.robot.hardware.watchdog import watchdog
    from reco.robot.twin import server, stand_ins

    joints, stand_in = len(program.stage.arm.joints), None
    if rig.is_twin:
        stand_in = stand_ins.x5_sdk if joints == 6 else stand_ins.nero_sdk
        processes["twin"] = spawn(board, server.twin, rig, program.stage, program.seed, folder, program.mocap)
    processes["watchdog"] = spawn(board, watchdog, rig)
    processes["arm's process"] = spawn(board, serve_arm, rig, joints, stand_in)
    processes["controller"] = spawn(board, controller, rig, program, folder)


def _wait(board: Board, processes: Processes, until: Step | None = None, timeout: float = float("inf")) -> None:
    deadline = time.monotonic() + timeout
    while not board.stopped and (until is None or board["step"] < until):
        time.sleep(_POLL)
        for name, process in processes.items():
            if process.poll() is not None:
                board.stop(f"the {name} died")
        if time.monotonic() > deadline:
            board.stop(f"the session was not ready after {timeout:g} s")


def _usage(processes: Processes) -> tuple[float, float, float]:
    """The clock, and the CPU seconds and resident bytes of what would run on a robot."""
    seconds = memory = 0.0
    for name, process in processes.items():
        with suppress(psutil.Error):
            if name != "twin":
                running = psutil.Process(process.pid)
                seconds, memory = seconds + sum(running.cpu_times()[:2]), memory + running.memory_info().rss
    return time.monotonic(), seconds, memory


def _end(processes: Processes) -> None:
    for process in processes.values():
        with process:
            try:
                process.wait(_EXIT_TIME)
            except subprocess.TimeoutExpired:
                process.kill()


def run_session(
    program: Program,
    folder: Path,
    rig: Rig,
    preflight_only: bool = False,
    once_running: Callable[[Board], None] = lambda board: None,
) -> SessionLog:
    """Carry `program` out, logging into the new folder `folder`. A fault ends it in damping, and is logged."""
    if sys.platform != "linux":
        raise RecoError("Sessions need Linux, as the robot's SDKs do.")
    require_extra("cyclonedds", "robot", "A session")
    from reco.robot.hardware.network import configuration

    floor = ""
    if not rig.is_twin:
        configuration(rig)
        if not preflight_only:
            require_keyboard()
            floor = program.rehearse()
    program.build()  # compiles here, where its progress shows
    folder = folder.absolute()
    folder.mkdir(parents=True)
    facts = {"format": FORMAT_VERSION, "name": program.name, "twin": rig.is_twin, "mocap": program.mocap}
    facts |= {"facts": program.facts, "rig": asdict(rig), "versions": package_versions()}
    (folder / "session.json").write_text(json.dumps(facts, indent=1), "utf-8")
    write_poses(folder / "reference.tum", program.reference)

    processes: Processes = {}
    outcome: dict[str, str | float] = {}
    with _exclusive(rig) as rig, tempfile.TemporaryDirectory(prefix="reco-") as scratch:
        board = Board(Path(scratch))
        try:
            _start(board, rig, program, folder, processes)
            _wait(board, processes, Step.CHECKED, _START_TIME)
            if preflight_only:
                board.stop(FINISHED)
            elif not board.stopped and (rig.is_twin or _confirmed(program, floor)):
                board["step"] = Step.CONFIRMED
                _wait(board, processes, Step.RUNNING)
                before = _usage(processes)
                once_running(board)
                _wait(board, processes, Step.PARKING)
                clock, seconds, memory = _usage(processes)
                if not board.stopped:
                    outcome = {
                        "cpu_cores": (seconds - before[1]) / (clock - before[0]),
                        "memory_mb": memory / 1e6,
                    }
                _wait(board, processes)
            board.stop("it was not confirmed")
        finally:
            board.stop("it was interrupted")
            _end(processes)
            shutil.copy(board.folder / "messages.txt", folder)
            (folder / "outcome.json").write_text(json.dumps(outcome | {"ended": board.reason}), "utf-8")
    return SessionLog.load(folder)
