"""Builds one population or connection from its class. The C++ SDK calls back into this as it goes."""

import inspect
from collections.abc import Callable
from typing import Any, cast

from .. import _sdk
from .failures import described
from .hooks import Hook, Step
from .members import Constant, Member
from .model import Connection, Model, Neuron, attributes
from .passes import POST_FIRED, PRE_FIRED, Declared, Reference, declared
from .recording import ModelError, recording
from .slips import call_without_host_draws, refuse_idle_methods
from .synapses import Connectivity, Delay, Field, Row
from .values import Value, as_dtype, as_integer, as_real, dtype_of
from .variables import Parameter, SourceState, State, Stored, Variable


class Build:
    """One instance of a model's class, with its own members. Without a request, it only declares its keys."""

    def __init__(self, cls: type[Model]) -> None:
        self.is_connection = issubclass(cls, Connection)
        self.sdk: Any = _sdk.Connection(self) if self.is_connection else _sdk.Neuron(self)
        self.model = cast(Any, cls.__new__(cls))
        vars(self.model)["_build"] = self
        self.is_preparing = False
        self.connectivity: _sdk.Connectivity | None = None
        self.members: dict[str, Member] = {}
        self._request: _sdk.Request | None = None
        self._hook: str | None = None  # that is running, for messages
        self._method: object = None
        self._delivers_spikes = True

        refuse_idle_methods(cls, attributes(cls), self.is_connection)
        members = {name: each for name, each in attributes(cls).items() if isinstance(each, Member)}
        self.has_wiring_rules = (
            self.is_connection and not self._overrides("row") and self.model.rows != "none"
        )
        if self.has_wiring_rules and not any(isinstance(each, Connectivity) for each in members.values()):
            members = {":connectivity": Connectivity()} | members
        for attribute, member in members.items():
            self.members[attribute] = member.bound_to(self)
        self.fields = {name: each for name, each in self.members.items() if isinstance(each, Field)}
        self.model.__init__()

    def run(self, request: _sdk.Request) -> bool:
        """Declares the object to the host, or gives it the cause of a refusal."""
        self._request = request
        try:
            if self.is_connection:
                self.sdk.set_rows("none" if self.model.rows == "none" else "indexed")
            self.sdk.build(request)
        except BaseException as error:
            request.fail(*described(error, self._hook, _origin(self._method if self._hook else None)))
            self.release()
        return self._request is not None

    def release(self) -> None:
        self._request = None

    @property
    def request(self) -> _sdk.Request:
        if self._request is None:
            raise ModelError("a model knows its network only from prepare on, and while that is compiled")
        return self._request

    def require_built(self) -> None:
        _ = self.request

    def require_connection(self, member: Member) -> None:
        if not self.is_connection:
            raise ModelError(
                f"'{member.attribute}' is a {type(member).__name__}, which only a connection has"
            )

    def is_given(self, key: str) -> bool:
        self.require_built()
        for member in self.members.values():
            if member.name == key and (found := getattr(member, "key", None)) is not None:
                return bool(found.given())
        raise ModelError(f"it has no key '{key}'")

    def delivered_field(self) -> Variable:
        fields = [each for each in self.fields.values() if each.exists and not isinstance(each, Delay)]
        if not fields:
            raise ModelError(
                "it has no field to deliver. Declare one, as in `weights = Field()`, or override weight"
            )
        named = [each for name in ("weights", "weight", "w") for each in fields if each.name == name]
        return Variable((named or fields)[0])

    def require_stated_weight(self) -> None:
        """A connection that feeds its DA from a pass seldom wants its spikes delivered too."""
        if self.model.rows != "none" and not self._overrides("weight"):
            field = self.delivered_field().member.name
            raise ModelError(
                f"it adds to the DA, and each spike would also deliver '{field}'. "
                "Say what a spike delivers with a method `weight(self)`, which returns 0 for nothing"
            )

    def _overrides(self, method: str) -> bool:
        return getattr(type(self.model), method) is not getattr(Connection, method)

    # The SDK calls `prepare`, `step`, `programs` and `row`.

    def prepare(self) -> None:
        for member in self.members.values():
            member.take_keys()
        self.is_preparing, self._hook, self._method = True, "prepare", self.model.prepare
        self.model.prepare()
        self.is_preparing = False
        if self.is_connection:
            self._prepare_connection()
        for member in self.members.values():
            member.settle()
        self.sdk.set_checks_overflow(bool(self.model.checks_overflow))
        self._hook = None

    def _prepare_connection(self) -> None:
        model = self.model
        if model.rows not in (None, "indexed", "dense", "none"):
            raise ModelError(f'`rows` is {model.rows!r}, and must be "indexed", "dense" or "none"')
        self._row_length = model.post.size if model.rows == "dense" else None
        if model.kernel is not None:
            if self.has_wiring_rules:
                raise ModelError("it has a kernel, and so must override row")
            self.sdk.set_kernel([*model.kernel.x, *model.kernel.y, *model.kernel[2:], 0])
            self._row_length = model.kernel.target_channels // model.kernel.groups
        elif model.rows is not None or not self.has_wiring_rules:
            self.sdk.set_rows(model.rows or "indexed")
        self.sdk.configure(
            bool(model.graded),
            bool(model.ignores_payloads),
            int(model.capacity),
            self.connectivity if self.has_wiring_rules else None,
        )
        self._passes = [(method, declared(method)) for method in model.passes()]
        for method, note in self._passes:
            if note is None:
                raise ModelError(f"passes() gives {method!r}, which has no decorator such as @for_synapses")
            for side, name, kind in (
                ("source_flag", PRE_FIRED, SourceState),
                ("target_flag", POST_FIRED, State),
            ):
                if note.schedule.get(side) == name and name not in self.members:
                    self.members[name] = kind(dtype=int, kept="hidden", name=name).bound_to(self)

    def _recorded(
        self,
        noun: str,
        method: Callable[..., Any],
        hook: Callable[..., Hook] | None,
        result: Callable[[Any], Any] | None,
    ) -> Callable[..., Any]:
        """Wraps a model's function for the SDK. `result` converts what it must return."""
        name = getattr(method, "__name__", noun)
        noun = noun if name in (noun, "<lambda>") else f"{noun} '{name}'"

        def record(*given: Any) -> Any:
            self._hook, self._method = noun, method
            with recording(noun) as current:
                arguments = [hook(*given, current, self.model)] if hook else [*map(Value, given)]
                if result is None:
                    current.pass_ = arguments[0]
                returned = call_without_host_draws(method, self.model, *arguments)
                if (returned is None) != (result is None):
                    raise ModelError(
                        "it returns nothing" if result else "it returns a value, which nothing would use"
                    )
                converted = result and result(returned)
            self._hook = None
            return converted

        return record

    def step(self, s: object) -> None:
        if type(self.model).step is Neuron.step:
            raise ModelError("it has no method step(self, s)")
        self._recorded("step", type(self.model).step, Step, None)(s)

    def _add_delivery(self, p: _sdk.Programs) -> None:
        cls, dtypes = type(self.model), []

        def convert(result: Any) -> Any:
            dtypes.append(dtype_of(result))
            self._delivers_spikes &= isinstance(result, Value) or result != 0
            return as_real(result) if dtypes[-1] is float else as_integer(result)

        p.weight(self._recorded("weight", cls.weight, None, convert), _sdk.SourceLine(*_origin(cls.weight)))
        if self._overrides("finish"):
            finish = self._recorded("finish", cls.finish, None, convert)
            p.finish(finish, dtypes[0] is float, _sdk.SourceLine(*_origin(cls.finish)))

    def programs(self, p: _sdk.Programs) -> None:
        if self.model.rows != "none":
            self._add_delivery(p)
        for name, add in ((PRE_FIRED, p.sources), (POST_FIRED, p.targets)):
            if isinstance(flag := self.members.get(name), State):
                line = next(note.line for _, note in self._passes if note and name in note.schedule.values())
                add(_sdk.Schedule(True, 1, 1, None, None, None), _keeping_spikes(flag, line), line)
        for method, note in self._passes:
            assert note is not None
            self._hook, self._method = note.noun, method
            self._add(p, method, note)
        self._hook = None
        if not self._delivers_spikes and not any(
            note and note.kind == "arrivals" for _, note in self._passes
        ):
            for field in self.fields.values():
                if isinstance(field, Delay) and field.exists and field.max > 0 and not field.is_read:
                    raise ModelError(
                        f"'{field.name}' delays only spikes, and it delivers none. To delay a sum, keep the "
                        "source's past in a SourceState with a width, and index that by the delay"
                    )

    def _add(self, p: _sdk.Programs, method: Callable[..., Any], note: Declared) -> None:
        if note.kind == "view":
            computed = self._recorded(note.noun, method, None, lambda result: as_integer(result, "a view"))
            return p.view(method.__name__, computed, note.line)
        schedule = self._schedule(note.schedule)
        if note.result is None:
            getattr(p, note.kind)(schedule, self._recorded(note.noun, method, note.hook, None), note.line)
            return None
        result = self._member(note.result)
        if not isinstance(result, State | Field) or result.width != 1 or result.dtype is bool:
            raise ModelError(
                f"its result '{result.name}' must be one number in a State, a SourceState or a Field"
            )
        term = self._recorded(
            note.noun, method, note.hook, lambda each: as_dtype(result.dtype, each, f"'{result.name}'")
        )
        return p.reduce(note.kind, result.sdk, schedule, term, note.line)

    def _member(self, reference: Reference) -> Member:
        name = reference if isinstance(reference, str) else reference.attribute
        if name not in self.members:
            raise ModelError(f"it names '{name}', which is not a member of {type(self.model).__name__}")
        return self.members[name]

    def _schedule(self, given: dict[str, Any]) -> _sdk.Schedule:
        def number(option: str, default: int) -> int:
            value = given.get(option, default)
            if isinstance(value, Member | str):
                key = self._member(value)
                value = key.read() if isinstance(key, Constant | Parameter) else None
            if not isinstance(value, int | float) or value % 1 != 0 or not default <= value < 2**31:
                raise ModelError(
                    f"its {option} must be a whole number from {default}, or a Constant that is one"
                )
            return int(value)

        def variable(option: str) -> Any:
            member = self._member(given[option]) if option in given else None
            if member is not None and not (
                isinstance(member, Stored) and isinstance(member.sdk, _sdk.Variable)
            ):
                raise ModelError(
                    f"its {option} '{member.name}' must be a variable whose dtype is bool or int"
                )
            return getattr(member, "sdk", None)

        flags = map(variable, ("gate", "source_flag", "target_flag"))
        return _sdk.Schedule(number("early", 0) != 0, number("period", 1), number("repeat", 1), *flags)

    def row(self, source: int, sink: _sdk.Row) -> str | None:
        """[any thread] Returns what is wrong, if anything is."""
        try:
            row = self.model.row(source)
            if not isinstance(row, Row):
                raise ModelError(f"it returns {row!r:.40}, and must return a Row")
            row.send(sink, self.fields, self._row_length)
        except BaseException as error:
            return described(error, "row", _origin(self.model.row))[1]
        return None


def _origin(method: Any) -> tuple[str, int]:
    code = getattr(inspect.unwrap(method), "__code__", None)
    return ("", 0) if code is None else (code.co_filename, code.co_firstlineno)


def _keeping_spikes(flag: State, line: _sdk.SourceLine) -> Callable[[Any], None]:
    return lambda s: flag.sdk.store(s, s.payload(), line)
