"""Lava's Reset, as a part of the step of the neurons whose state it sets."""

from typing import Any, NamedTuple

from lava.proc.io.reset import PyResetFixed, PyResetFloat

from .graph import Node, Reference
from .neurons import DYNAMICS
from .signals import Clock

RESETS = (PyResetFixed, PyResetFloat)


class Reset(NamedTuple):
    state: str
    value: int
    interval: int
    offset: int

    @classmethod
    def of(cls, reference: Reference) -> "Reset":
        model = reference.user.model
        if model.interval.item() < 1:
            reference.user.refuse(f"its interval is {model.interval.item()}, and must be at least 1")
        return cls(reference.var, model.reset_value.item(), model.interval.item(), model.offset.item())

    def is_due(self, clock: Clock, s: Any) -> Any:
        return clock.position(s, self.interval, -1) == self.offset


def sets_a_neurons_state(node: Node, references: list[Reference]) -> bool:
    """Whether a Reset can be a part of a step. One of integers makes Lava's reals integers for good."""
    if any(each.owner is node for each in references):
        return False
    return all(
        (dynamics := DYNAMICS.get(type(each.owner.model))) is not None
        and each.var in dynamics.states.split()
        and (dynamics.number is int or type(node.model) is PyResetFloat)
        for each in references
        if each.user is node
    )
