"""The length of a network's step and the units of its variables, which an image's bytes do not hold."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from . import _core
from ._core import Image, InputError
from .models.loading import registered
from .models.members import Numeric
from .models.model import attributes

_DEFAULT_DT = 0.1
# The built-in neurons in real units, each with the unit of its weights.
_WEIGHTS = {
    "if_curr_delta": "mV",
    "if_curr_exp": "nA",
    "if_curr_alpha": "nA",
    "if_cond_delta": "µS ms",
    "if_cond_exp": "µS",
    "if_cond_alpha": "µS",
    "adex_cond_exp": "µS",
    "adex_cond_alpha": "µS",
    "izhikevich_delta": "mV",
    "hh_cond_exp": "µS",
}
_VARIABLES = {"v": "mV", "isyn_exc": "nA", "isyn_inh": "nA", "gsyn_exc": "µS", "gsyn_inh": "µS"}
_VARIABLES |= {"w": "nA", "u": "mV/ms"}
_REAL_SYNAPSES = ("static_synapse", "tsodyks_markram", "pair_stdp")
# These count in fixed point, and have a key `dt` of their own.
_FIXED_POINT = {"cuba_lif": ("v", "ge", "gi"), "exp_lif": ("v", "i")}


@dataclass(frozen=True)
class Units:
    dt: float | None = None
    of_targets: dict[str, str] = field(default_factory=dict)  # by names such as "cells.v"


def checked_dt(dt: float | None) -> float | None:
    if dt is not None and not 0 < dt < float("inf"):
        raise InputError(f"dt is {dt}, and must be the length of a step in ms, above 0")
    return None if dt is None else float(dt)


def units_of(image: Image) -> Units:
    units: Units = vars(image).get("_units", Units())
    return units


def with_units(image: Image, units: Units) -> Image:
    vars(image)["_units"] = units
    return image


def _value(declaration: _core.Declaration, key: str, default: object = "") -> object:
    setting = declaration.settings.get(key)
    return default if setting is None else setting.value


def _members(model: str) -> dict[str, Numeric]:
    """Those of a model in Python, by the names that users see."""
    found = attributes(registered[model]) if model in registered else {}
    return {each.name: each for each in found.values() if isinstance(each, Numeric)}


def _own_units(model: str) -> dict[str, str]:
    if model in _WEIGHTS:
        return _VARIABLES
    if model in _FIXED_POINT:
        return dict.fromkeys(_FIXED_POINT[model], "2^-16 mV")
    return {name: member.unit for name, member in _members(model).items() if member.unit}


def _is_in_real_units(model: str) -> bool:
    is_real = any(member.dtype is float for member in _members(model).values())
    return is_real or model in _WEIGHTS or model == "poisson_source"


def declared_units(network: _core.Network) -> Units:
    """Of a network that has compiled. If its models disagree on the step, or have none, `dt` is None."""
    populations, connections = network.populations, network.connections
    models = {name: str(_value(each, "model")) for name, each in populations.items()}
    types = {name: str(_value(each, "type")) for name, each in connections.items()}
    found = {
        f"{name}.{member}": unit
        for name, model in (*models.items(), *types.items())
        for member, unit in _own_units(model).items()
    }
    for name in (name for name, kind in types.items() if kind in _REAL_SYNAPSES):
        end = str(_value(connections[name], "to"))
        target = models.get(end) or models.get(end.split(".")[0].split("[")[0])
        if target in _WEIGHTS:
            found[f"{name}.weights"] = "nA" if end.endswith(".current") else _WEIGHTS[target]

    steps = set() if network.dt is None else {network.dt}
    if not steps and any(map(_is_in_real_units, set(models.values()))):
        steps.add(_DEFAULT_DT)
    for name in (name for name, model in models.items() if model in _FIXED_POINT):
        own = _value(populations[name], "dt", _DEFAULT_DT)
        if isinstance(own, str):  # a file or a distribution
            return Units(None, found)
        steps.update(np.unique(np.asarray(own)).tolist())
    return Units(float(steps.pop()) if len(steps) == 1 else None, found)
