"""Writes a table of text as Markdown, CSV and LaTeX. In each, a cell stays the text that it is."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from reco.storage import atomic_path

_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$", "³": "$^3$"}
)
_LONG_TABLE = 40  # rows


def _markdown(rows: Sequence[Sequence[str]], label: str) -> str:
    cells = [[re.sub(r"([\\|*_`<\[])", r"\\\1", cell) for cell in row] for row in rows]
    lines = cells[0], ["---"] * len(cells[0]), *cells[1:]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{label}.\n"


def _latex(rows: Sequence[Sequence[str]], label: str) -> str:
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    width, kind = len(rows[0]), "longtable" if len(rows) > _LONG_TABLE else "tabular"
    lines = [
        f"% Needs the package booktabs{' and longtable' * (kind == 'longtable')}.",
        rf"\begin{{{kind}}}{{l{'r' * (width - 1)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {label.translate(_LATEX)}.}} \\",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def save_table(table: pd.DataFrame, label: str, stem: Path) -> None:
    flat = table.reset_index()
    rows = [[" ".join(cell.split()) for cell in row] for row in (flat.columns, *flat.to_numpy())]
    texts = {
        ".md": _markdown(rows, label),
        ".tex": _latex(rows, label),
        ".csv": flat.assign(Source=label).to_csv(index=False),
    }
    for suffix, text in texts.items():
        with atomic_path(stem.with_suffix(suffix)) as scratch:
            scratch.write_text(text, "utf-8")
