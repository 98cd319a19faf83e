"""Turns what users give into what the runtime takes."""

import operator
import os
from collections.abc import Mapping
from typing import Any, Protocol, SupportsIndex, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core


class Sparse(Protocol):
    """A matrix or an array of scipy.sparse."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def tocoo(self, copy: bool = ...) -> Any: ...
    def toarray(self) -> NDArray[Any]: ...


Numbers: TypeAlias = ArrayLike | Sparse
PathLike: TypeAlias = str | os.PathLike[str]
Rows: TypeAlias = int | range | None


def is_sparse(value: object) -> TypeGuard[Sparse]:
    return hasattr(value, "tocoo")


def as_doubles(numbers: Numbers) -> NDArray[np.float64]:
    """For all that the extension module does not read in place."""
    try:
        array = numbers.toarray() if is_sparse(numbers) else np.asarray(numbers)
    except ValueError as error:
        raise _core.InputError(f"it is not an array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise _core.InputError(f"it must hold real numbers, but it is {numbers!r:.60}")
    return np.array(array, np.float64, order="C")


def whole(name: str, number: SupportsIndex, least: int = 0, most: int = 2**62) -> int:
    value = operator.index(number)
    if not least <= value <= most:
        raise _core.InputError(f"{name} is {value}, outside {least}..{most}")
    return value


def first_and_count(rows: Rows) -> tuple[int, int] | None:
    if not isinstance(rows, range):
        return None if rows is None else (whole("rows", rows), 1)
    if rows.step != 1 or not rows:
        raise _core.InputError(f"rows is {rows}, but it must have at least one row and a step of 1")
    return whole("the first of rows", rows.start), len(rows)


def as_lists(keys: Mapping[str, Any], shape: tuple[int, int]) -> dict[str, Any]:
    """The list form of a connection's keys: a synapse wherever one of its sparse matrices stores a value."""
    stored = {key: value.tocoo(copy=True) for key, value in keys.items() if is_sparse(value)}
    for matrix in stored.values():
        matrix.sum_duplicates()
    places = {key: np.ravel_multi_index((matrix.row, matrix.col), shape) for key, matrix in stored.items()}
    pairs = np.unique(np.concatenate(list(places.values())))
    post, pre = np.unravel_index(pairs, shape)
    lists = {**keys, "pre": pre, "post": post}
    for key, value in keys.items():
        if key in stored:
            lists[key] = np.zeros(len(pairs), stored[key].dtype)
            lists[key][np.searchsorted(pairs, places[key])] = stored[key].data
        elif np.shape(value) == shape:
            lists[key] = np.asarray(value)[post, pre]
    return lists
