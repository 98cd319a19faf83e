"""Lava's products of integers and doubles, in 32-bit lanes.

NumPy gives Lava's integers 32 or 64 bits, or makes them doubles, by what a script joins and writes. All three
agree on a number that fits 32 bits, so any other stops the run, unless it is known to wrap in Lava too.
"""

from typing import Any

from .. import models as rm

LIMB_BITS = 28
_MASK = 2**LIMB_BITS - 1


def limbs(fraction: Any) -> tuple[Any, Any]:
    """The first 28 and the next 28 bits after the point, of doubles in -1..1."""
    high, rest = divmod(fraction * 2.0**LIMB_BITS, 1)
    return high, rest * 2.0**LIMB_BITS // 1


def times_fraction(x: Any, high: Any, low: Any) -> tuple[Any, Any, Any]:
    """The exact product of an integer and `limbs`: its floor, and the two limbs of its fraction."""
    middle = (rm.wrap(x * high, 32) & _MASK) + rm.scale(x, low, LIMB_BITS, rounding="down")
    whole = rm.scale(x, high, LIMB_BITS, rounding="down") + (middle >> LIMB_BITS)
    return whole, middle & _MASK, rm.wrap(x * low, 32) & _MASK


def times_double(x: Any, high: Any, low: Any) -> Any:
    """The product of a 24-bit integer and `limbs` of 0..1, rounded to a double and then toward 0."""
    whole, first, second = times_fraction(abs(x), high, low)
    bits = rm.maximum((rm.to_bits(rm.to_float(whole)) >> 23) - 126, 0)
    # A double that lies within half a unit in the last place of the next integer is that integer.
    rounds_up = (first == _MASK) & (2**LIMB_BITS - second <= 4 << bits)
    return rm.sign(x) * (whole + rounds_up)


def decay(x: Any, kept: Any) -> Any:
    """Loihi's: x times so many 4096ths, rounded toward 0."""
    return rm.scale(x, kept, 12, rounding="toward_zero")


def wrap_current(x: Any) -> Any:
    """Lava's wrap to 24 bits, which keeps 2^23 and corrects only once."""
    once = rm.where(x > 2**23, x - 2**24, x)
    return rm.where(once <= -(2**23), x + 2**24, once)


def clip_voltage(x: Any) -> Any:
    return rm.clip(x, 1 - 2**23, 2**23 - 1)
