"""What a model's class declares: the base of all members, and the keys that only the host reads."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _sdk
from .recording import ModelError
from .values import INT_MAX, INT_MIN, REAL_MAX

if TYPE_CHECKING:
    from typing_extensions import Self

    from .build import Build


class Member:
    """A key, a variable or a field. Each object of a network gets a copy of its own, by `bound_to`."""

    attribute = ""
    build: Build

    def __init__(self, name: str | None, doc: str = "") -> None:
        self.name, self.doc = name or "", doc

    def __set_name__(self, owner: type, attribute: str) -> None:
        if self.attribute not in ("", attribute):
            raise TypeError(f"'{self.attribute}' and '{attribute}' are one member. Declare each on its own")
        self.attribute, self.name = attribute, self.name or attribute

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return self if model is None else model._build.members[self.attribute].read()

    def __set__(self, model: Any, value: Any) -> None:
        model._build.members[self.attribute].write(value)

    def bound_to(self, build: Build) -> Self:
        bound = copy.copy(self)
        bound.build = build
        bound.declare()
        return bound

    def declare(self) -> None:
        """Makes its members of the C++ SDK."""

    def take_keys(self) -> None:
        """Runs once the keys have their values, and before the model's `prepare`."""

    def settle(self) -> None:
        """Runs after the model's `prepare`."""

    def read(self) -> Any:
        return self

    def write(self, value: Any) -> None:
        raise ModelError(f"it sets '{self.name}', which a model only reads. Keep what changes in a State")


class Numeric(Member):
    """A member that holds numbers. They are real unless `dtype` is int or bool, or the default is a bool."""

    def __init__(
        self,
        default: float | None = None,
        *,
        dtype: type | None = None,
        min: float | None = None,
        max: float | None = None,
        doc: str = "",
        name: str | None = None,
        unit: str = "",
    ) -> None:
        super().__init__(name, doc)
        self.default = default
        self.unit = unit  # which only labels results
        self.dtype = dtype or (bool if isinstance(default, bool) else float)
        widest: dict[type, tuple[float, float]] = {
            float: (-REAL_MAX, REAL_MAX),
            int: (INT_MIN, INT_MAX),
            bool: (0, 1),
        }
        if self.dtype not in widest:
            raise TypeError(f"dtype is {dtype!r}, and must be float, int or bool")
        least, greatest = widest[self.dtype]
        self.min, self.max = least if min is None else min, greatest if max is None else max
        if not least <= self.min <= self.max <= greatest:
            raise ValueError(
                f"min and max are {self.min} and {self.max}, which must rise within {least}..{greatest}"
            )
        if default is not None and not isinstance(default, int | float | np.number):
            raise TypeError("a default is one number. Give arrays as keys, or set them in prepare")
        if self.dtype is not float and any(number % 1 for number in (default or 0, self.min, self.max)):
            raise ValueError("the default, min and max of integers must be whole")

    def key_spec(self, optional: bool = False) -> _sdk.KeySpec:
        default = None if self.default is None else float(self.default)
        return _sdk.KeySpec(self.name, self.dtype.__name__, self.min, self.max, default, optional, self.doc)

    def add_key(self, flags: int = 0, optional: bool = False) -> None:
        self.key: Any = _sdk.Key(self.build.sdk, self.key_spec(optional), flags)

    def given_numbers(self) -> Any:
        """The key's value: one of Python's numbers, a read-only array, or None if it is left out."""
        numbers: NDArray[Any] | None = self.key.numbers()
        if numbers is None or numbers.ndim == 0:
            return None if numbers is None else self.dtype(numbers.item())
        numbers = numbers.astype(bool) if self.dtype is bool else numbers
        numbers.flags.writeable = False
        return numbers


class Constant(Numeric):
    """A key that is one number, which reads as a float, an int or a bool of Python's.

    With no default it must be given, unless it is `optional` and then reads as None.
    """

    flags = 0

    def __init__(self, default: float | None = None, *, optional: bool = False, **options: Any) -> None:
        super().__init__(default, **options)
        self.optional = optional

    def declare(self) -> None:
        self.add_key(self.flags, self.optional)

    def take_keys(self) -> None:
        self.value = self.given_numbers()

    def read(self) -> Any:
        return self.value


class Array(Constant):
    """A key that reads as a numpy array, for `prepare` and `row`. One number has the shape ()."""

    flags = _sdk.ARRAY

    def __init__(self, default: float | None = None, *, rank: int | None = None, **options: Any) -> None:
        super().__init__(default, **options)
        self.rank = rank

    def take_keys(self) -> None:
        numbers = self.given_numbers()
        self.value = None if numbers is None else np.asarray(numbers)
        if self.value is not None and self.rank is not None and self.value.ndim not in (0, self.rank):
            raise _sdk.Refusal(
                f"its shape is {list(self.value.shape)}, but it must have rank {self.rank}", self.name
            )


class Text(Member):
    """A key that reads as a str, which must be one of the `choices` if there are any."""

    def __init__(
        self,
        default: str | None = None,
        *,
        choices: Sequence[str] = (),
        optional: bool = False,
        doc: str = "",
        name: str | None = None,
    ) -> None:
        super().__init__(name, doc)
        self.default, self.choices, self.optional = default, choices, optional

    def declare(self) -> None:
        choices = "|".join(self.choices) or None
        self.key = _sdk.Text(self.build.sdk, self.name, choices, self.default, self.optional, self.doc)

    def take_keys(self) -> None:
        self.value = self.key.text() if self.key.given() else self.default

    def read(self) -> Any:
        return self.value
