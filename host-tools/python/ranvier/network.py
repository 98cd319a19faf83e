"""A network as its file declares it, and its compilation."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from . import _core, summaries
from ._core import BoardProfile, Image, InputError
from .arrays import Numbers, PathLike, is_sparse, whole
from .matrices import Matrices
from .models import Connection, Neuron
from .models.failures import keeping_tracebacks
from .models.loading import add_classes, is_model
from .tables import neuron_names, table_keys
from .units import declared_units, with_units

if TYPE_CHECKING:
    from typing_extensions import Self

Value: TypeAlias = Numbers | PathLike
Columns: TypeAlias = Mapping[str, Numbers] | Sequence[Sequence[str | float]]
Table: TypeAlias = dict[str, Any]
Shape: TypeAlias = int | Sequence[int]
PluginPath: TypeAlias = PathLike | Iterable[PathLike]

_SECTIONS = ("inputs", "populations", "connections", "operators", "probes")


class Network:
    """The tables of a network file, as plain dicts: `network.populations["hidden"]["vth"] = 20`.

    A value is a number, a bool, text, an array, a scipy.sparse matrix or the path of an array file. Nothing
    is checked against the plugins until the network is compiled.

    `overflow` is "stop", "saturate" or "wrap", for each population and connection without a key of that name.
    `dt` is the step in ms, for models in real units; by default 0.1. The attribute `keep_every` is the key of
    that name in a network file, or None.
    """

    def __init__(self, seed: int = 0, *, overflow: str = "stop", dt: float | None = None) -> None:
        self.seed = seed
        self.dt = dt
        self.keep_every: int | None = None
        self.overflow = overflow
        self.file: Path | None = None  # which messages name, and paths in text are relative to
        self.inputs: dict[str, Table] = {}
        self.populations: dict[str, Table] = {}
        self.connections: dict[str, Table] = {}
        self.operators: dict[str, Table] = {}
        self.probes: dict[str, Table] = {}
        self._text = ""  # of its file, whose comments `save` keeps
        self._lines: dict[tuple[str, str, str], tuple[int, object]] = {}

    def _heading(self) -> str:
        counts = [
            summaries.counted(len(getattr(self, each)), each[:-1])
            for each in _SECTIONS
            if getattr(self, each)
        ]
        return (
            "Network of "
            + (", ".join(counts) or "nothing")
            + ("" if self.dt is None else f"; dt = {self.dt} ms")
        )

    def __repr__(self) -> str:
        return f"<{self._heading()}>"

    def _repr_html_(self) -> str:
        return summaries.of_tables(self._heading(), {each: getattr(self, each) for each in _SECTIONS})

    @classmethod
    def load(cls, file: PathLike) -> Self:
        """Reads a network file. The array files that it names are read when it is compiled."""
        return cls._of(_core.Network.load(file))

    @classmethod
    def _of(cls, loaded: _core.Network) -> Self:
        network = cls(loaded.seed, dt=loaded.dt)
        network.overflow = loaded.overflow
        network.keep_every = loaded.keep_every
        network.file = Path(loaded.file).absolute()
        network._text = loaded.text
        for section in _SECTIONS:
            for name, declaration in getattr(loaded, section).items():
                table: Table = {}
                getattr(network, section)[name] = table
                network._lines[section, name, ""] = declaration.line, table
                for key, setting in declaration.settings.items():
                    table[key] = _plain(setting.value)
                    network._lines[section, name, key] = setting.line, table[key]
        return network

    def save(self, file: PathLike, *, plugin_path: PluginPath = ()) -> None:
        """Writes a network file, with its large arrays beside it. A loaded one keeps its comments."""
        self._declared(_plugins(plugin_path)).save(file)

    def add_input(self, name: str, shape: Shape, /, **keys: Value) -> Table:
        """Adds an input, with the keys of an input in a file, such as `graded`. Returns its table."""
        return self._add("inputs", name, {"shape": np.atleast_1d(shape).tolist()}, keys)

    def add_population(self, name: str, model: str | type[Neuron], shape: Shape, /, **keys: Value) -> Table:
        """Adds neurons of a class, or of a model that `ranvier plugins` lists. Returns their table."""
        return self._add("populations", name, {"model": model, "shape": np.atleast_1d(shape).tolist()}, keys)

    def connect(
        self,
        name: str,
        type: str | type[Connection],
        source: str | None,
        target: str,
        /,
        **keys: Value | Columns,
    ) -> Table:
        """Adds a connection to a population, or to "POPULATION.DA". Returns its table.

        Either end may have a slice, as in "cells[0:800]". The key `table` takes a file, a data frame, a dict
        of columns, a structured array or a list of rows.

        Matrices are [post, pre]. A type with the keys `pre` and `post`, such as "sparse", gets a scipy.sparse
        matrix of weights as lists, with a synapse for each stored entry. Any other type gets it filled with
        zeros, and is refused if those would learn.
        """
        ends = {"to": target} if source is None else {"from": source, "to": target}
        return self._add("connections", name, {"type": type, **ends}, keys)

    def add_operator(self, name: str, op: str, /, *operands: str, **keys: Value) -> Table:
        """Adds an operator on inputs, populations, operators or "OPERATOR.FIELD". Returns its table."""
        reads = {"from": list(operands)} if operands else {}
        return self._add("operators", name, {"op": op, **reads}, keys)

    def add_probe(self, name: str, target: str, /, **keys: Value) -> Table:
        """Records a target such as "hidden.v", with the keys of a probe in a file. Returns its table."""
        return self._add("probes", name, {"target": target}, keys)

    def _add(self, section: str, name: str, leading: Table, keys: Table) -> Table:
        tables: dict[str, Table] = getattr(self, section)
        if name in tables:
            raise InputError(f"{section}.{name}: it is already declared")
        for key in leading.keys() & keys.keys():
            raise InputError(f"{section}.{name}.{key}: it is given twice")
        tables[name] = leading | keys
        return tables[name]

    def _line(self, section: str, name: str, key: str, value: object) -> int:
        line, loaded = self._lines.get((section, name, key), (0, None))
        return line if value is loaded else 0

    def _classes(self) -> list[Any]:
        tables = *self.populations.values(), *self.connections.values()
        return [value for table in tables for value in table.values() if is_model(value)]

    def _declared(self, plugins: _core.Plugins) -> _core.Network:
        declared = _core.Network()
        declared.seed = whole("the seed", self.seed, 0, 2**63 - 1)
        declared.overflow = str(self.overflow)
        declared.text = self._text
        declared.dt = self.dt
        if self.keep_every is not None:
            declared.keep_every = whole("keep_every", self.keep_every, 1, 2**32 - 1)
        add_classes(plugins, self._classes())
        if self.file is not None:
            declared.file = self.file
        matrices: dict[str, Matrices] = {}
        for section in _SECTIONS:
            declarations = {}
            for name, given in getattr(self, section).items():
                declaration = declarations[name] = _core.Declaration()
                declaration.line = self._line(section, name, "", given)
                table = {key: value.model_name if is_model(value) else value for key, value in given.items()}
                keys = _with_tables(section, name, table, plugins)
                if section == "connections" and any(map(is_sparse, table.values())):
                    try:
                        matrices[name] = Matrices(table)
                        keys = self._taken_form(table, matrices[name], plugins)
                    except InputError as error:
                        raise InputError(f"connections.{name}.{error}") from None
                    if not matrices[name].may_gain_synapses(is_filled=keys is table):
                        del matrices[name]
                declaration.settings = {key: self._setting(section, name, key, keys[key]) for key in keys}
            setattr(declared, section, declarations)
        self._require_no_absent_synapse_learns(declared, matrices, plugins)
        return declared

    def _require_no_absent_synapse_learns(
        self, declared: _core.Network, matrices: dict[str, Matrices], plugins: _core.Plugins
    ) -> None:
        if not matrices:
            return
        for name, pairs in declared.plastic_pairs(list(matrices), plugins).items():
            if (absent := pairs - matrices[name].stored_pairs()) > 0:
                kind = self.connections[name]["type"]
                raise InputError(
                    f"connections.{name}.{matrices[name].key}: {absent} pairs that the sparse matrix leaves "
                    f"out would get synapses of '{getattr(kind, 'model_name', kind)}', which learn; give "
                    "toarray() if they should, and otherwise a type that takes the lists 'pre' and 'post'"
                )

    def _setting(self, section: str, name: str, key: str, value: object) -> _core.Setting:
        line = self._line(section, name, key, value)
        if isinstance(value, os.PathLike):
            value = str(Path(value).absolute())
        elif isinstance(value, np.generic):
            value = value.item()
        elif isinstance(value, range) and key == "rows" and value.step == 1:
            value = [value.start, value.stop]
        try:
            return _core.Setting(value, line)
        except InputError as error:
            raise InputError(f"{section}.{name}.{key}: {error}") from None

    def _taken_form(self, table: Table, matrices: Matrices, plugins: _core.Plugins) -> Table:
        """Lists, or the table itself, whose sparse matrices are then filled in."""
        is_required = plugins.connection_keys(str(table.get("type")))
        if is_required is None:  # the plugin is not at hand, so saving must assume
            is_required = {"pre": False, "post": False}
        takes_lists = {"pre", "post"} <= is_required.keys()
        if takes_lists:
            shape = self._size(table, "to"), self._size(table, "from")
            for key, matrix in table.items():
                if is_sparse(matrix) and matrix.shape != shape:
                    raise InputError(
                        f"{key}: its shape is {list(matrix.shape)}, but [post, pre] is {list(shape)}"
                    )
                if is_sparse(matrix) and ("pre" in table or "post" in table):
                    raise InputError(f"{key}: a sparse matrix takes the place of the lists 'pre' and 'post'")
        if matrices.is_full or not takes_lists:
            matrices.require_one_entry_a_pair()
        if takes_lists and (is_required["pre"] or not matrices.is_full):
            return matrices.as_lists(shape)
        return table

    def _size(self, table: Table, end: str) -> int:
        group = str(table.get(end)).split(".")[0]
        rows = slice(None)
        sliced = re.fullmatch(r"(.*)\[([-\d: ]+)\]", group)
        if sliced and not any(group in tables for tables in (self.inputs, self.populations, self.operators)):
            group, rows = sliced[1], _as_slice(end, sliced[2])
        if group in self.operators:  # whose size only its plugin knows
            return next(value.shape[-1] for value in table.values() if is_sparse(value))
        for tables in (self.inputs, self.populations):
            if "shape" in tables.get(group, {}):
                first, *others = np.atleast_1d(tables[group]["shape"]).astype(int).tolist()
                return len(range(first)[rows]) * math.prod(others)
        raise InputError(f"{end}: the network has no input or population '{group}'")


def _as_slice(end: str, text: str) -> slice:
    try:
        parts = [int(part) if part.strip() else None for part in text.split(":")]
        if len(parts) == 1:
            return slice(int(text), int(text) + 1 or None)
        if len(parts) <= 3 and parts[2:] != [0]:
            return slice(*parts)
    except ValueError:
        pass
    raise InputError(f"{end}: '[{text}]' is no slice; write [first:end], [first:end:step] or [index]")


def _with_tables(section: str, name: str, table: Table, plugins: _core.Plugins) -> Table:
    """The same table, or a copy in which `table` or `names` has a form that the runtime takes."""
    key = "table" if section == "connections" else "names"
    if key not in table or section in ("operators", "probes"):
        return table
    try:
        if key == "names":
            return table | {key: neuron_names(table[key])}
        known = plugins.connection_keys(str(table.get("type")))
        if known is not None and not {"columns", "self_connections"} <= known.keys():
            return table  # the plugin has its own key of that name
        keys = table_keys(table[key])
        if "columns" in keys and "columns" in table:
            raise InputError("it names its own columns, so leave out the key 'columns'")
        return table | keys
    except InputError as error:
        raise InputError(f"{section}.{name}.{key}: {error}") from None


def _plain(value: object) -> object:
    """A file's numbers come as doubles. Whole ones become integers, and short lists stay lists."""
    if not isinstance(value, np.ndarray):
        return value
    if np.all((value == np.trunc(value)) & (abs(value) < 2**53)):
        value = value.astype(np.int64)
    return value.tolist() if value.ndim <= 1 and value.size <= 8 else value


def as_paths(path: PluginPath) -> list[PathLike]:
    return [path] if isinstance(path, str | os.PathLike) else list(path)


def _plugins(path: PluginPath) -> _core.Plugins:
    return _core.Plugins(as_paths(path))


Source: TypeAlias = Network | Image | PathLike


Profile: TypeAlias = BoardProfile | PathLike


def compile(
    network: Network | PathLike, board: Profile = "emulator", *, plugin_path: PluginPath = ()
) -> Image:
    """Compiles a network or its file for a board profile, which may be given by its name or its file.

    `plugin_path` adds folders, libraries or .py files of plugins.
    """
    with keeping_tracebacks():
        plugins = _plugins(plugin_path)
        profile = board if isinstance(board, BoardProfile) else BoardProfile.load(board)
        declared = _declare(network, plugins)
        return with_units(_core.compile(declared, plugins, profile), declared_units(declared))


def _declare(network: Network | PathLike, plugins: _core.Plugins) -> _core.Network:
    return network._declared(plugins) if isinstance(network, Network) else _core.Network.load(network)


def obtain_image(source: Source, target: Profile | _core.Device, plugin_path: PluginPath) -> Image:
    """If the target is a device of many ranks, each rank wires only its shard, unless a model is a class."""
    if isinstance(source, Image):
        return source
    if not isinstance(source, Network) and _core.is_image(source):
        return Image.load(source)
    if not isinstance(target, _core.Device):
        return compile(source, target, plugin_path=plugin_path)
    if isinstance(source, Network) and source._classes():  # which the other ranks may not have
        return compile(source, target.profile(), plugin_path=plugin_path)
    with keeping_tracebacks():
        declared = _declare(source, _plugins(plugin_path))
        return with_units(target.compile(declared), declared_units(declared))


def title_of(source: Source | None) -> str:
    """The name of its file, if it has one."""
    file = source.file if isinstance(source, Network) else source
    return Path(file).name if isinstance(file, str | os.PathLike) else ""
