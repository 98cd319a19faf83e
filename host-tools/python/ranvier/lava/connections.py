"""Lava's connection processes that do not learn, each as one connection."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from lava.proc.conv import models as conv
from lava.proc.conv_in_time import models as conv_in_time
from lava.proc.dense import models as dense
from lava.proc.sparse import models as sparse
from lava.utils.weightutils import clip_weights, determine_sign_mode, truncate_weights
from scipy.sparse import issparse

from .. import models as rm
from ..network import Network
from ..session import Session
from .channels import Array
from .feeds import Feed
from .graph import Node
from .populations import Population
from .signals import Clock
from .synapses import Route, event_members, summing_members
from .variables import entries

BUFFERS = ("a_buff", "a_buf")  # Lava's names for what a connection has yet to send


@dataclass
class Synapses:
    """A matrix of [post, pre], lists that go with `pre` and `post`, or a kernel."""

    weights: Array
    delays: Any = 0
    pre: Array | None = None
    post: Array | None = None
    kernel: rm.Kernel | None = None

    def has_layout_of(self, other: "Synapses") -> bool:
        pairs: list[Any] = [(self.delays, other.delays), (self.pre, other.pre), (self.post, other.post)]
        return self.kernel == other.kernel and all(np.array_equal(a, b) for a, b in pairs)


def _matrix(model: Any) -> Synapses:
    weights, delays = model.weights, getattr(model, "delays", 0)
    if issparse(weights):
        listed = weights.tocoo(copy=True)
        listed.sum_duplicates()
        delays = entries(delays, listed.row, listed.col) if issparse(delays) else delays
        found = Synapses(listed.data, delays, listed.col, listed.row)
    else:
        found = Synapses(np.array(weights), delays)
    is_sent = np.asarray(found.delays) <= (model.a_buff.shape[1] - 1 if model.a_buff.ndim == 2 else 0)
    found.weights, found.delays = found.weights * is_sent, found.delays * is_sent  # Lava drops the others
    return found


def _taps_in_time(model: Any) -> Synapses:
    delays, post, pre = np.indices(model.weights.shape).reshape(3, -1)
    return Synapses(model.weights[::-1].ravel().copy(), delays, pre, post)


def _kernel(model: Any) -> Synapses:
    kernel = rm.Kernel.between(
        [*map(int, model.s_in.shape)],
        [*map(int, model.a_out.shape)],
        model.weight.shape[1:3],
        stride=model.stride,
        padding=model.padding,
        dilation=model.dilation,
        groups=int(model.groups[0]),
    )
    return Synapses(model.weight[:, ::-1, ::-1].copy(), kernel=kernel)


# For each model, its synapses and whether it computes in integers.
FORMS: dict[type, tuple[Callable[[Any], Synapses], type]] = {
    dense.PyDenseModelFloat: (_matrix, float),
    dense.PyDenseModelBitAcc: (_matrix, int),
    dense.PyDelayDenseModelFloat: (_matrix, float),
    dense.PyDelayDenseModelBitAcc: (_matrix, int),
    sparse.PySparseModelFloat: (_matrix, float),
    sparse.PySparseModelBitAcc: (_matrix, int),
    sparse.PyDelaySparseModelFloat: (_matrix, float),
    sparse.PyDelaySparseModelBitAcc: (_matrix, int),
    conv.PyConvModelFloat: (_kernel, float),
    conv.PyConvModelFixed: (_kernel, int),
    conv_in_time.PyConvInTimeFloat: (_taps_in_time, float),
    conv_in_time.PyConvInTimeFixed: (_taps_in_time, int),
}


class Connection:
    """What all connection processes share. The layout gives each its ends."""

    source: Population | Feed
    target: Population
    port: str
    buffer = "a_buff"

    def __init__(self, node: Node, number: type) -> None:
        self.node, self.number, self.name = node, number, node.name
        self.is_graded = self._wants_payloads()
        has_exponent = hasattr(node.model, "weights_set")
        self.exponent = int(node.model.proc_params.get("weight_exp", 0)) if has_exponent else 0
        self._before: Array | float = 0  # the buffer, before a write

    def _wants_payloads(self) -> bool:
        return bool(np.asarray(self.node.model.num_message_bits).item() > 0)

    def _route(self, clock: Clock) -> Route:
        return Route(clock, self.source, self.target.phase, self.is_graded)

    def _connect(self, network: Network, members: dict[str, Any], keys: dict[str, Any]) -> None:
        model = type(f"lava_{self.name}", (rm.Connection,), members)
        network.connect(self.name, model, self.source.name, f"{self.target.name}.{self.port}", **keys)
        self.target.add_extra(self.port, self._buffered())

    def _buffered(self) -> Array:
        """As [steps, targets]."""
        return np.transpose(
            np.array(getattr(self.node.model, self.buffer), float).reshape(self.target.size, -1)
        )

    def pull(self, session: Session, var: str, time: int) -> None:
        raise NotImplementedError

    def before_write(self, session: Session, var: str, time: int) -> None:
        for name in {var, self.buffer}:
            self.pull(session, name, time)
        self._before = self._buffered()

    def _push_buffer(self) -> None:
        """What is on its way cannot be taken back, so the target gets the difference too."""
        self.target.add_extra(self.port, self._buffered() - self._before)


class Static(Connection):
    def __init__(self, node: Node, time: int) -> None:
        model = node.model
        self._form, number = FORMS[type(model)]
        if self._form is _taps_in_time and (model.weights % 1).any():  # Lava's model for fixed_pt has doubles
            number = float
        super().__init__(node, number)
        if not getattr(model, "weights_set", True):
            self._round_weights()
        self.buffer = "a_buf" if self._form is _kernel else "a_buff"
        self.depth = model.a_buff.shape[1] if np.ndim(getattr(model, "a_buff", 0)) == 2 else 1
        self._synapses = self._form(model)
        self._buffer_time = time

    def _round_weights(self) -> None:
        """As the first step of Lava's model does."""
        model = self.node.model
        mode = model.proc_params.get("sign_mode") or determine_sign_mode(model.weights)
        bits = model.proc_params.get("num_weight_bits", 8)
        model.weights = truncate_weights(clip_weights(model.weights, mode, num_bits=8), mode, bits)
        model.weights_set = True
        if np.max(getattr(model, "delays", 0)) > 63:
            self.node.refuse("a fixed-point delay has at most 63 steps, as in Lava")

    def declare(self, network: Network, clock: Clock) -> None:
        synapses, route = self._synapses, self._route(clock)
        keys: dict[str, Any] = {"weights": synapses.weights}
        if synapses.pre is not None:
            keys |= {"pre": synapses.pre, "post": synapses.post}
        if self.number is float:
            members = summing_members(route, float, depth=self.depth) | {"weights": rm.Field()}
            keys |= {"lag": synapses.delays} if self.depth > 1 else {}
        else:
            is_widened = self.is_graded and self.target.dtypes[self.port].itemsize == 8
            members = event_members(route, self.exponent, self._sum_bits(), is_widened)
            least, greatest = self._bounds = self._needed_bounds()
            members["weights"] = rm.Field(dtype=int, min=least, max=greatest)
            members["delays"] = rm.Delay(route.delay(0), min=route.delay(0), max=route.delay(self.depth - 1))
            keys |= {"delays": route.delay(synapses.delays)} if self.depth > 1 else {}
        if (kernel := synapses.kernel) is not None:
            weights = keys.pop("weights")
            members |= {"kernel": kernel, "row": lambda model, row: rm.Row(weights=kernel.row(weights, row))}
        self._connect(network, members, keys)

    def _needed_bounds(self) -> tuple[int, int]:
        """The narrowest of the usual ranges, which leaves room for weights that are set later."""
        least, greatest = (int(each(self._synapses.weights, initial=0)) for each in (np.min, np.max))
        ranges = (-128, 127), (0, 255), (-256, 255), (-(2**15), 2**15 - 1)
        fitting = (each for each in ranges if each[0] <= least and greatest <= each[1])
        return next(fitting, (-(2**31), 2**31 - 1))

    def _sum_bits(self) -> int:
        """Lava's convolution wraps to 24 bits, which binary spikes seldom can reach."""
        weights = self._synapses.weights
        if self._synapses.kernel is None:
            return 32
        return 24 if self.is_graded or abs(weights.astype(float)).sum(axis=(1, 2, 3)).max() >= 2**23 else 32

    def probe(self, var: str) -> str | None:
        return None

    def pull(self, session: Session, var: str, time: int) -> None:
        """DAs cannot be read, so Lava's model finds its buffer from the last messages that it missed."""
        missed = min(time - self._buffer_time, self.depth)
        if var != self.buffer or missed == 0:
            return
        model = self.node.model
        ports = {name: getattr(model, name) for name in ("s_in", "a_out")}
        shape, wide = ports["s_in"].shape, np.float64 if self.number is float else self.node.dtype_at("s_in")
        for message in self.source.last_sent(session, time, missed):
            message = (message if self.is_graded else message != 0).astype(wide).reshape(shape)
            vars(model).update(s_in=SimpleNamespace(recv=message.copy), a_out=SimpleNamespace(send=id))
            try:
                model.run_spk()
            finally:
                vars(model).update(ports)
        self._buffer_time = time

    def pull_all(self, session: Session, time: int, but: str = "") -> None:
        self.pull(session, self.buffer, time)

    def push(self, session: Session, var: str) -> bool:
        """Writes a change of Lava's model. Gives False if that needs another network."""
        if var == self.buffer:
            self._push_buffer()
            return True
        new = self._form(self.node.model)
        if self.is_graded != self._wants_payloads() or not new.has_layout_of(self._synapses):
            return False
        if np.array_equal(new.weights, self._synapses.weights):
            return True
        # A sum over the past would weigh the spikes that are on their way anew.
        if new.kernel or self._form is _taps_in_time or (self.number is float and self.depth > 1):
            return False
        if (
            self.number is int
            and not self._bounds[0] <= new.weights.min() <= new.weights.max() <= self._bounds[1]
        ):
            return False
        write_field(session, f"{self.name}.weights", new.weights, new.pre, new.post)
        self._synapses = new
        return True


def write_field(session: Session, name: str, values: Array, pre: Array | None, post: Array | None) -> None:
    if pre is None or post is None:
        session.set(name, values)
    else:
        session.set_synapses(name, np.column_stack([post, pre, values]))
