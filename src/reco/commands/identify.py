"""`reco identify`: fit a policy's response model, and say how predictable the policy is."""

import sys
from pathlib import Path

from reco.errors import RecoError
from reco.experiments.identification import RUNS, Identification, identify_policy
from reco.identification.model import response_path
from reco.policy.loading import PolicySource, load_policy, policy_path


def identify(
    policy: PolicySource = "reco",
    runs: int = RUNS["full"],
    seed: int = 0,
    out: str | Path | None = None,
    workers: int = 0,
) -> Identification:
    """Fit a model to `policy` and save it in the folder `out`.

    By default it goes beside a policy given as a file, where `track` looks for it. A shipped policy given by
    name keeps its shipped model, and the new one goes to out/identify. An object's is saved only with `out`.
    """
    walking, path = load_policy(policy), Path("policy")
    if not walking.interface.obeys[:3].any():
        raise RecoError(
            "The policy takes none of vx, vy and yaw_rate, so the planner could not walk it anywhere."
        )
    if isinstance(policy, str | Path):
        path = policy_path(policy)
        out = out or (path.parent if path == Path(policy) else "out/identify")
    identification = identify_policy(walking, runs, seed, workers)
    if out:
        destination = Path(out) / response_path(path).name
        identification.model.save(destination)
        print(f"Response model: {destination}", file=sys.stderr)
    return identification
