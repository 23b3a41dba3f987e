"""What to train, and the curriculum that stages it."""

from dataclasses import dataclass

import numpy as np

GROUP_SIZE = 4  # one nominal simulation and three randomised ones share commands and gait phase
SAMPLE_BUDGET = 20_000_000  # common to every learned controller


@dataclass(frozen=True)
class Recipe:
    method: str = "reco"
    shaping: bool = True
    seed: int = 0
    samples: int = SAMPLE_BUDGET
    simulations: int = 768
    steps_per_update: int = 16
    hidden: tuple[int, ...] = (192, 128)


RECIPES = {"reco": Recipe(), "unshaped": Recipe(shaping=False)}
RECIPES |= {name: Recipe(name, shaping=False) for name in ("ma", "roboduet", "umi", "visual-wbc")}


@dataclass(frozen=True)
class Stage:
    """How far each part of the curriculum has come in, from 0 to 1."""

    progress: float
    reference: float
    consistency: float
    randomisation: float
    disturbance: float
    smoothness: float

    @classmethod
    def at(cls, progress: float, shaping: bool) -> "Stage":
        """Locomotion first, then reference tracking, consistency and randomisation, then stronger pushes."""

        def ramp(start: float, end: float, first: float = 0.0) -> float:
            return float(np.interp(progress, (start, end), (first, 1.0)))

        return cls(
            progress,
            reference=shaping * ramp(0.04, 0.10),
            consistency=shaping * ramp(0.20, 0.35),
            randomisation=ramp(0.08, 0.28, first=0.3),
            disturbance=ramp(0.20, 0.45, first=0.2),
            smoothness=ramp(0.03, 0.30, first=0.2),
        )
