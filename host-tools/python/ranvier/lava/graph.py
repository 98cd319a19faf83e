"""The leaf processes that Lava's compiler found, each with its model, and the channels between them."""

import copy
import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
from lava.magma.core.model.py.model import PyAsyncProcessModel, PyLoihiProcessModel
from lava.magma.core.model.py.ports import PyRefPort, PyVarPort
from lava.magma.core.process.ports.ports import InPort, create_port_id

from .._core import InputError
from .channels import Array, Channel, Receiver, Sender
from .lockstep import Lockstep
from .variables import isolated


@dataclass(eq=False)
class Node:
    """A process. Its model runs only if it is on the host; otherwise that just holds the Vars' values."""

    process: Any
    name: str  # which no other has, and which can name an object of a network
    model: Any = None
    inputs: list["Link"] = field(default_factory=list)
    outputs: list["Link"] = field(default_factory=list)
    on_host: bool = True

    def __str__(self) -> str:
        return f"{self.process.name} ({type(self.process).__name__})"

    @property
    def is_async(self) -> bool:
        return isinstance(self.model, PyAsyncProcessModel)

    def links_into(self, port: str) -> list["Link"]:
        return [link for link in self.inputs if link.input == port]

    def dtype_at(self, port: str) -> np.dtype[Any]:
        """The type in which an input port adds up its messages."""
        types = [link.channel.dtype for link in self.links_into(port)]
        own = np.dtype(getattr(self.model, port)._d_type)
        whole = np.result_type(own, *types)
        narrow = [each for each in types if np.result_type(own, each).itemsize < min(whole.itemsize, 4)]
        if len(narrow) > 1 and whole.kind != "f":
            self.refuse(f"its port '{port}' adds {narrow[0]} and {whole}, whose sum depends on their order")
        return whole

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"the process {self} cannot run on Ranvier: {cause}")


@dataclass(eq=False)
class Link:
    """A channel between two ports. An end that is None is the script's, through an external pipe."""

    source: Node | None
    output: str
    target: Node | None
    input: str
    channel: Channel
    receiver: Receiver

    @functools.cached_property
    def order(self) -> Array | None:
        """For each element that the target gets, the one that was sent. None if no virtual port moves any."""
        if self.target is None:
            return None
        numbers = np.arange(self.channel.size)
        transformer = getattr(self.target.model, self.input)._transformer
        moved: Array = np.ravel(transformer.transform(numbers.reshape(self.channel.shape), self.receiver))
        return None if np.array_equal(moved, numbers) else moved


@dataclass(eq=False)
class Reference:
    """A RefPort of one process to a Var of another."""

    requests: Link
    replies: Link
    user: Node
    owner: Node
    port: Any  # the owner's PyVarPort

    @property
    def var(self) -> str:
        return str(self.port.var_name)


class Graph:
    def __init__(self, executable: Any, lockstep: Lockstep) -> None:
        self._lockstep, self._builders = lockstep, executable.proc_builders
        self._nodes: dict[Any, Node] = {}
        self.names: set[str] = set()
        for process in sorted(self._builders, key=lambda each: each.id):
            node = self._nodes[process] = Node(process, unique(process.name, self.names))
            if not issubclass(process.model_class, PyLoihiProcessModel | PyAsyncProcessModel):
                node.refuse(f"its model {process.model_class.__name__} is neither a Loihi nor an async one")
        self.nodes = list(self._nodes.values())

        links = [self._link(each) for each in executable.channel_builders]
        for node in self.nodes:
            links += self._external_pipes(node)
            node.model = self._model(node)
        self.references = list(self._references(links))
        for link in links:
            ends = (link.source, link.output), (link.target, link.input)
            if any(node and isinstance(getattr(node.model, port), PyRefPort) for node, port in ends):
                continue
            if any(node is None or node.is_async for node, _ in ends):
                link.channel.share()
            if link.source:
                link.source.outputs.append(link)
            if link.target:
                link.target.inputs.append(link)

    def _link(self, declared: Any) -> Link:
        source, target = self._nodes[declared.src_process], self._nodes[declared.dst_process]
        sent, output, input = (
            declared.src_port_initializer,
            declared.src_port_initializer.name,
            declared.dst_port_initializer.name,
        )
        channel = Channel(self._lockstep, sent.shape, sent.d_type, sent.size)
        receiver = Receiver(channel, str(target), input)
        self._builders[source.process].set_csp_ports([Sender(channel, str(source), output)])
        self._builders[target.process].set_csp_ports([receiver])
        self._builders[target.process].add_csp_port_mapping(
            create_port_id(source.process.id, output), receiver
        )
        return Link(source, output, target, input, channel, receiver)

    def _external_pipes(self, node: Node) -> Iterable[Link]:
        builder = self._builders[node.process]
        for name, declared in builder.py_ports.items():
            port = getattr(node.process, name)
            if not port.external_pipe_flag:
                continue
            channel = Channel(self._lockstep, declared.shape, declared.d_type, port.external_pipe_buffer_size)
            sender, receiver = Sender(channel, str(node), name), Receiver(channel, str(node), name)
            if isinstance(port, InPort):
                builder.set_csp_ports([receiver])
                port.external_pipe_csp_send_port = sender
                yield Link(None, name, node, name, channel, receiver)
            else:
                builder.set_csp_ports([sender])
                port.external_pipe_csp_recv_port = receiver
                yield Link(node, name, None, name, channel, receiver)

    def _model(self, node: Node) -> Any:
        builder = copy.copy(self._builders[node.process])
        builder.proc_params = copy.copy(builder.proc_params)
        given = builder.proc_params._parameters
        is_users = not builder.proc_model.__module__.startswith("lava.")  # Lava's change only their rules
        builder.proc_params._parameters = {
            key: isolated(value) if is_users or key == "learning_rule" else value
            for key, value in given.items()
        }
        model = builder.build()
        for name, declared in builder.vars.items():
            if getattr(model, name) is declared.value:
                setattr(model, name, isolated(declared.value))
        return model

    @staticmethod
    def _references(links: list[Link]) -> Iterable[Reference]:
        replies = {(link.source, link.output, link.target, link.input): link for link in links}
        for link in links:
            user, owner = link.source, link.target
            if user and owner and isinstance(port := getattr(owner.model, link.input), PyVarPort):
                for node in (user, owner):
                    if node.is_async:
                        node.refuse("an asynchronous process has no phase in which to use a RefPort")
                yield Reference(link, replies[owner, link.input, user, link.output], user, owner, port)


def unique(name: str, taken: set[str]) -> str:
    """A name for an object of a network, which is added to those taken."""
    stem = chosen = re.sub(r"\W", "_", str(name), flags=re.ASCII)[:120]
    while chosen in taken:
        chosen = f"{stem}_{len(taken)}" if chosen == stem else chosen + "_"
    taken.add(chosen)
    return chosen
