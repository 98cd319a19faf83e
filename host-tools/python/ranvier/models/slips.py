"""Refuses what is valid Python, but would silently not do what a model's author meant."""

import inspect
import random
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import numpy as np

from .passes import declared
from .recording import ModelError


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(
        *(_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    )


def _names_used_by(thing: Any) -> set[str]:
    code = getattr(inspect.unwrap(thing), "__code__", None)
    return set() if code is None else _names_in(code)


def refuse_idle_methods(cls: type, attributes: Mapping[str, object], is_connection: bool) -> None:
    """Refuses a method that is written as a hook, and that nothing would run."""
    for name, method in attributes.items():
        if not inspect.isfunction(method):
            continue
        if declared(method):
            if not is_connection:
                raise ModelError(
                    f"'{name}' is a pass, which only a connection has. A neuron does all in step"
                )
            continue
        is_hook_like = list(inspect.signature(method).parameters)[1:] == ["s"] and not name.startswith("_")
        if not is_hook_like or (name == "step" and not is_connection):
            continue
        others = [each for base in cls.__mro__ for key, each in vars(base).items() if key != name]
        if not any(name in _names_used_by(each) for each in others):
            remedy = "Give it a decorator, such as @for_synapses" if is_connection else "Call it from step"
            raise ModelError(f"nothing runs its method '{name}'. {remedy}, or begin its name with _")


def _generators() -> tuple[object, ...]:
    state: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), state[1].tobytes(), state[2:]


def call_without_host_draws(method: Callable[..., Any], *arguments: Any) -> Any:
    """A hook runs once, so a number that Python draws in it would be a constant."""
    before = _generators()
    returned = method(*arguments)
    # Another thread may draw too, so the hook must also name a generator.
    if "random" in _names_used_by(method) and _generators() != before:
        raise ModelError(
            "it draws a random number in Python, which would be the same for every neuron and step. Use "
            "s.uniform() or s.normal()"
        )
    return returned
