"""Populations, views and assemblies. The host keeps every parameter, and the device follows it."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from pyNN import common
from pyNN.errors import InvalidModelError, InvalidParameterValueError, NonExistentParameterError
from pyNN.parameters import ArrayParameter, LazyArray

from ..session import Session
from . import simulator
from .cells import Cell
from .clock import LAST_STEP
from .deployment import Table
from .gamma_trains import GammaTrains, SpikeSourceInhGamma
from .parameters import Array, evaluated, simplified
from .recording import Recorder
from .spike_sources import Generator, SpikeSourceArray, Timetable, check_spike_times

_NO_EVENTS = np.empty((0, 2), np.int64)


class Assembly(common.Assembly):
    _simulator = simulator

    @property
    def local_size(self) -> int:
        """PyNN's connectors need it for their callback."""
        return len(self)

    @property
    def receptor_types(self) -> list[str]:
        """In the order of the first population, since the first is a projection's default."""
        first, *others = (population.receptor_types for population in self.populations)
        return [name for name in first if all(name in each for each in others)]

    @property
    def position_generator(self) -> Callable[[Any], Array]:
        positions = self.positions.T
        return lambda index: positions[index]

    def record(
        self,
        variables: Any,
        to_file: Any = None,
        sampling_interval: float | None = None,
        locations: Any = None,
    ) -> None:
        """One file takes all the populations, which would otherwise replace each other there."""
        super().record(variables, None, sampling_interval, locations)
        if isinstance(to_file, str):
            simulator.state.write_on_end.append((self, variables, to_file))


class _Cells:
    """What a population and a view share: both are some `indices` of a `root` population."""

    _simulator = simulator
    _assembly_class = Assembly
    root: "Population"
    indices: Array
    celltype: Any
    size: int

    def _get_view(self, selector: Any, label: str | None = None) -> "PopulationView":
        return PopulationView(self, selector, label)

    def get(self, parameter_names: str | Iterable[str], gather: bool = False, simplify: bool = True) -> Any:
        """Gives a parameter's values, or a list of those of several. Equal values simplify to one."""
        if not isinstance(parameter_names, str):
            return [self.get(name, gather, simplify) for name in parameter_names]
        if parameter_names not in self.root.values:
            raise NonExistentParameterError(
                parameter_names, type(self.celltype).__name__, list(self.root.values)
            )
        values = self.root.values[parameter_names][self.indices]
        return values[0] if simplify and all(values == values[:1]) else values

    def _set_parameters(self, parameter_space: Any) -> None:
        given = {name: self._checked(name, lazy) for name, lazy in parameter_space.items()}
        for name, values in given.items():
            self.root.values.setdefault(name, values)[self.indices] = values
        self.root.note_change()

    def _checked(self, name: str, lazy: Any) -> Array:
        try:
            values = evaluated(lazy, self.size)
        except ValueError as error:
            raise InvalidParameterValueError(f"{name} takes a value for each cell: {error}") from error
        kind = self.celltype.get_schema()[name]
        if issubclass(kind, ArrayParameter):
            if not all(isinstance(each, ArrayParameter) for each in values):
                raise InvalidParameterValueError(f"{name} takes a {kind.__name__} for each cell")
            if name == "spike_times":
                check_spike_times(values)
            return values
        if values.dtype.kind not in "biuf" or np.isnan(values).any():
            raise InvalidParameterValueError(f"{name} takes a number for each cell")
        return values.astype(float)

    def initialize(self, **initial_values: Any) -> None:
        """Sets variables now, and again at each reset."""
        for variable, value in initial_values.items():
            values = evaluated(LazyArray(value, shape=(self.size,), dtype=float), self.size)
            self.root.initialize_cells(variable, self.indices, values)

    def _get_cell_initial_value(self, cell: int, variable: str) -> float:
        return float(self.root.initial[variable][cell - self.root.first_id])

    def _set_cell_initial_value(self, cell: int, variable: str, value: float) -> None:
        self.root.initialize_cells(variable, np.array([cell - self.root.first_id]), np.array([value]))


class PopulationView(_Cells, common.PopulationView):
    @cached_property
    def root(self) -> "Population":  # type: ignore[override]
        root: Population = self.grandparent
        return root

    @cached_property
    def indices(self) -> Array:  # type: ignore[override]
        indices: Array = self.parent.indices[self.mask]
        return indices

    @property
    def initial_values(self) -> dict[str, Any]:
        return {name: _lazy(values[self.indices]) for name, values in self.root.initial.items()}


def _lazy(values: Array) -> Any:
    return LazyArray(simplified(values), shape=values.shape, dtype=float)


class Population(_Cells, common.Population):
    _recorder_class = Recorder

    def __init__(
        self,
        size: Any,
        cellclass: Any,
        cellparams: dict[str, Any] | None = None,
        structure: Any = None,
        initial_values: dict[str, Any] | None = None,
        label: str | None = None,
    ) -> None:
        self.state, self.root = simulator.state, self
        self.name = f"population{len(self.state.populations)}"
        self.values: dict[str, Array] = {}  # of each parameter
        self.initial: dict[str, Array] = {}
        self.has_changed = True  # since the device last took its parameters
        self.most_spikes = 1  # of one cell in one step, in the last table
        self._unwritten: dict[str, Array] = {}  # the cells whose initial values the device lacks
        self._varied: set[str] = set()  # the keys that have differed between cells, and so stay arrays
        self._room = 0.0  # for a random source's events, which never shrinks
        self._timetable: Timetable | None = None
        self._sent: Timetable | None = None
        if isinstance(cellclass, type):
            cellparams = cellparams or {}
        super().__init__(size, cellclass, cellparams, structure, initial_values or {}, label)
        self._trains: GammaTrains | None = None
        if isinstance(self.celltype, SpikeSourceInhGamma):
            self._trains = GammaTrains(
                self.size, [self.state.seed, len(self.state.populations), 1], self.state.dt
            )
        self.state.populations.append(self)
        self.state.is_stale = True

    def _create_cells(self) -> None:
        if not issubclass(kind := type(self.celltype), Cell | SpikeSourceArray | SpikeSourceInhGamma):
            raise InvalidModelError(f"{kind.__module__}.{kind.__name__} is no cell type of ranvier.pynn")
        if self.size < 1:
            raise ValueError(f"the population {self.label!r} must have at least one cell")
        self.indices = np.arange(self.size)
        self._mask_local = np.ones(self.size, bool)
        parameters = self.celltype.native_parameters
        parameters.shape = (self.size,)
        self._set_parameters(parameters)
        self.all_cells = np.empty(self.size, object)
        for index in range(self.size):
            cell = self.all_cells[index] = simulator.ID(self.state.id_counter + index)
            cell.parent = self
        self.state.id_counter += self.size

    @property
    def local_size(self) -> int:
        return self.size

    def initialize_cells(self, variable: str, indices: Array, values: Array) -> None:
        known = self.celltype.default_initial_values
        if variable not in known:
            raise NonExistentParameterError(variable, type(self.celltype).__name__, list(known))
        if not np.isfinite(values).all():
            raise InvalidParameterValueError(f"the initial value of {variable} must be finite")
        self.initial.setdefault(variable, np.zeros(self.size))[indices] = values
        self.initial_values[variable] = _lazy(self.initial[variable])
        self._unwritten.setdefault(variable, np.zeros(self.size, bool))[indices] = True

    def note_change(self) -> None:
        self.has_changed, self._timetable = True, None

    def target_of(self, variable: str) -> str:
        """What the session calls one of PyNN's variables."""
        return f"{self.name}.{self.celltype.renamed.get(variable, variable)}"

    def table(self) -> Table:
        shape = {"shape": [self.size]}
        if (timetable := self.timetable) is not None:
            self.most_spikes = max(self.most_spikes, timetable.most_in_a_step())
            graded = {"graded": True, "limit": self.most_spikes} if self.most_spikes > 1 else {}
            return Table("inputs", self.name, {**shape, "format": "events", **graded})
        keys = self.celltype.lower(self.values, self.state.dt)
        if isinstance(self.celltype, Generator):
            self._room = max(self._room, self.celltype.room(self.values, self.state.dt))
            keys |= self.celltype.counting_keys(self.values, self.state.dt, self._room)
            keys["origin"] = self.state.origin
            self.most_spikes = keys.get("draws", 1) * keys.get("most", 1)
        for key, values in keys.items():
            if np.ndim(simplified(values)) != 0:
                self._varied.add(key)
            keys[key] = (
                np.array(np.broadcast_to(values, self.size)) if key in self._varied else simplified(values)
            )
        initial = {
            self.celltype.renamed.get(name, name): simplified(each) for name, each in self.initial.items()
        }
        live = frozenset(keys) - {"model", *self.celltype.fixed}
        return Table("populations", self.name, shape | keys, live, initial)

    def write_initial_values(self, session: Session) -> None:
        for variable, is_due in self._unwritten.items():
            target, values = self.target_of(variable), self.initial[variable]
            session.set(target, values if is_due.all() else np.where(is_due, values, session.get(target)))
        self._unwritten.clear()

    @property
    def timetable(self) -> Timetable | None:
        """None, unless the host sends its spikes."""
        if self._timetable is None and self._trains is not None:
            self.draw_ahead()
        if self._timetable is None and isinstance(self.celltype, SpikeSourceArray):
            self._timetable = Timetable.listed(self.values["spike_times"], self.state.dt, self.state.on_grid)
            if self.state.has_begun:
                self._timetable.catch_up(self._sent, self.state.step)
        return self._timetable

    def draw_ahead(self) -> int:
        """Gives the last step for which its spikes are known."""
        if self._trains is None:
            return LAST_STEP
        if self._timetable is None or self.state.step >= self._trains.last_step:
            self.has_changed, self._timetable = True, self._trains.draw(self.values, self.state.step)
            # A greater count in one step needs another network, so it leaves room.
            self.most_spikes = max(
                self.most_spikes, 4, 1 << (self._timetable.most_in_a_step() - 1).bit_length()
            )
        return self._trains.last_step

    def events(self, done: int, last: int) -> Array:
        """Its input's events for the steps after `done`, up to `last`."""
        if (timetable := self.timetable) is None:
            return _NO_EVENTS
        due, self._sent = timetable.between(done, last), timetable
        return np.column_stack([timetable.steps[due] + self.state.origin, timetable.neurons[due]])

    def rewind(self) -> None:
        self._unwritten = {variable: np.ones(self.size, bool) for variable in self.initial}
        self._timetable = self._sent = None
        if self._trains is not None:
            self._trains.rewind()
        self.recorder.rewind()
