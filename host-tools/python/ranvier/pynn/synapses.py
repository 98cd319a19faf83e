"""PyNN's synapse types, each with the connection type and the keys that it has in a network."""

from typing import Any

import numpy as np
from pyNN.errors import InvalidModelError, InvalidParameterValueError
from pyNN.standardmodels import build_translations, synapses

from . import simulator
from .parameters import NotAvailable, Untranslated

Keys = dict[str, Any]
_MOST_SITES = 255


class Synapse(Untranslated):
    model = "static_synapse"
    learns = False
    shared: tuple[str, ...] = ()  # the parameters that are one number in a connection
    least_efficacy = 1.0  # the part of its weight that a spike may well deliver

    def _get_minimum_delay(self) -> float:
        given = simulator.state.given_min_delay
        return float(simulator.state.dt if given == "auto" else given)

    def lower(self, values: Keys, most_spikes: int) -> Keys:
        """The type and its own keys, from the parameters other than the weight and the delay."""
        return {"type": self.model, **values}

    def most_weights(self, keys: Keys, most_spikes: int) -> int:
        """How many times its weight a synapse can deliver in one step."""
        return most_spikes


# The fields that a run changes, by the type of the connection.
STATE_FIELDS = {
    "pynn_stdp": ("weights", "pending"),
    "pynn_vogels": ("weights",),
    "pynn_varied_tsodyks_markram": ("u", "active", "inactive"),
    "pynn_quantal": ("u", "empty"),
}


class StaticSynapse(Synapse, synapses.StaticSynapse):
    pass


class SimpleStochasticSynapse(Synapse, synapses.SimpleStochasticSynapse):
    model = "pynn_stochastic"


class TsodyksMarkramSynapse(Synapse, synapses.TsodyksMarkramSynapse):
    least_efficacy = 1 / 64

    def lower(self, values: Keys, most_spikes: int) -> Keys:
        is_varied = any(np.ndim(each) != 0 for each in values.values())
        model = "pynn_varied_tsodyks_markram" if is_varied else "pynn_tsodyks_markram"
        return {"type": model, **values, "most_spikes": most_spikes}

    def most_weights(self, keys: Keys, most_spikes: int) -> int:
        return 1


class _Quantal(Synapse):
    model = "pynn_quantal"

    def lower(self, values: Keys, most_spikes: int) -> Keys:
        if np.max(values.get("n", 1)) > _MOST_SITES:
            raise InvalidParameterValueError(
                f"a {type(self).__name__} has at most {_MOST_SITES} release sites"
            )
        return {"type": self.model, **values, "most_spikes": most_spikes}

    def most_weights(self, keys: Keys, most_spikes: int) -> int:
        return 2 * int(np.max(keys.get("n", 1))) + 1  # what the bits of the count could hold


class StochasticTsodyksMarkramSynapse(_Quantal, synapses.StochasticTsodyksMarkramSynapse):
    pass


class MultiQuantalSynapse(_Quantal, synapses.MultiQuantalSynapse):
    pass


class AdditiveWeightDependence(Untranslated, synapses.AdditiveWeightDependence):
    exponents = {"mu_plus": 0.0, "mu_minus": 0.0}


class MultiplicativeWeightDependence(Untranslated, synapses.MultiplicativeWeightDependence):
    exponents = {"mu_plus": 1.0, "mu_minus": 1.0}


class AdditivePotentiationMultiplicativeDepression(
    Untranslated, synapses.AdditivePotentiationMultiplicativeDepression
):
    exponents = {"mu_plus": 0.0, "mu_minus": 1.0}


class GutigWeightDependence(Untranslated, synapses.GutigWeightDependence):
    exponents: dict[str, float] = {}


class SpikePairRule(Untranslated, synapses.SpikePairRule):
    pass


class Vogels2011Rule(Untranslated, synapses.Vogels2011Rule):
    pass


class STDPMechanism(Synapse, synapses.STDPMechanism):
    model, learns = "pynn_stdp", True
    shared = ("tau_plus", "tau_minus", "dendritic_delay_fraction")

    def __init__(
        self,
        timing_dependence: Any = None,
        weight_dependence: Any = None,
        voltage_dependence: Any = None,
        dendritic_delay_fraction: float = 1.0,
        weight: Any = 0.0,
        delay: Any = None,
    ) -> None:
        if isinstance(timing_dependence, Vogels2011Rule):
            is_known = isinstance(weight_dependence, AdditiveWeightDependence)
            self.model, self.shared = "pynn_vogels", ("tau", "rho", "dendritic_delay_fraction")
        else:
            is_known = isinstance(timing_dependence, SpikePairRule) and hasattr(
                weight_dependence, "exponents"
            )
        if not is_known or voltage_dependence is not None:
            raise InvalidModelError(
                "an STDPMechanism takes, from ranvier.pynn, a SpikePairRule with any weight dependence, or a "
                "Vogels2011Rule with an AdditiveWeightDependence, and no more"
            )
        super().__init__(timing_dependence, weight_dependence, None, dendritic_delay_fraction, weight)
        if delay is not None:
            self.delay = delay

    def _build_translations(self) -> None:
        self.translations = build_translations(*((name, name) for name in self.get_parameter_names()))

    def lower(self, values: Keys, most_spikes: int) -> Keys:
        keys = {"type": self.model, **self.weight_dependence.exponents, **values}
        keys["floor"], keys["ceiling"] = keys.pop("w_min"), keys.pop("w_max")
        if self.model == "pynn_vogels":
            tau = keys["tau_plus"] = keys["tau_minus"] = keys.pop("tau")
            keys["A_plus"] = keys["A_minus"] = keys.pop("eta")
            keys["alpha"] = 2 * keys.pop("rho") * tau / 1000  # of Hz and ms
        return keys


class ElectricalSynapse(NotAvailable):
    reason = "it has no gap junctions, which a model of ranvier.models can have"
