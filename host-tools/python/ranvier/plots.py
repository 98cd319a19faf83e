"""Rasters, traces, rates, weights, the core map and a confusion matrix."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._core import CoreMap, Image, InputError
from .arrays import PathLike, whole
from .pictures import Picture, new_picture, set_title, whole_ticks
from .records import Record, bin_starts, binned_matrix
from .units import checked_dt

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MARKS = 200_000  # spikes of a raster, or points of a line; more are shown as means
_MOST_LINES = 8
_SIDE = 1024  # cells of a heat map
_RASTER_SIDE = 200  # fewer, so that each is the mean of several spikes


def _quantity(target: str, unit: str) -> str:
    return target.rsplit(".", 1)[-1] + (f" ({unit})" if unit else "")


def _at(record: Record, records: Any) -> Any:
    """Where records lie along the horizontal axis."""
    return record.step_of(np.asarray(records)) * (record.dt or 1)


def _over_time(record: Record, ax: Axes | None) -> Picture:
    picture = new_picture(ax, f"{record.layout.name}: {record.layout.target}")
    picture.ax.set_xlabel("step" if record.dt is None else "time (ms)")
    if record.dt is None:
        whole_ticks(picture.ax.xaxis)
    return picture


def _without_records(record: Record, ax: Axes | None) -> Picture:
    picture = _over_time(record, ax)
    picture.ax.text(0.5, 0.5, "no records", ha="center", transform=picture.ax.transAxes)
    return picture


def _heat(ax: Axes, cells: NDArray[Any], label: str, is_signed: bool = False, **options: Any) -> None:
    """Signed values get colours that are white at 0."""
    finite = cells[np.isfinite(cells)]
    if is_signed or finite.min(initial=0) < 0 < finite.max(initial=0):
        most = abs(finite).max(initial=0) or 1
        options |= {"cmap": "RdBu_r", "vmin": -most, "vmax": most}
    shown = ax.imshow(cells, aspect="auto", **options)
    ax.figure.colorbar(shown, ax=ax, pad=0.02).ax.set_ylabel(label, parse_math=False)
    whole_ticks(ax.yaxis)


def _rate(record: Record) -> tuple[str, float]:
    """Its label, and the factor from a neuron's spikes in a step."""
    return ("spikes of a neuron in a step", 1) if record.dt is None else ("mean rate (Hz)", 1000 / record.dt)


def _heat_over_time(record: Record, ax: Axes, cells: NDArray[Any], label: str, **options: Any) -> None:
    first = record.first_element - 0.5
    extent = *_at(record, [-0.5, record.layout.records - 0.5]), first, first + record.size
    _heat(ax, cells, label, extent=extent, origin="lower", **options)
    ax.set_ylabel("neuron")


def _raster(record: Record, ax: Axes, chosen: list[int] | None) -> None:
    parts, count = [], 0
    for records, neurons, _ in record.spikes():
        is_shown = slice(None) if chosen is None else np.isin(neurons, chosen)
        parts.append((records[is_shown], neurons[is_shown]))
        count += len(parts[-1][0])
        if count > _MOST_MARKS and chosen is None:
            label, factor = _rate(record)
            cells = factor * record.course(_RASTER_SIDE, 2 * _RASTER_SIDE)
            return _heat_over_time(record, ax, cells, label, cmap="Greys", vmin=0)
    records, neurons = (np.concatenate(column) for column in zip(*parts, strict=True))
    low, high = (min(chosen), max(chosen)) if chosen else (0, record.size - 1)
    size = np.clip(160 / (high - low + 1), 1, 14)
    ax.plot(_at(record, records), record.first_element + neurons, "|", markersize=size, color="black")
    ax.set_xlim(*_at(record, [-1, record.layout.records]))
    ax.set_ylim(record.first_element + low - 0.5, record.first_element + high + 0.5)
    ax.set_ylabel("neuron")
    whole_ticks(ax.yaxis)


def _lines(record: Record, ax: Axes, chosen: list[int]) -> None:
    starts = bin_starts(record.layout.records, _MOST_MARKS)
    places = _at(record, (starts[:-1] + starts[1:] - 1) / 2)
    for element in chosen:
        values = record.course(1, _MOST_MARKS, element)[0]
        marker = "o" if len(places) == 1 else None
        ax.plot(places, values, marker=marker, linewidth=1, label=str(record.first_element + element))
    means = ", as means" if record.layout.records > _MOST_MARKS else ""
    ax.set_ylabel(_quantity(record.layout.target, record.unit) + means, parse_math=False)
    if 1 < len(chosen) <= _MOST_LINES:
        ax.legend(title="neuron", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _synapses(
    ax: Axes, cells: NDArray[Any], shape: Iterable[int], first_row: int, label: str, is_change: bool = False
) -> None:
    posts, pres = shape
    extent = -0.5, pres - 0.5, first_row + posts - 0.5, first_row - 0.5
    _heat(ax, cells, label + ("" if cells.shape == (posts, pres) else ", as means"), is_change, extent=extent)
    ax.set(xlabel="pre", ylabel="post")
    whole_ticks(ax.xaxis)


def _field(record: Record, ax: Axes | None) -> Picture:
    layout, label = record.layout, _quantity(record.layout.target, record.unit)
    steps = record.step_of(np.array([0, layout.records - 1]))
    first, last = (f"step {step}" if record.dt is None else f"{step * record.dt:.10g} ms" for step in steps)
    picture = new_picture(ax, f"{layout.name}: {layout.target} at {last}", min(layout.records, 2))
    cells = record.matrix(layout.records - 1, _SIDE)
    _synapses(picture.ax, cells, layout.shape, layout.first_row, label)
    for panel in picture.axes[1:]:
        _synapses(panel, cells - record.matrix(0, _SIDE), layout.shape, layout.first_row, label, True)
        set_title(panel, f"change since {first}")
    return picture


def plot_record(record: Record, neurons: Iterable[int] | None, ax: Axes | None) -> Picture:
    layout, first = record.layout, record.first_element
    if neurons is not None and layout.kind == "field":
        raise InputError(f"the probe '{layout.name}' records synapses, so it has no neurons to choose")
    chosen = None
    if neurons is not None:
        chosen = [whole("a neuron", each, first, first + record.size - 1) - first for each in neurons]
    if layout.records == 0:
        return _without_records(record, ax)
    if layout.kind == "field":
        return _field(record, ax)
    picture = _over_time(record, ax)
    if layout.kind == "spikes":
        _raster(record, picture.ax, chosen)
    elif chosen is not None or record.size <= _MOST_LINES:
        _lines(record, picture.ax, list(range(record.size)) if chosen is None else chosen)
    else:
        cells = record.course(_SIDE, 2 * _SIDE)
        means = "" if cells.shape == (record.size, layout.records) else ", as means"
        _heat_over_time(record, picture.ax, cells, _quantity(layout.target, record.unit) + means)
    return picture


def plot_rates(record: Record, bins: int, ax: Axes | None) -> Picture:
    record.require_spikes()
    bins = whole("bins", bins, 1, _MOST_MARKS)
    if record.layout.records == 0:
        return _without_records(record, ax)
    shares = record.course(1, bins)[0]
    edges = _at(record, bin_starts(record.layout.records, bins) - 1)
    picture = _over_time(record, ax)
    label, factor = _rate(record)
    picture.ax.stairs(factor * shares, edges, label=record.layout.name)
    picture.ax.set_ylabel(label)
    return picture


def plot_values(name: str, values: NDArray[Any], is_field: bool, unit: str, ax: Axes | None) -> Picture:
    picture, label = new_picture(ax, name), _quantity(name, unit)
    if is_field:
        _synapses(picture.ax, binned_matrix(values, _SIDE, _SIDE), values.shape, 0, label)
    else:
        picture.ax.plot(values.ravel(), ".")
        picture.ax.set_xlabel("neuron")
        picture.ax.set_ylabel(label, parse_math=False)
        whole_ticks(picture.ax.xaxis)
    return picture


def plot_confusion(counts: NDArray[Any], ax: Axes | None) -> Picture:
    picture = new_picture(ax, f"{counts.trace()} of {counts.sum()} right", height=7)
    _heat(picture.ax, counts, "samples", cmap="Blues", vmin=0)
    picture.ax.set(xlabel="answer", ylabel="label")
    whole_ticks(picture.ax.xaxis)
    for label, answer in np.argwhere(counts) if len(counts) <= 24 else ():
        count = counts[label, answer]
        color = "white" if 2 * count > counts.max() else "black"
        picture.ax.text(answer, label, str(count), ha="center", va="center", color=color)
    return picture


def plot(
    folder: PathLike,
    probe: str,
    *,
    neurons: Iterable[int] | None = None,
    dt: float | None = None,
    unit: str = "",
    ax: Axes | None = None,
) -> Picture:
    """Draws a probe of a run's folder, as `Recordings.plot` does. A folder records no `dt` and no `unit`."""
    return plot_record(Record.read(folder, probe, checked_dt(dt), unit), neurons, ax)


def plot_map(image: Image | CoreMap, *, ax: Axes | None = None) -> Picture:
    """Draws each core in use in its population's colour, filled as far as its fullest resource."""
    from matplotlib import colormaps
    from matplotlib.collections import PolyCollection
    from matplotlib.patches import Patch

    core_map = image if isinstance(image, CoreMap) else image.map
    cores, board, limits = core_map.cores, core_map.board, core_map.board.limits
    columns = max(math.ceil(math.sqrt(2 * len(cores))), min(len(cores), 4), 1)
    rows = max(math.ceil(len(cores) / columns), 1)
    title = f"{len(cores)} of {board.chips * board.cores_per_chip} cores on the board {board.name}"
    picture = new_picture(ax, title, height=min(1 + 1.3 * rows, 4.5))
    palette = colormaps["tab10"]
    names = dict.fromkeys(core.population for core in cores)
    colors = {name: palette(number % palette.N) for number, name in enumerate(names)}
    tiles: list[Any] = []
    fills: list[Any] = []
    for number, core in enumerate(cores):
        y, x = divmod(number, columns)
        share, resource = max((used / (limits[key] or 1), key) for key, used in core.use.items())
        for shapes, height in (tiles, 0.92), (fills, 0.92 * share):
            shapes.append(
                [(x, y + 0.92), (x + 0.94, y + 0.92), (x + 0.94, y + 0.92 - height), (x, y + 0.92 - height)]
            )
        if len(cores) <= 18:
            text = f"{core.chip}.{core.core}: {core.use['neurons']} neurons\n{share:.0%} of {resource}"
            picture.ax.text(
                x + 0.47, y + 0.46, text, ha="center", va="center", fontsize=7 if columns > 4 else 9
            )
    own = [colors[core.population] for core in cores]
    for shapes, alpha in (tiles, 0.2), (fills, 0.6):
        picture.ax.add_collection(PolyCollection(shapes, facecolors=own, alpha=alpha))
    picture.ax.set(xlim=(0, columns), ylim=(rows, 0))
    picture.ax.set_axis_off()
    if 0 < len(colors) <= palette.N:
        patches = [Patch(color=color, alpha=0.7) for color in colors.values()]
        legend = picture.ax.legend(
            patches, ["-"] * len(colors), loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        for entry, name in zip(legend.get_texts(), colors, strict=True):
            entry.set(text=name, parse_math=False)  # a legend would leave out a name that begins with "_"
    return picture
