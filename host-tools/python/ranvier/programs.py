"""The commands that pip installs. Each becomes the program that the package holds."""

import ctypes
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

_HOME = Path(__file__).parent / "lib" / "ranvier"


def _prepare() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that
    os.environ.setdefault("RANVIER_PYTHON", sys.executable)  # which has the decoders of cameras' files


def _become(name: str) -> NoReturn:
    _prepare()
    os.execv(_HOME / name, [name, *sys.argv[1:]])


def ranvier_with_models(arguments: list[str]) -> NoReturn:
    """Runs the command in this process, where a plugin may be a .py file. The program comes back to this."""
    _prepare()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = [os.fsencode(word) for word in ("ranvier", *arguments)]
    command = ctypes.CDLL(str(_HOME / "libranvier_command.so")).ranvier_command_in_python
    sys.exit(command(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))


def ranvier() -> NoReturn:
    _become("ranvier")


def ranvier_board() -> NoReturn:
    _become("ranvier-board")
