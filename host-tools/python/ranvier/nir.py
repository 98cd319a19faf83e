"""Trained networks from NIR files, as `ranvier import` and `ranvier evaluate` bring and test them."""

import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Any, Literal, NoReturn, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._core import InputError
from .arrays import PathLike, as_array, whole
from .device import open_device
from .evaluation import Evaluation, Measures
from .events import Framing, Recording, TimeUnit, has_fields, open_stream
from .network import Network, _declare, _plugins, compile
from .pickling import refuse_to_pickle

__all__ = ["Evaluation", "Imported", "Measures", "Samples", "evaluate", "load"]

T = TypeVar("T")


@dataclass(frozen=True)
class Samples:
    """The samples of one input, and how they become rows.

    `source` is a file or a folder as the command takes them, an array [samples, rows, *shape], one array of
    events, or a sequence of samples, which are fetched as they are needed. Each of those is [rows, *shape],
    events with named fields, or a file of events. The other fields are the command's options.
    """

    source: Recording | Sequence[Recording]
    labels: PathLike | ArrayLike | None = None
    bin: float = 1e-3
    rows: int | None = None
    repeat: int | None = None
    sensor: Sequence[int] = ()
    _: KW_ONLY
    origin: int | Literal["first"] | None = None
    crop: Sequence[int] = ()
    downsample: int | Sequence[int] = ()
    merge_polarities: bool = False
    binary: bool = False
    time_unit: TimeUnit | None = None

    def _fetch(self, index: int) -> object:
        source: Any = self.source
        given = source if has_fields(source) else source[index]
        if not (isinstance(given, str | os.PathLike) or has_fields(given)):
            try:
                given = as_array(given)
            except InputError as error:
                raise InputError(f"sample {index}: {error}") from None
            if not has_fields(given):
                return given[np.newaxis] if self.repeat else given
        return open_stream(given, self.time_unit, f"sample {index}")

    def _open(self, shape: list[int]) -> _core.DataSet:
        repeat = 0 if self.repeat is None else whole("repeat", self.repeat, 1)
        framing = Framing(**{each.name: getattr(self, each.name) for each in fields(Framing)})._native(repeat)
        source: Any = self.source
        labels = self.labels
        if isinstance(source, str | os.PathLike):
            if isinstance(labels, str | os.PathLike):
                return _core.DataSet.open(source, shape, framing, labels)
            data = _core.DataSet.open(source, shape, framing, "")
        elif isinstance(source, np.ndarray) and source.dtype.names is None:
            data = _core.DataSet.of(source, shape, framing)
        else:
            data = _core.DataSet.lazy(1 if has_fields(source) else len(source), self._fetch, framing)
        if labels is not None:
            data.label(labels)
        return data


ByNode: TypeAlias = T | Mapping[str, T]


def _by_node(given: ByNode[T] | None) -> dict[str, T]:
    return {} if given is None else dict(given) if isinstance(given, Mapping) else {"": given}


def _open_all(samples: ByNode[Samples], ports: _core.Ports) -> dict[str, _core.DataSet]:
    sets = {}
    for node, each in _by_node(samples).items():
        name, shape = ports.input(node)
        sets[name] = (each if isinstance(each, Samples) else Samples(each))._open(shape)
    return sets


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        logging.getLogger("ranvier").warning("%s", warning)


class Imported:
    """What `load` gives. It prints as its report."""

    def __init__(self, imported: _core.Imported) -> None:
        self._imported = imported
        self.network = Network._of(imported.network)
        self.report: dict[str, Any] = json.loads(imported.json())

    def __repr__(self) -> str:
        return self._imported.text()

    def __reduce__(self) -> NoReturn:
        refuse_to_pickle("an Imported", "pass its `network`, or `save` it and pass the folder")

    def save(self, folder: PathLike) -> None:
        """Writes the folder that `ranvier import` would, of the network as it was imported."""
        self._imported.save(folder)


@dataclass(frozen=True)
class _Tree:
    """Nested dicts that hold what a NIR file would, under a name for messages."""

    name: str
    tree: dict[str, Any]

    def __fspath__(self) -> str:
        return self.name


def load(
    file: PathLike,
    dt: float | None = None,
    *,
    tool: str = "",
    reset: ByNode[str] | None = None,
    floor: ByNode[float] | None = None,
    most_spikes: ByNode[int] | None = None,
    norm_input: ByNode[bool] | None = None,
    membrane_output: ByNode[bool] | None = None,
    expected: ByNode[ArrayLike] | None = None,
    weight_bits: int = 16,
    probes: Sequence[str] = (),
    input_scale: ByNode[float] | None = None,
    input_shape: ByNode[Sequence[int]] | None = None,
    max_unpacked_mib: int = 1024,
    samples: ByNode[Samples] | None = None,
    calibrate: bool = False,
    device: str = "cpu",
) -> Imported:
    """Imports a NIR or .net file, with the options of `ranvier import`. `tool` is its --from.

    A dict gives an option node by node.
    """
    options = _core.ImportOptions()
    options.dt = dt
    options.resets = _by_node(reset)
    options.tool = tool
    options.floors = _by_node(floor)
    options.most_spikes = _by_node(most_spikes)
    options.norm_inputs = _by_node(norm_input)
    options.membrane_outputs = _by_node(membrane_output)
    outputs: dict[str, Any] = _by_node(expected)
    for output, rows in outputs.items():
        options.expect(output, as_array(rows))
    options.weight_bits = weight_bits
    options.probes = [probes] if isinstance(probes, str) else list(probes)
    options.input_scales = _by_node(input_scale)
    options.input_shapes = {node: list(shape) for node, shape in _by_node(input_shape).items()}
    options.max_unpacked_bytes = whole("max_unpacked_mib", max_unpacked_mib, 1, 2**24) << 20
    options.calibrate = calibrate
    options.device = device
    opener = None if samples is None else lambda ports: _open_all(samples, ports)
    imported = _core.import_graph(file, options, opener, file.tree if isinstance(file, _Tree) else None)
    _warn(imported.warnings())
    return Imported(imported)


def _import_tree(tree: dict[str, Any], name: str, **options: Any) -> Imported:
    return load(_Tree(name, tree), **options)


def evaluate(
    network: Imported | PathLike,
    samples: ByNode[Samples],
    device: str = "auto",
    *,
    output: str = "",
    readout: Literal["sum", "max", "last"] = "sum",
    activity: bool | None = None,
    batch: int | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
    threads: int | None = None,
    key: PathLike | None = None,
    timeout: float = 10,
) -> Evaluation:
    """Runs samples through an import or its folder, with a reset before each.

    `batch` is the most samples that run at once, and changes no result. By default the device decides.
    """
    ports = network._imported.ports() if isinstance(network, Imported) else _core.Ports.load(network)
    source = network.network if isinstance(network, Imported) else Path(network) / "network.toml"
    data = _open_all(samples, ports)
    if bits := _core.fraction_bits(ports, data):
        (finer, ports), notes = _core.rescaled(_declare(source, _plugins(())), ports, bits)
        source = Network._of(finer)
        _warn(notes)

    def show(done: int, total: int) -> None:
        progress(done, total)

    with closing(open_device(device, threads, key, timeout)) as opened:
        result = _core.evaluate(
            opened,
            compile(source, opened.profile()),
            ports,
            data,
            output,
            readout,
            show,
            activity,
            whole("batch", batch or 0),
        )
    _warn(result.warnings)
    return Evaluation._of(result)
