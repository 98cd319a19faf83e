"""The members that live on the cores, and what reading one gives."""

import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _sdk
from .members import Member, Numeric
from .recording import ModelError, active, here
from .values import INT_MAX, INT_MIN, REAL_MAX, Operand, Raw, Value, as_dtype, as_integer, derived

Kept: TypeAlias = Literal["until_reset", "learnt", "counter", "hidden"]


class Variable(Value):
    """A variable or a field as a hook reads it: the value that it has at that point.

    In `prepare` it has no value, and offers `omit`, `set_width` and `set_bounds`.
    """

    # The load is recorded at the first use, since `x[i]` and `x.at_source(i)` load something else.
    def __init__(self, member: "Stored") -> None:
        self.member, self.dtype = member, member.dtype
        self._recording, self._line = active(), here()
        self._loaded: Raw | None = None
        self._operation, self._operands = None, ()
        if self._recording is not None:
            self._recording.reads.append(self)

    def _raw(self) -> Any:
        if self._recording is None or self._recording is not active():
            raise ModelError(f"it uses the value of '{self.member.name}' outside the hook that read it")
        if self.member.width != 1:
            raise ModelError(f"'{self.member.name}' has {self.member.width} elements. Choose one with [i]")
        if self._loaded is None:
            self._loaded = self.member.typed(self.member.sdk.load())
            _sdk.locate(self._line)
        return self._loaded

    def _element(self, load: Callable[..., Raw], *indices: Operand) -> Value:
        member = self.member
        if self._recording is None or not any(read is self for read in self._recording.reads):
            raise ModelError(
                f"'{member.name}' may have changed since it was read. Index self.{member.attribute} itself"
            )
        return derived(lambda *each: member.typed(load(*[as_integer(i, "an index") for i in each])), *indices)

    def __getitem__(self, element: Operand) -> Value:
        """An element of a short array or a table. The index is clamped."""
        return self._element(self.member.offering("load_element", "has no elements"), element)

    def __setitem__(self, element: Operand, value: Operand) -> None:
        self.member.store(value, element)
        if self._recording is not None:
            self._recording.reads.append(self)

    def __len__(self) -> int:
        return self.member.width

    def __iter__(self) -> Any:
        return (self[i] for i in range(len(self)))

    def at_source(self, source: Operand, element: Operand = 0) -> Value:
        """Of a per-source variable: its value at any source, whose number is clamped."""
        if self.member.side != _sdk.SOURCES:
            raise ModelError(f"at_source needs a variable of each source, and '{self.member.name}' is none")
        return self._element(self.member.sdk.at_source, source, element)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.member.min, self.member.max

    @property
    def initial(self) -> Any:
        """Its key's value: a number or an array."""
        return self.member.initial

    def omit(self) -> None:
        """[in prepare] Leaves it out of this object, so that it takes no memory."""
        self.member.while_preparing("omit")
        self.member.offering("omit", "cannot be omitted")()
        self.member.exists = False

    def set_width(self, width: int) -> None:
        """[in prepare] Makes a variable a short array."""
        self.member.while_preparing("set_width")
        self.member.offering("set_width", "has no elements")
        self.member.width = width

    def set_bounds(self, min: float, max: float, dropped_bits: int = 0) -> None:
        """[in prepare] Sizes a field. An integer's low `dropped_bits` are always 0, and are not stored."""
        self.member.while_preparing("set_bounds")
        self.member.offering("set_bounds", "is not a field")(min, max, dropped_bits)
        self.member.min, self.member.max = min, max


def stored_bits(dtype: type, numbers: ArrayLike, name: str) -> NDArray[np.int32]:
    """Numbers as a variable or a field holds them."""
    array = np.asarray(numbers)
    if array.dtype.kind not in "biuf":
        raise ModelError(f"'{name}' takes numbers, and gets {numbers!r:.60}")
    if dtype is float:
        is_valid = abs(array) <= REAL_MAX
    else:
        is_valid = (array >= INT_MIN) & (array <= INT_MAX) & (array == np.trunc(array + 0.0))
    if not is_valid.all():
        kind = "a finite float32" if dtype is float else "an integer of 32 bits"
        raise ModelError(f"'{name}' gets {array[~is_valid].flat[0]}, which is not {kind}")
    return (
        array.astype(np.float32, order="C").view(np.int32)
        if dtype is float
        else array.astype(np.int32, order="C")
    )


class Stored(Numeric):
    """A member that a hook reads as a Variable."""

    sdk: Any
    side = _sdk.TARGETS
    width = 1
    exists = True
    initial: Any = None

    def __get__(self, model: Any, owner: type | None = None) -> Variable:
        read: Variable = super().__get__(model, owner)
        return read

    def __set__(self, model: Any, value: Operand | ArrayLike) -> None:
        super().__set__(model, value)

    def read(self) -> Any:
        return Variable(self)

    def write(self, value: Any) -> None:
        self.store(value)

    def typed(self, loaded: Any) -> Any:
        return _sdk.not_equal(loaded, _sdk.Value(0)) if self.dtype is bool else loaded

    def offering(self, method: str, otherwise: str) -> Any:
        if not hasattr(self.sdk, method):
            raise ModelError(f"'{self.name}' {otherwise}")
        return getattr(self.sdk, method)

    def while_preparing(self, action: str) -> None:
        if not self.build.is_preparing:
            raise ModelError(f"it calls {action} on '{self.name}', which only prepare may do")

    def store(self, value: Operand, element: Operand | None = None) -> None:
        hook: Any = active()
        if hook is None or hook.pass_ is None:
            raise ModelError(f"it sets '{self.name}', which only a neuron's step or a pass may do")
        if element is None and self.width != 1:
            raise ModelError(f"'{self.name}' has {self.width} elements. Set one with [i]")
        raw = as_dtype(self.dtype, value, f"'{self.name}'")
        store = self.offering(
            "store", "belongs to a neuron, and a connection only reads it. Add to the neuron's DA"
        )
        if element is not None:
            store = self.offering("store_element", "has no elements")
        indices = [] if element is None else [as_integer(element, "an index")]
        for read in hook.reads:
            if read.member is self and self.width == 1:
                read._raw()  # so that it keeps the value from before this store
        hook.reads = [read for read in hook.reads if read.member is not self]
        store(hook.pass_._sdk, *indices, raw, here())


class _Lanes(Stored):
    """A variable of the C++ SDK."""

    role = _sdk.STATE

    def declare(self) -> None:
        self.sdk = self.made(self.name, self.side)

    def made(self, name: str, side: int) -> Any:
        kind = _sdk.RealVariable if self.dtype is float else _sdk.Variable
        return kind(self.build.sdk, name, self.role, side, self.min, self.max)

    def lanes(self) -> int:
        request = self.build.request
        return math.prod({_sdk.SOURCES: request.source, _sdk.TARGETS: request.target}.get(self.side, []))

    def write(self, value: Any) -> None:
        if self.build.is_preparing:
            self.initial = value
        else:
            self.store(value)

    def settle(self) -> None:
        self.sdk.set_width(self.width)
        if self.initial is None or not self.exists:
            return
        bits, lanes = stored_bits(self.dtype, self.initial, self.name).ravel(), self.lanes()
        if bits.size not in (1, lanes, lanes * self.width):
            raise ModelError(
                f"'{self.name}' gets {bits.size} initial values, and needs 1 or {lanes * self.width}"
            )
        if np.min(self.initial) < self.min or np.max(self.initial) > self.max:
            raise ModelError(f"'{self.name}' gets initial values outside {self.min}..{self.max}")
        self.sdk.start_with(np.tile(bits, self.width) if bits.size == lanes != 1 else bits)


class State(_Lanes):
    """A variable of each neuron, or of each target of a connection.

    It starts from the key of its name, whose default is `initial`, or from what `prepare` sets it to.
    `min` and `max` limit what users write. A reset keeps it if it is "learnt" or a "counter". Users do not
    see a "hidden" one. With a `width` it is a short array.
    """

    def __init__(
        self, initial: float = 0, *, kept: Kept = "until_reset", width: int = 1, **options: Any
    ) -> None:
        super().__init__(initial, **options)
        roles = {
            "until_reset": _sdk.STATE,
            "learnt": _sdk.LEARNT,
            "counter": _sdk.COUNTER,
            "hidden": _sdk.SCRATCH,
        }
        if kept not in roles:
            raise ValueError(f"kept is {kept!r}, and must be one of {', '.join(roles)}")
        self.role, self.width, self.initial = roles[kept], width, initial
        self.doc = self.doc or "Its value before step 1"

    def declare(self) -> None:
        super().declare()
        if self.role != _sdk.SCRATCH:
            self.add_key(_sdk.PER_NEURON if self.side == _sdk.TARGETS else _sdk.ARRAY)

    def take_keys(self) -> None:
        if self.role == _sdk.SCRATCH:
            return
        self.initial = self.given_numbers()
        if np.ndim(self.initial) != 0 and np.size(self.initial) != self.lanes():
            raise _sdk.Refusal(f"it has {np.size(self.initial)} values for {self.lanes()} sources", self.name)


class TargetState(State):
    """A connection's name for State."""


class SourceState(State):
    """A State of each source of a connection."""

    side = _sdk.SOURCES


class Live(_Lanes):
    """A key that users may change during a run: one number, or one for each neuron or target.

    If it is given as one number it stays one, unless `per_neuron` is set.
    """

    role = _sdk.PARAMETER

    def __init__(self, default: float | None = None, *, per_neuron: bool = False, **options: Any) -> None:
        super().__init__(default, **options)
        self.side = _sdk.TARGETS if per_neuron else _sdk.UNIFORM

    def declare(self) -> None:
        self.by_side = {side: self.made(self.name, side) for side in (_sdk.UNIFORM, _sdk.TARGETS)}
        self.add_key(_sdk.LIVE | _sdk.PER_NEURON)

    def take_keys(self) -> None:
        self.initial = self.given_numbers()
        self.side = _sdk.TARGETS if np.ndim(self.initial) != 0 else self.side
        self.sdk = self.by_side[self.side]
        self.by_side[_sdk.TARGETS if self.side == _sdk.UNIFORM else _sdk.UNIFORM].omit()


class Parameter(_Lanes):
    """A key that is one number, or one for each neuron or target.

    One number reads as a number of Python's, and costs nothing. Otherwise it reads as a Value in a hook, and
    as an array elsewhere.
    """

    role = _sdk.SCRATCH

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return super().__get__(model, owner)

    def declare(self) -> None:
        self.sdk = self.made(f"{self.name}_words", self.side)
        self.add_key(_sdk.PER_NEURON)

    def take_keys(self) -> None:
        self.initial = self.given_numbers()
        if np.ndim(self.initial) == 0:
            self.sdk.omit()
            self.exists = False

    def read(self) -> Any:
        return Variable(self) if self.exists and active() is not None else self.initial

    def write(self, value: Any) -> None:
        Member.write(self, value)

    def store(self, value: Operand, element: Operand | None = None) -> None:
        Member.write(self, value)


class Table(_Lanes):
    """A constant look-up table. Give its `values` here, or set it in `prepare`."""

    role, side = _sdk.TABLE, _sdk.UNIFORM

    def __init__(
        self, values: ArrayLike | None = None, *, dtype: type = float, name: str | None = None
    ) -> None:
        super().__init__(dtype=dtype, name=name)
        self.initial = values

    def settle(self) -> None:
        if self.exists and (self.initial is None or np.size(self.initial) == 0):
            raise ModelError(f"the table '{self.name}' has no values. Set it in prepare")
        self.width = math.prod(np.shape(self.initial))
        super().settle()


class TargetVariable(Stored):
    """A variable of a connection's target neuron, such as its voltage or a third factor.

    If it is `optional` and the neuron has none, it reads as None.
    """

    end = "target"

    def __init__(self, name: str, *, optional: bool = False) -> None:
        super().__init__(name=name)
        self.optional = optional

    def declare(self) -> None:
        self.build.require_connection(self)

    def take_keys(self) -> None:
        for self.dtype in (float, int):
            self.sdk = getattr(self.build.sdk, f"find_in_{self.end}")(self.name, self.dtype is float)
            if self.sdk is not None:
                return
        if not self.optional:
            raise _sdk.Refusal(f"it reads '{self.name}' of its {self.end}, which has no such variable", None)

    def read(self) -> Any:
        return None if self.sdk is None else Variable(self)


class SourceVariable(TargetVariable):
    """A variable of a connection's source neuron, as it is after this step's update."""

    end, side = "source", _sdk.SOURCES
