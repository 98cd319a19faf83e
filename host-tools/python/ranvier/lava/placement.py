"""Decides which processes run on the host."""

from lava.magma.core.model.py.ports import PyOutPortVectorDense

from . import connections, learning, neurons, recorders, resets
from .graph import Graph, Node


def place(graph: Graph) -> None:
    """Only a model of Lava's library itself has a form for a device: a subclass may compute anything."""
    buffers = {*recorders.SOURCES, *recorders.RECORDERS}
    for node in graph.nodes:
        cls = type(node.model)
        node.on_host = not any(cls in each for each in (neurons.DYNAMICS, connections.FORMS, learning.MODELS))
        node.on_host &= cls not in buffers
        if cls in resets.RESETS:
            node.on_host = not resets.sets_a_neurons_state(node, graph.references)
    # A source or a recorder becomes an input or a probe only if all its partners are on the device too.
    while moved := [
        node
        for node in graph.nodes
        if type(node.model) in buffers and not node.on_host and _needs_host(node, graph)
    ]:
        for node in moved:
            node.on_host = True
    for node in graph.nodes:
        for link in node.inputs if not node.on_host else ():
            if link.source and not isinstance(getattr(link.source.model, link.output), PyOutPortVectorDense):
                node.refuse(f"its port '{link.input}' takes dense vectors, which {link.source} does not send")


def _needs_host(node: Node, graph: Graph) -> bool:
    partners = [link.source for link in node.inputs] + [link.target for link in node.outputs]
    if any(partner is None or partner.on_host for partner in partners):
        return True
    return any(
        each.owner.on_host
        or type(each.owner.model) in recorders.RECORDERS
        or (type(each.owner.model) in connections.FORMS and each.var in connections.BUFFERS)
        for each in graph.references
        if each.user is node
    )


def is_of_library(node: Node) -> bool:
    return all(cls.__module__.startswith("lava.") for cls in (type(node.process), node.process.model_class))


def describe_host(nodes: list[Node]) -> str:
    own = ", ".join(str(node) for node in nodes if not is_of_library(node))
    library = ", ".join(str(node) for node in nodes if is_of_library(node))
    groups = [own] * bool(own) + [f"from Lava's library, {library}"] * bool(library)
    return f"ranvier.lava: these processes run on the host, as Python: {'; and '.join(groups)}"
