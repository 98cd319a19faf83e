"""The hook that is being recorded, and the line of a model's source that is running."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .. import _sdk

if TYPE_CHECKING:
    from .variables import Variable

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_thread = threading.local()


class ModelError(Exception):
    """A model breaks a rule of the SDK. Its user gets an InputError with the file and the line."""


class Recording:
    """One run of one hook."""

    def __init__(self, noun: str) -> None:
        self.noun = noun
        self.pass_: object = None
        self.reads: list[Variable] = []  # since the last store to each one's member


def active() -> Recording | None:
    return getattr(_thread, "recording", None)


@contextmanager
def recording(noun: str) -> Iterator[Recording]:
    outer, _thread.recording = active(), Recording(noun)
    try:
        yield _thread.recording
    finally:
        _thread.recording = outer


def is_users(file: str) -> bool:
    return not file.startswith(_PACKAGE)


def here() -> _sdk.SourceLine:
    """The innermost line that is not this package's."""
    frame = sys._getframe(1)
    while frame.f_back is not None and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return _sdk.SourceLine(frame.f_code.co_filename, frame.f_lineno)
