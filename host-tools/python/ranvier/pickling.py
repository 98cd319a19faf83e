"""Images and checkpoints pickle as the bytes of their files, which are checked as they are read."""

import copyreg
from typing import Any, NoReturn

from . import _core
from ._core import BoardProfile, Checkpoint, Image


def _image(content: bytes, board: BoardProfile, attributes: dict[str, Any]) -> Image:
    image = _core.image_from_bytes(content, board)
    vars(image).update(attributes)
    return image


def _checkpoint(content: bytes) -> Checkpoint:
    return _core.checkpoint_from_bytes(content)


def add_to_extension() -> None:
    copyreg.pickle(Image, lambda image: (_image, (_core.image_bytes(image), image.board, vars(image))))
    copyreg.pickle(Checkpoint, lambda checkpoint: (_checkpoint, (_core.checkpoint_bytes(checkpoint),)))


def refuse_to_pickle(noun: str, remedy: str) -> NoReturn:
    raise TypeError(f"{noun} cannot be pickled; {remedy}")
