"""Live models from PyTorch. Only a call of `from_torch` imports it."""

import importlib.util
import logging
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import nir
from .._core import InputError
from ..arrays import whole
from .signals import Refusal

if TYPE_CHECKING:
    from .tracing import Trace

__all__ = ["from_torch"]

PLAIN_INPUT = 127  # inputs that are integers up to this need no calibration
# A spike that rounding moves changes all that follows it, and an example may be a single sample. So scores
# may be off by this share of their sum. Each layer has been checked exactly by then.
SCORE_TOLERANCE = 0.05
CHECKED_WEIGHT_BITS = 16
EXACT_INPUT_BITS = 9
PIXEL_LEVELS = 255  # by which images of 8 bits are usually divided
SUM_BITS = 29  # which leaves room for twice the example's peak
MOST_INPUT_SCALE = 2**19


def from_torch(
    model: Any,
    example: Any,
    *,
    batch_first: bool | None = None,
    steps: int = 32,
    output: int = 0,
    weight_bits: int = 16,
    probes: Sequence[str] = (),
    input_scale: float | None = None,
    calibrate: bool = False,
    device: str = "cpu",
) -> nir.Imported:
    """Imports a model of snnTorch, Norse, Sinabs, Rockpool or SpikingJelly, and leaves it as it was.

    `example` is a batch of typical input, on which the import is checked against the model. Its axes of
    samples and steps are found by trial, unless `batch_first` gives their order. If the example and the model
    are both of one step, it is the input of `steps` of them. `output` chooses among the values that the model
    returns. The other options are those of `nir.load`, with modules for nodes.
    """
    if importlib.util.find_spec("torch") is None:
        raise ImportError("ranvier.from_torch needs PyTorch: pip install 'ranvier[torch]'")
    from .tracing import FEWEST_STEPS, trace

    name = type(model).__name__
    try:
        traced = trace(model, example, batch_first, whole("steps", steps, FEWEST_STEPS), output)
    except Refusal as error:
        raise InputError(f"{name}: {error}") from error.__cause__

    is_plain = np.array_equal(traced.inputs, traced.inputs.round().clip(-PLAIN_INPUT, PLAIN_INPUT))

    def load(bits: int) -> nir.Imported:
        return nir._import_tree(
            traced.tree,
            name,
            dt=1,
            weight_bits=bits,
            probes=probes,
            input_scale=_input_scale(traced) if input_scale is None else input_scale,
            input_shape=traced.inputs.shape[2:],
            samples=nir.Samples(traced.inputs),
            calibrate=calibrate or not is_plain,
            device=device,
        )

    imported = load(weight_bits)
    # What fewer bits cost is the user's choice, and is in the report.
    with _unlogged():
        checked = imported if weight_bits >= CHECKED_WEIGHT_BITS else load(CHECKED_WEIGHT_BITS)
        _check(name, checked, traced, device)
    if traced.readout != "sum":
        logging.getLogger("ranvier").warning(
            "%s: its scores are each output's %s value, so evaluate it with the readout '%s'",
            name,
            "largest" if traced.readout == "max" else "last",
            traced.readout,
        )
    return imported


@contextmanager
def _unlogged() -> Iterator[None]:
    """Drops this thread's warnings, which would be of runs that the user did not ask for."""
    logger, thread = logging.getLogger("ranvier"), threading.get_ident()

    def is_of_another_thread(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_of_another_thread)
    try:
        yield
    finally:
        logger.removeFilter(is_of_another_thread)


def _input_scale(traced: "Trace") -> float | None:
    """Inputs and weights share the bits of a sum equally. Calibration keeps inputs of a few bits exact."""
    unit = 2.0 ** math.ceil(math.log2(np.abs(traced.inputs).max() or 1))
    coarse = traced.inputs * max(2**EXACT_INPUT_BITS / unit, 1)
    if np.array_equal(coarse, coarse.round()):
        return None
    pixels = traced.inputs * PIXEL_LEVELS
    if unit == 1 and np.allclose(pixels, pixels.round(), rtol=0, atol=1e-4):
        return PIXEL_LEVELS
    bits = max(int(SUM_BITS - math.log2(traced.fan_in)) // 2, EXACT_INPUT_BITS + 1)
    return float(np.clip(2**bits / unit, 1, MOST_INPUT_SCALE))


def _check(name: str, imported: nir.Imported, traced: "Trace", device: str) -> None:
    scores = nir.evaluate(imported, nir.Samples(traced.inputs), device, readout=traced.readout).scores
    error, total = np.abs(scores - traced.scores).sum(), np.abs(traced.scores).sum()
    if error > SCORE_TOLERANCE * total:
        raise InputError(
            f"{name}: on the example, the import's scores differ from the model's by {error:g} of {total:g}"
            " in all. If rounding is the cause, give more samples or more weight_bits"
        )
