"""Carries an exception in a model through the C interface of plugins, which passes only a message."""

import os
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from .. import _sdk
from .._core import InputError
from .recording import ModelError, is_users

_recent: deque[tuple[str, BaseException]] = deque(maxlen=32)  # rows fail on several threads at once


def _place(file: str, line: int | None) -> str:
    return f"{os.path.basename(file)}:{line}"


def described(
    error: BaseException, hook: str | None = None, fallback: tuple[str, int] = ("", 0)
) -> tuple[str | None, str]:
    """The key at fault, and a message. `fallback` is its place if the model's own code did not raise it."""
    if isinstance(error, _sdk.Refusal):
        return error.args[1], error.args[0]
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_users(frame.filename)]
    # Frames of libraries, such as numpy's, say less than the model's line that called them.
    own = [
        frame
        for frame in frames
        if "site-packages" not in frame.filename and "dist-packages" not in frame.filename
    ]
    places = [_place(frame.filename, frame.lineno) for frame in own or frames]
    cause = str(error) if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename is not None:
        places, cause = [*places, _place(error.filename, error.lineno)], f"SyntaxError: {error.msg}"
    if not places and fallback[0] and is_users(fallback[0]):
        places = [_place(*fallback)]
    callers = f" (called from {', '.join(places[-2:-5:-1])})" if len(places) > 1 else ""
    message = "".join(
        [f"{places[-1]}: " if places else "", f"in its {hook}: " if hook else "", cause, callers]
    )
    _recent.append((message, error))
    return None, message


@contextmanager
def keeping_tracebacks() -> Iterator[None]:
    """Makes a model's exception the cause of the InputError that it led to."""
    try:
        yield
    except InputError as error:
        for message, cause in reversed(list(_recent)):
            if message in str(error):
                if not isinstance(cause, Exception):  # such as Ctrl-C
                    raise cause from None
                raise error from cause
        raise
    finally:
        _recent.clear()
