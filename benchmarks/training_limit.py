"""Training's rate against that of its physics alone: the same model, batch, threads and motion."""

import tempfile
import time
from pathlib import Path

import loky
import pandas as pd
from threadpoolctl import threadpool_limits

from reco.training.learner import Learner
from reco.training.recipe import RECIPES

_UPDATES = 20


class _TimedBatch:
    """Stands in for a `mujoco.batch.Batch`, and adds up the time spent stepping it."""

    def __init__(self, batch: object) -> None:
        self._batch, self.seconds = batch, 0.0

    def __getattr__(self, name: str) -> object:
        return getattr(self._batch, name)

    def rollout(self, *arguments: object, **options: object) -> object:
        started = time.perf_counter()
        result = self._batch.rollout(*arguments, **options)
        self.seconds += time.perf_counter() - started
        return result


def measure() -> pd.DataFrame:
    rows, recipe = [], RECIPES["reco"]
    samples = _UPDATES * recipe.simulations * recipe.steps_per_update
    for threads in sorted({1, loky.cpu_count()}):
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1, "blas"):
            learner = Learner(recipe, Path(folder) / "checkpoint.pt", threads)
            learner._improve()
            physics = learner._environment.physics
            physics._batch, started = _TimedBatch(physics._batch), time.perf_counter()
            for _ in range(_UPDATES):
                learner._improve()
            rate, limit = samples / (time.perf_counter() - started), samples / physics._batch.seconds
        rows.append((threads, rate, limit, 100 * rate / limit))
    return pd.DataFrame(
        rows, columns=["Threads", "Training (samples/s)", "Physics alone (samples/s)", "Share (%)"]
    )
