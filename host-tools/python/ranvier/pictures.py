"""A figure of matplotlib, which is imported only when one is drawn."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _core
from .arrays import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Picture:
    """A plot, which a notebook shows. Change it through matplotlib's `ax`, `axes` and `figure`.

    `axes` has each panel, and `ax` is the first.
    """

    def __init__(self, axes: list[Axes]) -> None:
        self.axes = axes
        self.ax = axes[0]
        self.figure: Any = self.ax.figure.figure  # the whole figure, if the axes lie in a subfigure

    @property
    def png(self) -> bytes:
        """The figure as it is now."""
        return self._rendered("png")

    def save(self, file: PathLike) -> None:
        """Writes it as SVG or PDF if the file's name ends so, and otherwise as PNG."""
        suffix = Path(file).suffix.lower()
        _core.write_file(file, self._rendered(suffix[1:] if suffix in (".svg", ".pdf") else "png"))

    def _rendered(self, format: str) -> bytes:
        written = io.BytesIO()
        self.figure.savefig(written, format=format)
        return written.getvalue()

    def _repr_png_(self) -> bytes | None:
        return self.png if self.figure.canvas.manager is None else None  # pyplot shows its own figures

    def __repr__(self) -> str:
        return f"<Picture of {self.ax.get_title('left')}>"


def new_picture(ax: Axes | None, title: str, panels: int = 1, height: float = 3.6) -> Picture:
    """On the user's axes, or on a figure that pyplot does not know of, and so need not close."""
    if ax is None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(9, height), layout="constrained")
        picture = Picture(list(figure.subplots(1, panels, squeeze=False)[0]))
    else:
        picture = Picture([ax])
    set_title(picture.ax, title)
    return picture


def set_title(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", parse_math=False)  # a dollar sign in a name is no formula


def whole_ticks(*axes: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    for axis in axes:
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
