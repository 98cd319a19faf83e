"""Functions of values. Those of reals also take plain numbers, which they then compute at once."""

import math
import operator
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from .. import _sdk
from .recording import ModelError
from .values import (
    INT_MAX,
    INT_MIN,
    Operand,
    Raw,
    Value,
    apply,
    apply_to_integers,
    apply_to_reals,
    as_condition,
    as_dtype,
    as_integer,
    as_real,
    common_dtype,
    derived,
    dtype_of,
    plain,
)

Rounding: TypeAlias = Literal["down", "toward_zero", "nearest"]


def _are_numbers(*operands: Operand) -> bool:
    return not any(isinstance(plain(operand), Value) for operand in operands)


def _elementary(traced: Callable[..., Raw], direct: Callable[[float], float], x: Operand) -> Any:
    return direct(plain(x)) if _are_numbers(x) else apply_to_reals(traced, x)


def exp(x: Operand) -> Any:
    return _elementary(_sdk.exp, math.exp, x)


def expm1(x: Operand) -> Any:
    """e^x - 1."""
    return _elementary(_sdk.expm1, math.expm1, x)


def exprel(x: Operand) -> Any:
    """(e^x - 1) / x, and 1 at 0."""
    return _elementary(_sdk.exprel, lambda x: math.expm1(x) / x if x else 1.0, x)


def log(x: Operand) -> Any:
    return _elementary(_sdk.log, math.log, x)


def sqrt(x: Operand) -> Any:
    return _elementary(_sdk.sqrt, math.sqrt, x)


def tanh(x: Operand) -> Any:
    return _elementary(_sdk.tanh, math.tanh, x)


def log1p(x: Operand) -> Any:
    return _elementary(_sdk.log1p, math.log1p, x)


def sinh(x: Operand) -> Any:
    return _elementary(_sdk.sinh, math.sinh, x)


def cosh(x: Operand) -> Any:
    return _elementary(_sdk.cosh, math.cosh, x)


def sin(x: Operand) -> Any:
    return _elementary(_sdk.sin, math.sin, x)


def cos(x: Operand) -> Any:
    return _elementary(_sdk.cos, math.cos, x)


def floor(x: Operand) -> Any:
    return _elementary(_sdk.floor, math.floor, x)


def ceil(x: Operand) -> Any:
    return _elementary(_sdk.ceil, math.ceil, x)


def minimum(a: Operand, b: Operand) -> Any:
    return min(plain(a), plain(b)) if _are_numbers(a, b) else apply(_sdk.min, a, b)


def maximum(a: Operand, b: Operand) -> Any:
    return max(plain(a), plain(b)) if _are_numbers(a, b) else apply(_sdk.max, a, b)


def clip(x: Operand, least: Operand, greatest: Operand) -> Any:
    return minimum(maximum(x, least), greatest)


def sign(x: Operand) -> Any:
    """-1, 0 or 1."""
    return (
        clip(x, -1, 1)
        if dtype_of(x) is not float
        else where(plain(x) > 0, 1.0, where(plain(x) < 0, -1.0, 0.0))
    )


def select(condition: Operand, then: Operand, otherwise: Operand) -> Raw:
    mask = as_condition(condition, "where")
    dtype = bool if dtype_of(then) is dtype_of(otherwise) is bool else common_dtype(then, otherwise)
    chosen: Any = _sdk.select(mask, as_dtype(dtype, then, ""), as_dtype(dtype, otherwise, ""))
    return _sdk.Mask(chosen) if dtype is bool else chosen


def where(condition: Operand, then: Operand, otherwise: Operand) -> Any:
    """`then` where the condition holds, and elsewhere `otherwise`. Both are computed."""
    if isinstance(plain(condition), bool):
        return then if condition else otherwise
    return derived(select, condition, then, otherwise)


def to_float(x: Operand) -> Value:
    return derived(as_real, x)


def _rounding(name: Rounding) -> _sdk.Round:
    if name not in _sdk.Round.__members__:
        raise ModelError(f"the rounding is {name!r}, and must be 'down', 'toward_zero' or 'nearest'")
    return _sdk.Round[name]


def to_integer(x: Operand, rounding: Rounding = "nearest") -> Value:
    """With "nearest", halves go up. A number past 32 bits is an overflow."""
    if dtype_of(x) is not float:
        return derived(as_integer, x)
    return apply_to_reals(lambda real: _sdk.to_integer(real, _rounding(rounding)), x)


def to_bits(x: Operand) -> Value:
    """The 32 bits of a float, as an integer."""
    return apply_to_reals(_sdk.Float.bits, x)


def from_bits(bits: Operand) -> Value:
    return apply_to_integers(_sdk.Float.from_bits, "from_bits", bits)


def quotient(a: Operand, b: Operand) -> Value:
    """The integer a / b, rounded toward 0. It is 0 if b is 0."""
    return apply_to_integers(_sdk.divide, "quotient", a, b)


def shift_right_unsigned(a: Operand, count: Operand) -> Value:
    return apply_to_integers(_sdk.shift_right_unsigned, "shift_right_unsigned", a, count)


def wrap(a: Operand, bits: int) -> Value:
    """The low bits of an integer, as a signed number."""
    if not 1 <= bits <= 32:
        raise ModelError(f"wrap keeps {bits} bits, outside 1..32")
    return apply_to_integers(lambda raw: _sdk.wrap(raw, bits), "wrap", a)


def fit(a: Operand, min: int = INT_MIN, max: int = INT_MAX, *, saturates: bool = False) -> Value:
    """An integer that must lie within bounds. `saturates` says what it does under overflow="wrap"."""
    return apply_to_integers(lambda raw: _sdk.fit(raw, min, max, saturates), "fit", a)


def dither(a: Operand, offset: Operand) -> Value:
    """a + offset, where the offset only removes the bias of a rounding."""
    return apply_to_integers(_sdk.dither, "dither", a, offset)


def scale(a: Operand, factor: Operand, shift: int | None = None, *, rounding: Rounding) -> Value:
    """The integer a * factor / 2^shift, exact and then saturated. Without `shift`, the factor is a number."""
    mode = _rounding(rounding)
    if shift is None:
        return apply_to_integers(lambda raw: _sdk.scale(raw, float(factor), mode), "scale", a)
    return apply_to_integers(lambda x, y: _sdk.scale(x, y, shift, mode), "scale", a, factor)


UFUNCS: dict[str, Callable[..., Any]] = {
    **{function.__name__: function for function in (exp, expm1, log, sqrt, tanh, minimum, maximum, sign)},
    **{function.__name__: function for function in (log1p, sinh, cosh, sin, cos, floor, ceil)},
    "absolute": abs,
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "power": operator.pow,
    "square": lambda x: x * x,
    "negative": operator.neg,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "left_shift": operator.lshift,
    "right_shift": operator.rshift,
}
