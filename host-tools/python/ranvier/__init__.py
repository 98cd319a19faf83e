"""Runs spiking networks on neuromorphic boards and emulators, with the same bits on each.

Build a `Network` or load one, and `open` it on a device. Warnings go to the logger "ranvier".
"""

from . import events, models, nir, pickling, summaries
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
from .inspection import Inspector
from .network import Network, compile
from .pictures import Picture
from .plots import plot, plot_map
from .progress import show_progress
from .pytorch import from_torch
from .recordings import Recordings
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
    "Inspector",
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
    "plot_map",
    "show_progress",
]

pickling.add_to_extension()
summaries.add_to_extension()
