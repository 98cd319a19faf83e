"""An image that runs on a device."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NoReturn

from numpy.typing import NDArray

from . import _core, inspection, plots, summaries
from ._core import BoardProfile, Checkpoint, DeviceInfo, Image, InputError, Probe
from .arrays import Numbers, PathLike, Rows, first_and_count, whole
from .device import as_checkpoint, open_device
from .inspection import Inspector
from .network import PluginPath, Profile, Source, as_paths, obtain_image, title_of
from .pickling import refuse_to_pickle
from .pictures import Picture
from .recordings import Recordings
from .units import Units, checked_dt, units_of, with_units

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Self


class Snapshot(NamedTuple):
    """Values by name, all as they were at the end of one step."""

    step: int
    values: dict[str, NDArray[Any]]


class Session:
    """A running network, made by `open`. Names are those of probes' targets, such as "feed.weights".

    While one thread steps it, others may read, set, reset and take checkpoints: they wait for the end of a
    slice, about 0.1 s.
    """

    def __init__(self, session: _core.Session, units: Units, title: str, observes: bool) -> None:
        self._session = session
        self._units = Units(units.dt, dict(units.of_targets))
        self._title = title
        self._observes = observes
        self._inspector: Inspector | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        refuse_to_pickle("a Session holds a device, and", "pass its image and a checkpoint, and open another")

    def _heading(self) -> str:
        return f"Session on {self.device.name}, {summaries.step_text(self.steps_done, self.dt)}"

    def __repr__(self) -> str:
        try:
            return f"<{self._heading()}>"
        except InputError as error:
            return f"<Session: {error}>"

    def _repr_html_(self) -> str | None:
        try:
            return summaries.of_probes(self._heading(), self.probes, self._units)
        except InputError:
            return None

    def close(self) -> None:
        """Frees the device, and ends its inspector. A board keeps its state."""
        self._session.close()
        self._inspector = None

    def step(
        self, steps: int = 1, inputs: Mapping[str, Numbers] | None = None, /, **named: Numbers
    ) -> Recordings:
        """Runs steps, and returns what the probes recorded in them.

        Inputs come as a dict or as keywords, each [rows, *shape] or one row. Row 0 is emitted in the first of
        these steps in which the input is due, and after its last row it is silent. More rows than these
        steps emit are refused. Ctrl-C ends the run between two steps, and `Overflow` is raised before a
        step that would overflow; see `interrupted`.

        An input with format="events" takes rows of step, neuron and perhaps payload, as a probe of events
        gives them. Their steps are the session's own, from `steps_done + 1` to the last of this call.
        """
        if steps < 0:
            whole("steps", steps)
        given = named if inputs is None else dict(**inputs, **named)
        return Recordings(self._session.step(steps, given), self._units)

    def record(
        self, folder: PathLike, steps: int, inputs: Mapping[str, Numbers] | None = None, /, **named: Numbers
    ) -> None:
        """Runs steps in bounded memory, and writes the folder that `ranvier run` would, also after Ctrl-C."""
        self._session.record(whole("steps", steps), dict(**(inputs or {}), **named), folder)

    def schedule(self, input: str, events: Numbers | PathLike) -> None:
        """Gives an input with format="events" a list for all later calls, or the file of one.

        It replaces the input's last list. Each event is emitted whenever the session takes its step, except
        in a call that gives the input a list of its own.
        """
        if isinstance(events, str | os.PathLike):
            self._session.schedule_file(input, events)
        else:
            self._session.schedule(input, events)

    @property
    def interrupted(self) -> Recordings | None:
        """What the last `step` had recorded, if Ctrl-C or an overflow ended it."""
        recorded = self._session.interrupted
        return None if recorded is None else Recordings(recorded, self._units)

    def get(self, name: str, rows: Rows = None, sources: Rows = None) -> NDArray[Any]:
        """Reads a variable, a live parameter, or a field as [post, pre] with 0 where there is no synapse.

        Of a field, `rows` chooses targets and `sources` chooses columns, and only those synapses are read.
        """
        return self._session.read([name], first_and_count(rows), False, first_and_count(sources))[1][0]

    def set(self, name: str, values: Numbers, rows: Rows = None) -> None:
        """Writes the shape that `get` gives, or one number for all. A value out of range changes nothing."""
        self._session.write(name, values, first_and_count(rows), False)

    def read(self, *names: str) -> Snapshot:
        """Reads several things at one step, even of a board that is running."""
        step, arrays = self._session.read(names, None, False, None)
        return Snapshot(step, dict(zip(names, arrays, strict=True)))

    def get_synapses(self, field: str, rows: Rows = None, sources: Rows = None) -> NDArray[Any]:
        """Reads a field as [synapses, 3], of post, pre and value, without building its matrix.

        The list of a real field is float64, which holds both its float32 values and any neuron's number.
        """
        return self._session.read([field], first_and_count(rows), True, first_and_count(sources))[1][0]

    def set_synapses(self, field: str, synapses: Numbers) -> None:
        """Writes rows of post, pre and value, and leaves other synapses alone."""
        self._session.write(field, synapses, None, True)

    def synmem(self, connection: str) -> NDArray[Any]:
        """Reads a connection's raw 64-bit words."""
        return self._session.synmem(connection)

    def counters(self) -> dict[str, int]:
        """Reads each counter that a model declares, summed over its neurons."""
        return self._session.counters()

    def plot(self, name: str, *, ax: Axes | None = None) -> Picture:
        """Draws a field such as "feed.weights" as it is now, or a variable over its neurons."""
        values = self.get(name)
        return plots.plot_values(name, values, self._session.is_field(name), self.units.get(name, ""), ax)

    def inspect(
        self,
        inputs: Mapping[str, Numbers] | None = None,
        *,
        loop: bool = False,
        period: float | None = None,
        port: int = 0,
    ) -> Inspector:
        """Serves the live inspector on 127.0.0.1, and returns at once.

        The page follows `step` and `record`, and may pause them. Between those calls its Run and Step take
        steps of their own, with these `inputs`, which `loop` starts again once all have ended. `period` is
        the seconds from step to step; by default 0.001 for the page's steps, and full speed for yours.

        A session has one inspector. A call without arguments returns it, and one with them replaces it.
        """
        self._inspector = inspection.inspect(
            self._session,
            self._inspector,
            [dict(inputs or {})],
            loop=loop,
            period=period,
            port=port,
            title=self._title,
            dt=self.dt,
            observes=self._observes,
        )
        return self._inspector

    def attach(
        self,
        name: str,
        target: str,
        *,
        every: int = 1,
        format: Literal["array", "events", "changes", "synapses"] = "array",
        rows: Rows = None,
        start: int = 1,
        stop: int | None = None,
    ) -> None:
        """Adds a probe, which records the steps from `start` to `stop` that are multiples of `every`."""
        last = 2**64 - 1 if stop is None else whole("stop", stop)
        self._session.attach(
            name, target, whole("every", every), format, first_and_count(rows), whole("start", start), last
        )

    def detach(self, name: str) -> None:
        """Removes a probe, which may be one of the network's own."""
        self._session.detach(name)

    def reset(self) -> None:
        """Clears state, queued spikes, traces and transient fields.

        Keeps what was learnt, live parameters and the step.
        """
        self._session.reset()

    def checkpoint(self) -> Checkpoint:
        """Takes the whole state."""
        return self._session.checkpoint()

    def restore(self, checkpoint: Checkpoint | PathLike) -> None:
        """Goes back to a checkpoint of this network, or to the file of one."""
        self._session.restore(as_checkpoint(checkpoint))

    def raw_state(self) -> dict[str, NDArray[Any]]:
        """Reads every variable that steps change, with the hidden ones and the DAs, as int32 words.

        Each is [elements, lanes]. A DA's elements are the sums that are due in the next steps, in order.
        """
        return self._session.raw_state()

    def set_raw_state(self, state: Mapping[str, Numbers], steps_done: int | None = None) -> None:
        """Writes some of those, without a check of their values. Before step 1, it may set the step too."""
        self._session.set_raw_state(
            dict(state), None if steps_done is None else whole("steps_done", steps_done)
        )

    @property
    def probes(self) -> list[Probe]:
        """The probes that are attached."""
        return self._session.probes()

    @property
    def image(self) -> Image:
        """The image that runs, with its map. A board's own is downloaded at the first use."""
        return with_units(self._session.image(), self._units)

    @property
    def device(self) -> DeviceInfo:
        """The device that runs the image."""
        return self._session.device()

    @property
    def dt(self) -> float | None:
        """The length of a step in ms, or None if it is not known. You may set it, to label results."""
        return self._units.dt

    @dt.setter
    def dt(self, dt: float | None) -> None:
        self._units = replace(self._units, dt=checked_dt(dt))

    @property
    def units(self) -> dict[str, str]:
        """The unit of each name such as "cells.v", where it is known. You may add to it."""
        return self._units.of_targets

    @property
    def steps_done(self) -> int:
        """For an observer, the step of its latest read."""
        return self._session.steps_done()


def open(
    network: Source | None = None,
    device: str = "auto",
    *,
    board: Profile | None = None,
    observe: bool = False,
    threads: int | None = None,
    key: PathLike | None = None,
    timeout: float = 10,
    plugin_path: PluginPath = (),
    driver_path: PluginPath = (),
) -> Session:
    """Loads a network, an image or the file of either on a device, for use in a `with` statement.

    `device` is "auto", "ref", "cpu", "cuda[:N]", "mpi[:ENGINE]", "usb[:SERIAL]", "tcp://HOST:PORT" or
    "serial:PATH". With no network, a board goes on with what it holds, or with `observe` is only read while
    another host controls it. Under mpirun, only rank 0 returns from opening "mpi". The other arguments are
    the options of `ranvier run`.
    """
    if observe and network is not None:
        raise InputError("an observer reads what a board holds, and so takes no network")
    plugin_path = as_paths(plugin_path)
    with closing(open_device(device, threads, key, timeout, plugin_path, driver_path)) as opened:
        wanted = board if board is None or isinstance(board, BoardProfile) else BoardProfile.load(board)
        target = wanted or (opened if device.startswith("mpi") else opened.profile())
        image = None if network is None else obtain_image(network, target, plugin_path)
        found = opened.profile() if image is None else image.board
        if wanted is not None and wanted != found:
            raise InputError(f"the image is for the board '{found.name}', and board is '{wanted.name}'")
        units = Units() if image is None else units_of(image)
        return Session(_core.Session(opened, image, observe), units, title_of(network), observe)
