"""The members with which a connection delivers what Lava's would, one of Lava's steps later."""

from typing import Any, NamedTuple

from .. import models as rm
from .signals import Clock, Emitter, Kind, Signal


class Route(NamedTuple):
    """A connection's two ends in time."""

    clock: Clock
    source: Emitter
    target_phase: int
    is_graded: bool  # or else any spike counts as 1

    def delay(self, steps: Any) -> Any:
        """The network's delay for Lava's."""
        return self.clock.phases * (1 + steps) + self.target_phase - self.source.phase - 1

    def weighed(self, weight: Any, payload: Any) -> Any:
        if self.is_graded:
            return weight * self.source.kind.number(payload)
        return rm.where(payload != 0, weight, 0)


def shifted(total: Any, exponent: int) -> Any:
    return total if exponent == 0 else total << exponent if exponent > 0 else total >> -exponent


def whole_sum(total: Any, exponent: int) -> Any:
    """What a connection sends. A pass's sum of integers saturates, so its bounds are an overflow."""
    if total.dtype is int:
        total = rm.fit(total, 2 - 2**31, 2**31 - 3, saturates=True)
    return shifted(total, exponent)


def event_members(route: Route, exponent: int, bits: int, is_widened: bool) -> dict[str, Any]:
    """Integer weights go with the spikes, as in the built-in types. Each sum wraps to `bits`.

    A sum that `is_widened` is added to others in 64 bits, so a `finish` makes it fit 32 by itself.
    """
    has_payloads = route.source.kind is not Kind.BINARY
    members: dict[str, Any] = {
        "checks_overflow": False,
        "graded": has_payloads and route.is_graded,
        "ignores_payloads": has_payloads and not route.is_graded,
        "weight": lambda model: shifted(model.weights, max(exponent, 0)),
    }
    if exponent < 0 or bits < 32 or is_widened:
        members["finish"] = lambda model, total: rm.wrap(shifted(total, min(exponent, 0)), bits)
    return members


def summing_members(route: Route, number: type, exponent: int = 0, depth: int = 1) -> dict[str, Any]:
    """A pass adds up each target's terms, so real weights need no bounds and real payloads can be sent.

    With a `depth` above 1, the field `lag` gives each synapse's delay.
    """
    clock = route.clock

    def receive(model: Any, s: Any) -> None:
        is_due = clock.at(s, route.source.phase)
        if depth == 1:
            model.message = rm.where(is_due, s.payload, model.message)
            return
        slot = clock.position(s, depth)
        model.past[slot] = rm.where(is_due, s.payload, model.past[slot])
        model.message = rm.where(
            is_due, rm.where(s.fired, depth, rm.maximum(model.message - 1, 0)), model.message
        )

    def term(model: Any, s: Any) -> Any:
        if depth == 1:
            return route.weighed(model.weights, model.message)
        slot = clock.position(s, depth) - model.lag
        return route.weighed(model.weights, model.past[rm.where(slot < 0, slot + depth, slot)])

    def deliver(model: Any, s: Any) -> None:
        s.add_to_dendrite(rm.where(clock.at(s, route.target_phase - 1), whole_sum(model.total, exponent), 0))

    members: dict[str, Any] = {
        "checks_overflow": number is int,
        "ignores_payloads": True,
        "message": rm.SourceState(dtype=int, kept="hidden"),  # or with a past, for how long that counts
        "total": rm.TargetState(dtype=number, kept="hidden"),
        "weight": lambda model: 0,
        "receive": rm.for_sources(receive),
        "add_up": rm.sum_into("total", period=clock.phases, source_flag="message")(term),
        "deliver": rm.for_targets(deliver),
    }
    if depth > 1:
        members["past"] = rm.SourceState(dtype=int, kept="hidden", width=depth)
        members["lag"] = rm.Field(dtype=int, min=0, max=depth - 1)
    return members


def wire_model(
    name: str, clock: Clock, signal: Signal, phase: int, number: type, truncates: bool
) -> type[rm.Connection]:
    """Joins two ports within one of Lava's steps. The key `order` gives each target its source.

    A fraction for an integer DA is an overflow, unless the wire `truncates` it.
    """

    def receive(model: Any, s: Any) -> None:
        model.message = rm.where(clock.at(s, signal.emitter.phase), s.payload, model.message)

    def deliver(model: Any, s: Any) -> None:
        value = signal.kind.number(model.message.at_source(model.order))
        if number is float:
            value = rm.to_float(value)
        elif signal.kind is Kind.REAL:
            check = 0 if truncates else rm.fit((value != rm.floor(value)) * 1, 0, 0)
            value = rm.to_integer(value, "toward_zero") + check
        s.add_to_dendrite(rm.where(clock.at(s, phase - 1), value, 0))

    members: dict[str, Any] = {"rows": "none", "checks_overflow": False, "order": rm.Parameter(dtype=int)}
    if signal.variable is None:
        members |= {"message": rm.SourceState(dtype=int, kept="hidden"), "receive": rm.for_sources(receive)}
    else:
        members["message"] = rm.SourceVariable(signal.variable)
    return type(name, (rm.Connection,), members | {"deliver": rm.for_targets(deliver)})
