"""A connection's scipy.sparse matrices, as the lists or the full matrices that its type takes."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._core import InputError
from .arrays import Sparse, as_doubles, is_sparse


class Entries(NamedTuple):
    """What a sparse matrix stores, in row-major order. Entries of one pair keep their order."""

    places: NDArray[np.int64]
    values: NDArray[Any]

    @classmethod
    def of(cls, matrix: Sparse) -> "Entries":
        stored = matrix.tocoo()
        places = stored.row.astype(np.int64) * matrix.shape[-1] + stored.col
        order = np.argsort(places, kind="stable")
        return cls(places[order], stored.data[order])

    def counts(self, places: NDArray[np.int64]) -> NDArray[np.intp]:
        return np.searchsorted(self.places, places, "right") - np.searchsorted(self.places, places)


class Matrices:
    """The table of a connection that has sparse matrices. Each refusal begins with a key."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        self._table = table
        self._sparse = {key: Entries.of(value) for key, value in table.items() if is_sparse(value)}
        self._full = {key: array for key in table if (array := self._full_matrix(key)) is not None}
        # The keys that say which synapses exist. Delays do so only if nothing else does, and tags never.
        matrices = [key for key in table if key in self._sparse or key in self._full]
        has_only_tags = "weights" in table and all(key.startswith("tag_") for key in matrices)
        if "weights" in matrices or has_only_tags or isinstance(table.get("weights"), str | os.PathLike):
            self._wiring = ["weights"]
        else:
            self._wiring = [key for key in matrices if key != "delays"] or matrices

    def _full_matrix(self, key: str) -> NDArray[np.float64] | None:
        value = self._table[key]
        if key in self._sparse or isinstance(value, str | os.PathLike):
            return None
        try:
            array = as_doubles(value)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
        return array if array.ndim == 2 else None

    @property
    def key(self) -> str:
        """The first that says which synapses exist."""
        return self._wiring[0]

    @property
    def is_full(self) -> bool:
        """Whether a full matrix says which synapses exist."""
        return any(key not in self._sparse for key in self._wiring)

    def stored_pairs(self) -> int:
        """How many pairs the sparse matrices join, unless `is_full`."""
        return len(np.unique(np.concatenate([self._sparse[key].places for key in self._wiring])))

    def may_gain_synapses(self, is_filled: bool) -> bool:
        """Whether a pair that the wiring leaves out could get a synapse."""
        if self.is_full:
            return False
        if is_filled:  # where one number is the weight of every pair
            return "weights" in self._sparse or "weights" not in self._table
        wired = np.concatenate([self._sparse[key].places for key in self._wiring])
        others = (entries.places for key, entries in self._sparse.items() if key not in self._wiring)
        return not all(np.isin(places, wired).all() for places in others)

    def require_one_entry_a_pair(self) -> None:
        """Filling a matrix in adds up the entries of a pair, which suits only weights."""
        for key, (places, _) in self._sparse.items():
            repeated = places[1:][places[1:] == places[:-1]]
            if key != "weights" and repeated.size:
                raise InputError(
                    f"{key}: it has several entries for {self._pair(key, repeated[0])}, and this connection "
                    "has one synapse there"
                )

    def _pair(self, key: str, place: int) -> str:
        return "the pair post {}, pre {}".format(*divmod(int(place), self._table[key].shape[-1]))

    def as_lists(self, shape: tuple[int, int]) -> dict[str, Any]:
        """The list form: a synapse for each stored entry, or for every pair if `is_full`."""
        pairs = np.unique(np.concatenate([entries.places for entries in self._sparse.values()]))
        if self.is_full:
            pairs = np.arange(shape[0] * shape[1])
        counts = {key: entries.counts(pairs) for key, entries in self._sparse.items()}
        synapses = np.maximum(1, np.max(list(counts.values()), axis=0))
        places = np.repeat(pairs, synapses)
        post, pre = np.divmod(places, shape[1])
        lists = {**self._table, "pre": pre, "post": post}
        for key, entries in self._sparse.items():
            for at in np.flatnonzero((counts[key] != 0) & (counts[key] != synapses))[:1]:
                raise InputError(
                    f"{key}: {self._pair(key, pairs[at])} has {synapses[at]} synapses, and this matrix has "
                    f"entries for {counts[key][at]}"
                )
            lists[key] = np.zeros(len(places), entries.values.dtype)
            lists[key][np.repeat(counts[key] != 0, synapses)] = entries.values
        for key, matrix in self._full.items():
            if matrix.shape == shape:
                lists[key] = matrix[post, pre]
        return lists
