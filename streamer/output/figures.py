"""Matplotlib figures in the product's style, drawn with no display."""

import io
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from streamer.errors import StreamerError

# Labels hold users' text, which must not be read as mathematics.
_STYLE: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
DPI = 130


def style() -> Any:
    return matplotlib.rc_context(_STYLE)


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=DPI, layout="constrained")


def check_plot_path(path: Path) -> None:
    """Fail before the work, not after it."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise StreamerError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise StreamerError(f"cannot draw {path}: there is no folder {path.parent}")


def as_png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()
