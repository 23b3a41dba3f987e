"""What a recording's numbers mean: stated by the file, or else by the user."""

from dataclasses import dataclass, replace

import numpy as np

from reco.errors import RecoError, require_choice, require_number

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
# How many columns each takes, and what it is.
ROTATIONS = {
    "xyzw": (4, "quaternions with w last"),
    "wxyz": (4, "quaternions with w first"),
    "rpy": (3, "roll, pitch and yaw in rad"),
    "rpy-deg": (3, "roll, pitch and yaw in degrees"),
    "rotvec": (3, "rotation vectors in rad"),
    "none": (0, "no orientation, so the tool's is held"),
}
# From the file's axes to ours. "-y" is a camera's (z forward, x right), and "-z" is north, east, down.
UPRIGHT = {
    "z": np.eye(3),
    "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]),
    "-z": np.diag([1, -1, -1]),
}
_UNIT_NAMES = {
    "m": ("meter", "metre"),
    "cm": ("centimeter", "centimetre"),
    "mm": ("millimeter", "millimetre"),
    "in": ("inch", "inches"),
    "ft": ("foot", "feet"),
    "s": ("sec", "second"),
    "ms": ("msec", "milli", "millisecond"),
    "us": ("usec", "micro", "microsecond", "µs", "μs"),
    "ns": ("nsec", "nano", "nanosec", "nanosecond"),
    "deg": ("degree", "°"),
    "rad": ("radian",),
}
_UNITS = {
    spelling: unit
    for unit, names in _UNIT_NAMES.items()
    for name in names
    for spelling in (unit, name, f"{name}s")
}


def unit_named(word: str) -> str | None:
    """The short name of a unit such as "Meters"; None if the word is no unit."""
    return _UNITS.get(word.strip().lower())


@dataclass(frozen=True)
class Conventions:
    """None is not stated. `rate` (Hz) times the rows by frame; `body` picks a rigid body, or a bag's topic."""

    rotation: str | None = None
    unit: str | None = None
    time_unit: str | None = None
    up: str | None = None
    rate: float | None = None
    body: str | None = None

    def __post_init__(self) -> None:
        for name, choices in (
            ("rotation", ROTATIONS),
            ("unit", METRES),
            ("time_unit", SECONDS),
            ("up", UPRIGHT),
        ):
            if (value := getattr(self, name)) is not None:
                require_choice(name, value, choices)
        if self.rate is not None:
            require_number("rate", self.rate, positive=True)

    def with_stated(self, **stated: str | None) -> "Conventions":
        """These options, and what a file states. The two must agree."""
        stated = {name: value for name, value in stated.items() if value is not None}
        for name, value in stated.items():
            if (given := getattr(self, name)) not in (None, value):
                option = f"--{name.replace('_', '-')} {given}"
                raise RecoError(f"it states {value}, which `{option}` contradicts. Leave that option out.")
        return replace(self, **stated)  # type: ignore[arg-type]

    def pick(self, names: list[str], kind: str, option: str = "--body") -> str:
        """The only one of `names`, or the one that `body` asks for."""
        if self.body is None and len(names) == 1:
            return names[0]
        wanted = str(self.body).strip("/").lower()
        if self.body is not None and (found := [name for name in names if name.strip("/").lower() == wanted]):
            return self.body if self.body in found else found[0]
        problem = "several" if self.body is None else f"no {self.body!r} among its"
        raise RecoError(f"it has {problem} {kind}: {', '.join(map(repr, names))}. Choose one with `{option}`.")
