"""Hands differential equations to the SDK's integrators, which ask for the derivatives at several points."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, TypeAlias

from .. import _sdk
from .recording import ModelError, active, here
from .values import Operand, Value, as_real, derived
from .variables import Stored, Variable

Method: TypeAlias = Literal["euler", "exponential_euler", "rk2", "rk4", "exact"]


def _substituted(operand: Any, known: dict[int, Any]) -> Any:
    """Records an expression anew. `known` holds what takes the place of each value, by its id."""
    if not isinstance(operand, Value):
        return operand
    pending = [operand]  # a stack, since an expression may be deeper than Python lets calls be
    while pending:
        value = pending.pop()
        missing = [each for each in value._operands if isinstance(each, Value) and id(each) not in known]
        if id(value) in known:
            continue
        if missing:
            pending += [value, *missing]
            continue
        operands = [known[id(each)] if isinstance(each, Value) else each for each in value._operands]
        if value._operation is None or all(
            new is old for new, old in zip(operands, value._operands, strict=True)
        ):
            known[id(value)] = value
        else:
            known[id(value)] = derived(value._operation, *operands)
    return known[id(operand)]


def _real_reads(expression: Operand) -> Iterator[Variable]:
    """The reads that an expression depends on, other than through a comparison or an integer."""
    pending, seen = [expression], set()
    while pending:
        value = pending.pop()
        if isinstance(value, Value) and value.dtype is float and id(value) not in seen:
            seen.add(id(value))
            pending += value._operands
            if isinstance(value, Variable):
                yield value


def increments(model: Any, method: Method, derivatives: Mapping[str, Operand]) -> dict[str, Value]:
    if method not in _sdk.Method.__members__:
        raise ModelError(f"the method is {method!r}, and must be one of {', '.join(_sdk.Method.__members__)}")
    members = [model._build.members.get(name) for name in derivatives]
    for name, member in zip(derivatives, members, strict=True):
        if not isinstance(member, Stored) or member.dtype is not float:
            raise ModelError(f"it integrates '{name}', which is not a real variable or field of the model")
    starts = [as_real(Variable(member)) for member in members]
    hook = active()
    assert hook is not None
    for name, derivative in derivatives.items():
        for read in _real_reads(derivative):
            if read.member in members and not any(read is current for current in hook.reads):
                stale = read.member.attribute
                raise ModelError(
                    f"the derivative of '{name}' uses '{stale}' from before it was last set, which would "
                    f"count as a constant. Read self.{stale} again after setting it"
                )
    reads = [(read, members.index(read.member)) for read in hook.reads if read.member in members]

    def slopes(given: list[_sdk.Float]) -> list[_sdk.Float]:
        values = [*map(Value, given)]
        known = {id(read): values[index] for read, index in reads}
        return [as_real(_substituted(derivative, known)) for derivative in derivatives.values()]

    steps = _sdk.increments(_sdk.Method[method], as_real(model.dt), starts, list(derivatives), slopes, here())
    return dict(zip(derivatives, map(Value, steps), strict=True))
