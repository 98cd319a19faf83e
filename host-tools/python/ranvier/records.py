"""One probe's records in any format, and their reduction to as many cells as a picture has."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._core import InputError
from .arrays import PathLike

_CHUNK = 1 << 20  # values that are held at once, so that a file need not fit in memory


def bin_starts(count: int, bins: int) -> NDArray[np.int64]:
    """Where each of at most so many even bins begins, and then the count."""
    bins = min(count, bins)
    return np.array([-(-each * count // bins) for each in range(bins + 1)], np.int64)


def _bin_of(starts: NDArray[np.int64], indices: NDArray[Any]) -> NDArray[Any]:
    return np.searchsorted(starts, indices, "right") - 1


def _means(
    sums: NDArray[np.float64], down: NDArray[np.int64], across: NDArray[np.int64]
) -> NDArray[np.float64]:
    areas: NDArray[np.int64] = np.outer(np.diff(down), np.diff(across))
    return sums / areas


def binned_matrix(matrix: NDArray[Any], rows: int, columns: int) -> NDArray[np.float64]:
    """The mean of each block."""
    down, across = bin_starts(matrix.shape[0], rows), bin_starts(matrix.shape[1], columns)
    sums = np.zeros((len(down) - 1, len(across) - 1))
    height = _CHUNK // matrix.shape[1] + 1
    for first in range(0, len(matrix), height):
        part = np.add.reduceat(matrix[first : first + height], across[:-1], axis=1, dtype=np.float64)
        np.add.at(sums, _bin_of(down, first + np.arange(len(part))), part)
    return _means(sums, down, across)


@dataclass(frozen=True)
class Record:
    """Elements are numbered in row-major order from the first that the probe records."""

    layout: _core.Layout
    values: NDArray[Any]
    dt: float | None = None
    unit: str = ""

    @classmethod
    def read(cls, folder: PathLike, probe: str, dt: float | None, unit: str) -> Record:
        layout = _core.read_layout(folder, probe)
        try:
            values = np.load(layout.file, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{layout.file}: it cannot be read: {error}") from None
        record = cls(layout, values, dt, unit)
        if layout.format == "array":
            fits = values.shape[:1] == (layout.records,) and values.size == layout.records * record.size
        else:
            fits = values.ndim == 2 and values.shape[1] in ((4,) if layout.kind == "field" else (2, 3))
        record._require(fits and values.dtype.kind in "iuf")
        return record

    def _require(self, holds: object) -> None:
        if not holds:
            raise InputError(f"{self.layout.file}: it is not the file that its folder's index describes")

    @property
    def size(self) -> int:
        return math.prod(self.layout.shape)

    @property
    def first_element(self) -> int:
        return self.layout.first_row * (self.size // self.layout.shape[0])

    def step_of(self, records: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.layout.first_step + records * self.layout.every)

    def time_of(self, steps: NDArray[Any]) -> NDArray[np.float64]:
        """In ms. It is rounded, so that step 3 of 0.1 ms is found under 0.3."""
        times: NDArray[np.float64] = np.round(steps * self.known_dt(), 9)
        return times

    def known_dt(self) -> float:
        if self.dt is None:
            raise InputError(
                "the length of a step is not known, so there are only steps; give the network a dt in ms, "
                "or set that of the session or of its results"
            )
        return self.dt

    def entries(self) -> Iterator[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
        """Records, elements and values, a part at a time: those of a list, or those of an array but 0."""
        layout = self.layout
        height = _CHUNK // max(math.prod(self.values.shape[1:]), 1) + 1
        for first in range(0, max(len(self.values), 1), height):
            part = np.asarray(self.values[first : first + height])
            if layout.format == "array":
                part = part.reshape(len(part), self.size)
                records, elements = np.nonzero(part)
                yield first + records, elements, part[records, elements]
                continue
            records = (part[:, 0].astype(np.int64) - layout.first_step) // layout.every
            elements = part[:, 1].astype(np.int64)
            if layout.kind == "field":
                elements = elements * layout.shape[1] + part[:, 2].astype(np.int64)
            elements -= self.first_element
            self._require(np.all((records >= 0) & (records < layout.records)))
            self._require(np.all((elements >= 0) & (elements < self.size)))
            yield records, elements, part[:, -1] if part.shape[1] > 2 else np.ones(len(part), np.int64)

    def all_entries(self) -> list[NDArray[Any]]:
        return [np.concatenate(column) for column in zip(*self.entries(), strict=True)]

    def require_spikes(self) -> None:
        if self.layout.kind != "spikes":
            raise InputError(f"the probe '{self.layout.name}' records {self.layout.target}, and not spikes")

    def spikes(self) -> Iterator[tuple[NDArray[Any], NDArray[Any], NDArray[Any]]]:
        """As `entries`, with every spike whatever the format."""
        self.require_spikes()
        if self.layout.format != "changes":
            yield from self.entries()
            return
        records, elements, values = self.all_entries()
        order = np.argsort(elements, kind="stable")
        records, elements, values = records[order], elements[order], values[order]
        ends = np.full(len(records), self.layout.records)
        ends[:-1] = np.where(elements[1:] == elements[:-1], records[1:], ends[:-1])
        lengths = np.where(values != 0, ends - records, 0)
        each = np.repeat(np.arange(len(records)), lengths)
        steps = records[each] + np.arange(len(each)) - (np.cumsum(lengths) - lengths)[each]
        order = np.argsort(steps, kind="stable")
        yield steps[order], elements[each[order]], values[each[order]]

    def _changes(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Of a list of changes: each entry with the difference that it makes."""
        records, elements, values = self.all_entries()
        order = np.argsort(elements, kind="stable")
        records, elements = records[order], elements[order]
        values = np.nan_to_num(values[order].astype(np.float64), posinf=0, neginf=0)
        before = np.where(np.diff(elements, prepend=-1) == 0, np.roll(values, 1), 0)
        return records, elements, values - before

    def course(self, rows: int, columns: int, element: int | None = None) -> NDArray[np.float64]:
        """Means, with elements down and records across. A spike counts as 1, whatever its payload."""
        layout = self.layout
        if layout.format == "array" and layout.kind != "spikes":
            matrix = self.values.reshape(layout.records, self.size)
            chosen = matrix if element is None else matrix[:, element, None]
            return np.transpose(binned_matrix(chosen, columns, rows))
        down = bin_starts(self.size if element is None else 1, rows)
        across = bin_starts(layout.records, columns)
        sums = np.zeros((len(down) - 1, len(across) - 1))
        for records, elements, values in self.spikes() if layout.kind == "spikes" else [self._changes()]:
            if element is not None:
                is_chosen = elements == element
                records, elements, values = records[is_chosen], 0 * elements[is_chosen], values[is_chosen]
            cells = _bin_of(down, elements), _bin_of(across, records)
            if layout.kind == "spikes":
                np.add.at(sums, cells, 1)
                continue
            # A change counts for the rest of its own bin, and in full for every later one.
            lasting = np.zeros_like(sums)
            np.add.at(lasting, cells, values)
            np.add.at(sums, cells, values * (across[cells[1] + 1] - records))
            sums += (np.cumsum(lasting, axis=1) - lasting) * np.diff(across)
        return _means(sums, down, across)

    def matrix(self, record: int, side: int) -> NDArray[np.float64]:
        """The means of a field in one record, with targets down and sources across."""
        layout = self.layout
        if layout.format == "array":
            return binned_matrix(self.values[record].reshape(layout.shape), side, side)
        down, across = (bin_starts(count, side) for count in layout.shape)
        sums = np.zeros((len(down) - 1, len(across) - 1))
        if layout.format == "changes":
            records, pairs, values = self._changes()
            pairs, values = pairs[records <= record], values[records <= record]
        else:
            parts = [(pairs[at == record], values[at == record]) for at, pairs, values in self.entries()]
            pairs, values = (np.concatenate(column) for column in zip(*parts, strict=True))
            if not layout.target.endswith(".weights"):  # only weights add up, where a pair has several
                pairs, firsts = np.unique(pairs, return_index=True)
                values = values[firsts]
        posts, pres = np.divmod(pairs, layout.shape[1])
        np.add.at(sums, (_bin_of(down, posts), _bin_of(across, pres)), values)
        return _means(sums, down, across)
