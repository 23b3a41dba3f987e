"""Which runs each profile makes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from reco.errors import RecoError
from reco.experiments.benchmark import SEED
from reco.references.benchmark import NAMES

_SKETCHES = ("sketch_g0_t5", "sketch_g1_t5", "sketch_g2_t5", "sketch_g3_t5")
_REFERENCES = {"quick": _SKETCHES, "full": NAMES}
_SEEDS = {"quick": (SEED,), "full": (SEED, 1)}


class StudySizes(NamedTuple):
    seeds: Sequence[int]  # of training
    references: Sequence[str]
    runs: int  # held-out command trajectories
    phases: int  # at which each steady speed starts


def study_sizes(profile: str) -> StudySizes:
    return {"quick": StudySizes((0,), _SKETCHES, 6, 1), "full": StudySizes((0, 1, 2), NAMES, 36, 4)}[profile]


def listed(label: str, given: Any, default: Sequence[Any]) -> list[Any]:
    """A notebook's parameter: None for the default, one value, or a list."""
    values = default if given is None else given if isinstance(given, list | tuple) else [given]
    if not values:
        raise RecoError(f"{label} is empty. Give at least one.")
    return list(dict.fromkeys(values))


def benchmark_runs(profile: str, names: Any = None, seeds: Any = None) -> tuple[list[str], list[int]]:
    """The profile's references and seeds, or those given."""
    return listed("references", names, _REFERENCES[profile]), listed("seeds", seeds, _SEEDS[profile])
