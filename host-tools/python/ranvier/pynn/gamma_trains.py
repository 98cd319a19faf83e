"""PyNN's SpikeSourceInhGamma, whose spikes the host draws, a block of steps at a time.

A cell's hazard is that of a gamma distribution with the present bin's shape and scale, at the time since its
last spike. So at each spike and each new bin, it draws an interval that is longer than that time.
"""

from typing import NamedTuple

import numpy as np
from pyNN.errors import InvalidParameterValueError
from pyNN.standardmodels import cells

from .cells import Values
from .clock import time_of
from .parameters import Array, Untranslated
from .spike_sources import MOST_MEAN, Timetable

_BLOCK = 4096  # steps
_LEAST_SHAPE, _GREATEST_SHAPE = 0.01, 10_000  # beyond which most draws would be rejected


class SpikeSourceInhGamma(Untranslated, cells.SpikeSourceInhGamma):
    pass


class _Bins(NamedTuple):
    """All cells' bins in one list, in ms. Cells with the same sequences share theirs."""

    shapes: Array
    scales: Array
    ends: Array
    present: Array  # each cell's bin
    times: Array  # from which on each cell is in that bin

    @classmethod
    def at(cls, now: float, values: Values, dt: float) -> "_Bins":
        sharers: dict[tuple[int, ...], list[int]] = {}
        for cell, sequences in enumerate(zip(values["a"], values["b"], values["tbins"], strict=True)):
            sharers.setdefault(tuple(map(id, sequences)), []).append(cell)
        times, present = np.maximum(values["start"], now), np.empty(values["start"].size, int)
        lists, listed = [], 0
        for group in sharers.values():
            a, b, edges = (
                np.array(values[key][group[0]].value, float, ndmin=1) for key in ("a", "b", "tbins")
            )
            _check(a, b, edges, dt)
            times[group] = np.maximum(times[group], edges[0])
            present[group] = listed + np.searchsorted(edges, times[group], side="right") - 1
            lists.append(np.array([a, b * 1000, np.append(edges[1:], np.inf)]))
            listed += edges.size
        shapes, scales, ends = np.concatenate(lists, axis=1)
        return cls(shapes, scales, ends, present, times)


def _check(a: Array, b: Array, edges: Array, dt: float) -> None:
    if not (a.shape == b.shape == edges.shape == (edges.size,) and edges.size):
        cause = f"a, b and tbins must have the same length, not {a.size}, {b.size} and {edges.size}"
    elif not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
        cause = "tbins must increase"
    elif not ((a >= _LEAST_SHAPE) & (a <= _GREATEST_SHAPE)).all():
        cause = f"a must lie in {_LEAST_SHAPE}..{_GREATEST_SHAPE}"
    elif not ((a * b * 1000 >= dt / MOST_MEAN) & (b < 1e30)).all():
        cause = f"b, in seconds, must give a rate 1 / (a b) above 0, and up to {MOST_MEAN * 1000 / dt:g} Hz"
    else:
        return
    raise InvalidParameterValueError(f"in a SpikeSourceInhGamma, {cause}")


def _beyond(generator: np.random.Generator, shapes: Array, bounds: Array) -> Array:
    """Gamma draws of scale 1, none below its bound. Past the mean, an exponential envelope gives them."""
    drawn, left = np.empty(shapes.size), np.arange(shapes.size)
    while left.size:
        shape, bound = shapes[left], bounds[left]
        is_tail, edge = bound > shape, np.maximum(bound, shape)
        slack = np.maximum(shape - 1, 0) / edge
        excess = generator.standard_exponential(left.size) / (1 - slack)
        fits = generator.standard_exponential(left.size) > slack * excess - (shape - 1) * np.log1p(
            excess / edge
        )
        drawn[left] = np.where(is_tail, bound + excess, generator.standard_gamma(shape))
        left = left[~np.where(is_tail, fits, drawn[left] >= bound)]
    return drawn


class GammaTrains:
    """The spikes of one population."""

    def __init__(self, size: int, seed: list[int], dt: float) -> None:
        self._size, self._generator, self._dt = size, np.random.default_rng(seed), dt
        self.rewind()

    def rewind(self) -> None:
        self.last_step = 0  # of the block
        self._latest = np.full(self._size, np.nan)  # each cell's last spike before the block
        self._times, self._cells = np.empty(0), np.empty(0, int)  # of the block's spikes

    def draw(self, values: Values, done: int) -> Timetable:
        """A block of the steps after `done`, in place of what is left of the last."""
        now, end = time_of([done, done + _BLOCK], self._dt)
        bins, generator = _Bins.at(now, values, self._dt), self._generator
        is_past = self._times <= now
        self._latest[self._latest > now] = np.nan  # of a cell that has not begun
        np.fmax.at(self._latest, self._cells[is_past], self._times[is_past])
        # A cell begins as if it had always run, so that the cells are not in step with each other.
        age = generator.random(self._size) * generator.gamma(
            bins.shapes[bins.present] + 1, bins.scales[bins.present]
        )
        is_new = np.isnan(self._latest) & (bins.times < end)
        self._latest[is_new] = (bins.times - age)[is_new]

        stops = np.minimum(values["start"] + values["duration"], end)
        latest, left = self._latest.copy(), np.flatnonzero(bins.times < stops)
        times, senders = [np.empty(0)], [np.empty(0, int)]
        while left.size:
            present = bins.present[left]
            scales, ends = bins.scales[present], np.minimum(bins.ends[present], stops[left])
            ages = np.maximum(bins.times[left] - latest[left], 0) / scales
            due = latest[left] + scales * _beyond(generator, bins.shapes[present], ages)
            fires = due < ends
            times.append(due[fires])
            senders.append(left[fires])
            latest[left[fires]] = due[fires]
            bins.times[left] = np.minimum(due, ends)
            bins.present[left] += ~fires
            left = left[bins.times[left] < stops[left]]
        self._times, self._cells, self.last_step = (
            np.concatenate(times),
            np.concatenate(senders),
            done + _BLOCK,
        )
        steps = np.clip(np.ceil(self._times / self._dt), done + 1, self.last_step)
        return Timetable(time_of(steps, self._dt), self._cells, self._dt, on_grid=True)
