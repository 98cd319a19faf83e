"""Lava's sinks, monitors and checks, whose data come from probes in blocks of steps."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from lava.proc.bit_check.models import LoihiBitCheckModel
from lava.proc.io import sink, source
from lava.proc.monitor.models import PyMonitorModel
from scipy.sparse import issparse

from .channels import Array
from .feeds import buffered_rows
from .graph import Link, Node, Reference

SOURCES = (source.PySendModelFixed, source.PySendModelFloat)
READERS = (sink.PyReadFixed, sink.PyReadFloat)
WATCHERS = (*READERS, PyMonitorModel, LoihiBitCheckModel)  # of a Var
RECORDERS = (sink.PyReceiveModelFixed, sink.PyReceiveModelFloat, *WATCHERS)


@dataclass(eq=False)
class Stream:
    """What reaches a recorder by one channel."""

    link: Link
    reference: Reference | None = None
    blocks: list[Array] | None = None  # of [steps, size], if a probe gives them

    def take(self, done: int, count: int) -> Array:
        """The messages of the steps after `done`, as [count, size]."""
        link = self.link
        if self.blocks is not None:
            rows = np.concatenate(self.blocks)
            self.blocks[:] = [rows[count:].copy()]
            rows = rows[:count, : link.channel.size]
        elif self.reference is not None:  # a Var that only a write changes
            value = getattr(self.reference.owner.model, self.reference.var)
            value = np.broadcast_to(
                value.toarray() if issparse(value) else np.real(value), link.channel.shape
            )
            rows = np.broadcast_to(value.ravel(), (count, value.size))
        else:
            assert link.source is not None
            rows = buffered_rows(link.source, done, count)
        rows = rows if link.channel.dtype.kind == "c" else rows.astype(link.channel.dtype)
        return rows if link.order is None else rows[:, link.order]


class Recorder:
    def __init__(self, node: Node, references: list[Reference], done: int) -> None:
        self.node, self._done = node, done
        self.inputs = [Stream(link) for link in node.inputs]
        self.watched = [Stream(each.replies, each) for each in references if each.user is node]

    def _is_read(self, steps: Any) -> Any:
        model = self.node.model
        return (steps - 1) % model.interval == model.offset if type(model) in READERS else steps > 0

    def reads_a_var_in(self, step: int) -> bool:
        return type(self.node.model) in WATCHERS and bool(self._is_read(step))

    def record(self, time: int) -> None:
        """Stores the steps up to this one in Lava's model."""
        model, done, count = self.node.model, self._done, time - self._done
        if count <= 0:
            return
        self._done, steps = time, np.arange(done + 1, time + 1)
        received = self._sum(self.inputs, done, count)
        read = self._sum(self.watched, done, count)
        if type(model) is PyMonitorModel:
            for data, rows, key in (
                (model.out_read_0, received, "n_in_ports"),
                (model.var_read_0, read, "n_ref_ports"),
            ):
                if not model.proc_params[key]:
                    continue
                if time > len(data):  # Lava's error is of this type too
                    raise RuntimeError(f"{self.node} has room for {len(data)} steps, and the run takes more")
                data[done:time] = rows.reshape(count, *data.shape[1:])
        elif type(model) is LoihiBitCheckModel:
            _check_bits(model, steps, read)
        elif type(model) in READERS:
            rows = read[self._is_read(steps)]
            _store_in_ring(model.data, model.counter, rows)
            model.counter += len(rows)
        else:
            _store_in_ring(model.data, done, received)

    @staticmethod
    def _sum(streams: list[Stream], done: int, count: int) -> Array:
        """With no stream, a column of zeros."""
        return sum((each.take(done, count) for each in streams), np.zeros((count, 1), np.int32))


def _check_bits(model: Any, steps: Array, rows: Array) -> None:
    if model.debug != 1:
        model._overflowed = 1 if model.check_bit_overflow(rows) else model._overflowed
        return
    port = model.state
    for model.time_step, row in zip(steps, rows, strict=True):  # Lava's model prints each step
        model.state = SimpleNamespace(read=np.resize(row, port._shape).copy)
        model.run_post_mgmt()
    model.state = port


def _store_in_ring(data: Array, first: int, rows: Array) -> None:
    length = data.shape[-1]
    slots = np.arange(first, first + len(rows))[-length:] % length
    whole = np.broadcast_to(rows[-length:], (len(slots), data.size // length))
    data[..., slots] = whole.T.reshape(*data.shape[:-1], len(slots))
