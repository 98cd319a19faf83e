"""What probes recorded."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core, plots, summaries
from .arrays import PathLike
from .frames import as_frame
from .pictures import Picture
from .records import Record
from .units import Units, checked_dt

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Recordings(Mapping[str, NDArray[Any]]):
    """Each probe's array by its name, shaped as the file of `ranvier run` is."""

    __slots__ = ("_recorded", "_units")

    def __init__(self, recorded: _core.Recorded, units: Units) -> None:
        self._recorded = recorded
        self._units = units

    def __getitem__(self, probe: str) -> NDArray[Any]:
        return self._recorded.array(probe)

    def __iter__(self) -> Iterator[str]:
        return (probe.name for probe in self._recorded.probes())

    def __len__(self) -> int:
        return len(self._recorded.probes())

    def __repr__(self) -> str:
        return f"<Recordings {', '.join(f'{name}: {list(array.shape)}' for name, array in self.items())}>"

    def _repr_html_(self) -> str:
        return summaries.of_records("Recordings", map(self._record, self))

    def __reduce__(self) -> tuple[Any, ...]:
        # A unit is kept only for what was recorded, since a large network has many.
        kept = {probe.target: self.unit(probe.name) for probe in self._recorded.probes()}
        return Recordings, (self._recorded, Units(self.dt, kept))

    @property
    def dt(self) -> float | None:
        """The length of a step in ms, as the session had it. You may set it."""
        return self._units.dt

    @dt.setter
    def dt(self, dt: float | None) -> None:
        self._units = replace(self._units, dt=checked_dt(dt))

    def steps(self, probe: str) -> range:
        """The step at whose end each of a probe's records was taken."""
        layout = self._recorded.layout(probe)
        return range(layout.first_step, layout.first_step + layout.records * layout.every, layout.every)

    def times(self, probe: str) -> NDArray[np.float64]:
        """The time in ms of each row of a probe's array, which in a list is that of each entry."""
        record = self._record(probe)
        is_list = record.layout.format != "array"
        return record.time_of(record.values[:, 0] if is_list else np.array(self.steps(probe)))

    def unit(self, probe: str) -> str:
        """The unit of a probe's values, such as "mV". It is empty if they have none, or it is not known."""
        return self._units.of_targets.get(self._recorded.layout(probe).target, "")

    def rates(self, probe: str) -> NDArray[np.float64]:
        """Each neuron's mean rate in Hz, over the steps that a probe of spikes recorded."""
        record = self._record(probe)
        counts = np.zeros(record.size)
        for _, neurons, _ in record.spikes():
            counts += np.bincount(neurons, minlength=record.size)
        seconds = record.layout.records * record.known_dt() / 1000
        return (counts / (seconds or np.nan)).reshape(record.layout.shape)

    def to_pandas(self, probe: str) -> Any:
        """A data frame with a row for each spike, or for each entry of a list, or else for each record."""
        return as_frame(self._record(probe))

    def save(self, folder: PathLike) -> None:
        """Writes the folder that `ranvier run` would."""
        self._recorded.save(folder)

    def plot(self, probe: str, *, neurons: Iterable[int] | None = None, ax: Axes | None = None) -> Picture:
        """Draws spikes as a raster, a variable over time, or a field and its change.

        `neurons` chooses those of a raster, or those that get a line. `ax` is an axes of your own figure.
        """
        return plots.plot_record(self._record(probe), neurons, ax)

    def plot_rates(self, probe: str, *, bins: int = 100, ax: Axes | None = None) -> Picture:
        """Draws the mean rate of a probe's neurons, in so many bins of time."""
        return plots.plot_rates(self._record(probe), bins, ax)

    def _record(self, probe: str) -> Record:
        return Record(self._recorded.layout(probe), self[probe], self.dt, self.unit(probe))
