"""Synapses that learn, tire or fail, as NEST has them. A payload counts the spikes of one step."""

import math
from typing import Any

from ranvier import models as rm

_SHORTEST_TAU = 1e-9  # ms, which stands for 0


def _given_range(field: Any) -> tuple[float, float]:
    return field.member.key.least(), field.member.key.greatest()


def _lag(ring: Any, s: rm.Hook, steps: Any) -> Any:
    """What a ring was given so many steps ago."""
    place = s.clock(len(ring)) - steps
    return ring[place + rm.where(place < 0, len(ring), 0)]


class _Synapse(rm.Connection):
    checks_overflow = False
    weights = rm.Field()
    further_steps = rm.Delay(in_ms="delays")
    w_min = rm.Constant(doc="The least that a weight may become")
    w_max = rm.Constant(doc="The greatest")
    parameters: tuple[str, ...] = ()  # fields that only hold a key's values

    def prepare(self) -> None:
        self.weights.set_bounds(self.w_min, self.w_max)
        for name in self.parameters:
            getattr(self, name).set_bounds(*_given_range(getattr(self, name)))

    def _parameter(self, name: str) -> Any:
        """A plain number, if all synapses have the same."""
        least, greatest = getattr(self, name).bounds
        return least if least == greatest else getattr(self, name)


class Stdp(_Synapse, name="pynn_stdp"):
    """STDP over all pairs of spikes, with a delay that is partly dendritic. Simultaneous ones do nothing"""

    graded, may_defer = True, True
    A_plus, A_minus, mu_plus, mu_minus = rm.Field(), rm.Field(), rm.Field(), rm.Field()
    floor, ceiling = rm.Field(doc="Where depression ends"), rm.Field(doc="Where potentiation ends")
    parameters = ("A_plus", "A_minus", "mu_plus", "mu_minus", "floor", "ceiling")
    tau_plus, tau_minus = rm.Constant(min=_SHORTEST_TAU), rm.Constant(min=_SHORTEST_TAU)
    dendritic_delay_fraction = rm.Constant(min=0, max=1)
    pending = rm.Field(0, doc="Potentiation that a weight takes at its source's next spike")

    # Each end has a trace, rings of its last spikes and of the trace just before each, and a count of the
    # steps in which one of those spikes may still reach a synapse.
    pre_trace, pre_traces = rm.SourceState(kept="hidden"), rm.SourceState(kept="hidden")
    pre_spikes, pre_due = rm.SourceState(dtype=int, kept="hidden"), rm.SourceState(dtype=int, kept="hidden")
    post_trace, post_traces = rm.TargetState(kept="hidden"), rm.TargetState(kept="hidden")
    post_spikes, post_due = rm.TargetState(dtype=int, kept="hidden"), rm.TargetState(dtype=int, kept="hidden")

    def prepare(self) -> None:
        super().prepare()
        self.defers = self.may_defer and self.dendritic_delay_fraction == 1
        if not self.defers:
            self.pending.omit()
        shortest, longest = (self._lags(int(further)) for further in self.further_steps.bounds)
        self.lag_ranges = {end: (shortest[end], longest[end]) for end in ("pre", "post")}
        for end, (_, most) in self.lag_ranges.items():
            getattr(self, f"{end}_spikes").set_width(most + 1)
            getattr(self, f"{end}_traces").set_width(most + 1)

    def _lags(self, further_steps: Any) -> dict[str, Any]:
        """The steps that each end's spike takes to the synapse."""
        delay = further_steps + 1
        dendritic = (delay * round(self.dendritic_delay_fraction * 2**16) + 2**15) >> 16
        return {"pre": delay - dendritic, "post": dendritic}

    def _follow(self, s: rm.SourcePass, end: str, tau: float) -> None:
        spikes, trace = getattr(self, f"{end}_spikes"), getattr(self, f"{end}_trace")
        decayed = trace + trace * math.expm1(-self.dt / tau)
        getattr(self, f"{end}_traces")[s.clock(len(spikes))] = decayed
        spikes[s.clock(len(spikes))] = s.payload
        setattr(self, f"{end}_trace", decayed + s.payload)
        least, most = self.lag_ranges[end]
        left = rm.maximum(getattr(self, f"{end}_due") - 1, 0)
        setattr(self, f"{end}_due", rm.where(_lag(spikes, s, least) != 0, most - least + 1, left))

    @rm.for_sources(early=True)
    def follow_sources(self, s: rm.SourcePass) -> None:
        self._follow(s, "pre", self.tau_plus)

    @rm.for_targets(early=True)
    def follow_targets(self, s: rm.TargetPass) -> None:
        self._follow(s, "post", self.tau_minus)

    def _seen(self, s: rm.Hook, end: str, ring: str) -> Any:
        least, most = self.lag_ranges[end]
        steps = least if least == most else self._lags(self.further_steps)[end]
        return _lag(getattr(self, f"{end}_{ring}"), s, steps)

    def _moved(self, amount: Any, exponent: Any, start: Any, limit: Any) -> Any:
        """The weight after a move away from `start`, which ends at `limit`."""
        weight = self.weights + self.pending if self.defers else self.weights
        span = limit - start
        if isinstance(exponent, float) and exponent == 1:
            room = limit - weight
        elif isinstance(exponent, float) and exponent == 0:
            room = rm.sign(span) * rm.maximum(abs(start), abs(limit))
        else:
            room = span * rm.maximum((limit - weight) / (span + 1e-37), 0) ** exponent
        moved = weight + amount * room
        moved = rm.where(span > 0, rm.minimum(moved, limit), rm.maximum(moved, limit))
        return rm.clip(moved, self.w_min, self.w_max)

    @rm.for_synapses(early=True, target_flag=post_due)
    def potentiate(self, s: rm.SynapsePass) -> None:
        rate, exponent, floor, ceiling = map(self._parameter, ("A_plus", "mu_plus", "floor", "ceiling"))
        spikes = self._seen(s, "post", "spikes")
        moved = self._moved(rate * self._seen(s, "pre", "traces") * spikes, exponent, floor, ceiling)
        if self.defers:
            self.pending = rm.where(spikes != 0, moved - self.weights, self.pending)
        else:
            self.weights = rm.where(spikes != 0, moved, self.weights)

    @rm.for_synapses(early=True, source_flag=pre_due)
    def depress(self, s: rm.SynapsePass) -> None:
        rate, exponent, floor, ceiling = map(self._parameter, ("A_minus", "mu_minus", "floor", "ceiling"))
        spikes = self._seen(s, "pre", "spikes")
        moved = self._moved(rate * self._seen(s, "post", "traces") * spikes, exponent, ceiling, floor)
        self.weights = rm.where(spikes != 0, moved, self.weights)
        if self.defers:
            self.pending = 0


class Vogels(Stdp, name="pynn_vogels"):
    """Vogels et al. (2011): a pair adds A_plus in either order, and a source's spike takes some off"""

    may_defer = False
    alpha = rm.Constant(doc="What a source's spike takes off, as a multiple of A_plus")

    def _learn(self, trace: Any, spikes: Any) -> None:
        rate, floor, ceiling = map(self._parameter, ("A_plus", "floor", "ceiling"))
        moved = self.weights + rm.sign(ceiling - floor) * rate * trace * spikes
        moved = rm.clip(moved, rm.minimum(floor, ceiling), rm.maximum(floor, ceiling))
        self.weights = rm.where(spikes != 0, rm.clip(moved, self.w_min, self.w_max), self.weights)

    @rm.for_synapses(early=True, target_flag="post_due")
    def potentiate(self, s: rm.SynapsePass) -> None:
        self._learn(self._seen(s, "pre", "traces"), self._seen(s, "post", "spikes"))

    @rm.for_synapses(early=True, source_flag="pre_due")
    def depress(self, s: rm.SynapsePass) -> None:
        self._learn(self._seen(s, "post", "traces") - self.alpha, self._seen(s, "pre", "spikes"))


class _Resources(_Synapse):
    """Tsodyks, Uziel and Markram (2000). Resources are free, then `active`, and then `inactive`."""

    ignores_payloads = True  # the efficacy is that of all the step's spikes
    U, tau_rec, tau_facil = rm.Field(min=0, max=1), rm.Field(min=0), rm.Field(min=0)
    tau_psc = rm.Field(min=0, doc="That of the target's receptor, ms")
    parameters = ("U", "tau_rec", "tau_facil", "tau_psc")
    most_spikes = rm.Constant(1, dtype=int, min=1, doc="Of one source in one step")
    u: Any
    active: Any
    inactive: Any
    efficacy: Any

    def weight(self) -> Any:
        return self.weights * self.efficacy

    def _release(self, elapsed: Any, spikes: Any) -> None:
        use, *taus = map(self._parameter, self.parameters)
        recovery, fading, inactivation = (elapsed / rm.maximum(tau, _SHORTEST_TAU) for tau in taus)
        handed_on = (
            inactivation
            * rm.exp(-rm.minimum(inactivation, recovery))
            * rm.exprel(-abs(inactivation - recovery))
        )
        inactive = self.inactive + (self.inactive * rm.expm1(-recovery) + self.active * handed_on)
        active = self.active + self.active * rm.expm1(-inactivation)
        u, free, released = self.u + self.u * rm.expm1(-fading), 1 - active - inactive, 0
        for spike in range(self.most_spikes):
            kept = rm.where(taus[1] > 0, u, 0.0)
            u = rm.where(spikes > spike, kept + use * (1 - kept), u)
            released += rm.where(spikes > spike, u * (free - released), 0)
        self.u, self.inactive = u, inactive
        self.active = active + released
        self.efficacy = rm.clip(released, 0, 1)


class TsodyksMarkram(_Resources, name="pynn_tsodyks_markram"):
    """Short-term plasticity with equal parameters, so that a source's synapses share their state"""

    u, active, inactive = rm.SourceState(), rm.SourceState(), rm.SourceState()
    efficacy = rm.SourceState(min=0, max=1)

    @rm.for_sources(early=True)
    def release(self, s: rm.SourcePass) -> None:
        self._release(self.dt, s.payload)


class _Timed(_Synapse):
    """Keeps each source's spikes of this step, and the steps since its last ones."""

    spikes, interval = rm.SourceState(dtype=int, kept="hidden"), rm.SourceState(dtype=int, kept="hidden")

    @rm.for_sources(early=True)
    def count(self, s: rm.SourcePass) -> None:
        self.interval = rm.where(self.spikes != 0, 0, rm.minimum(self.interval, 2**30)) + 1
        self.spikes = s.payload


class VariedTsodyksMarkram(_Resources, _Timed, name="pynn_varied_tsodyks_markram"):
    """Short-term plasticity with parameters and a state for each synapse"""

    u, active = rm.Field(0, kept="until_reset"), rm.Field(0, kept="until_reset")
    inactive, efficacy = rm.Field(0, kept="until_reset"), rm.Field(0, min=0, max=1, kept="hidden")

    @rm.for_synapses(early=True, source_flag="spikes")
    def release(self, s: rm.SynapsePass) -> None:
        self._release(self.interval * self.dt, self.spikes)


class Stochastic(_Timed, name="pynn_stochastic"):
    """Passes a step's spikes on with a probability"""

    graded = True
    p = rm.Field(min=0, max=1)
    parameters = ("p",)
    passes_on = rm.Field(0, dtype=int, min=0, max=1, kept="hidden")

    def weight(self) -> Any:
        return self.weights * self.passes_on

    @rm.for_synapses(early=True, source_flag="spikes")
    def release(self, s: rm.SynapsePass) -> None:
        self.passes_on = s.uniform() < self._parameter("p")


class Quantal(_Timed, name="pynn_quantal"):
    """Fuhrmann et al. (2002): each of n sites releases the weight by chance, and recovers by chance"""

    ignores_payloads = True
    U, tau_rec, tau_facil = rm.Field(min=0, max=1), rm.Field(min=0), rm.Field(min=0)
    n = rm.Field(1, dtype=int, min=0, max=255)
    parameters = ("U", "tau_rec", "tau_facil", "n")
    most_spikes = rm.Constant(1, dtype=int, min=1, doc="Of one source in one step")
    u, empty = rm.Field(0, kept="until_reset"), rm.Field(0, dtype=int, min=0, max=255, kept="until_reset")
    released = rm.Field(0, dtype=int, min=0, max=255, kept="hidden")

    def prepare(self) -> None:
        super().prepare()
        self.most_sites = max(int(self.n.bounds[1]), 1)
        self.released.set_bounds(0, self.most_sites)

    def weight(self) -> Any:
        return self.weights * self.released

    def _successes(self, s: rm.Hook, trials: Any, chance: Any) -> Any:
        return sum((s.uniform() < chance) & (trials > site) for site in range(self.most_sites))

    @rm.for_synapses(early=True, source_flag="spikes")
    def release(self, s: rm.SynapsePass) -> None:
        use, tau_rec, tau_facil = map(self._parameter, ("U", "tau_rec", "tau_facil"))
        elapsed = self.interval * -self.dt
        recovery = -rm.expm1(elapsed / rm.maximum(tau_rec, _SHORTEST_TAU))
        empty = self.empty - self._successes(s, self.empty, recovery)
        u, spared = self.u * rm.exp(elapsed / rm.maximum(tau_facil, _SHORTEST_TAU)), 1.0
        for spike in range(self.most_spikes):
            kept = rm.where(tau_facil > 0, u, 0.0)
            u = rm.where(self.spikes > spike, kept + use * (1 - kept), u)
            spared *= rm.where(self.spikes > spike, 1 - u, 1)
        self.released = self._successes(s, self.n - empty, 1 - spared)
        self.u, self.empty = u, empty + self.released
