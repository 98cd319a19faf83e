"""Turns a connector into the runtime's wiring rules where that is possible, and otherwise into lists."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyNN import connectors, errors
from pyNN.parameters import LazyArray
from pyNN.random import RandomDistribution

from .distributions import is_native, seed_from
from .parameters import Array, evaluated
from .wiring import Block, End

# Up to this size PyNN's own code draws the synapses, so that a seed gives those of the other back ends.
_FEW_PAIRS = 2 * 10**7
_FEW_SYNAPSES = 2 * 10**6
_FEW_DRAWS = 20_000  # targets, or synapses of a FixedTotalNumberConnector


@dataclass
class Pairs:
    """Synapses by their cells' numbers in the projection, with any values that the connector gives."""

    pre: Array
    post: Array
    values: dict[str, Any]


def _is(connector: Any, kind: type) -> bool:
    """A user's subclass counts, unless it connects in its own way."""
    return bool(type(connector).connect is vars(kind)["connect"])


def is_small_matrix(projection: Any) -> bool:
    return math.prod(projection.shape) <= _FEW_SYNAPSES


def _is_small(connector: Any, sources: int, targets: int) -> bool:
    synapses = sources * targets * getattr(connector, "p_connect", 1)
    if isinstance(degree := getattr(connector, "n", None), int):
        if _is(connector, connectors.FixedTotalNumberConnector):
            return max(degree, targets) <= _FEW_DRAWS
        synapses = degree * (targets if _is(connector, connectors.FixedNumberPreConnector) else sources)
    return sources * targets <= _FEW_PAIRS and synapses <= _FEW_SYNAPSES and targets <= _FEW_DRAWS


def prefers_pynn(connector: Any, projection: Any, parameters: Any) -> bool:
    generators = [
        lazy.base_value.rng
        for _, lazy in parameters.items()
        if isinstance(lazy.base_value, RandomDistribution)
    ]
    generators += [connector.rng] if hasattr(connector, "rng") else []
    if not generators or any(map(is_native, generators)):
        return False
    if _is(connector, connectors.FixedTotalNumberConnector):  # whose options PyNN ignores
        is_plain = connector.allow_self_connections is True and connector.with_replacement
        if not is_plain or not isinstance(connector.n, int):
            return False
    if getattr(connector, "n", None) == 0:  # at which PyNN fails
        return False
    wanted = projection.state.native_wiring
    return _is_small(connector, *projection.shape) if wanted is None else not wanted


def _ids(projection: Any) -> tuple[Array, Array]:
    return np.asarray(projection.pre.all_cells, int), np.asarray(projection.post.all_cells, int)


def _degrees(connector: Any, count: int) -> Any:
    return connector.n if isinstance(connector.n, int) else np.asarray(connector.n.next(count), int)


def rule_of(connector: Any, projection: Any) -> dict[str, Any] | None:
    """The keys of a wiring rule between all of a projection's cells, if one does what the connector does."""
    sources, targets = projection.shape
    allows_self = getattr(connector, "allow_self_connections", True)
    if not isinstance(allows_self, bool):
        return None
    rule: dict[str, Any] = {} if allows_self else {"self_connections": False}
    if _is(connector, connectors.AllToAllConnector):
        return rule
    if _is(connector, connectors.OneToOneConnector):
        return {"one_to_one": True}
    if _is(connector, connectors.FixedProbabilityConnector):
        return rule | {"probability": min(connector.p_connect, 1)}
    if not isinstance(connector, connectors.FixedNumberConnector):
        return None
    rule["with_replacement"] = bool(connector.with_replacement)
    pre_ids, post_ids = _ids(projection)
    is_barred = np.isin(pre_ids, post_ids) & (not allows_self)
    if _is(connector, connectors.FixedTotalNumberConnector):
        return rule | {"outdegree": _shares(connector, targets - is_barred)}
    if _is(connector, connectors.FixedNumberPreConnector):
        key, degrees, candidates = "indegree", _degrees(connector, targets), sources
    elif _is(connector, connectors.FixedNumberPostConnector):
        key, degrees, candidates = "outdegree", _degrees(connector, sources), targets
    else:
        return None
    repeats = np.max(degrees) > candidates - is_barred.any() and not connector.with_replacement
    return None if repeats else rule | {key: degrees}


def _shares(connector: Any, candidates: Array) -> Array:
    """Each source's part of a fixed total."""
    total = connector.n if isinstance(connector.n, int) else int(connector.n.next())
    generator = np.random.default_rng(seed_from(connector.rng))
    if total > candidates.sum() and not (connector.with_replacement and candidates.any()):
        raise errors.ConnectionError(
            f"{total} connections are asked for, and there are {candidates.sum()} pairs"
        )
    if connector.with_replacement:
        return generator.multinomial(total, candidates / max(candidates.sum(), 1))
    pairs = generator.choice(candidates.sum(), total, replace=False, shuffle=False)
    return np.bincount(np.searchsorted(np.cumsum(candidates), pairs, side="right"), minlength=candidates.size)


def _seeded(rule: dict[str, Any], connector: Any) -> dict[str, Any]:
    return rule | {"wiring_seed": seed_from(connector.rng)} if hasattr(connector, "rng") else rule


def blocks_of(rule: dict[str, Any], connector: Any, pre: list[End], post: list[End]) -> list[Block] | None:
    """The rule for each pair of ends, if they are slices and it can be divided among them."""
    if any(end.text is None for end in pre + post):
        return None
    if "one_to_one" in rule:
        if [end.indices.size for end in pre] != [end.indices.size for end in post]:
            return None
        return [Block(*ends, rule) for ends in zip(pre, post, strict=True)]
    if ("indegree" in rule and len(pre) > 1) or ("outdegree" in rule and len(post) > 1):
        return None
    blocks = [Block(source, target, _seeded(dict(rule), connector)) for source in pre for target in post]
    for block in blocks:
        for key, end in (("indegree", block.post), ("outdegree", block.pre)):
            if block.rule is not None and np.ndim(rule.get(key, 0)) != 0:
                block.rule[key] = rule[key][end.offset : end.offset + end.indices.size]
    return blocks


def pairs_by_rule(rule: dict[str, Any], connector: Any, projection: Any) -> Pairs:
    """For cells that are no slices. The runtime draws between populations of their number."""
    if "one_to_one" in rule:
        return Pairs(np.arange(min(projection.shape)), np.arange(min(projection.shape)), {})
    pre_ids, post_ids = _ids(projection)
    pre = End("pre", pre_ids.size, np.arange(pre_ids.size))
    post = pre if np.array_equal(pre_ids, post_ids) else End("post", post_ids.size, np.arange(post_ids.size))
    drawn = Block(pre, post, _seeded(rule, connector)).draw(projection.state.dt)
    is_kept = np.ones(drawn["pre"].size, bool)
    if "self_connections" in rule and "with_replacement" not in rule:
        is_kept = pre_ids[drawn["pre"]] != post_ids[drawn["post"]]
    return Pairs(drawn["pre"][is_kept], drawn["post"][is_kept], {})


def pairs_from(connector: Any, projection: Any) -> Pairs | None:
    """Those of a list, a file or a small world; None for any other connector."""
    if _is(connector, connectors.SmallWorldConnector):
        return _small_world(connector, projection)
    if _is(connector, connectors.FromFileConnector) and not connector.distributed:
        names = [
            name
            for name in connector.file.get_metadata().get("columns", ("weight", "delay"))
            if name not in ("i", "j")
        ]
        return _listed(np.array(connector.file.read(), ndmin=2), names, projection)
    if _is(connector, connectors.FromListConnector):
        return _listed(connector.conn_list, connector.column_names, projection)
    return None


def _listed(rows: Array, names: list[str], projection: Any) -> Pairs:
    for name in set(names) - set(projection.synapse_type.get_parameter_names()):
        raise ValueError(f"{name} is not a parameter of {type(projection.synapse_type).__name__}")
    if rows.size == 0:
        return Pairs(np.empty(0, int), np.empty(0, int), {})
    if rows.shape[1] != len(names) + 2:
        raise errors.ConnectionError(
            f"the list has {rows.shape[1]} columns, and should have i, j, {', '.join(names)}"
        )
    for cells, size, end in zip(rows.T, projection.shape, ("source", "target"), strict=False):
        for wrong in cells[(cells < 0) | (cells >= size) | (cells % 1 != 0)][:1]:
            raise errors.ConnectionError(f"the {end} index {wrong:g} is not among the {size} cells")
    values = {name: column.astype(float) for name, column in zip(names, rows.T[2:], strict=True)}
    return Pairs(rows[:, 0].astype(int), rows[:, 1].astype(int), values)


def _small_world(connector: Any, projection: Any) -> Pairs:
    """Watts and Strogatz: joins cells that are near, and then moves each synapse's target by chance."""
    generator = np.random.default_rng(seed_from(connector.rng))
    radius = float(connector.d_expression.removeprefix("d < "))
    post_ids, places = _ids(projection)[1], projection.post.positions.T
    rows = []
    for cell, place in zip(projection.pre.all_cells, projection.pre.positions.T, strict=True):
        is_allowed = (post_ids != cell) | (connector.allow_self_connections is True)
        if connector.allow_self_connections == "NoMutual":
            is_allowed &= post_ids < cell
        near = np.flatnonzero((projection.space.distances(place, places) < radius) & is_allowed)
        if connector.n_connections is not None and near.size:
            near = generator.choice(
                near, connector.n_connections, replace=connector.n_connections > near.size
            )
        moves = generator.random(near.size) < connector.rewiring
        is_allowed[near[~moves]] = False
        free = np.flatnonzero(is_allowed)
        if free.size:
            near[moves] = generator.choice(free, moves.sum(), replace=moves.sum() > free.size)
        rows.append(near)
    return Pairs(np.repeat(np.arange(len(rows)), list(map(len, rows))), np.concatenate(rows), {})


def values_at(lazy: Any, pre: Array, post: Array) -> Any:
    """A lazy matrix at some pairs. It is evaluated column by column, as PyNN's connectors do."""
    if lazy.is_homogeneous:
        return float(lazy.evaluate(simplify=True))
    if not pre.size or isinstance(lazy.base_value, np.ndarray):
        return np.asarray(lazy[pre, post], float) if pre.size else np.empty(0)
    values, order = np.empty(pre.size), np.argsort(post, kind="stable")
    if isinstance(lazy.base_value, RandomDistribution):
        listed = LazyArray(lazy.base_value, shape=(pre.size,))
        listed.operations = lazy.operations
        values[order] = evaluated(listed, pre.size)
        return values
    for column in np.split(order, np.flatnonzero(np.diff(post[order])) + 1):
        values[column] = lazy[pre[column], int(post[column[0]])]
    return values
