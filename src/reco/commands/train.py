"""`reco train`: train a policy, or carry on with one that was interrupted."""

import os
import shlex
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import loky
import pandas as pd
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from reco.cluster import SCHEDULER_VARIABLE
from reco.errors import RecoError, require_choice, require_count, require_extra
from reco.plots import style
from reco.plots.training import training_figure
from reco.policy.network import Network
from reco.storage import atomic_path
from reco.training.recipe import RECIPES, SAMPLE_BUDGET, Recipe
from reco.training.remote import advance_checkpoints

_CHECKPOINT = ".checkpoint.pt"


@dataclass(frozen=True)
class Trained:
    """A policy, the file that holds it, and its learning curves, which a notebook shows."""

    policy: Network
    path: Path
    curves: pd.DataFrame

    def __str__(self) -> str:
        method = self.policy.METHOD
        following = f"reco identify {shlex.quote(str(self.path))}"
        if method != "reco":
            following = f"reco track FILE --controller {method} --policy {shlex.quote(str(self.path))}"
        return f"Policy: {self.path}\nNext: {following}"

    def _repr_html_(self) -> str:
        return style.html_image(training_figure(self.curves))


def _finish(recipe: Recipe, path: Path, threads: int) -> Trained:
    from reco.training.learner import Learner

    learner = Learner(recipe, path.with_suffix(_CHECKPOINT), threads)

    def save_curves() -> pd.DataFrame:
        with atomic_path(path.with_suffix(".curves.csv")) as scratch:
            (curves := pd.DataFrame(learner.curves)).to_csv(scratch, index=False, float_format="%.5g")
        return curves

    (policy := learner.train(save_curves)).save(path)
    style.save(training_figure(curves := save_curves()), path.with_suffix(".curves.png"))
    return Trained(policy, path, curves)


def train(
    name: str = "reco",
    seed: int | Sequence[int] = 0,
    samples: int = SAMPLE_BUDGET,
    out: str | Path = "out/train",
    threads: int = 0,
    scheduler: str | None = None,
) -> Any:
    """Train the recipe `name` into `out`, resuming from the checkpoint there. `threads` = 0 uses every core.

    Returns a `Trained`, or a list for a list of seeds. Those run in turn, or at once on the cluster of a
    dask `scheduler`.
    """
    if name == "pure-mpc":
        raise RecoError("pure-mpc learns nothing, so there is nothing to train. Use it with `reco track`.")
    require_choice("name", name, RECIPES)
    several, recipes = isinstance(seed, list | tuple | range), {}
    seeds: Any = seed if several else [seed]
    for each in seeds:
        require_count("seed", each)
        path = Path(out) / (f"{name}-seed{each}.npz" if each else f"{name}.npz")
        if path.exists() and not path.with_suffix(_CHECKPOINT).exists():
            raise RecoError(
                f"{path} exists, and training would replace it. Move it, or choose another folder with --out."
            )
        recipes[path] = replace(RECIPES[name], seed=each, samples=samples)
    require_count("samples", samples, least=1)
    require_count("threads", threads)
    # Left spinning for their default time, torch's idle threads take the cores from the physics.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    require_extra("rsl_rl", "train", "Training")
    from reco.training.learner import read_checkpoint

    Path(out).mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        for path, recipe in recipes.items():
            try:
                held.enter_context(FileLock(path.with_suffix(".lock"), timeout=0))
            except Timeout:
                raise RecoError(f"{path} is being trained by another process.") from None
            read_checkpoint(path.with_suffix(_CHECKPOINT), recipe)  # a bad one is refused before any work
        if address := scheduler or os.environ.get(SCHEDULER_VARIABLE):
            advance_checkpoints(
                address, {path.with_suffix(_CHECKPOINT): recipes[path] for path in recipes}, threads
            )
        held.enter_context(threadpool_limits(1, "blas"))
        trained = [_finish(recipe, path, threads or loky.cpu_count()) for path, recipe in recipes.items()]
    return trained if several else trained[0]
