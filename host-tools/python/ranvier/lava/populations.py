"""A neuron process as a population, and the relays that stand where Lava has no neuron."""

from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import models as rm
from .._core import InputError
from ..network import Network
from ..session import Session
from .channels import Array
from .graph import Node
from .neurons import DYNAMICS, Dynamics
from .resets import Reset
from .signals import Clock, Emitter, Kind, Signal


@dataclass(eq=False, kw_only=True)
class Population(Emitter):
    dynamics: Dynamics
    node: Node | None = None
    dtypes: dict[str, np.dtype[Any]]  # in which Lava adds up each input port
    latched: dict[str, type] = field(default_factory=dict)  # DAs that only a learning rule reads, as NAME
    extra: dict[str, Array] = field(default_factory=dict)  # for a port, [steps, size] to add in those to come
    resets: list[Reset] = field(default_factory=list)
    _keys: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, node: Node) -> "Population":
        dynamics = DYNAMICS[type(node.model)]
        ports = [*dynamics.inputs.split(), *dynamics.outputs.split()]
        shape = max((getattr(node.model, port).shape for port in ports), key=np.prod)
        dtypes = {port: node.dtype_at(port) for port in dynamics.inputs.split()}
        return cls(
            node.name, tuple(map(int, shape)), dynamics.kind, dynamics=dynamics, node=node, dtypes=dtypes
        )

    @classmethod
    def relay(cls, name: str, shape: tuple[int, ...], dtype: np.dtype[Any], number: type) -> "Population":
        """One that sends what it gets."""
        dynamics = Dynamics(lambda n: setattr(n, "s_out", n.a_in), number)
        return cls(name, tuple(map(int, shape)), Kind.of(number), dynamics=dynamics, dtypes={"a_in": dtype})

    @property
    def states(self) -> list[str]:
        return self.dynamics.states.split()

    @property
    def truncates(self) -> bool:
        """Lava truncates a port's sum, which a wire can do only if it brings all of that."""
        return self.dynamics.truncates and self.node is not None and len(self.node.inputs) == 1

    @property
    def _remainders(self) -> list[str]:
        return [f"{name}_remainder" for name in self.dynamics.summed.split()]

    def number_at(self, port: str) -> type:
        return self.latched.get(port.removesuffix("_in"), self.dynamics.number)

    def signal(self, port: str) -> Signal | None:
        outputs = self.dynamics.outputs.split()
        return Signal(self, None if port == outputs[0] else port) if port in outputs else None

    def _number(self, member: str) -> type:
        return int if member in self.dynamics.integers.split() else self.dynamics.number

    def _value(self, member: str) -> Any:
        """What Lava's model holds, as one number or one for each neuron."""
        assert self.node is not None
        if member.endswith("_is_wide"):
            return int(np.asarray(getattr(self.node.model, member.removesuffix("_is_wide"))).itemsize == 8)
        value = np.asarray(getattr(self.node.model, member.removesuffix("_imag")))
        value = value.imag if member.endswith("_imag") else value.real
        if "vth" in member or member in ("uth", "theta", "theta_0"):  # which may be out of all reach
            greatest = 2**31 - 1 if self.dynamics.number is int else float(np.finfo(np.float32).max)
            value = np.asarray(np.clip(value, -greatest, greatest))
        if value.size == 1:
            return value.item() + 0
        return np.broadcast_to(value, self.shape).astype(float)

    def _current_keys(self) -> dict[str, Any]:
        if self.node is not None and self.dynamics.derive is not None:
            try:
                self.dynamics.derive(self.node.model)
            except TypeError as error:
                self.node.refuse(f"its fixed-point model takes only integers, as in Lava: {error}")
        members = [*self.dynamics.parameters.split(), *self.dynamics.constants.split()]
        return {member: self._value(member) for member in members}

    def declare(self, network: Network, clock: Clock) -> None:
        self._keys = self._current_keys()
        keys = {member: self._keys[member] for member in self.dynamics.parameters.split()}
        keys |= {member: self._value(member) for member in self.states}
        if self.dynamics.allows_infinity:
            keys["overflow"] = "wrap"
        network.add_population(self.name, self._model(clock), self.shape, **keys)

    def _model(self, clock: Clock) -> type[rm.Neuron]:
        dynamics = self.dynamics
        members: dict[str, Any] = {"checks_overflow": dynamics.number is int}
        members |= {port: rm.Dendrite(dtype=dynamics.number) for port in dynamics.inputs.split()}
        members |= {f"{port}_extra": rm.State(dtype=dynamics.number) for port in self.extra}
        members |= {name: rm.State(dtype=self._number(name)) for name in (*self.states, *self._remainders)}
        members |= {name: rm.Live(dtype=dynamics.number) for name in dynamics.parameters.split()}
        members |= {port: rm.State(dtype=int) for port in dynamics.outputs.split()[1:]}
        for name, number in self.latched.items():
            members |= {f"{name}_in": rm.Dendrite(dtype=number), name: rm.State(dtype=number)}
        if self.depth:
            members["sent"] = rm.State(dtype=int, width=self.depth)
        members["step"] = lambda model, s: self._step(model, s, clock)
        return type(f"lava_{self.name}", (rm.Neuron,), members)

    def _step(self, model: Any, s: Any, clock: Clock) -> None:
        dynamics, is_active = self.dynamics, clock.at(s, self.phase)
        receives = clock.at(s, clock.phases) if dynamics.sends_first else is_active

        def store(name: str, value: Any) -> None:
            setattr(model, name, rm.where(receives, value, getattr(model, name)))

        n = SimpleNamespace(lanes=s, size=self.size, dtypes=self.dtypes, time=partial(clock.time, s))
        n.position = partial(clock.position, s)
        for name in dynamics.constants.split():
            setattr(n, name, int(self._keys[name]))
        for name in (*self.states, *self._remainders, *dynamics.parameters.split()):
            setattr(n, name, getattr(model, name))
        for port, dtype in self.dtypes.items():
            total = getattr(model, port)
            if port in self.extra:
                total = total + getattr(model, f"{port}_extra")
                store(f"{port}_extra", 0)
            if dtype.kind == "b":
                total = (total != 0) * dynamics.number(1)
            elif dtype.kind in "iu" and dtype.itemsize < 4 and dynamics.number is int:
                total = (
                    rm.wrap(total, 8 * dtype.itemsize) if dtype.kind == "i" else total & np.iinfo(dtype).max
                )
            setattr(n, port, total)

        dynamics.update(n)
        for reset in self.resets:
            is_due = reset.is_due(clock, s)
            for suffix, value in (("", reset.value), ("_imag", 0), ("_remainder", 0), ("_is_wide", 1)):
                if hasattr(n, name := reset.state + suffix):
                    setattr(n, name, rm.where(is_due, value, getattr(n, name)))

        outputs = dynamics.outputs.split()
        for name in (*self.states, *self._remainders, *outputs[1:]):
            store(name, getattr(n, name))
        for name in self.latched:
            setattr(model, name, getattr(model, f"{name}_in"))
        if not outputs:
            return
        payload = getattr(n, outputs[0])
        if self.kind is Kind.REAL:
            payload = rm.where(payload == 0, 0, rm.to_bits(payload))  # since -0 is no spike either
        if self.kind is Kind.BINARY:
            s.spike(is_active & payload)
        else:
            s.emit(rm.where(is_active, payload, 0))
        if self.depth == 1:
            store("sent", payload)
        elif self.depth:
            slot = clock.position(s, self.depth)
            model.sent[slot] = rm.where(is_active, payload, model.sent[slot])

    def last_sent(self, session: Session, time: int, count: int) -> list[Array]:
        """Its messages of the steps up to `time`, oldest first."""
        ring = self.kind.decode(session.get(f"{self.name}.sent")).reshape(self.size, self.depth)
        return [ring[:, step % self.depth] for step in range(time - count + 1, time + 1)]

    def add_extra(self, port: str, steps: Array) -> None:
        """Adds [steps, size] to what a port gets in the next steps."""
        held = self.extra[port]
        total = np.zeros((max(len(held), len(steps)), self.size))
        total[: len(held)] += held
        total[: len(steps)] += steps
        self.extra[port] = total[: np.flatnonzero(total.any(axis=1)).max(initial=-1) + 1]

    def give_extra(self, session: Session) -> bool:
        """Before a step: writes what is due in it. Says whether there is more for the next."""
        for port, steps in self.extra.items():
            if len(steps):
                due = steps[0] if self.dynamics.number is float else steps[0].astype(int).astype(np.int32)
                session.set(f"{self.name}.{port}_extra", due.reshape(self.shape))
                self.extra[port] = steps[1:]
        return any(map(len, self.extra.values()))

    def probe(self, var: str) -> str | None:
        return f"{self.name}.{var}" if var in self.states else None

    def pull(self, session: Session, var: str, time: int) -> None:
        """Brings Lava's model up to date."""
        if self.node is None or var not in self.states or var.endswith(("_imag", "_is_wide")):
            return
        value: Array = session.get(f"{self.name}.{var}")
        value = value.astype(float) if self._number(var) is float else value
        if f"{var}_imag" in self.states:
            value = value + 1j * session.get(f"{self.name}.{var}_imag")
        if f"{var}_is_wide" in self.states:
            value = value.astype(np.int64 if session.get(f"{self.name}.{var}_is_wide").any() else np.int32)
        shape = getattr(getattr(self.node.process, var, None), "shape", self.shape)
        setattr(self.node.model, var, value.ravel()[: np.prod(shape)].reshape(shape))

    def pull_all(self, session: Session, time: int, but: str = "") -> None:
        for var in self.states:
            if var != but:
                self.pull(session, var, time)

    def before_write(self, session: Session, var: str, time: int) -> None:
        self.pull(session, var, time)

    def push(self, session: Session, var: str) -> bool:
        """Writes a change of Lava's model. Gives False if that needs another network."""
        assert self.node is not None
        keys = self._current_keys()
        changed = [name for name, value in keys.items() if not np.array_equal(value, self._keys[name])]
        constants = self.dynamics.constants.split()
        if any(name in constants or np.ndim(keys[name]) != np.ndim(self._keys[name]) for name in changed):
            return False
        for name in changed:
            session.set(f"{self.name}.{name}", keys[name])
            self._keys[name] = keys[name]
        for name in {var, f"{var}_imag", f"{var}_is_wide"}.intersection(self.states):
            session.set(f"{self.name}.{name}", self._value(name))
        if f"{var}_remainder" in self._remainders:
            session.set(f"{self.name}.{var}_remainder", 0)
        return True


def check_write(node: Node, var: str, before: Any) -> None:
    """Refuses a write that Lava's fixed-point neurons would drop, or that would change their arithmetic."""
    dynamics, value = DYNAMICS.get(type(node.model)), getattr(node.model, var)
    if dynamics is None or dynamics.number is float:
        return
    if f"effective_{var}" in dynamics.parameters.split() and np.any(value != before):
        raise InputError(
            f"'{var}' of {node} cannot change, since Lava's fixed-point model keeps the threshold of its "
            "first step; give it when the process is made"
        )
    if var in dynamics.states.split():
        dtype = np.asarray(value).dtype
        if np.any(value % 1) or dtype.itemsize < min(4, np.asarray(before).itemsize):
            raise InputError(
                f"'{var}' of {node} takes whole numbers in a type of 32 or 64 bits, not this {dtype}"
            )
