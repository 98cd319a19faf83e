"""What a hook is given as `s`: a neuron's step, and each kind of pass."""

from typing import Any, Literal

from .. import _sdk
from .integrators import Method, increments
from .recording import ModelError, Recording, active, here
from .values import Operand, Value, apply_to_integers, as_condition, as_integer, as_real, derived, dtype_of


class Hook:
    """What a neuron's step and every pass can do."""

    def __init__(self, sdk: Any, recording: Recording, model: Any) -> None:
        self._held, self._recording, self._model = sdk, recording, model

    @property
    def _sdk(self) -> Any:
        if self._recording is not active():
            raise ModelError(f"it uses the `s` of its {self._recording.noun} after that has ended")
        return self._held

    @property
    def step(self) -> Value:
        """The low 32 bits of the step's number, which counts from 1."""
        return Value(self._sdk.step())

    def clock(self, period: int) -> Value:
        """The step's whole number modulo a period."""
        if period < 1:
            raise ModelError(f"a clock's period is {period}, and must be at least 1")
        return Value(self._sdk.clock(period))

    def uniform(self) -> Value:
        """A fresh draw from [0, 1)."""
        return Value(self._sdk.uniform())

    def normal(self) -> Value:
        """A fresh draw from the standard normal distribution."""
        return Value(self._sdk.normal())

    def random(self, bits: int = 32) -> Value:
        """A fresh integer from 0 to 2^bits - 1; with 32 bits, any integer."""
        if not 1 <= bits <= 32:
            raise ModelError(f"it draws {bits} bits, outside 1..32")
        return Value(self._sdk.random(bits))

    def round_randomly(self, value: Operand, bits: int) -> Value:
        """The integer value / 2^bits, rounded up with a probability equal to the fraction."""
        return (value + self.random(bits)) >> bits

    def integrate(self, method: Method, /, **derivatives: Operand) -> None:
        """Advances variables or fields by one step. Each keyword names one, and gives its change per ms."""
        for name, increment in self.increments(method, **derivatives).items():
            setattr(self._model, name, getattr(self._model, name) + increment)

    def increments(self, method: Method, /, **derivatives: Operand) -> dict[str, Value]:
        """What `integrate` would add to each."""
        return increments(self._model, method, derivatives)


class Step(Hook):
    """A neuron's step. The collectives combine integers over each `block` neurons, by default all."""

    @property
    def index(self) -> Value:
        return Value(self._sdk.index())

    _has_emitted = False

    def _emit_once(self) -> None:
        if self._has_emitted:
            raise ModelError("it spikes a second time. Join the conditions with |, or choose with where")
        self._has_emitted = True

    def spike(self, condition: Operand) -> None:
        self._emit_once()
        self._sdk.spike(as_condition(condition, "spike"))

    def emit(self, payload: Operand) -> None:
        """A graded spike, whose payload is an integer. 0 is no spike."""
        self._emit_once()
        self._sdk.emit(as_integer(payload, "emit"))

    def sum_of(self, value: Operand, block: int = 0) -> Value:
        return apply_to_integers(lambda raw: self._sdk.sum_of(raw, block), "sum_of", value)

    def min_of(self, value: Operand, block: int = 0) -> Value:
        return apply_to_integers(lambda raw: self._sdk.min_of(raw, block), "min_of", value)

    def max_of(self, value: Operand, block: int = 0) -> Value:
        return apply_to_integers(lambda raw: self._sdk.max_of(raw, block), "max_of", value)

    def top(
        self,
        k: int,
        key: Operand,
        among: Operand = True,
        ties: Literal["to_first", "to_last"] = "to_first",
        block: int = 0,
    ) -> Value:
        """Whether this neuron has one of the k largest keys, among the neurons for which `among` holds."""
        if ties not in ("to_first", "to_last"):
            raise ModelError(f"ties is {ties!r}, and must be 'to_first' or 'to_last'")

        def record(key: Operand, among: Operand) -> Any:
            return self._sdk.top(
                k, as_integer(key, "top"), as_condition(among, "top"), ties == "to_last", block
            )

        return derived(record, key, among)


class Pass(Hook):
    """Any pass of a connection. A pass over a shared kernel has no more than this."""

    @property
    def round(self) -> Value:
        """The round of a repeated pass, from 0."""
        return Value(self._sdk.round())


class SourcePass(Pass):
    @property
    def index(self) -> Value:
        return Value(self._sdk.index())

    @property
    def payload(self) -> Value:
        """What the neuron emits in this step; 0 if it is silent."""
        return Value(self._sdk.payload())

    @property
    def fired(self) -> Value:
        return self.payload != 0


class TargetPass(SourcePass):
    def add_to_dendrite(self, value: Operand) -> None:
        """Adds to the connection's DA, for the next step."""
        self._model._build.require_stated_weight()
        self._sdk.add_to_dendrite(as_real(value) if dtype_of(value) is float else as_integer(value))
        _sdk.locate(here())


class SynapseTerm(Pass):
    """What gives a synapse's term of a sum, a minimum or a maximum."""

    @property
    def source(self) -> Value:
        return Value(self._sdk.source())

    @property
    def target(self) -> Value:
        return Value(self._sdk.target())


class SynapsePass(SynapseTerm):
    def remove(self, condition: Operand) -> None:
        """Removes the synapse where the condition holds. The connection needs a `capacity`."""
        self._sdk.remove(as_condition(condition, "remove"), here())


class FreeSlotPass(Pass):
    """Runs for each slot that holds no synapse. Its fields are as the last synapse left them."""

    @property
    def target(self) -> Value:
        return Value(self._sdk.target())

    def connect(self, condition: Operand, source: Operand) -> None:
        """Makes a synapse from a source where the condition holds."""
        self._sdk.connect(as_condition(condition, "connect"), as_integer(source, "connect"), here())
