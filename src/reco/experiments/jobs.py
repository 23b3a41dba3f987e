"""Independent jobs, run on all cores and cached by content."""

import dataclasses
import json
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import loky
import numpy as np
from tqdm import tqdm

from reco.arrays import ONE_THREAD
from reco.errors import require_count
from reco.policy.network import Policy
from reco.policy.onnx_policy import OnnxPolicy
from reco.policy.protocol import WalkingPolicy
from reco.storage import atomic_path, cache_dir, digest, source_digest

_IDLE_TIMEOUT = 10  # s after which a worker whose parent was killed leaves


@cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in ("reco", "mujoco", "casadi", "numba", "numpy", "scipy", "pandas")}


def _describe(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return [value.shape, digest(value.tobytes())]
    if isinstance(value, WalkingPolicy):
        # The code behind a user's own class can change unseen, so its results are never served again.
        return value.digest if isinstance(value, Policy | OnnxPolicy) else uuid.uuid4().hex
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _cached(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):  # a damaged entry is simply computed again
        return None


def run_jobs(
    function: Callable[..., Any], jobs: Sequence[dict[str, Any]], sources: Sequence[str], workers: int = 0
) -> list[Any]:
    """`function(**job)` for each job, in order. Results must be JSON values.

    `sources` names the subpackages and modules that `function` uses: a change to them, to a job's
    arguments or to a library's version makes it run again. `workers` = 0 uses every core.
    """
    require_count("workers", workers)
    context = [function.__qualname__, source_digest(*sources), package_versions()]
    folder = cache_dir("jobs")
    paths = [folder / f"{digest(json.dumps([context, job], default=_describe))}.json" for job in jobs]
    results = [_cached(path) for path in paths]
    missing = {path: job for path, job, result in zip(paths, jobs, results, strict=True) if result is None}
    if not missing:
        return results
    done: dict[Path, Any] = {}
    workers = min(workers or loky.cpu_count(), len(missing))
    executor = loky.ProcessPoolExecutor(workers, timeout=_IDLE_TIMEOUT, env=ONE_THREAD)
    try:
        futures = {executor.submit(function, **job): path for path, job in missing.items()}
        label = function.__name__.replace("_", " ")
        for future in tqdm(
            as_completed(futures), label, len(jobs), initial=len(jobs) - len(missing), mininterval=1
        ):
            done[path := futures[future]] = future.result()
            with atomic_path(path) as scratch:
                scratch.write_text(json.dumps(done[path]), "utf-8")
    finally:
        executor.shutdown(kill_workers=len(done) < len(missing))
    return [done.get(path, result) for path, result in zip(paths, results, strict=True)]
