"""The classes from which neurons and connections derive."""

import difflib
import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from .. import _sdk
from .hooks import Step
from .kernels import Kernel
from .members import Member
from .passes import declared
from .recording import ModelError, active
from .synapses import Row
from .values import Operand, Value

if TYPE_CHECKING:
    from .build import Build


class Neurons(NamedTuple):
    """A population, or a slice of one."""

    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape) if self.shape else 0


def attributes(model: type) -> dict[str, object]:
    """Those of a class in the order of their first definition, bases first."""
    found: dict[str, object] = {}
    for base in reversed(model.__mro__):
        found |= vars(base)
    return found


class Model:
    """What neurons and connections share. Network files call a model by its class's name, or by the `name`
    in `class Leaky(Neuron, name="leaky")`.
    """

    model_name: ClassVar[str]
    checks_overflow = True  # if not, only the integer arithmetic in a `fit` is checked
    _build: "Build"

    def __init_subclass__(cls, name: str | None = None) -> None:
        cls.model_name = name or cls.__name__
        if cls.__module__ == __name__:
            return
        base = Neuron if issubclass(cls, Neuron) else Connection
        for attribute, own in vars(cls).items():
            if not hasattr(base, attribute) or attribute in ("capacity", "graded"):
                continue
            if isinstance(own, Member) or declared(own) or isinstance(getattr(base, attribute), property):
                keeping = f", and give name={attribute!r} to keep the name that users see"
                raise TypeError(
                    f"{cls.__name__}.{attribute} hides the SDK's own. Rename it"
                    + (keeping if isinstance(own, Member) else "")
                )

    def __setattr__(self, name: str, value: object) -> None:
        if active() is not None and not isinstance(getattr(type(self), name, None), Member):
            close = difflib.get_close_matches(name, self._build.members, n=1)
            remedy = f"Declare `{name} = State()` in the class, or use a local name"
            raise ModelError(
                f"it sets self.{name}, which is no variable, and so would not last to the next step. "
                + (f"Did you mean '{close[0]}'?" if close else remedy)
            )
        super().__setattr__(name, value)

    def prepare(self) -> None:
        """Runs once the keys have their values: to check them, derive constants and set up the members."""

    @property
    def dt(self) -> float:
        """The network's step, in ms."""
        return self._build.request.dt

    @property
    def post(self) -> Neurons:
        """A connection's targets, or a neuron's own population."""
        return Neurons(tuple(self._build.request.target))

    @property
    def may_wrap(self) -> bool:
        """Whether the network sets overflow = "wrap" for this object."""
        return self._build.request.may_wrap

    def given(self, key: str) -> bool:
        """Whether the user wrote this key."""
        return self._build.is_given(key)

    def fail(self, message: str, key: str | None = None) -> NoReturn:
        """Refuses what the user wrote. The file, the line and the object's name are added."""
        raise _sdk.Refusal(message, key)

    def warn(self, message: str, key: str | None = None) -> None:
        self._build.request.warn(key or "", message)

    def draw_uniform(
        self, row: int, purpose: int, least: int, greatest: int, count: int
    ) -> NDArray[np.int32]:
        """Integers that depend on the seed, the object's name, `row` and `purpose` alone."""
        return self._build.request.draw_uniform(row, purpose, least, greatest, count)

    def draw_subset(self, row: int, purpose: int, probability: float, candidates: int) -> NDArray[np.uint32]:
        """Picks each of 0..candidates-1 with a probability, in rising order, and as repeatably."""
        return self._build.request.draw_subset(row, purpose, probability, candidates)


class Neuron(Model):
    """A neuron model: declare its members in the class, and override `step`."""

    def step(self, s: Step) -> None:
        """Runs once, when the network is compiled, and records what every neuron does in every step."""
        raise NotImplementedError

    @property
    def population(self) -> Neurons:
        return self.post


class Connection(Model):
    """A connection type: declare its members in the class, and decorate the methods that are its passes.

    It has the keys of all wiring rules, unless it overrides `row`. The class or `prepare` sets the attributes
    below, and `capacity` and `graded` may be keys.
    """

    rows: Literal["indexed", "dense", "none"] | None = (
        None  # by default indexed, or dense if the wiring is full
    )
    kernel: Kernel | None = None  # with one, `row` is asked for its rows
    capacity: Any = 0  # if not 0, the most synapses of a target, which passes may then remove and make
    graded: Any = False  # whether a spike's payload multiplies the weight
    ignores_payloads = False  # whether the user's keys ask that every spike count as 1

    def row(self, source: int) -> Row:
        """Gives the synapses of one source. It is asked often and in any order, and must not vary."""
        raise NotImplementedError

    def weight(self) -> Operand:
        """What a synapse delivers for a payload of 1. By default its field `weights` or `w`, or its first."""
        return self._build.delivered_field()

    def finish(self, total: Value) -> Operand:
        """Maps each non-zero sum of one target, delay and emitting step, before it joins the DA."""
        return total

    def passes(self) -> Iterable[Callable[..., Any]]:
        """The decorated functions, in the order in which they run. By default, all those of the class."""
        return [method for method in attributes(type(self)).values() if callable(method) and declared(method)]

    @property
    def pre(self) -> Neurons:
        """Its sources. There are none if `from` is left out."""
        return Neurons(tuple(self._build.request.source))

    @property
    def pre_is_graded(self) -> bool:
        """Whether the source's spikes carry payloads that the network wants delivered."""
        return self._build.request.source_is_graded

    @property
    def names_dendrite(self) -> bool:
        """Whether `to` names a DA, and so does not take the target's first."""
        return self._build.request.names_dendrite
