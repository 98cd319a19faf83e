"""What probes recorded, and pictures of it."""

import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from . import _core
from .arrays import PathLike


@dataclass(frozen=True)
class Picture:
    """A plot, which a notebook shows."""

    png: bytes = field(repr=False)

    def save(self, file: PathLike) -> None:
        """Writes it as PNG."""
        _core.write_file(file, self.png)

    def _repr_png_(self) -> bytes:
        return self.png


def plot(folder: PathLike, probe: str) -> Picture:
    """Draws a probe of a run's folder, as `ranvier plot` does."""
    return Picture(_core.draw(folder, probe))


class Recordings(Mapping[str, NDArray[Any]]):
    """Each probe's array by its name, shaped as the file of `ranvier run` is."""

    __slots__ = ("_recorded",)

    def __init__(self, recorded: _core.Recorded) -> None:
        self._recorded = recorded

    def __getitem__(self, probe: str) -> NDArray[Any]:
        return self._recorded.array(probe)

    def __iter__(self) -> Iterator[str]:
        return (probe.name for probe in self._recorded.probes())

    def __len__(self) -> int:
        return len(self._recorded.probes())

    def __repr__(self) -> str:
        return f"<Recordings {', '.join(f'{name}: {list(array.shape)}' for name, array in self.items())}>"

    def steps(self, probe: str) -> range:
        """The step at whose end each of a probe's records was taken."""
        return range(*self._recorded.steps(probe))

    def save(self, folder: PathLike) -> None:
        """Writes the folder that `ranvier run` would."""
        self._recorded.save(folder, self._recorded.probes())

    def plot(self, probe: str) -> Picture:
        """Draws spikes as a raster, a variable over the steps, or a field and its change."""
        chosen = [attached for attached in self._recorded.probes() if attached.name == probe]
        if not chosen:
            raise KeyError(probe)
        with tempfile.TemporaryDirectory() as folder:
            self._recorded.save(folder, chosen)
            return plot(folder, probe)
