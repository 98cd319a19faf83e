"""Shows long work in a notebook's cell or on a terminal. The extension module decides what is long."""

import html
import multiprocessing
import shutil
import sys
import time
from typing import Any

_is_shown = True


def show_progress(shown: bool = True) -> None:
    """Turns the progress of long work on or off. It appears only in a notebook or on a terminal."""
    global _is_shown
    _is_shown = shown


def _notebook() -> Any:
    """IPython's module `display`, if this is the kernel of a notebook."""
    ipython = sys.modules.get("IPython")
    return (
        sys.modules.get("IPython.display") if hasattr(ipython and ipython.get_ipython(), "kernel") else None
    )


class Bar:
    """One line that rewrites itself, and is removed by `close`. Worker processes show none."""

    def __init__(self) -> None:
        is_wanted = _is_shown and multiprocessing.parent_process() is None
        self._display = _notebook() if is_wanted else None
        self._is_on_terminal = is_wanted and not self._display and bool(sys.stderr) and sys.stderr.isatty()
        self._handle: Any = None
        self._first = 0.0, 2.0  # the time and the fraction from which the pace is measured

    def show(self, activity: str, fraction: float) -> None:
        now = time.monotonic()
        if fraction < self._first[1]:
            self._first = now, fraction
        text = f"{activity}: {fraction:.0%}"
        if fraction > self._first[1]:
            text += f", {(now - self._first[0]) * (1 - fraction) / (fraction - self._first[1]):,.0f} s left"
        if self._is_on_terminal:
            self._rewrite("".join(filter(str.isprintable, text))[: shutil.get_terminal_size().columns - 1])
        elif self._display:
            bundle = {
                "text/plain": text,
                "text/html": f'<progress value="{fraction:.4f}"></progress> {html.escape(text)}',
            }
            if self._handle is None:
                self._handle = self._display.display(bundle, raw=True, display_id=True)
            else:
                self._handle.update(bundle, raw=True)

    def close(self) -> None:
        if self._is_on_terminal:
            self._rewrite("")
        elif self._handle is not None:
            self._handle.update({"text/plain": "", "text/html": ""}, raw=True)

    def _rewrite(self, line: str) -> None:
        print(f"\r{line}\x1b[K", end="", file=sys.stderr, flush=True)
