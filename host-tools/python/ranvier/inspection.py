"""The inspector of a session or a batch."""

from __future__ import annotations

import atexit
import contextlib
import html
import weakref
import webbrowser
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import InputError
from .arrays import whole
from .device import microseconds

if TYPE_CHECKING:
    from typing_extensions import Self

_serving: weakref.WeakSet[Inspector] = weakref.WeakSet()


class Inspector:
    """The live page of a session or a batch, which a notebook shows in its cell.

    Whoever has its `url` can read and change the network from this machine, until either is closed.
    """

    url: str
    height: int = 820  # of its frame in a notebook, in pixels

    def __init__(self, inspected: _core.Session | _core.Batch, url: str) -> None:
        self._inspected: _core.Session | _core.Batch | None = inspected
        self.url = url
        _serving.add(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Inspector at {self.url}>"

    def _repr_html_(self) -> str:
        return (
            f'<iframe src="{html.escape(self.url)}" title="Ranvier\'s inspector" '
            f'width="100%" height="{int(self.height)}" style="border: 0"></iframe>'
        )

    def open(self) -> None:
        """Opens the page in the web browser."""
        webbrowser.open(self.url)

    def close(self) -> None:
        """Stops serving the page. The session goes on."""
        if self._inspected is not None:
            self._inspected.end_inspection()
            self._inspected = None


def inspect(
    inspected: _core.Session | _core.Batch,
    earlier: Inspector | None,
    inputs: list[dict[str, Any]],
    *,
    loop: bool,
    period: float | None,
    port: int,
    title: str,
    dt: float | None,
    observes: bool = False,
) -> Inspector:
    has_inputs = any(inputs)
    if loop and not has_inputs:
        raise InputError("loop starts the inputs again, so it needs some")
    if observes and has_inputs:
        raise InputError("an observer only watches a board, and so takes no inputs")
    period_us = None if period is None else microseconds(period)
    port = whole("port", port, 0, 65535)
    if earlier is not None and earlier._inspected is not None:
        if not has_inputs and period is None and port == 0:
            return earlier
        earlier.close()
    return Inspector(inspected, inspected.inspect(inputs, port, period_us, loop, observes, title, dt))


@atexit.register
def _close_all() -> None:
    """Their threads must not outlive the interpreter."""
    for inspector in list(_serving):
        with contextlib.suppress(InputError):  # a daemon thread is in the middle of a run
            inspector.close()
