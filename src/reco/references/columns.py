"""Which columns of a table hold time, position and orientation, told from their names or their number."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reco.errors import RecoError
from reco.references.conventions import METRES, ROTATIONS, SECONDS, Conventions, unit_named

_BRACKETS = re.compile(r"[\[(](.*?)[\])]")
_WORDS = re.compile(r"[^\W\d_]+|\d+|°")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|[XYZW]\b)")
_ROLES = {
    "other": "v w a b f vel velocity speed linear angular twist acc accel acceleration gyro omega rate force "
    "torque bias mag cov covariance std sigma var err error",
    "turn": "q r o quat quaternion ori orient orientation rot rotation rotvec euler angle att attitude",
    "position": "p t pos position trans translation loc location",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_EULER = ("roll", "pitch", "yaw")
_AXES = ("x", "y", "z", "w", "0", "1", "2", "3", "4", *_EULER)
_TIME_WORDS = ("stamp", "timestamp", "time", "t", "ts", "datetime")  # a message's own stamp comes first
_FRAME_NAMES = ("frame", "frame idx", "frame index", "frame number", "frame no")


@dataclass(frozen=True)
class Columns:
    """Indices into a table's columns. `rotation` is in the order that `conventions.rotation` names.

    `nanoseconds` adds to a `time` in whole seconds. `received` is a recorder's clock, for messages whose
    publisher left their stamps at zero. `notes` say how the table was read.
    """

    conventions: Conventions
    position: Sequence[int]
    rotation: Sequence[int]
    time: int | None = None
    nanoseconds: int | None = None
    frame: int | None = None
    lost: int | None = None
    frame_id: int | None = None
    received: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Name:
    text: str
    words: tuple[str, ...]
    unit: str | None

    @classmethod
    def parse(cls, text: str) -> "_Name":
        words = _WORDS.findall(_CAMEL_HUMP.sub(" ", _BRACKETS.sub("", text)).lower())
        unit = next((unit_named(found) or found.strip() for found in _BRACKETS.findall(text)), None) or None
        if words and unit_named(words[-1]) and not unit:
            unit = unit_named(words.pop())
            words = words[:-1] if words[-1:] == ["in"] else words
        if words and words[-1][-1] in "xyzw" and words[-1][:-1] in _ROLE_OF:  # such as "qx"
            words[-1:] = words[-1][:-1], words[-1][-1]
        return cls(text.strip(), tuple(words), unit)

    def split(self) -> tuple[tuple[str, ...], str]:
        """What the column is a part of, and which axis of it; or no axis."""
        if self.words and self.words[-1] in _AXES and (self.words[0] not in "xyz" or len(self.words) == 1):
            return self.words[:-1], self.words[-1]
        return (self.words[1:], self.words[0]) if self.words and self.words[0] in _AXES else (self.words, "")


@dataclass(frozen=True)
class _Vector:
    body: str
    indices: list[int]
    form: str  # "position", or a key of ROTATIONS, or "" for an orientation whose form is not stated


def _role(stem: tuple[str, ...]) -> str | None:
    # A lone letter counts only at an end: in "p_RS_R" the R is a frame.
    telling = [word for word in stem if len(word) > 1], stem[:1], stem[-1:]
    found = ([_ROLE_OF[word] for word in words if word in _ROLE_OF] for words in telling)
    return next((min(roles, key=list(_ROLES).index) for roles in found if roles), None)


def _vectors(names: Sequence[_Name]) -> list[_Vector]:
    groups: dict[tuple[str, ...], dict[str, int]] = defaultdict(dict)
    for index, name in enumerate(names):
        stem, axis = name.split()
        if axis and _role(stem) != "other" and groups[stem].setdefault(axis, index) != index:
            raise RecoError(f"two columns are named {name.text!r}. Name them x y z and qx qy qz qw.")
    vectors = []
    for stem, axes in groups.items():
        body = "_".join(word for word in stem if word not in _ROLE_OF and word not in ("field", "pose"))
        if turn := _role(stem) == "turn":
            axes = {axis: index for axis, index in groups.get((), {}).items() if axis == "w"} | axes
        in_order = sorted("xyzw", key=lambda axis: axes.get(axis, 0))
        shapes = {
            ("w", "x", "y", "z"): "wxyz" if in_order[0] == "w" else None,
            ("x", "y", "z", "w"): "xyzw",
            ("0", "1", "2", "3"): "" if turn else None,
            ("1", "2", "3", "4"): "" if turn else None,
            ("x", "y", "z"): "rotvec" if "rotvec" in stem else "" if turn else "position",
            ("0", "1", "2"): "" if turn else "position" if _role(stem) else None,
        }
        if {"q", "quat", "quaternion"} & {*stem}:
            shapes = dict(list(shapes.items())[:4])
        elif not turn:  # then x, y and z are a position, whatever w stands beside them
            shapes = dict(list(shapes.items())[4:])
        fitting = [(shape, form) for shape, form in shapes.items() if form is not None and {*shape} <= {*axes}]
        for shape, form in fitting[:1] + [(_EULER, "rpy")] * ({*_EULER} <= {*axes}):
            vectors.append(_Vector(body, [axes[axis] for axis in shape], form))
    return vectors


def names_a_pose(texts: Sequence[str], whole: bool) -> bool:
    """Whether `texts` name a position and, if `whole`, an orientation too."""
    forms = {vector.form for vector in _vectors([_Name.parse(text) for text in texts])}
    return "position" in forms and (len(forms) > 1 or not whole)


def _one_unit(names: Sequence[_Name], indices: Sequence[int], known: Sequence[str]) -> str | None:
    units = {names[index].unit for index in indices} - {None}
    if len(units) > 1 or units - {*known}:
        listed = ", ".join(repr(names[index].text) for index in indices)
        raise RecoError(f"{listed} must be in one unit, of: {', '.join(known)}.")
    return next(iter(units), None)


def _pose(names: Sequence[_Name], given: Conventions) -> tuple[_Vector, _Vector | None]:
    vectors = _vectors(names)
    positions = [vector for vector in vectors if vector.form == "position"]
    if not positions:
        listed = ", ".join(name.text for name in names[:20])
        raise RecoError(f"none of its columns ({listed}) is a position. Name them: time x y z qx qy qz qw.")
    # Quaternions come first, being free of conventions.
    turns = sorted((vector for vector in vectors if vector.form != "position"), key=lambda v: -len(v.indices))
    if given.body is not None or len(positions) > 1 or len({turn.body for turn in turns}) > 1:
        posed = [vector for vector in positions if vector.body in {turn.body for turn in turns}]
        offered = positions if given.body is not None else posed or positions
        body = given.pick([vector.body for vector in offered], "bodies")
        positions, turns = ([part for part in parts if part.body == body] for parts in (positions, turns))
    return positions[0], turns[0] if turns and given.rotation != "none" else None


def _rotation(names: Sequence[_Name], turn: _Vector | None, given: Conventions) -> Conventions:
    if turn is None:
        if given.rotation != "none":
            raise RecoError(
                "no columns are named as a whole orientation, such as qx qy qz qw or roll pitch yaw. "
                "To follow the positions alone, add `--rotation none`."
            )
        return given
    forms = [form for form, (count, _) in ROTATIONS.items() if count == len(turn.indices)]
    if turn.form == "rpy":
        forms.remove("rotvec")
    elif turn.form:
        forms = [turn.form]
    if len(turn.indices) == 3 and (unit := _one_unit(names, turn.indices, ("rad", "deg"))):
        forms = [form for form in forms if form.endswith("deg") == (unit == "deg")]
    if turn.form and len(forms) == 1:
        return given.with_stated(rotation=forms[0])
    if given.rotation not in forms:
        listed = ", ".join(names[index].text for index in turn.indices)
        options = " or ".join(f"`--rotation {form}`" for form in forms) or "quaternions"
        raise RecoError(f"the names {listed} do not say how the orientation is written. Use {options}.")
    return given


def _time(names: Sequence[_Name], unused: list[int]) -> tuple[int | None, int | None]:
    """The columns of the time, and of any nanoseconds that add to it."""
    stamped = [[index for index in unused if word in names[index].words] for word in _TIME_WORDS]
    bare = [index for index in unused if not names[index].words and names[index].unit in SECONDS]
    for found in (*stamped, bare):
        found = [index for index in found if len(names[index].words) == 1 or "t" not in names[index].words]
        whole, part = ([index for index in found if names[index].unit == unit] for unit in ("s", "ns"))
        # "sec" and "nanosec" are two parts of one stamp, where "time_s" and "time_ns" are the same time twice.
        if whole and part and "sec" in names[part[0]].text.lower():
            return whole[0], part[0]
        if found:
            return min(found, key=lambda index: len(names[index].words)), None
    return None, None


def named_columns(texts: Sequence[str], given: Conventions) -> Columns:
    names = [_Name.parse(text) for text in texts]
    position, turn = _pose(names, given)
    rotation = turn.indices if turn else []
    conventions = _rotation(names, turn, given).with_stated(unit=_one_unit(names, position.indices, [*METRES]))

    def find(*endings: str) -> int | None:
        spelt = (" ".join(name.words) for name in names)
        return next((index for index, text in enumerate(spelt) if f" {text}".endswith(endings)), None)

    unused = [index for index in range(len(names)) if index not in (*position.indices, *rotation)]
    frame = find(*(f" {name}" for name in _FRAME_NAMES))
    time, nanoseconds = _time(names, unused)
    if time is None and frame is None and len(unused) == 1 and names[unused[0]].words not in ((), ("index",)):
        time = unused[0]  # in whatever language
    if time is not None and names[time].unit in SECONDS:
        conventions = conventions.with_stated(time_unit=names[time].unit)
    elif time is not None and names[time].unit in ("min", "h"):
        raise RecoError(f"{names[time].text!r} must be in one of: {', '.join(SECONDS)}.")
    used = [index for index in (time, *position.indices, *rotation) if index is not None]
    notes = (f"columns {', '.join(names[index].text for index in used)}",)
    lost, frame_id = find(" lost"), find(" header frame id")
    received = 0 if texts[0] == "%time" else None
    return Columns(
        conventions, position.indices, rotation, time, nanoseconds, frame, lost, frame_id, received, notes
    )


def unnamed_columns(first_row: Sequence[float], given: Conventions) -> Columns:
    """Time, x, y, z and the orientation, or the same with no time; KITTI's matrices; or ROS 2's echo.

    Text in `first_row` is NaN.
    """
    width, rotation = len(first_row), given.rotation
    if width == 12 and rotation is None:
        return Columns(
            replace(given, up=given.up or "-y"), (3, 7, 11), (0, 1, 2, 4, 5, 6, 8, 9, 10), notes=("KITTI",)
        )
    if width == 10 and np.isnan(first_row[2]) and 0 <= first_row[1] < 1e9:
        conventions = given.with_stated(rotation="xyzw", time_unit="s")
        return Columns(
            conventions, range(3, 6), range(6, 10), 0, 1, frame_id=2, notes=("`ros2 topic echo` of poses",)
        )
    if width == 8 and rotation is None:
        if 1e17 < first_row[0] < np.inf or given.time_unit == "ns":
            raise RecoError(
                "it is stamped in nanoseconds and names no columns, so w may come first or last. "
                "Use `--rotation wxyz` (as in EuRoC) or `--rotation xyzw`."
            )
        return Columns(
            replace(given, rotation="xyzw"), range(1, 4), range(4, 8), 0, notes=("TUM order assumed",)
        )
    if rotation is None:
        raise RecoError(
            f"it has {width} columns and no names for them. Add a row such as `time x y z qx qy qz qw`; or, "
            "if time, x, y and z come first, say what follows with `--rotation`."
        )
    pose = 3 + ROTATIONS[rotation][0]
    if width == pose:
        return Columns(given, range(3), range(3, pose), notes=("x, y, z and the orientation assumed",))
    if width < pose or (width > 1 + pose and rotation not in ("xyzw", "wxyz", "none")):
        raise RecoError(f"it has {width} columns, where `--rotation {rotation}` needs {1 + pose}.")
    notes = ("time, x, y, z and the orientation assumed to come first",)
    return Columns(given, range(1, 4), range(4, 1 + pose), 0, notes=notes)
