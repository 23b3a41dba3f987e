"""The one look of every figure. Nothing here touches pyplot or the user's own settings."""

import base64
import io
from pathlib import Path

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from reco.storage import atomic_path

# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#555555"
CONTROLLER_COLOURS = {
    "reco": BLUE,
    "reco-plus": "#56B4E9",
    "ma": ORANGE,
    "pure-mpc": GREEN,
    "umi": RED,
    "roboduet": PURPLE,
    "visual-wbc": "#999999",
}
RESPONSE_LABELS = {
    "vx": "forward speed (m/s)",
    "vy": "sideways speed (m/s)",
    "yaw_rate": "yaw rate (rad/s)",
    "height": "height (m)",
    "pitch": "pitch (rad)",
    "roll": "roll (rad)",
}

# Decorates each function that draws or saves.
styled = mpl.rc_context(
    {
        "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE]),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9,
        "figure.constrained_layout.use": True,
        "figure.titlesize": 11,
        "font.size": 9,
        "legend.frameon": False,
        "lines.linewidth": 1.3,
        "pdf.fonttype": 42,
        "savefig.dpi": 150,
        "text.parse_math": False,  # a file's name may hold dollar signs
    }
)


def stamp(figure: Figure, label: str) -> Figure:
    """Say on the figure itself what it shows a result of."""
    figure.supxlabel(label, x=0.995, ha="right", fontsize=8, color=GREY, parse_math=False)
    return figure


@styled
def save(figure: Figure, path: Path) -> None:
    with atomic_path(path) as scratch:
        # Without a date, redrawing the same results gives the same bytes.
        figure.savefig(scratch, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
    figure.set_layout_engine("none")  # laying it out again, for another format, would double the time


@styled
def html_image(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return f'<img alt="figure" src="data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}">'
