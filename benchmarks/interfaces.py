"""Each feature as a command and from Python, on small and large inputs. It starts from an empty cache.

A command's time includes starting Python. A function is timed in a process that has already imported it.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from command import reco as command
from scipy.spatial.transform import Rotation

import reco
from reco.experiments.tracking import NAMES, load_controller
from reco.references.files import read_recording


def _recording(path: Path, seconds: float, rate: float) -> Path:
    """A wandering hand, which nothing was tuned to."""
    stamps, rng = np.arange(0, seconds, 1 / rate), np.random.default_rng(2027)
    waves = np.sin(2 * np.pi * rng.uniform(0.02, 0.12, 6) * stamps[:, None])
    pos, turn = (0.0, 0.0, 0.6) + waves[:, :3] * (0.4, 0.3, 0.15), Rotation.from_rotvec(0.35 * waves[:, 3:])
    table = pd.DataFrame(
        np.c_[stamps, pos, turn.as_quat()], columns=["t", "x", "y", "z", "qx", "qy", "qz", "qw"]
    )
    table.to_csv(path, index=False, float_format="%.6f")
    return path


def _seconds(function: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def _rows(folder: Path) -> Any:
    """(what, a command's arguments, seconds from Python); either may be missing."""
    short, long = _recording(folder / "short.csv", 5, 100), _recording(folder / "long.csv", 45, 200)
    track, contact, train, identify, figures = reco.track, reco.contact, reco.train, reco.identify, reco.figures
    yield "Help", ["--help"], None
    yield "Track 5 s, first time: compiles the MPC", ["track", short], None
    yield (
        "Track 5 s with pure-mpc, first time: compiles its MPC",
        ["track", short, "--controller", "pure-mpc"],
        None,
    )
    yield "Load the compiled MPC", None, _seconds(load_controller("reco").build)
    for name in NAMES:
        yield (
            f"Track 5 s with {name}",
            ["track", short, "--controller", name],
            _seconds(track, short, controller=name),
        )
    for name in NAMES:
        arguments = ["track", long] if name == "reco-plus" else None
        yield f"Track 45 s with {name}", arguments, _seconds(track, long, controller=name)
    yield "Read 5 s at 100 Hz", None, _seconds(read_recording, short)
    yield "Read 10 min at 1 kHz", None, _seconds(read_recording, _recording(folder / "huge.csv", 600, 1000))

    load = ["contact", "--force", 13, 31, -17, "--mode", "walking", "--seed", 7, "--candidates"]
    yield "Select among 4,500, first time: compiles the LP kernel", [*load, 500], None
    contact((13, 31, -17), "walking", candidates=10)
    for count in (500, 20_000):
        seconds = _seconds(contact, (13, 31, -17), "walking", candidates=count, seed=7)
        yield f"Select among {9 * count:,}", [*load, count], seconds

    yield (
        "Identify from 6 runs",
        ["identify", "reco", "--runs", 6, "--seed", 7],
        _seconds(identify, runs=6, seed=8, out=folder),
    )
    yield "Identify from 54 runs, the default", ["identify", "reco", "--seed", 9], None
    train(samples=1, out=folder / "first")
    seconds = _seconds(train, seed=7, samples=100_000, out=folder / "python")
    yield "Train on 100,000 samples", ["train", "reco", "--seed", 7, "--samples", 100_000], seconds
    yield "Redraw every figure", ["figures", "--out", "figures"], _seconds(figures, out=folder / "figures")


def measure() -> pd.DataFrame:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for what, arguments, seconds in _rows(Path(folder)):
            cost = command(Path(folder), *arguments)[:2] if arguments else (None, None)
            rows.append((what, cost[0], seconds, cost[1]))
    return pd.DataFrame(rows, columns=["What", "Command (s)", "Python (s)", "Command's largest process (MB)"])
