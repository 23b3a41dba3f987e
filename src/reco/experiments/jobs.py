"""Independent jobs, run on all cores or a cluster, and cached by content."""

import dataclasses
import json
import sys
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from pathlib import Path
from typing import Any

import loky
import numpy as np
from tqdm import tqdm

from reco.errors import require_count
from reco.experiments.executors import executor
from reco.policy.network import Network
from reco.policy.onnx_policy import OnnxPolicy
from reco.policy.protocol import WalkingPolicy
from reco.storage import atomic_path, cache_dir, digest, package_versions, source_digest


def _describe(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return [value.shape, digest(value.tobytes())]
    if isinstance(value, Network | OnnxPolicy):
        return value.digest
    if isinstance(value, WalkingPolicy):
        return uuid.uuid4().hex  # the code behind a user's own class can change unseen
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _cached(path: Path) -> bytes | None:
    """An entry is a digest, then the JSON that it is the digest of."""
    try:
        check, _, result = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    if check == digest(result).encode():
        return result
    print(f"{path}: damaged, so its job runs again.", file=sys.stderr)
    return None


def _as_json(function: Callable[..., Any], job: dict[str, Any]) -> bytes:
    return json.dumps(function(**job)).encode()


def run_jobs(
    function: Callable[..., Any],
    jobs: Sequence[dict[str, Any]],
    sources: Sequence[str],
    workers: int = 0,
    fresh: bool = False,
) -> list[Any]:
    """`function(**job)` for each job, in order. Results must be JSON values.

    `sources` names the subpackages and modules that `function` uses: a change to them, to a job's
    arguments or to a library's version makes it run again. `workers` = 0 uses every core. With `fresh`,
    local jobs get a new process even if there is one worker.
    """
    require_count("workers", workers)
    context = [function.__qualname__, source_digest(*sources), package_versions()]
    folder = cache_dir("jobs")
    paths = [folder / f"{digest(json.dumps([context, job], default=_describe))}.job" for job in jobs]
    results = {path: _cached(path) for path in paths}
    if missing := {path: job for path, job in zip(paths, jobs, strict=True) if results[path] is None}:
        with executor(min(workers or loky.cpu_count(), len(missing)), fresh) as submit:
            futures = {submit(_as_json, function, job): path for path, job in missing.items()}
            label, cached = function.__name__.replace("_", " "), len(jobs) - len(missing)
            for future in tqdm(as_completed(futures), label, len(jobs), initial=cached, mininterval=1):
                results[futures[future]] = result = future.result()
                with atomic_path(futures[future]) as scratch:
                    scratch.write_bytes(digest(result).encode() + b"\n" + result)
    return [json.loads(results[path] or b"") for path in paths]
