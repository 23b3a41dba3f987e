"""Runs `reco` as a user would, and says what it cost."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the most that any one of its processes held, sampled five times a second
    messages: str


def reco(folder: Path, *arguments: object) -> Cost:
    command, largest = [Path(sys.executable).with_name("reco"), *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, stdout=messages, stderr=messages)
        while True:
            try:
                status = process.wait(0.2)
                break
            except psutil.TimeoutExpired:
                with suppress(psutil.Error):
                    largest = max(
                        largest, *(each.memory_info().rss for each in (process, *process.children(True)))
                    )
        seconds = time.perf_counter() - started
        messages.seek(0)
        text = messages.read()
    if status:
        raise subprocess.SubprocessError(f"reco {arguments} failed:\n{text}")
    return Cost(seconds, largest / 1e6 or float("nan"), text)
