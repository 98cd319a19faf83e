"""Lava's learning connections, each as one connection whose passes are its rule."""

from typing import Any

import numpy as np
from lava.proc.dense import models as dense
from lava.proc.sparse import models as sparse
from lava.utils.weightutils import truncate_weights
from scipy.sparse import csr_matrix, issparse

from .. import models as rm
from ..network import Network
from ..session import Session
from . import draws
from .channels import Array
from .connections import Connection, write_field
from .graph import Node
from .rules import X_TRACES, Y_TRACES, Passes, Rule
from .signals import Clock
from .synapses import summing_members, whole_sum
from .variables import entries

MODELS: dict[type, type] = {
    dense.PyLearningDenseModelFloat: float,
    dense.PyLearningDenseModelBitApproximate: int,
    sparse.PyLearningSparseModelFloat: float,
    sparse.PyLearningSparseModelBitApproximate: int,
}
_STATES = ("a_buff", "x0", "tx", *X_TRACES, "y0", "ty", *Y_TRACES)


def _stored(matrix: Any) -> Any:
    """1 at each entry that a sparse matrix stores, even a zero."""
    return csr_matrix((np.ones(matrix.nnz), matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


class Learning(Connection):
    depth = 0  # its buffer is a variable, so its source need remember nothing

    def __init__(self, node: Node) -> None:
        super().__init__(node, MODELS[type(node.model)])
        model = node.model
        if not getattr(model, "weights_set", True):  # as the first step of Lava's model does
            model.weights = truncate_weights(model.weights, model.sign_mode, model.num_weight_bits)
            model.weights_set = True
        self.rule = Rule.of(model, self.number)
        self.post_spikes: str | None = None
        self._pre: Any = None  # with `_post`, the synapses of a sparse matrix
        self._post: Any = None
        self._present: dict[str, Array] = {}
        if issparse(model.weights):
            stored: Any = sum(_stored(getattr(model, name)) for name in self.rule.fields)
            self._post, self._pre = stored.nonzero()
            self._present = {name: self._presence(name) for name in self.rule.fields}
        self._clips_all = False
        self._bounds: dict[str, tuple[float, float]] = {}

    def _presence(self, field: str) -> Array:
        return np.asarray(entries(_stored(getattr(self.node.model, field)), self._post, self._pre) != 0)

    def _values(self, name: str) -> Array:
        value = getattr(self.node.model, name)
        value = entries(value, self._post, self._pre) if issparse(value) else np.asarray(value)
        return np.trunc(value + 0.0) if self.number is int else value + 0.0

    def _span(self, field: str) -> tuple[float, float]:
        values = self._values(field)
        return values.min(initial=0), values.max(initial=0)

    def declare(self, network: Network, clock: Clock) -> None:
        rule, route = self.rule, self._route(clock)
        members = summing_members(route, self.number, self.exponent)
        keys: dict[str, Any] = {} if self._pre is None else {"pre": self._pre, "post": self._post}
        for name in rule.fields:
            (least, greatest), (low, high) = rule.bounds(name), self._span(name)
            self._clips_all |= name in rule.products and (low < least or high > greatest)
            least, greatest = self._bounds[name] = min(least, low), max(greatest, high)
            is_fixed = self.number is int
            members[name] = rm.Field(dtype=int, min=int(least), max=int(greatest)) if is_fixed else rm.Field()
            keys[name] = self._values(name)
        partial = [name for name, present in self._present.items() if not present.all()]
        for name in partial:
            members[f"has_{name}"] = rm.Field(dtype=int, min=0, max=1)
            keys[f"has_{name}"] = self._present[name].astype(int)

        def keep_buffer(model: Any, s: Any) -> None:
            model.a_buff = whole_sum(model.total, self.exponent)

        members["a_buff"] = rm.TargetState(dtype=self.number)
        members["keep_buffer"] = rm.for_targets(period=clock.phases)(keep_buffer)
        third_factors = [trace for trace in Y_TRACES if trace in self.target.latched]
        members |= Passes(rule, route, self.post_spikes, third_factors, partial, self._clips_all).members()
        if self.number is int:
            table = draws.table_for(self.node.model, clock.start + 1)

            def prepare(model: Any) -> None:
                model.draws.set_width(draws.WIDTH)
                model.draws = table

            members |= {"draws": rm.Live(0, dtype=int), "prepare": prepare}
        self._connect(network, members, keys | {name: self._state(name) for name in _STATES})

    def _state(self, name: str) -> Array:
        is_of_sources = name in ("x0", "tx", *X_TRACES)
        return self._values(name).reshape((self.source if is_of_sources else self.target).shape)

    def give_draws(self, session: Session, step: int) -> None:
        session.set(f"{self.name}.draws", draws.table_for(self.node.model, step))

    def probe(self, var: str) -> str | None:
        return f"{self.name}.{var}" if var in _STATES or var in self.rule.products else None

    def pull(self, session: Session, var: str, time: int) -> None:
        """Brings Lava's model up to date."""
        if (name := self.probe(var)) is None:
            return
        model = self.node.model
        number = int if var in ("x0", "tx", "y0", "ty") else self.number
        value: Any
        if var in _STATES:
            value = session.get(name).ravel().astype(number)
        elif self._pre is None:
            value = session.get(name).astype(number)
        else:
            post, pre, values = session.get_synapses(name).T
            post, pre, shape = post.astype(int), pre.astype(int), model.weights.shape
            kept = entries(_stored(getattr(model, var)), post, pre) != 0
            value = csr_matrix((values[kept].astype(number), (post[kept], pre[kept])), shape)
        setattr(model, var, value)

    def pull_all(self, session: Session, time: int, but: str = "") -> None:
        for var in (*_STATES, *self.rule.products):
            if var != but:
                self.pull(session, var, time)

    def push(self, session: Session, var: str) -> bool:
        """Writes a change of Lava's model. Gives False if that needs another network."""
        if Rule.of(self.node.model, self.number) != self.rule or self.is_graded != self._wants_payloads():
            return False
        if var in _STATES:
            session.set(f"{self.name}.{var}", self._state(var))
        if var == self.buffer:
            self._push_buffer()
        if var in self.rule.fields:
            (least, greatest), (low, high) = self._bounds[var], self._span(var)
            if not self._clips_all and var in self.rule.products:
                least, greatest = self.rule.bounds(var)
            if low < least or high > greatest or (self._present and not self._keeps_synapses(var)):
                return False
            write_field(session, f"{self.name}.{var}", self._values(var), self._pre, self._post)
        return True

    def _keeps_synapses(self, field: str) -> bool:
        present = self._presence(field)
        return (
            np.array_equal(present, self._present[field])
            and present.sum() == getattr(self.node.model, field).nnz
        )
