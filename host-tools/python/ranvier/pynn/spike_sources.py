"""PyNN's spike sources: random ones, which run on the device, and lists of times, which the host sends."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from pyNN.errors import InvalidParameterValueError
from pyNN.standardmodels import cells

from .cells import Cell, Keys, Values
from .clock import steps_nearest, steps_up, time_of
from .parameters import Array, Untranslated, simplified
from .plugins.generators import DRAW_BITS, MOST_CUTOFFS

MOST_MEAN = 256  # events of one source in one step
_MOST_MEAN_OF_A_DRAW = 4


def _cutoffs(mean: Any) -> Iterator[Any]:
    """The chances that a Poisson distribution gives more than 0, 1, 2, ... events, in units of a draw."""
    tail, term = -np.expm1(-mean), np.exp(-mean)
    for count in range(1, MOST_CUTOFFS + 1):
        yield np.rint(tail * 2**DRAW_BITS).astype(int)
        term = term * mean / count
        tail = tail - term


class Generator(Cell):
    fixed = ("draws", "most")
    silencer = {}
    rate = "rate"  # the parameter that gives the rate of its events

    def room(self, values: Values, dt: float) -> float:
        """A mean of events in a step that no cell passes. It has few values, so that it seldom changes."""
        means = values[self.rate] * (dt / 1000)
        if not 0 <= means.min() <= means.max() <= MOST_MEAN:
            raise InvalidParameterValueError(
                f"the {self.rate} of a {type(self).__name__} must lie in 0..{MOST_MEAN * 1000 / dt:g} Hz"
            )
        return 4.0 ** math.ceil(math.log(max(means.max(), 1 / 64), 4) - 1e-9)

    def lower(self, values: Values, dt: float) -> Keys:
        start, end = values["start"], values["start"] + values["duration"]
        return {"model": self.model, "first": steps_nearest(start, dt), "last": steps_nearest(end, dt)}

    def counting_keys(self, values: Values, dt: float, room: float) -> Keys:
        draws = math.ceil(room / _MOST_MEAN_OF_A_DRAW)
        most = int(np.count_nonzero(list(_cutoffs(room / draws))))
        cutoffs = islice(_cutoffs(simplified(values[self.rate]) * (dt / 1000 / draws)), most)
        return {"draws": draws, "most": most} | {f"cutoff{k}": each for k, each in enumerate(cutoffs)}


class SpikeSourcePoisson(Generator, cells.SpikeSourcePoisson):
    model = "pynn_poisson"


class SpikeSourceGamma(Generator, cells.SpikeSourceGamma):
    model, rate = "pynn_gamma", "beta"

    def get_schema(self) -> dict[str, type]:
        return dict.fromkeys(self.default_parameters, float)  # PyNN's would cut a fraction off alpha

    def lower(self, values: Values, dt: float) -> Keys:
        if (values["alpha"] % 1 != 0).any() or (values["alpha"] < 1).any():
            raise InvalidParameterValueError("the alpha of a SpikeSourceGamma must be a whole number from 1")
        return super().lower(values, dt) | {"order": values["alpha"]}


class SpikeSourcePoissonRefractory(Generator, cells.SpikeSourcePoissonRefractory):
    model = "pynn_refractory_poisson"

    def lower(self, values: Values, dt: float) -> Keys:
        interval = 1000 / np.maximum(values["rate"], 1e-20)
        if (values["rate"] < 0).any() or (interval < np.maximum(values["tau_refrac"], dt)).any():
            raise InvalidParameterValueError(
                "the rate of a SpikeSourcePoissonRefractory must lie between 0 and one spike in each "
                "tau_refrac, or in each timestep"
            )
        dead_time = values["tau_refrac"] / dt
        return super().lower(values, dt) | {"wait": interval / dt - dead_time, "dead_time": dead_time}

    def counting_keys(self, values: Values, dt: float, room: float) -> Keys:
        return {}


class SpikeSourceArray(Untranslated, cells.SpikeSourceArray):
    pass


def check_spike_times(sequences: Array) -> None:
    for sequence in {id(each): each for each in sequences}.values():
        times = np.atleast_1d(sequence.value)
        if times.ndim != 1 or not (np.diff(times, prepend=0) >= 0).all():
            raise InvalidParameterValueError(
                "the spike times of a SpikeSourceArray must be in increasing order, from 0 on"
            )


class Timetable:
    """The spikes that the host sends, by step. One between two steps takes the later."""

    def __init__(self, times: Array, neurons: Array, dt: float, on_grid: bool) -> None:
        steps = steps_up(times, dt)
        order = np.argsort(steps, kind="stable")
        self.steps, self.neurons = steps[order], neurons[order]
        ends = time_of(self.steps, dt)
        self.times = ends if on_grid else np.minimum(times[order], ends)

    @classmethod
    def listed(cls, sequences: Array, dt: float, on_grid: bool) -> "Timetable":
        lists = [np.atleast_1d(sequence.value) for sequence in sequences]
        neurons = np.repeat(np.arange(len(lists)), list(map(len, lists)))
        return cls(np.concatenate(lists).astype(float), neurons, dt, on_grid)

    def between(self, done: int, last: int) -> slice:
        """The spikes of the steps after `done`, up to `last`."""
        return slice(*np.searchsorted(self.steps, [done, last], side="right"))

    def catch_up(self, earlier: "Timetable | None", done: int) -> None:
        """Moves to the next step the spikes that are due just now, unless the earlier table has sent them."""
        due = self.between(done - 1, done)
        sent = np.empty(0) if earlier is None else earlier.neurons[earlier.between(done - 1, done)]
        is_new = ~np.isin(self.neurons[due], sent)
        order = np.argsort(is_new, kind="stable")
        self.neurons[due], self.times[due] = self.neurons[due][order], self.times[due][order]
        self.steps[due] += is_new[order]

    def most_in_a_step(self) -> int:
        if not self.steps.size:
            return 1
        return int(np.unique(self.steps << 27 | self.neurons, return_counts=True)[1].max())
