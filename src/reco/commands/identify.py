"""`reco identify`: fit a policy's response model."""

import sys
from pathlib import Path

from reco.experiments.identification import RUNS, Identification, identify_policy
from reco.identification.model import response_path
from reco.policy.network import Policy, policy_path


def identify(
    policy: str | Path = "reco",
    runs: int = RUNS["full"],
    seed: int = 0,
    out: str | Path | None = None,
    workers: int = 0,
) -> Identification:
    """Fit a model to `policy` and save it in the folder `out`.

    By default it goes beside a policy given as a file, where `track` looks for it. A shipped policy
    given by name keeps its shipped model, and the new one goes to out/identify.
    """
    path = policy_path(policy)
    identification = identify_policy(Policy.load(path), runs, seed, workers)
    folder = Path(out or (path.parent if path == Path(policy) else "out/identify"))
    destination = folder / response_path(path).name
    identification.model.save(destination)
    print(f"Response model: {destination}", file=sys.stderr)
    return identification
