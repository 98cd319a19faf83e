"""Many runs of one network at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from . import _core, inspection, summaries
from ._core import Checkpoint, InputError
from .arrays import Numbers, PathLike, whole
from .device import as_checkpoint, open_device
from .frames import import_pandas
from .inspection import Inspector
from .network import PluginPath, Source, as_paths, obtain_image, title_of
from .pickling import refuse_to_pickle
from .recordings import Recordings
from .units import Units, checked_dt, units_of

if TYPE_CHECKING:
    from typing_extensions import Self


class BatchRecordings(Mapping[str, NDArray[Any]]):
    """Each probe's array by its name, as [members, records, *shape].

    A list, such as one of events, gains a first column with the member. `members` has each one's own records.
    """

    def __init__(self, recorded: list[_core.Recorded], units: Units) -> None:
        self.members = [Recordings(own, units) for own in recorded]
        self._lists = {probe.name for probe in recorded[0].probes() if probe.format != "array"}

    def __getitem__(self, probe: str) -> NDArray[Any]:
        arrays = [own[probe] for own in self.members]
        if probe not in self._lists:
            return np.stack(arrays)
        return np.concatenate([np.insert(own, 0, member, axis=1) for member, own in enumerate(arrays)])

    def __iter__(self) -> Iterator[str]:
        return iter(self.members[0])

    def __len__(self) -> int:
        return len(self.members[0])

    def __repr__(self) -> str:
        return f"<BatchRecordings of {summaries.counted(len(self.members), 'member')}: {', '.join(self)}>"

    def _repr_html_(self) -> str:
        first = self.members[0]
        heading = f"Recordings of {summaries.counted(len(self.members), 'member')}; the first has"
        return summaries.of_records(heading, map(first._record, first))

    def times(self, probe: str) -> NDArray[np.float64]:
        """The time in ms of each record of an array, or of each entry of a list."""
        members = self.members if probe in self._lists else self.members[:1]
        return np.concatenate([own.times(probe) for own in members])

    def unit(self, probe: str) -> str:
        """As `Recordings.unit`."""
        return self.members[0].unit(probe)

    def rates(self, probe: str) -> NDArray[np.float64]:
        """Each neuron's mean rate in Hz, as [members, *shape]."""
        return np.stack([own.rates(probe) for own in self.members])

    def to_pandas(self, probe: str) -> Any:
        """The members' data frames in one, whose index begins with the member."""
        frames = [own.to_pandas(probe) for own in self.members]
        return import_pandas().concat(frames, keys=range(len(frames)), names=["member"])


class Batch:
    """Members that run one network side by side, made by `open_batch`. Each has the bits of a lone run.

    They share the synapses that do not learn, and have their own of all else.
    """

    def __init__(self, batch: _core.Batch, size: int, units: Units, title: str) -> None:
        self._batch = batch
        self._size = size
        self._units = Units(units.dt, dict(units.of_targets))
        self._title = title
        self._inspector: Inspector | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._size

    def __reduce__(self) -> NoReturn:
        refuse_to_pickle("a Batch holds a device, and", "pass its network or its image, and open another")

    def __repr__(self) -> str:
        try:
            state = summaries.step_text(self.steps_done, self.dt)
        except InputError as error:
            return f"<Batch: {error}>"
        return f"<Batch of {summaries.counted(len(self), 'member')}, {state}>"

    def close(self) -> None:
        """Frees the device, and ends its inspector."""
        self._batch.close()
        self._inspector = None

    def step(
        self, steps: int = 1, inputs: Mapping[str, Any] | None = None, /, **named: Any
    ) -> BatchRecordings:
        """Runs steps, and returns what the probes recorded in them.

        An input is [members, rows, *shape], or a list with what `Session.step` would take for each member.
        After an `Overflow`, which names its member, the batch can be used no further.
        """
        each = self._of_members(dict(**(inputs or {}), **named))
        return BatchRecordings(self._batch.step(whole("steps", steps), each), self._units)

    def _of_members(self, given: Mapping[str, Any]) -> list[dict[str, Any]]:
        for name, rows in given.items():
            if not hasattr(rows, "__len__") or len(rows) != len(self):
                raise InputError(f"input '{name}': its first axis must be the batch's {len(self)} members")
        return [{name: rows[member] for name, rows in given.items()} for member in range(len(self))]

    def inspect(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        loop: bool = False,
        period: float | None = None,
        port: int = 0,
    ) -> Inspector:
        """As `Session.inspect`, with the inputs that `step` takes. The page shows one member at a time."""
        self._inspector = inspection.inspect(
            self._batch,
            self._inspector,
            self._of_members(inputs or {}),
            loop=loop,
            period=period,
            port=port,
            title=self._title,
            dt=self.dt,
        )
        return self._inspector

    def get(self, name: str, member: int | None = None) -> NDArray[Any]:
        """Reads what `Session.get` does, of one member or of all as [members, *shape]."""
        if member is not None:
            return self._batch.read(whole("member", member), name)
        return np.stack([self._batch.read(member, name) for member in range(len(self))])

    def set(self, name: str, values: Numbers, member: int | None = None) -> None:
        """Writes what `Session.set` takes, to one member or to all.

        Values of [members, *shape] give each member its own, as for a sweep of a live parameter. So does one
        number for each member, unless that is the very shape of what is set.
        """
        if member is not None:
            self._batch.write(whole("member", member), name, values)
            return
        given, shape = np.shape(values), tuple(self._batch.shape(name))
        if given == shape or given not in ((len(self),), (len(self), *shape)):
            self._batch.write(None, name, values)
            return
        for each, own in enumerate(np.asanyarray(values)):
            self._batch.write(each, name, own)

    def attach(
        self,
        name: str,
        target: str,
        *,
        every: int = 1,
        format: Literal["array", "events", "changes", "synapses"] = "array",
    ) -> None:
        """Adds a probe to every member."""
        self._batch.attach(name, target, whole("every", every), format)

    def detach(self, name: str) -> None:
        """Removes a probe, which may be one of the network's own."""
        self._batch.detach(name)

    def reset(self) -> None:
        """Resets every member, as `Session.reset` does."""
        self._batch.reset()

    def restore(self, checkpoint: Checkpoint | PathLike) -> None:
        """Gives every member the state of a checkpoint of this network, or of the file of one."""
        self._batch.restore(as_checkpoint(checkpoint))

    @property
    def dt(self) -> float | None:
        """As `Session.dt`."""
        return self._units.dt

    @dt.setter
    def dt(self, dt: float | None) -> None:
        self._units = replace(self._units, dt=checked_dt(dt))

    @property
    def units(self) -> dict[str, str]:
        """As `Session.units`."""
        return self._units.of_targets

    @property
    def steps_done(self) -> int:
        """By each member."""
        return self._batch.steps_done()


def open_batch(
    network: Source,
    size: int | None = None,
    device: str = "auto",
    *,
    seeds: Sequence[int] | None = None,
    threads: int | None = None,
    key: PathLike | None = None,
    timeout: float = 10,
    plugin_path: PluginPath = (),
    driver_path: PluginPath = (),
) -> Batch:
    """Loads a batch of `size` members, or of one for each seed, for use in a `with` statement.

    A seed sets its member's draws during the run. Synapses and starting values are those of the network's own
    seed. The other arguments are those of `open`.
    """
    keys = [] if seeds is None else [whole("a seed", seed, most=2**64 - 1) for seed in seeds]
    if size is None and seeds is None:
        raise InputError("a batch needs a size, or a seed for each member")
    members = len(keys) if size is None else whole("size", size)
    plugin_path = as_paths(plugin_path)
    with closing(open_device(device, threads, key, timeout, plugin_path, driver_path)) as opened:
        image = obtain_image(network, opened.profile(), plugin_path)
        return Batch(_core.Batch(opened, image, members, keys), members, units_of(image), title_of(network))
