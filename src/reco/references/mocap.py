"""The headers of motion-capture exports, which spread each column's name over several rows."""

from dataclasses import replace
from itertools import zip_longest

from reco.errors import RecoError
from reco.references.columns import Columns
from reco.references.conventions import Conventions, unit_named

Rows = list[list[str]]


def mocap_header(rows: Rows, given: Conventions) -> tuple[int, Columns] | None:
    """Which of a file's first `rows` ends an OptiTrack or Vicon header, and the columns; else None."""
    for index, row in enumerate(rows[:-1]):
        if row[:2] == ["Frame", "Sub Frame"]:
            return index + (not rows[index + 1][0]), _vicon(rows[:index], rows[index:], given)
        if row[:1] == ["Frame"] and any("Rigid Body" in above or "Marker" in above for above in rows[:index]):
            return index, _optitrack(rows[: index + 1], given)
    return None


def _optitrack(header: Rows, given: Conventions) -> Columns:
    first = next((row for row in header if "Format Version" in row), [])
    facts = dict(zip(first[::2], first[1::2], strict=False))
    kinds = next((index for index, row in enumerate(header) if "Rigid Body" in row and row != first), None)
    if kinds is None:
        raise RecoError("this OptiTrack export has no rigid body. Export one: markers have no orientation.")
    rows = header[kinds], header[kinds + 1], header[-2], header[-1]
    bodies: dict[str, dict[tuple[str, str], int]] = {}
    for index, (kind, name, *part) in enumerate(zip_longest(*rows, fillvalue="")):
        if kind == "Rigid Body":
            bodies.setdefault(name, {})[part[0], part[1]] = index
    body = given.pick(list(bodies), "rigid bodies")
    try:
        position = [bodies[body]["Position", axis] for axis in "XYZ"]
        rotation = [bodies[body]["Rotation", axis] for axis in "XYZW"]
    except KeyError:
        raise RecoError(
            f"{body} has no position and quaternion. Export with Rotation Type: Quaternion."
        ) from None
    stated = given.with_stated(rotation="xyzw", time_unit="s", unit=unit_named(facts.get("Length Units", "")))
    # Motive's world has y up, which a file does not state; later versions can export other axes.
    conventions = replace(stated, up=given.up or "y")
    return Columns(conventions, position, rotation, time=1, frame=0, notes=(f"OptiTrack, {body}",))


def _vicon(above: Rows, below: Rows, given: Conventions) -> Columns:
    labels, axes, units = above[-1] if above else [], below[0], below[1]
    starts = [index for index, label in enumerate(labels) if label]
    objects = {
        labels[start].rpartition(":")[2]: (labels[start], {axes[index]: index for index in range(start, end)})
        for start, end in zip(starts, [*starts[1:], len(axes)], strict=False)
        if "TX" in axes[start:end]
    }
    if not objects:
        raise RecoError("this Vicon export has no object with RX RY RZ TX TY TZ. Export objects, not markers.")
    body = given.pick(list(objects), "objects")
    label, found = objects[body]
    unit_of = {axis: unit_named(units[index]) for axis, index in found.items() if index < len(units)}
    form = "xyzw" if "RW" in found else "rotvec"
    if "euler" in label.lower() or unit_of.get("RX") == "deg" or {"RX", "RY", "RZ", "TY", "TZ"} - {*found}:
        raise RecoError(f"{body} is not in helical angles (rad) or quaternions. Export it as either.")
    rates = [row[0].replace(",", ".") for row in above if len(row) == 1 and row[0][:1].isdigit()]
    rate = given.rate or next((float(text) for text in rates if text.replace(".", "", 1).isdecimal()), None)
    conventions = replace(given.with_stated(rotation=form, unit=unit_of.get("TX")), rate=rate)
    return Columns(
        replace(conventions, unit=conventions.unit or "mm"),
        [found[f"T{axis}"] for axis in "XYZ"],
        [found[f"R{axis}"] for axis in ("XYZW" if form == "xyzw" else "XYZ")],
        frame=0,
        notes=(f"Vicon, {body}",),
    )
