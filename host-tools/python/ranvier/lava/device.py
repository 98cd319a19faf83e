"""Runs the network as late as it can: when the host needs a message or a Var, or a run ends."""

import copy
import time
from collections.abc import Callable
from typing import NoReturn

import numpy as np

from .._core import InputError, Overflow
from ..network import Network
from ..recordings import Recordings
from . import draws
from .channels import Array
from .connections import BUFFERS
from .feeds import refuse_number
from .graph import Graph, Node
from .layout import Layout
from .learning import Learning
from .lockstep import Lockstep
from .populations import check_write
from .resets import RESETS
from .sessions import Running, Settings

_SLICE_SECONDS = 0.05
_SLICE_VALUES = 2**22  # of inputs and records


class Device:
    """All processes that are not on the host. While no network is loaded, Lava's models hold their state."""

    def __init__(self, graph: Graph, lockstep: Lockstep, settings: Settings) -> None:
        self._graph, self._lockstep, self._settings = graph, lockstep, settings
        self.nodes = [node for node in graph.nodes if not node.on_host]
        self.time = 0  # Lava's step, up to which the network may run
        self.horizon = 0  # the last step of this run
        self._inbound = [link for node in self.nodes for link in node.inputs if _is_hosts(link.source)]
        self._outbound = [link for node in self.nodes for link in node.outputs if _is_hosts(link.target)]
        self.talks_to_host = bool(self._inbound or self._outbound)
        self._shared = [link.channel for link in self._outbound if link.channel.is_shared]
        self._early: set[str] | None = None
        self._loaded: _Loaded | None = None
        self._unloaded_at = 0
        self._slice = 1
        lockstep.advance, lockstep.unblock = self._advance, self._load

    @property
    def name(self) -> str | None:
        running = self._loaded and self._loaded.running
        return running.session.device.name if running else None

    @property
    def layout(self) -> Layout:
        return self._loaded.layout if self._loaded else Layout(self._graph, self.time, self._early or ())

    def _load(self) -> bool:
        if self._loaded is not None or not self.nodes or self.time == self._unloaded_at:
            return False
        if self._early is None:  # the host's processes have sent all that they can without the network
            feeds = Layout(self._graph, 0).feeds if self._inbound and self._outbound else []
            self._early = {each.name for each in feeds if all(channel.messages for channel in each.channels)}
        self._loaded = _Loaded(Layout(self._graph, self._unloaded_at, self._early), self._settings)
        return True

    def _advance(self) -> bool:
        loaded = self._loaded
        return loaded is not None and loaded.advance(loaded.reach(self.time), self.horizon)

    def has_inputs(self) -> bool:
        """Whether the host has sent all that this step needs."""
        loaded = self._loaded
        if loaded is None:
            return self.time == self._unloaded_at
        return loaded.reach(self.time) == self.time * loaded.phases

    def complete_step(self) -> None:
        """Ends the spiking phase: the network has its messages, and the host has the network's."""
        if not self.nodes:
            return
        if not self.has_inputs():
            senders = ", ".join(sorted({str(link.source) for link in self._inbound if link.source}))
            self._lockstep.wait(self.has_inputs, f"the network waits for a message of {senders}")
        loaded = self._loaded
        assert loaded is not None
        due = (self.time - 1) * loaded.phases + loaded.last_tapped_phase
        if (self._outbound and loaded.done < due) or self.time * loaded.phases - loaded.done > 4096:
            self._advance()
        for channel in self._shared:
            self._lockstep.wait(lambda: len(channel.messages) <= channel.capacity, "")  # noqa: B023

    def run_slice(self) -> None:
        """For a network that the host takes no part in. A slice is short, so that `pause` is prompt."""
        self.time = min(self.time + self._slice, self.horizon)
        self._load()
        began = time.perf_counter()
        self._advance()
        is_short = time.perf_counter() - began < _SLICE_SECONDS
        self._slice = min(self._slice * 2, 2**20) if is_short else max(self._slice // 2, 1)

    def catch_up(self) -> None:
        """Runs the steps that the host has finished, and fills the recorders."""
        if self._loaded is not None:
            self._advance()
            self._loaded.record()

    def reads_a_var_now(self) -> bool:
        recorders = self._loaded.layout.recorders if self._loaded else []
        return any(each.reads_a_var_in(self.time) for each in recorders)

    def read(self, node: Node, var: str) -> None:
        """Brings a Var of a process's model up to date."""
        if node.on_host or (loaded := self._loaded) is None:
            return
        part = loaded.layout.parts.get(node)
        if part is None or loaded.running is None:
            self.catch_up()
        else:
            self._advance()
            part.pull(loaded.running.session, var, self.time)

    def write(self, node: Node, var: str, change: Callable[[], None]) -> None:
        """Lets a function change a Var of a process's model, and passes the change on."""
        if node.on_host:
            change()
            return
        self.catch_up()
        loaded = self._loaded
        session = loaded.running.session if loaded and loaded.running else None
        part = loaded.layout.parts.get(node) if loaded else None
        if part and session:
            part.before_write(session, var, self.time)
        before = copy.deepcopy(getattr(node.model, var))
        try:
            change()
            check_write(node, var, before)
            is_written = part.push(session, var) if part and session else type(node.model) not in RESETS
        except Exception:
            setattr(node.model, var, before)
            raise
        if loaded is None or session is None:
            return
        loaded.has_extra |= var in BUFFERS
        if not is_written:  # the next step loads a new network
            for other in loaded.layout.parts.values():
                other.pull_all(session, self.time, but=var if other is part else "")
            self.close()
            self._unloaded_at = self.time

    def network(self) -> Network:
        """One that starts from the present state."""
        self.catch_up()
        if self._loaded is not None and self._loaded.running is not None:
            for part in self._loaded.layout.parts.values():
                part.pull_all(self._loaded.running.session, self.time)
        return Layout(self._graph, self.time, self._early or ()).network

    def close(self) -> None:
        loaded, self._loaded = self._loaded, None
        if loaded is not None and loaded.running is not None:
            loaded.running.session.close()


def _is_hosts(end: Node | None) -> bool:
    return end is None or end.on_host


class _Loaded:
    """A layout's network in a session. Steps are the network's, counted from the start of Lava's first."""

    def __init__(self, layout: Layout, settings: Settings) -> None:
        self.layout, self.phases = layout, layout.clock.phases
        self.running = Running(layout.network, settings) if layout.parts else None
        self.done = self._recorded = layout.clock.start * self.phases
        self._fed = [feed for feed in layout.feeds if feed.channels]
        self._drawing = [
            part for part in layout.parts.values() if isinstance(part, Learning) and part.number is int
        ]
        self.has_extra = True
        tapped = [tap.signal.emitter.phase for tap in layout.taps if tap.signal and tap.links]
        self.last_tapped_phase = max(tapped, default=0)
        values = sum(feed.size for feed in layout.feeds) + sum(
            link.channel.size
            for link in [link for tap in layout.taps for link in tap.links]
            + [each.link for recorder in layout.recorders for each in recorder.inputs + recorder.watched]
        )
        self._slice = min(max(_SLICE_VALUES // max(values, 1), 1), 2**14)

    def reach(self, time: int) -> int:
        """The last step, up to the end of one of Lava's, for which all inputs are at hand."""
        last = time * self.phases
        for feed in self._fed:
            for channel in feed.channels:
                last = min(last, (feed.done + len(channel.messages)) * self.phases + feed.phase - 1)
        return last

    def advance(self, last: int, horizon: int) -> bool:
        if last <= self.done:
            return False
        while self.done < last:
            steps = min(last - self.done, self._slice)
            if self.running is not None:
                steps = self._prepare(self.running, steps)
                inputs = self._inputs(steps)
                try:
                    self._pass_on(self.running.step(steps, inputs, horizon * self.phases - self.done - steps))
                except Overflow as error:
                    self._explain(error)
            self.done += steps
            if self.done - self._recorded >= self._slice:
                self.record()
        return True

    def _explain(self, error: Overflow) -> NoReturn:
        """In Lava's terms."""
        layout, name = self.layout, vars(error)["object"]
        step = layout.clock.start + (vars(error)["step"] - 1) // self.phases + 1
        if name in layout.integer_ports:
            refuse_number(*layout.integer_ports[name], f"a fraction or a larger number in step {step}")
        if name in layout.reals:
            cause = "is infinite in float32, or is no number"
        else:
            cause = "does not fit 32 bits, beyond which Lava's result is an accident; scale its input down"
        raise InputError(f"in step {step}, a number in '{name}' {cause}") from error

    def _prepare(self, running: Running, steps: int) -> int:
        """Writes what is due before the next step. Gives how many steps may run before more is."""
        time, phase = divmod(self.done, self.phases)
        if steps > 4:
            steps = min(steps, running.longest_call())
        if self.has_extra and phase == 0:
            self.has_extra = any([each.give_extra(running.session) for each in self.layout.populations])
        if self.has_extra:
            steps = min(steps, self.phases - phase)
        if self._drawing:
            period = draws.STEPS * self.phases
            for part in self._drawing if self.done % period == 0 else ():
                part.give_draws(running.session, time + 1)
            steps = min(steps, period - self.done % period)
        return steps

    def _inputs(self, steps: int) -> dict[str, Array]:
        inputs = {}
        for feed in self.layout.feeds:
            first = (feed.phase - 1 - self.done) % self.phases
            if first >= steps:
                continue
            payloads = feed.take((steps - first - 1) // self.phases + 1)
            if len(payloads) == 1 and first == 0 or self.phases == 1:
                inputs[feed.name] = payloads
            else:
                inputs[feed.name] = np.zeros((steps, payloads.shape[1]), np.int32)
                inputs[feed.name][first :: self.phases] = payloads
        return inputs

    def _pass_on(self, recorded: Recordings) -> None:
        for tap in self.layout.taps:
            rows, signal = recorded[tap.name], tap.signal
            if signal is not None:
                rows = signal.kind.decode(rows)[
                    (signal.emitter.phase - 1 - self.done) % self.phases :: self.phases
                ]
            if len(rows) == 0:
                continue
            rows = rows.reshape(len(rows), -1)
            for blocks in tap.streams:
                blocks.append(rows)
            for link in tap.links:
                channel = link.channel
                for row in rows:
                    channel.put(row[: channel.size].reshape(channel.shape))

    def record(self) -> None:
        self._recorded = self.done
        for recorder in self.layout.recorders:
            recorder.record(self.done // self.phases)
