"""A connection's fields, and the members and rows that give their first values."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _sdk
from .functions import fit
from .members import Member, Numeric
from .recording import ModelError, active
from .values import as_integer, derived
from .variables import Stored, stored_bits


class Connectivity(Member):
    """The keys of the wiring rules. A connection has them anyway, unless it overrides `row`."""

    def __init__(self, *, only_probability: bool = False, purpose: int = _sdk.ANY_PURPOSE) -> None:
        super().__init__("connectivity")
        self.only_probability, self.purpose = only_probability, purpose

    def declare(self) -> None:
        self.build.require_connection(self)
        self.sdk = self.build.connectivity = _sdk.Connectivity(
            self.build.sdk, self.only_probability, self.purpose
        )

    def targets(self, source: int) -> NDArray[np.uint32]:
        """The targets of a source's synapses."""
        self.build.require_built()
        return self.sdk.targets(source)


class PerSynapse(Numeric):
    """A key that takes every form of a weight, for `row` to compute with. It follows a Connectivity."""

    def __init__(
        self, default: float | None = None, *, purpose: int = _sdk.ANY_PURPOSE, **options: Any
    ) -> None:
        super().__init__(default, **options)
        self.purpose = purpose

    def declare(self) -> None:
        self.key = per_synapse_key(self, self.purpose)

    @property
    def bounds(self) -> tuple[float, float]:
        """No synapse's number lies outside these."""
        return self.dtype(self.key.least()), self.dtype(self.key.greatest())

    def of(self, source: int) -> NDArray[Any]:
        """The numbers of a source's synapses, in the order of their targets."""
        self.build.require_built()
        numbers: NDArray[Any] = self.key.of(self.build.connectivity, source).astype(self.dtype)
        return numbers


def per_synapse_key(member: Numeric, purpose: int = _sdk.ANY_PURPOSE) -> Any:
    if member.build.connectivity is None:
        raise ModelError(f"it declares '{member.name}' before any Connectivity")
    kind = _sdk.RealPerSynapse if member.dtype is float else _sdk.IntegerPerSynapse
    return kind(member.build.sdk, member.build.connectivity, member.key_spec(), purpose)


class Field(Stored):
    """A number that every synapse holds. An integer takes only the bits that `min` and `max` need.

    It starts from the key of its name, which takes every form of a weight and is required if there is no
    `initial`. If the connection overrides `row`, that gives it instead. A reset keeps it only if it is
    "learnt", and users do not see a "hidden" one.
    """

    def __init__(
        self,
        initial: float | None = None,
        *,
        kept: Literal["learnt", "until_reset", "hidden"] = "learnt",
        **options: Any,
    ) -> None:
        super().__init__(initial, **options)
        roles = {"learnt": _sdk.LEARNT, "until_reset": _sdk.STATE, "hidden": _sdk.SCRATCH}
        if kept not in roles:
            raise ValueError(f"kept is {kept!r}, and must be one of {', '.join(roles)}")
        self.role, self.initial = roles[kept], initial or 0
        self.doc = self.doc or "Its value before step 1"

    def declare(self) -> None:
        self.build.require_connection(self)
        self.sdk = self.made()
        has_key = self.build.has_wiring_rules and self.role != _sdk.SCRATCH
        self.key = self.made_key() if has_key else None

    def made_key(self) -> Any:
        return per_synapse_key(self)

    def made(self) -> Any:
        kind = _sdk.RealField if self.dtype is float else _sdk.Field
        return kind(self.build.sdk, self.name, self.min, self.max, self.role)

    def settle(self) -> None:
        if self.exists and self.build.has_wiring_rules:
            self.build.sdk.fill(self.sdk, self.key or float(self.initial))

    def write(self, value: Any) -> None:
        if self.build.is_preparing:
            raise ModelError(f"prepare sets the field '{self.name}', which only its key or `row` can give")
        is_checked = self.dtype is int and self.build.model.checks_overflow and not isinstance(self, Delay)
        if is_checked and active() is not None:
            least, greatest = int(self.min), int(self.max)
            can_wrap = least in (0, ~greatest) and greatest & (greatest + 1) == 0  # a number of bits
            value = fit(derived(as_integer, value, f"'{self.name}'"), least, greatest, saturates=not can_wrap)
        self.store(value)


class Delay(Field):
    """The field that delays a synapse's spikes by so many steps more than one. A pass may set it.

    Without a `max`, its bounds are those of its key's values. With `in_ms`, the key has that name and gives
    the whole delay in ms, which is rounded to steps and is one step by default.
    """

    def __init__(
        self,
        initial: int | None = 0,
        *,
        min: int = 0,
        max: int | None = None,
        in_ms: str = "",
        **options: Any,
    ) -> None:
        super().__init__(initial, dtype=int, min=min, max=_sdk.MAX_DELAY if max is None else max, **options)
        self.follows_key, self.in_ms = max is None, in_ms
        self.is_read = False  # by a hook

    def read(self) -> Any:
        self.is_read |= active() is not None
        return super().read()

    def made(self) -> Any:
        return _sdk.Delay(self.build.sdk, self.name, self.min, self.max)

    def made_key(self) -> Any:
        if not self.in_ms:
            return super().made_key()
        return (
            PerSynapse(0, min=0, name=self.in_ms, doc="Delays, ms; by default one step")
            .bound_to(self.build)
            .key
        )

    def take_keys(self) -> None:
        if self.key is None:
            return
        span = self.key.least(), self.key.greatest()
        if self.in_ms:
            dt = self.build.request.dt
            has_times = self.key.given() or span[1] != 0  # a table gives them without the key
            times = span
            least, greatest = (math.floor(time / dt + 0.5) - 1 if has_times else 0 for time in times)
            span = least, greatest
            if span[0] < self.min or span[1] > self.max:
                allowed = f"{(self.min + 1) * dt:g}..{(self.max + 1) * dt:g}"
                raise _sdk.Refusal(f"it spans {times[0]:g}..{times[1]:g} ms, outside {allowed}", self.in_ms)
        if self.follows_key:
            self.min, self.max = span
            self.sdk.set_bounds(*span, 0)

    def settle(self) -> None:
        if self.in_ms and self.key is not None and self.exists:
            self.build.sdk.fill_with_steps(self.sdk, self.key)
        else:
            super().settle()


class Row:
    """The synapses of one source: their targets, and for each field an array or one number.

    Dense rows and a kernel's have no `targets`. A field that is left out has its `initial`.
    """

    def __init__(self, targets: ArrayLike | None = None, /, **fields: ArrayLike) -> None:
        self.targets, self.fields = targets, fields

    def send(self, sink: _sdk.Row, fields: dict[str, Field], length: int | None) -> None:
        """`length` is that of every row, or None if rows are indexed."""
        if (self.targets is None) != (length is not None):
            raise ModelError('a row names its targets, unless `rows` is "dense" or there is a kernel')
        for unknown in self.fields.keys() - fields.keys():
            raise ModelError(f"its row gives '{unknown}', and its fields are: {', '.join(fields) or 'none'}")
        targets = None if self.targets is None else stored_bits(int, self.targets, "targets").ravel()
        if targets is not None and (targets < 0).any():
            raise ModelError(f"its row names target {targets.min()}, and targets are numbered from 0")
        count = (length or 0) if targets is None else targets.size
        columns = []
        for name, field in fields.items():
            if not field.exists or not sink.needs_fields():
                continue
            bits = stored_bits(field.dtype, self.fields.get(name, field.initial), name)
            if bits.shape not in ((), (count,)):
                raise ModelError(
                    f"its row has {count} synapses, and '{name}' has the shape {list(bits.shape)}"
                )
            columns.append((field.sdk, bits.ravel()))
        sink.add(count, targets, columns)
