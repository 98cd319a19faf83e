"""Runs spiking networks on neuromorphic boards and emulators, with the same bits on each.

Build a `Network` or load one, and `open` it on a device. Warnings go to the logger "ranvier".
"""

from . import events, models, nir
from ._core import (
    BoardProfile,
    BoardStatus,
    Checkpoint,
    CoreMap,
    DeviceError,
    DeviceInfo,
    Error,
    Image,
    InputError,
    Overflow,
    Probe,
)
from .batch import Batch, BatchRecordings, open_batch
from .device import Board, devices
from .explanation import Explanation, explain
from .exporting import Exported, export
from .network import Network, compile
from .pytorch import from_torch
from .recordings import Picture, Recordings, plot
from .session import Session, Snapshot, open

__all__ = [
    "Batch",
    "BatchRecordings",
    "Board",
    "BoardProfile",
    "BoardStatus",
    "Checkpoint",
    "CoreMap",
    "DeviceError",
    "DeviceInfo",
    "Error",
    "Explanation",
    "Exported",
    "Image",
    "InputError",
    "Network",
    "Overflow",
    "Picture",
    "Probe",
    "Recordings",
    "Session",
    "Snapshot",
    "compile",
    "devices",
    "events",
    "explain",
    "export",
    "from_torch",
    "models",
    "nir",
    "open",
    "open_batch",
    "plot",
]
