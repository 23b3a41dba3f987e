"""`reco train`: train a policy, or carry on with one that was interrupted."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import loky
import pandas as pd
from filelock import FileLock, Timeout
from threadpoolctl import threadpool_limits

from reco.errors import RecoError, require_choice, require_count, require_extra
from reco.plots import style
from reco.plots.training import training_figure
from reco.policy.network import Policy
from reco.training.recipe import RECIPES, SAMPLE_BUDGET


@dataclass(frozen=True)
class Trained:
    """A policy, the file that holds it, and its learning curves, which a notebook shows."""

    policy: Policy
    path: Path
    curves: pd.DataFrame

    def _repr_html_(self) -> str:
        return style.html_image(training_figure(self.curves))


def train(
    name: str = "reco",
    seed: int = 0,
    samples: int = SAMPLE_BUDGET,
    out: str | Path = "out/train",
    threads: int = 0,
) -> Trained:
    """Train the recipe `name` into `out`, resuming from the checkpoint there. `threads` = 0 uses every core."""
    require_choice("name", name, RECIPES)
    require_count("seed", seed)
    require_count("samples", samples, least=1)
    require_count("threads", threads)
    # Left spinning for their default time, torch's idle threads take the cores from the physics.
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    require_extra("rsl_rl", "train", "Training")
    from reco.training.learner import Learner

    path = Path(out) / (f"{name}-seed{seed}.npz" if seed else f"{name}.npz")
    checkpoint, curves_path = path.with_suffix(".checkpoint.pt"), path.with_suffix(".curves.csv")
    if path.exists() and not checkpoint.exists():
        raise RecoError(
            f"{path} exists, and training would replace it. Move it, or choose another folder with --out."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    recipe = replace(RECIPES[name], seed=seed, samples=samples)
    try:
        with FileLock(path.with_suffix(".lock"), timeout=0), threadpool_limits(1, "blas"):
            learner = Learner(recipe, checkpoint, threads or loky.cpu_count())
            policy = learner.train(curves_path)
    except Timeout:
        raise RecoError(f"{path} is being trained by another process.") from None
    policy.save(path)
    curves = pd.DataFrame(learner.curves)
    style.save(training_figure(curves), path.with_suffix(".curves.png"))
    return Trained(policy, path, curves)
