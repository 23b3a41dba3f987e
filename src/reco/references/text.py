"""Finds the table in a text file, as spreadsheets, loggers and motion-capture software save one."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import pandas as pd

from reco.errors import RecoError
from reco.references.columns import Columns, named_columns, names_a_pose, unnamed_columns
from reco.references.conventions import Conventions
from reco.references.mocap import mocap_header
from reco.references.recording import RowError, Table, in_use, require_size

MAX_BYTES = 4_000_000_000
_HEAD_LINES, _SAMPLE_LINES = 500, 20
_LONGEST_LINE, _CELLS_AT_ONCE = 1_000_000, 1_000_000
_DELIMITERS = (";", "\t", ",", "|", " ")
_NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_COMMENT = re.compile(r"(^|\s)#(?![A-Z/0]+[!?]|N/A).*")  # but not a spreadsheet's #DIV/0!
_WORD_AND_UNIT = re.compile(r'"[^"]*"|[^\s\[(]+(?:\s*[\[(].*?[\])])?')
_PADDING = ",;|\t \n"  # spreadsheets fill short rows, and empty ones, with delimiters

Line = tuple[int, str]


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.rstrip(_PADDING)
    if delimiter == " ":
        return [word.strip('"') for word in _WORD_AND_UNIT.findall(line)]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]


def _numbers(line: str, delimiter: str) -> int:
    """How many numbers `delimiter` splits `line` into; 0 unless that makes it a row of data."""
    cells = [cell for cell in _cells(_COMMENT.sub("", line), delimiter) if cell]
    numbers = sum(_NUMBER.fullmatch(cell) is not None for cell in cells)
    # "1,5;2,5;3,5" also splits at its commas, but into pieces that hold another delimiter.
    clean = not any(mark in cell for cell in cells for mark in ";\t|")
    return numbers if clean and numbers >= max(3, 0.6 * len(cells)) else 0


def _names(line: str, delimiter: str) -> list[str]:
    if line.lstrip().startswith(("#", "//", "% ")):  # a comment need not be delimited as the data are
        line = re.sub(r"^(#+|//|%)\s*([\w ]+:\s)?", "", line.strip(_PADDING))
        delimiter = next(mark for mark in (delimiter.strip(" ") or ";", *_DELIMITERS) if mark in f"{line} ")
    return _cells(line, delimiter)


@dataclass(frozen=True)
class _Layout:
    """The data are the rows after line `header_end`, each of up to `width` cells."""

    header_end: int
    delimiter: str
    decimal: str
    width: int
    columns: Columns


def _header(above: list[Line], first: Line, delimiter: str, given: Conventions) -> tuple[int, int, Columns]:
    """The header's last line, the table's width and its columns. `first` is the first clear row of data."""
    data, rows = _cells(_COMMENT.sub("", first[1]), delimiter), [_names(line, delimiter) for _, line in above]
    described = [index for index, row in enumerate(rows) if not _NUMBER.fullmatch(row[0] if row else "0")]
    for index in reversed(described):
        (number, line), names = above[index], rows[index]
        if line.startswith("#") and names_a_pose(names[: len(data)], whole=True):
            names = names[: len(data)]  # a remark may follow them
        if names_a_pose(names, whole=line.lstrip().startswith("#") and len(names) != len(data)):
            if index + 1 < len(rows) and re.fullmatch(r"[^#\d]*", above[index + 1][1]):  # a row of units
                units = [cell.strip("[]()-") for cell in rows[index + 1]] + [""] * len(names)
                names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=False)]
                number = above[index + 1][0]
            if len(names) < len(data) or (len(names) > len(data) and (delimiter == " " or "#" in line[:2])):
                raise RowError(
                    f"line {number}: {len(names)} names, but line {first[0]} has {len(data)} columns."
                )
            return number, len(names), named_columns(names, given)
    for (number, line), row in zip(above, rows, strict=True):
        if _COMMENT.sub("", line).strip(_PADDING):
            if len(row) > 1 and all(map(_NUMBER.fullmatch, row)):
                raise RowError(f"line {number}: {len(row)} columns, where line {first[0]} has {len(data)}.")
            if len(row) == len(data) and all(row) and not given.rotation:
                raise RowError(
                    f"line {number}: neither numbers nor known column names. Use the names "
                    "`time x y z qx qy qz qw`; or, if that is the order, add `--rotation xyzw`."
                )
    numbers = [float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan for cell in data]
    return first[0] - 1, len(data), unnamed_columns(numbers, given)


def _layout(head: list[Line], given: Conventions) -> _Layout:
    if any("\0" in line for _, line in head):
        raise RecoError("not UTF-8 text. Save it as UTF-8 CSV; a bag must end in .bag, .mcap or .db3.")
    sample = [line for _, line in head[:: -(1 + len(head) // _SAMPLE_LINES)]]
    counts = {mark: [_numbers(line, mark) for line in sample] for mark in _DELIMITERS}
    # A motion-capture export can start with hundreds of lost frames, which hold too few numbers to count.
    delimiter = max(counts, key=lambda mark: (sum(counts[mark]), sum(line.count(mark) for line in sample)))
    data = [line for line, count in zip(sample, counts[delimiter], strict=True) if count] or sample
    numbers = [cell for line in data for cell in _cells(line, delimiter) if _NUMBER.fullmatch(cell)]
    decimal = "," if {*"".join(numbers)} & {*".,"} == {","} else "."
    rows = [_cells(line, delimiter) for _, line in head[:_SAMPLE_LINES]]
    if mocap := mocap_header(rows, given):
        return _Layout(head[mocap[0]][0], delimiter, decimal, max(map(len, rows)), mocap[1])
    if not any(counts[delimiter]):
        raise RecoError("0 poses found. It needs rows of numbers, such as `time x y z qx qy qz qw`.")
    enough = min(max(counts[delimiter]), 6)  # more than a title holds
    start = next(index for index, (_, line) in enumerate(head) if _numbers(line, delimiter) >= enough)
    header_end, width, columns = _header(head[:start], head[start], delimiter, given)
    return _Layout(header_end, delimiter, decimal, width, columns)


def _parse(lines: list[Line], layout: _Layout) -> pd.DataFrame:
    numbers, rows = zip(*lines, strict=True)
    try:
        # One column too many shows up rows that are too long, whose cells may have shifted.
        cells = pd.read_csv(
            io.StringIO("\n".join(rows)),
            sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
            decimal=layout.decimal,
            names=range(layout.width + 1),
            skipinitialspace=True,
            low_memory=False,
        )
        if (
            len(cells) == len(rows)
            and isinstance(cells.index, pd.RangeIndex)
            and cells[layout.width].isna().all()
        ):
            cells = cells[in_use(layout.columns)].set_axis(pd.Index(numbers))
            if layout.decimal == ",":  # one bad cell leaves its whole column as text
                cells = cells.replace(r"(?<=\d),(?=\d)", ".", regex=True)
            return cells
    except pd.errors.ParserError:
        pass  # its message counts lines from the start of this batch
    for number, row in lines:
        if (count := len(_cells(row, layout.delimiter))) > layout.width:
            raise RowError(f"line {number}: {count} columns, where {layout.width} are expected.")
        if row.count('"') % 2:
            raise RowError(f"line {number}: its quotation marks do not pair up.")
    raise RowError(f"lines {numbers[0]} to {numbers[-1]}: not a table of {layout.width} columns.")


def _data_lines(lines: Iterator[Line], after: int) -> Iterator[Line]:
    for number, line in lines:
        row = _COMMENT.sub("", line).rstrip(_PADDING) if "#" in line else line
        if row and number > after:
            yield number, row


def _lines(file: TextIO) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), start=1):
        if len(line) == _LONGEST_LINE:
            raise RowError(
                f"line {number}: over {_LONGEST_LINE:,} characters long, so this is no table of poses."
            )
        line = line.rstrip(_PADDING).replace("\N{MINUS SIGN}", "-")
        if line[:1] == '"' and line.find('"', 1) == len(line) - 1:  # a spreadsheet took the row for one cell
            line = line[1:-1].rstrip(_PADDING)
        if line:
            yield number, line


def _read(file: TextIO, given: Conventions) -> Table:
    head = list(islice(lines := _lines(file), _HEAD_LINES))
    layout, parts = _layout(head, given), []
    data = _data_lines(chain(head, lines), layout.header_end)
    while batch := list(islice(data, _CELLS_AT_ONCE // layout.width + 1)):
        parts.append(_parse(batch, layout))
        require_size(sum(map(len, parts)))
    if not parts:
        raise RecoError("0 poses found below its header.")
    return Table(pd.concat(parts), layout.columns, "line")


def read_text(path: Path, given: Conventions) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise RecoError(f"larger than the limit of {MAX_BYTES // 10**9} GB. Cut or thin it out.")
    # Numbers are ASCII in any spreadsheet's code page, so a title in another one does no harm.
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        try:
            return _read(file, given)
        except csv.Error as error:
            raise RecoError(f"not a table of poses ({error}).") from error
