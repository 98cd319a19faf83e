"""Lowers the processes that are not on the host to a network, from the state that their models hold."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..network import Network
from . import phases
from .channels import Array
from .connections import FORMS, Connection, Static
from .feeds import Feed
from .graph import Graph, Link, Node, unique
from .learning import MODELS, Learning
from .neurons import DYNAMICS
from .populations import Population
from .recorders import RECORDERS, Recorder, Stream
from .resets import RESETS, Reset
from .rules import Y_TRACES
from .signals import Clock, Emitter, Kind, Signal
from .synapses import wire_model

Part = Population | Static | Learning


class Wire(NamedTuple):
    """A link that has no connection process."""

    signal: Signal
    target: Population
    port: str
    order: Array
    is_late: bool  # it ends in the last phase: in a latch, or at neurons that send first
    ends_at: tuple[Node, str]  # in Lava: a process and its port


@dataclass(eq=False)
class Tap:
    """A probe, and where its records go."""

    name: str
    target: str
    signal: Signal | None  # None for a Var, which is recorded at the end of each of Lava's steps
    links: list[Link] = field(default_factory=list)  # to the host
    streams: list[list[Array]] = field(default_factory=list)  # of recorders


class Layout:
    def __init__(self, graph: Graph, time: int, early: Collection[str] = ()) -> None:
        self._time, self._names = time, set(graph.names)
        self.parts: dict[Node, Part] = {}
        self.populations: list[Population] = []
        self.feeds: list[Feed] = []
        self.recorders: list[Recorder] = []
        self.integer_ports: dict[str, tuple[Node, str]] = {}  # that get reals, by the name of the wire
        self._wires: list[Wire] = []
        self._taps: dict[str, Tap] = {}
        self._direct: set[Link] = set()  # from a connection straight into a DA

        for node in graph.nodes:
            self._add(node, graph)
        for reference in graph.references:
            if type(reference.user.model) in RESETS and not reference.user.on_host:
                owner = self.parts[reference.owner]
                assert isinstance(owner, Population)
                owner.resets.append(Reset.of(reference))
        connections = [part for part in self.parts.values() if isinstance(part, Static | Learning)]
        for connection in connections:
            self._choose_target(connection)
        for node, part in self.parts.items():
            if isinstance(part, Population):
                for port in part.dtypes:
                    self._drive(part, port, node, port, is_late=part.dynamics.sends_first)
            else:
                self._choose_source(part)
        self._add_taps()
        self.taps = list(self._taps.values())
        self.clock = Clock(self._assign_phases(graph, early), time)
        self.network = self._declare(connections)
        self.reals = {each.name for each in self.populations if each.dynamics.number is float}
        self.reals |= {each.name for each in connections if each.number is float}

    def _add(self, node: Node, graph: Graph) -> None:
        cls = type(node.model)
        if cls in DYNAMICS:
            self.parts[node] = population = Population.of(node)
            self.populations.append(population)
        elif cls in FORMS:
            self.parts[node] = Static(node, self._time)
        elif cls in MODELS:
            self.parts[node] = Learning(node)
        elif cls in RECORDERS and not node.on_host:
            self.recorders.append(Recorder(node, graph.references, self._time))

    def _relay(self, node: Node, port: str, dtype: np.dtype[Any], number: type) -> Population:
        name = unique(f"{node.name}_{port}", self._names)
        self.populations.append(Population.relay(name, getattr(node.model, port).shape, dtype, number))
        return self.populations[-1]

    def _choose_target(self, connection: Static | Learning) -> None:
        """A neuron's own DA if that is its only target, and otherwise a relay's."""
        node, number = connection.node, connection.number
        link = node.outputs[0] if len(node.outputs) == 1 else None
        target = self.parts.get(link.target) if link and link.target else None
        if (
            link is not None
            and isinstance(target, Population)
            and link.input in target.dtypes
            and target.dynamics.number is number
            and not target.dynamics.sends_first
            and target.size == link.channel.size
            and link.order is None
            and (not isinstance(connection, Learning) or self._learns_from(connection, target))
        ):
            self._direct.add(link)
            connection.target, connection.port = target, link.input
        else:
            connection.target, connection.port = self._relay(node, "a_out", np.dtype(number), number), "a_in"
        connection.target.extra[connection.port] = np.zeros((0, connection.target.size))

    @staticmethod
    def _post_ports(connection: Learning) -> list[str]:
        """The connected ports at which a rule gets the targets' spikes and third factors, without s_in_."""
        read = {0: (), 2: ("bap",), 3: ("bap", *Y_TRACES)}[connection.rule.post_factors]
        return [name for name in read if connection.node.links_into(f"s_in_{name}")]

    def _learns_from(self, connection: Learning, target: Population) -> bool:
        """Whether the rule needs no more than the target's own spikes."""
        links = [
            link
            for name in self._post_ports(connection)
            for link in connection.node.links_into(f"s_in_{name}")
        ]
        return not links or (
            [(each.source, each.input) for each in links] == [(target.node, "s_in_bap")]
            and target.signal(links[0].output) == Signal(target)
            and links[0].order is None
        )

    def _signal(self, link: Link) -> Signal | None:
        """What a link carries, unless that comes from outside the network."""
        if link.source is None or (part := self.parts.get(link.source)) is None:
            return None
        if isinstance(part, Connection):
            return Signal(part.target)
        return part.signal(link.output) or link.source.refuse(
            f"its model sends nothing at the port '{link.output}', for which Lava would wait for ever"
        )

    def _feed(self, node: Node, port: str, links: list[Link], kind: Kind) -> Feed:
        name, shape = unique(f"{node.name}_{port}", self._names), getattr(node.model, port).shape
        self.feeds.append(
            Feed(name, tuple(map(int, shape)), kind, node=node, port=port, links=links, done=self._time)
        )
        return self.feeds[-1]

    def _drive(self, target: Population, dendrite: str, node: Node, port: str, is_late: bool = False) -> None:
        """Brings what reaches a process's port to a DA."""
        number = target.number_at(dendrite)
        links = [link for link in node.links_into(port) if link not in self._direct]
        sent = [(signal, link.order) for link in links if (signal := self._signal(link))]
        if outer := [link for link in links if self._signal(link) is None]:
            feed = self._feed(node, port, outer, Kind.of(number))
            feed.truncates = target.truncates
            sent.append((Signal(feed), None))
        size = int(np.prod(getattr(node.model, port).shape))
        for signal, order in sent:
            order = np.resize(np.arange(size) if order is None else order, target.shape)
            self._wires.append(Wire(signal, target, dendrite, order, is_late, (node, port)))

    def _number_at(self, node: Node, port: str) -> type:
        """In which a port's messages can be added up."""
        for link in node.links_into(port):
            signal = self._signal(link)
            if signal.kind is Kind.REAL if signal else link.channel.dtype.kind == "f":
                return float
        return int

    def _choose_source(self, connection: Static | Learning) -> None:
        """A neuron's own spikes if they are all that it gets, an input, or else a relay."""
        node, links = connection.node, connection.node.links_into("s_in")
        needs_integers = connection.is_graded and connection.number is int
        number = int if needs_integers else self._number_at(node, "s_in")
        signals = [self._signal(link) for link in links]
        source: Any
        if not any(signals):
            source = self._feed(node, "s_in", links, Kind.of(number) if connection.is_graded else Kind.BINARY)
        elif (
            len(links) == 1
            and (signal := signals[0]) is not None
            and signal.variable is None
            and signal.emitter.size == links[0].channel.size
            and links[0].order is None
            and not (needs_integers and signal.kind is Kind.REAL)
        ):
            source = signal.emitter
        else:
            source = self._relay(node, "s_in", node.dtype_at("s_in"), number)
            self._drive(source, "a_in", node, "s_in")
        connection.source, source.depth = source, max(source.depth, connection.depth)
        if isinstance(connection, Learning):
            self._connect_post_ports(connection)

    def _connect_post_ports(self, connection: Learning) -> None:
        names, target = self._post_ports(connection), connection.target
        if "bap" in names:
            connection.post_spikes = "latched" if target.node is None else "own"
        for name in names if target.node is None else ():
            target.latched[name] = self._number_at(connection.node, f"s_in_{name}")
            self._drive(target, f"{name}_in", connection.node, f"s_in_{name}", is_late=True)

    def _tap(self, target: str, signal: Signal | None) -> Tap:
        if target not in self._taps:
            self._taps[target] = Tap(unique(target, self._names), target, signal)
        return self._taps[target]

    def _tap_of(self, signal: Signal) -> Tap:
        return self._tap(f"{signal.emitter.name}.{signal.variable or 'spikes'}", signal)

    def _add_taps(self) -> None:
        def record(stream: Stream, tap: Tap) -> None:
            stream.blocks = []
            tap.streams.append(stream.blocks)

        for node in self.parts:
            for link in node.outputs:
                if (link.target is None or link.target.on_host) and (signal := self._signal(link)):
                    self._tap_of(signal).links.append(link)
        for recorder in self.recorders:
            for stream in recorder.inputs:
                if signal := self._signal(stream.link):
                    record(stream, self._tap_of(signal))
            for stream in recorder.watched:
                assert stream.reference is not None
                part = self.parts.get(stream.reference.owner)
                if part is not None and (target := part.probe(stream.reference.var)):
                    record(stream, self._tap(target, None))

    def _assign_phases(self, graph: Graph, early: Collection[str]) -> int:
        """Gives the number of phases."""
        emitters: list[Emitter] = [*self.feeds, *self.populations]
        taps = [(tap.signal.emitter, link) for tap in self.taps if tap.signal for link in tap.links]
        wires: list[phases.Edge] = [
            (each.signal.emitter, each.target) for each in self._wires if not each.is_late
        ]
        phases.assign(emitters, wires, phases.through_host(graph.nodes, taps, self.feeds), early)
        latches = [each.signal.emitter.phase + 1 for each in self._wires if each.is_late]
        return max([each.phase for each in emitters] + latches, default=1)

    def _declare(self, connections: list[Static | Learning]) -> Network:
        network, clock = Network(), self.clock
        parts: list[Feed | Part] = [*self.feeds, *self.populations, *connections]
        for part in parts:
            part.declare(network, clock)
        for signal, target, port, order, is_late, ends_at in self._wires:
            name = unique(f"{signal.emitter.name}_to_{target.name}", self._names)
            phase = clock.phases if is_late else target.phase
            model = wire_model(f"lava_{name}", clock, signal, phase, target.number_at(port), target.truncates)
            keys = network.connect(name, model, signal.emitter.name, f"{target.name}.{port}", order=order)
            if target.number_at(port) is float:
                keys["overflow"] = "wrap"  # its ends say whether they allow infinity
            elif signal.kind is Kind.REAL:
                self.integer_ports[name] = ends_at
        for tap in self.taps:
            network.add_probe(tap.name, tap.target, every=1 if tap.signal else clock.phases)
        return network
