"""Which of the benchmark's runs each profile makes."""

from collections.abc import Sequence
from typing import Any

from reco.errors import RecoError
from reco.experiments.benchmark import SEED
from reco.references.benchmark import NAMES

_REFERENCES = {
    "quick": ("sketch_g0_t5", "sketch_g1_t5", "sketch_g2_t5", "sketch_g3_t5", "line_1", "circle_0"),
    "full": NAMES,
}
_SEEDS = {"quick": (SEED,), "full": (SEED, 1)}


def benchmark_runs(profile: str, names: Any = None, seeds: Any = None) -> tuple[list[str], list[int]]:
    """The profile's references and seeds, or those given: one, or a list."""

    def listed(label: str, given: Any, default: Sequence[Any]) -> list[Any]:
        values = default if given is None else given if isinstance(given, list | tuple) else [given]
        if not values:
            raise RecoError(f"{label} is empty. Give at least one.")
        return list(dict.fromkeys(values))

    return listed("references", names, _REFERENCES[profile]), listed("seeds", seeds, _SEEDS[profile])
