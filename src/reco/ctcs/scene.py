"""A scene: the surfaces on offer, the tool's target, and what the choice should value (docs/ctcs.md).

World axes: x runs along the surfaces, z is up, their faces or edges are at y = 0, and the robot is at y < 0.
"""

import tomllib
from dataclasses import MISSING, dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from reco.errors import RecoError, require_choice
from reco.robot import go2, nero

FORMAT_VERSION = 1
FRICTION = {"wall": (0.6, 0.4), "table": (0.5, 0.3), "rail": (0.4, 0.15)}  # static, kinetic
MAX_SURFACES = 100
_MAX_BYTES = 1_000_000


def _number(default: Any, low: float, high: float) -> Any:
    """A field for one number, or for as many as `default` holds, each between `low` and `high`."""
    return field(default=default, metadata={"range": (low, high)})


class _Checked:
    """Checks a dataclass's `_number` fields, and turns their lists into tuples."""

    def __post_init__(self) -> None:
        for spec in fields(self):  # type: ignore[arg-type]
            value = getattr(self, spec.name)
            if "range" not in spec.metadata or (value is None and spec.default is None):
                continue
            (low, high), many = spec.metadata["range"], isinstance(spec.default, tuple)
            count = len(spec.default) if isinstance(spec.default, tuple) else 1
            values = list(value) if many and isinstance(value, list | tuple | np.ndarray) else [value]
            numeric = all(isinstance(part, Real) and not isinstance(part, bool) for part in values)
            if not (numeric and len(values) == count and all(low <= v <= high for v in values)):
                wanted = f"{count} numbers" if many else "a number"
                raise RecoError(f"{spec.name} is {value!r}, but must be {wanted} from {low:g} to {high:g}.")
            object.__setattr__(self, spec.name, tuple(map(float, values)) if many else float(value))


@dataclass(frozen=True)
class Surface(_Checked):
    """A wall, or the edge of a table or rail at `height`. Friction left out is the kind's default."""

    kind: str
    height: float | None = _number(None, 0.0, 2.0)
    static_friction: float | None = _number(None, 0.0, 3.0)
    kinetic_friction: float | None = _number(None, 0.0, 3.0)
    name: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("kind", self.kind, FRICTION)
        if (self.kind == "wall") != (self.height is None):
            raise RecoError("height must be given for a table or a rail, and left out for a wall.")
        if not isinstance(self.name, str):
            raise RecoError(f"name is {self.name!r}, but must be text.")
        if not self.name:
            object.__setattr__(
                self, "name", "wall" if self.height is None else f"{self.kind} {self.height:g} m"
            )

    @property
    def friction(self) -> tuple[float, float]:
        static, kinetic = FRICTION[self.kind]
        static = static if self.static_friction is None else self.static_friction
        return static, min(kinetic, static) if self.kinetic_friction is None else self.kinetic_friction


@dataclass(frozen=True)
class Weights(_Checked):
    """What 10 N of residual wrench, 5 cm of reach and 5 cm/s of mobility earn, and a unit of motion costs."""

    wrench: float = _number(1.0, 0.0, 1000.0)
    reach: float = _number(1.0, 0.0, 1000.0)
    mobility: float = _number(1.0, 0.0, 1000.0)
    cost: float = _number(0.2, 0.0, 1000.0)


@dataclass(frozen=True)
class CurrentPose(_Checked):
    """Where the robot is now. Legs are in the order FL, FR, RL, RR, each hip, thigh, calf."""

    base_position: tuple[float, ...] = _number((-0.35, -0.30, 0.30), -100.0, 100.0)
    base_roll_pitch: tuple[float, ...] = _number((0.0, 0.0), -1.6, 1.6)
    leg_joints: tuple[float, ...] = _number(tuple(go2.STANCE.tolist()), -4.6, 4.6)
    arm_joints: tuple[float, ...] = _number(nero.nero().home, -3.2, 3.2)


@dataclass(frozen=True)
class Sampling(_Checked):
    """The ranges that poses are drawn from. `behind_target` is how far back along x the trunk may stand."""

    behind_target: tuple[float, ...] = _number((0.25, 0.45), -1.0, 1.0)
    base_height: tuple[float, ...] = _number((0.24, 0.34), 0.1, 0.45)
    tilt: float = _number(0.15, 0.0, 0.6)
    common_foot_shift: float = _number(0.02, 0.0, 0.2)
    foot_shift: float = _number(0.03, 0.0, 0.2)


@dataclass(frozen=True)
class Limits(_Checked):
    """Accelerations are per axis, in m/s^2 and rad/s^2; forces are normal forces, in N."""

    base_acceleration: float = _number(2.0, 0.01, 20.0)
    base_angular_acceleration: float = _number(5.0, 0.01, 100.0)
    arm_acceleration: float = _number(10.0, 0.01, 100.0)
    ground_friction: float = _number(0.6, 0.01, 3.0)
    foot_force: float = _number(400.0, 1.0, 2000.0)
    support_force: float = _number(250.0, 1.0, 2000.0)


PAPER_SURFACES = (
    Surface("wall"),
    *(Surface("table", height) for height in (0.24, 0.28, 0.32, 0.36)),
    *(Surface("rail", height) for height in (0.22, 0.265, 0.31, 0.355)),
)
_SECTIONS = {"weights": Weights, "current": CurrentPose, "sampling": Sampling, "limits": Limits}


@dataclass(frozen=True)
class Scene(_Checked):
    """By default, the paper's nine surfaces with our assumptions for all that it leaves unsaid."""

    surfaces: tuple[Surface, ...] = PAPER_SURFACES
    target: tuple[float, ...] = _number((0.0, -0.05, 0.75), -100.0, 100.0)
    arm_mount: tuple[float, ...] = _number(nero.MOUNT, -0.4, 0.4)
    weights: Weights = Weights()
    current: CurrentPose = CurrentPose()
    sampling: Sampling = Sampling()
    limits: Limits = Limits()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (
            isinstance(self.surfaces, list | tuple) and all(isinstance(at, Surface) for at in self.surfaces)
        ):
            raise RecoError(f"surfaces is {self.surfaces!r}, but must be a list of Surface.")
        for name, kind in _SECTIONS.items():
            if not isinstance(getattr(self, name), kind):
                raise RecoError(f"{name} is {getattr(self, name)!r}, but must be a {kind.__name__}.")
        object.__setattr__(self, "surfaces", tuple(self.surfaces))
        names = [surface.name for surface in self.surfaces]
        if not 1 <= len(names) <= MAX_SURFACES:
            raise RecoError(f"surfaces has {len(names)} entries, but must have 1 to {MAX_SURFACES}.")
        if twice := [name for name in names if names.count(name) > 1]:
            raise RecoError(f"surfaces has two entries called {twice[0]!r}. Give each its own name.")

    @classmethod
    def load(cls, path: str | Path) -> "Scene":
        """Read a TOML scene file. Whatever it leaves out keeps its default."""
        path = Path(path)
        try:
            if path.stat().st_size > _MAX_BYTES:
                raise RecoError("over 1 MB, which no scene needs.")
            table = tomllib.loads(path.read_text("utf-8-sig"))
            if not table:  # more likely a failed save than a wish for the defaults
                raise RecoError("it sets nothing. For the default scene, name no file.")
            if (version := table.pop("format", FORMAT_VERSION)) != FORMAT_VERSION:
                raise RecoError(f"format is {version!r}, which is unknown here. Update reco.")
            for name in _SECTIONS.keys() & table.keys():
                table[name] = _build(_SECTIONS[name], table[name], f"{name}.")
            if "surfaces" in table:
                if not isinstance(table["surfaces"], list):
                    raise RecoError("surfaces must be a list: start each with [[surfaces]].")
                entries = enumerate(table["surfaces"], start=1)
                table["surfaces"] = [_build(Surface, entry, f"surface {number}: ") for number, entry in entries]
            return _build(cls, table, "")
        except OSError as error:
            raise RecoError(f"{path}: {error.strerror}.") from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise RecoError(f"{path}: not TOML in UTF-8: {error}.") from error
        except RecoError as error:
            raise RecoError(f"{path}: {error}") from None


def _build(kind: Any, table: Any, prefix: str) -> Any:
    names = [spec.name for spec in fields(kind)]
    if not isinstance(table, dict):
        raise RecoError(f"{prefix.rstrip('.: ')} is {table!r}, but must be a table of: {', '.join(names)}.")
    if unknown := [key for key in table if key not in names]:
        raise RecoError(f"{prefix}{unknown[0]} is not a field. The fields here are: {', '.join(names)}.")
    if missing := [spec.name for spec in fields(kind) if spec.default is MISSING and spec.name not in table]:
        raise RecoError(f"{prefix}{missing[0]} is missing.")
    try:
        return kind(**table)
    except RecoError as error:
        raise RecoError(f"{prefix}{error}") from None
