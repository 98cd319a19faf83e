"""Values of a hook that is being recorded. An operator appends microcode, and computes nothing itself."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .. import _sdk
from .recording import ModelError, active, here

Raw: TypeAlias = _sdk.Float | _sdk.Value | _sdk.Mask
INT_MIN, INT_MAX = -(2**31), 2**31 - 1
REAL_MAX = float(np.finfo(np.float32).max)


class Value:
    """A float32, a 32-bit integer or a condition, for every neuron or synapse at once.

    `dtype` is float, int or bool. A value is valid only in the hook that made it.
    """

    def __init__(self, raw: Raw, operation: Callable[..., Any] | None = None, operands: tuple[Any, ...] = ()):
        self._made, self._recording = raw, active()
        self.dtype: type = {_sdk.Float: float, _sdk.Value: int, _sdk.Mask: bool}[type(raw)]
        self._operation, self._operands = operation, operands  # for the integrators, which record it anew
        _sdk.locate(here())

    def _raw(self) -> Any:
        if self._recording is not active():
            raise ModelError("it uses a value outside the hook that made it. Keep the value in a variable")
        return self._made

    def __repr__(self) -> str:
        return f"<Value of {self.dtype.__name__}, known only when the network runs>"

    def __bool__(self) -> NoReturn:
        raise ModelError(
            "a value is known only when the network runs, so `if`, `while`, `and`, `or`, `not`, `min` and "
            "`max` cannot test it. Choose with where(condition, a, b), combine conditions with &, | and ~, "
            "and use minimum, maximum or clip"
        )

    def __float__(self) -> NoReturn:
        raise ModelError(
            "a value is known only when the network runs, so it cannot become a Python number. Take exp, log "
            "and the like from ranvier.models, convert with to_float or to_integer, and look up in a Table"
        )

    __int__ = __index__ = __float__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from . import functions  # which imports this module

        function = functions.UFUNCS.get(ufunc.__name__)
        if function is None or method != "__call__" or options:
            raise ModelError(
                f"numpy's {ufunc.__name__} has no microcode. Use the functions of ranvier.models"
            )
        return function(*map(plain, inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        from . import functions

        if function.__name__ not in ("where", "clip") or options:
            raise ModelError(
                f"numpy's {function.__name__} has no microcode. Use the functions of ranvier.models"
            )
        return getattr(functions, function.__name__)(*arguments)

    def __add__(self, other: "Operand") -> "Value":
        return add(self, other)

    def __radd__(self, other: "Operand") -> "Value":
        return add(other, self)

    def __sub__(self, other: "Operand") -> "Value":
        return subtract(self, other)

    def __rsub__(self, other: "Operand") -> "Value":
        return subtract(other, self)

    def __mul__(self, other: "Operand") -> "Value":
        return multiply(self, other)

    def __rmul__(self, other: "Operand") -> "Value":
        return multiply(other, self)

    def __truediv__(self, other: "Operand") -> "Value":
        return divide(self, other)

    def __rtruediv__(self, other: "Operand") -> "Value":
        return divide(other, self)

    def __floordiv__(self, other: "Operand") -> "Value":
        return floor_divide(self, other)

    def __rfloordiv__(self, other: "Operand") -> "Value":
        return floor_divide(other, self)

    def __mod__(self, other: "Operand") -> "Value":
        return remainder(self, other)

    def __rmod__(self, other: "Operand") -> "Value":
        return remainder(other, self)

    def __pow__(self, other: "Operand") -> "Value":
        return power(self, other)

    def __rpow__(self, other: "Operand") -> "Value":
        return power(other, self)

    def __and__(self, other: "Operand") -> "Value":
        return both(self, other)

    def __rand__(self, other: "Operand") -> "Value":
        return both(other, self)

    def __or__(self, other: "Operand") -> "Value":
        return either(self, other)

    def __ror__(self, other: "Operand") -> "Value":
        return either(other, self)

    def __xor__(self, other: "Operand") -> "Value":
        return differ(self, other)

    def __rxor__(self, other: "Operand") -> "Value":
        return differ(other, self)

    def __lshift__(self, other: "Operand") -> "Value":
        return shift_left(self, other)

    def __rlshift__(self, other: "Operand") -> "Value":
        return shift_left(other, self)

    def __rshift__(self, other: "Operand") -> "Value":
        return shift_right(self, other)

    def __rrshift__(self, other: "Operand") -> "Value":
        return shift_right(other, self)

    def __lt__(self, other: "Operand") -> "Value":
        return apply(_sdk.less, self, other)

    def __le__(self, other: "Operand") -> "Value":
        return apply(_sdk.less_equal, self, other)

    def __gt__(self, other: "Operand") -> "Value":
        return apply(_sdk.greater, self, other)

    def __ge__(self, other: "Operand") -> "Value":
        return apply(_sdk.greater_equal, self, other)

    def __eq__(self, other: "Operand") -> "Value":  # type: ignore[override]
        return apply(_sdk.equal, self, other)

    def __ne__(self, other: "Operand") -> "Value":  # type: ignore[override]
        return apply(_sdk.not_equal, self, other)

    def __neg__(self) -> "Value":
        return apply(_sdk.negate, self)

    def __pos__(self) -> "Value":
        return self

    def __abs__(self) -> "Value":
        return apply(_sdk.abs, self)

    def __invert__(self) -> "Value":
        return differ(self, True if self.dtype is bool else -1)


Operand: TypeAlias = Value | float | np.number[Any] | np.bool_


def plain(operand: object) -> Any:
    """A Value, or a bool, an int or a float of Python's."""
    if isinstance(operand, np.generic | np.ndarray) and operand.ndim == 0:
        operand = operand.item()
    if isinstance(operand, Value | int | float):
        return operand
    if isinstance(operand, np.ndarray | list | tuple):
        raise ModelError(
            "a hook computes for one neuron or synapse, and so takes no array. Give each neuron its number "
            "with a Parameter, or look numbers up in a Table"
        )
    raise ModelError(f"it computes with {operand!r:.60}, which is not a number")


def dtype_of(operand: Operand) -> type:
    number = plain(operand)
    return (
        number.dtype
        if isinstance(number, Value)
        else next(t for t in (bool, int, float) if isinstance(number, t))
    )


def _require_hook() -> None:
    if active() is None:
        raise ModelError("it computes a value outside a hook")


def as_integer(operand: Operand, use: str = "this operation") -> _sdk.Value:
    number = plain(operand)
    if isinstance(number, Value) and number.dtype is not float:
        raw: _sdk.Value = number._raw().bit() if number.dtype is bool else number._raw()
        return raw
    if isinstance(number, Value) or number % 1 != 0:
        raise ModelError(f"{use} takes an integer, and gets a real number. Round it with to_integer")
    if not INT_MIN <= number <= INT_MAX:
        raise ModelError(f"{number} does not fit 32 bits")
    _require_hook()
    return _sdk.Value(int(number))


def as_real(operand: Operand) -> _sdk.Float:
    number = plain(operand)
    if isinstance(number, Value):
        raw: _sdk.Float = number._raw() if number.dtype is float else _sdk.to_float(as_integer(number))
        return raw
    if not abs(number) <= REAL_MAX:
        raise ModelError(f"{number} is not a finite float32")
    _require_hook()
    return _sdk.Float(float(number))


def as_condition(operand: Operand, use: str) -> _sdk.Mask:
    if dtype_of(operand) is not bool:
        raise ModelError(f"{use} takes a condition, and gets a number. Compare it, as in `x > 0`")
    _require_hook()
    raw: _sdk.Mask = operand._raw() if isinstance(operand, Value) else _sdk.Mask(bool(operand))
    return raw


def as_dtype(dtype: type, operand: Operand, use: str) -> Any:
    if dtype is bool:
        return as_condition(operand, use).bit()
    return as_real(operand) if dtype is float else as_integer(operand, use)


def common_dtype(*operands: Operand) -> type:
    return float if float in map(dtype_of, operands) else int


def derived(function: Callable[..., Raw], *operands: Any) -> Value:
    """The result of a function of operands, which remembers how it was made."""
    return Value(function(*operands), function, operands)


def _in_common_dtype(function: Callable[..., Raw], *operands: Operand) -> Raw:
    dtype = common_dtype(*operands)
    return function(*[as_dtype(dtype, operand, "") for operand in operands])


def apply(function: Callable[..., Raw], *operands: Operand) -> Value:
    """Calls the SDK with floats if any operand is real, and otherwise with integers."""
    return derived(_in_common_dtype, function, *operands)


def _in_reals(function: Callable[..., Raw], *operands: Operand) -> Raw:
    return function(*map(as_real, operands))


def apply_to_reals(function: Callable[..., Raw], *operands: Operand) -> Value:
    return derived(_in_reals, function, *operands)


def _in_integers(function: Callable[..., Raw], use: str, *operands: Operand) -> Raw:
    return function(*[as_integer(operand, use) for operand in operands])


def apply_to_integers(function: Callable[..., Raw], use: str, *operands: Operand) -> Value:
    return derived(_in_integers, function, use, *operands)


def add(a: Operand, b: Operand) -> Value:
    return apply(_sdk.add, a, b)


def subtract(a: Operand, b: Operand) -> Value:
    return apply(_sdk.subtract, a, b)


def multiply(a: Operand, b: Operand) -> Value:
    return apply(_sdk.multiply, a, b)


def divide(a: Operand, b: Operand) -> Value:
    return apply_to_reals(_sdk.divide, a, b)


def floor_divide(a: Operand, b: Operand) -> Value:
    if common_dtype(a, b) is float:
        return apply_to_reals(_sdk.floor, divide(a, b))
    quotient = apply_to_integers(_sdk.divide, "//", a, b)
    rest = a - quotient * b
    return quotient - ((rest != 0) & ((rest ^ b) < 0) & (b != 0))


def remainder(a: Operand, b: Operand) -> Value:
    if common_dtype(a, b) is float:
        return apply_to_reals(_sdk.mod, a, b)
    return subtract(a, floor_divide(a, b) * b)


def power(base: Operand, exponent: Operand) -> Value:
    number = plain(exponent)
    if isinstance(number, Value):
        return apply_to_reals(_sdk.pow, base, number)
    if isinstance(base, Value) and common_dtype(base, number) is int and number >= 0:
        if number <= 1:
            return base * 1 if number else base * 0 + 1
        root = power(base, number // 2)
        return root * root * base if number % 2 else root * root
    return apply_to_reals(lambda x: _sdk.pow(x, float(number)), base)


def _bitwise(function: Callable[..., Any], sign: str, a: Operand, b: Operand) -> Raw:
    dtypes = {dtype_of(a), dtype_of(b)}
    if dtypes == {bool}:
        return _sdk.Mask(function(as_integer(a), as_integer(b)))
    if dtypes != {int}:
        raise ModelError(
            f"{sign} takes two conditions or two integers. It binds more tightly than a comparison, so write "
            f"(a > 0) {sign} (b > 0)"
        )
    return _in_integers(function, sign, a, b)


def both(a: Operand, b: Operand) -> Value:
    return derived(_bitwise, _sdk.bitwise_and, "&", a, b)


def either(a: Operand, b: Operand) -> Value:
    return derived(_bitwise, _sdk.bitwise_or, "|", a, b)


def differ(a: Operand, b: Operand) -> Value:
    return derived(_bitwise, _sdk.bitwise_xor, "^", a, b)


def shift_left(a: Operand, count: Operand) -> Value:
    return apply_to_integers(_sdk.shift_left, "<<", a, count)


def shift_right(a: Operand, count: Operand) -> Value:
    return apply_to_integers(_sdk.shift_right, ">>", a, count)
