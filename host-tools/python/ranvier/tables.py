"""Tables of synapses and the names of neurons, as the keys of a network take them."""

import csv
import io
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import InputError
from .arrays import as_array


def _is_exact_as_double(column: NDArray[Any]) -> bool:
    if column.dtype.kind in "iu":
        return column.size == 0 or max(-int(column.min()), int(column.max())) < 2**53
    return column.dtype.kind in "bf"


def _as_column(cells: Any) -> NDArray[Any]:
    column = as_array(cells)
    if column.ndim != 1:
        raise InputError(f"a column must be a list, but one has the shape {list(column.shape)}")
    return column


def _columns(table: Any) -> tuple[list[str] | None, list[NDArray[Any]]]:
    """The names of the columns, if the table has any, and their cells."""
    fields = getattr(getattr(table, "dtype", None), "names", None)
    if fields or isinstance(table, Mapping) or hasattr(table, "columns"):
        labels = list(fields or getattr(table, "columns", table))
        is_numbered = labels == list(range(len(labels)))  # as pandas does for a table without names
        return None if is_numbered else list(map(str, labels)), [_as_column(table[each]) for each in labels]
    try:
        return None, [_as_column(cells) for cells in zip(*table, strict=True)]
    except (TypeError, ValueError):
        raise InputError("it must be a table, whose rows all have the same length") from None


def _text(cell: object) -> object:
    """A missing value becomes an empty cell, and not a neuron called "nan"."""
    if isinstance(cell, bytes):
        return cell.decode()
    return "" if cell is None or str(cell) == "<NA>" or (isinstance(cell, float) and np.isnan(cell)) else cell


def table_keys(table: Any) -> dict[str, Any]:
    """The keys `table` and `columns` for a data frame, a dict of columns, a structured array or rows.

    Numbers stay an array. A table with names or long ids becomes lines of CSV.
    """
    is_listed = isinstance(table, list | tuple)
    is_plain_array = isinstance(table, np.ndarray) and table.dtype.names is None
    if (
        isinstance(table, str | os.PathLike)
        or (is_listed and all(isinstance(line, str) for line in table))
        or (is_plain_array and _is_exact_as_double(table))
    ):
        return {"table": table}
    names, columns = _columns(table)
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"its columns have the lengths {[len(column) for column in columns]}")
    keys: dict[str, Any] = {"columns": names} if names else {}
    if not columns or not len(columns[0]):
        return keys | {"table": []}
    if all(map(_is_exact_as_double, columns)):
        return keys | {"table": np.column_stack(columns)}
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    if names:  # under which a row's last cells may be empty
        writer.writerow(names)
    writer.writerows(zip(*(map(_text, column.tolist()) for column in columns), strict=True))
    return keys | {"table": text.getvalue().split("\n")[:-1]}


def neuron_names(names: Any) -> Any:
    """Names as a list of texts, unless they are a file or numbers that a double holds."""
    if isinstance(names, str | os.PathLike):
        return names
    array = as_array(names)
    return names if _is_exact_as_double(array) else [str(_text(name)) for name in array.ravel().tolist()]
