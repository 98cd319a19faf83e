"""Neuron models that are put together from a membrane, receptors and terms that spikes trigger."""

from functools import cache
from typing import Any, TypeAlias

from ranvier import models as rm

Channels: TypeAlias = list[tuple[Any, Any]]  # conductances, each with its reversal potential


def _overlap(a: Any, b: Any) -> Any:
    """The integral of e^(-a (1 - s) - b s) over s from 0 to 1."""
    return rm.exp(-rm.minimum(a, b)) * rm.exprel(-abs(a - b))


class Membrane(rm.Neuron):
    """A leaky integrate-and-fire neuron. A step is exact for the mean of each synaptic input."""

    receptors: tuple[tuple[bool, bool], ...] = ()  # whether each is a conductance, and whether it has a rise
    terms = 0
    cm, tau_m = rm.Live(min=1e-9), rm.Live(min=1e-9)
    v_rest, v_reset, v_thresh, i_offset = rm.Live(), rm.Live(), rm.Live(), rm.Live(0)
    tau_refrac = rm.Live(min=0)
    v, remainder = rm.State(), rm.Remainder()
    current, refractory = rm.Dendrite(), rm.Refractory()

    def step(self, s: rm.Step) -> None:
        current, channels = self._inputs()
        self._move(s, self._rise(current, channels), self.v_thresh, self.v_reset)

    def _member(self, name: str, index: int) -> Any:
        return getattr(self, f"{name}{index}")

    def _inputs(self) -> tuple[Any, Channels]:
        """Advances the receptors, and gives the step's mean current and channels."""
        current, channels = self.i_offset + self.current, [(self.cm / self.tau_m, self.v_rest)]
        for i, (is_conductance, has_rise) in enumerate(self.receptors):
            level, decay = self._member("level", i), self.dt / self._member("tau_decay", i)
            mean, gain = level * rm.exprel(-decay), level * rm.expm1(-decay)
            if has_rise:
                rise, rate = self._member("rise", i), self.dt / self._member("tau_rise", i)
                mean += rise * self._member("tau_decay", i) * (rm.exprel(-rate) - _overlap(rate, decay))
                gain += rise * (self.dt * _overlap(rate, decay))
                weights = self._member("receptor", i) * self._member("gain", i)
                setattr(self, f"rise{i}", rise + rise * rm.expm1(-rate) + weights)
            setattr(self, f"level{i}", level + gain + (0 if has_rise else self._member("receptor", i)))
            if is_conductance:
                channels.append((mean, self._member("e_syn", i)))
            else:
                current += mean
        return current, channels

    def _rise(self, current: Any, channels: Channels) -> Any:
        net = sum((g * (reversal - self.v) for g, reversal in channels), current)
        return net * (self.dt / self.cm) * rm.exprel(sum(g for g, _ in channels) * (-self.dt / self.cm))

    def _move(self, s: rm.Step, rise: Any, peak: Any, reset: Any) -> Any:
        is_free = ~self.refractory.holds
        fires = self.refractory.fire(self.v + rise >= peak, self.tau_refrac)
        moved = self.remainder.add(self.v, rise, is_free & ~fires)
        self.v = rm.where(fires, reset, rm.where(is_free, moved, self.v))
        s.spike(fires)
        return fires

    def _trigger(self, fires: Any) -> None:
        for i in range(self.terms):
            term = self._member("term", i)
            decayed = term + term * rm.expm1(-self.dt / self._member("tau_term", i))
            setattr(self, f"term{i}", decayed + rm.where(fires, self._member("jump", i), 0))


class AdaptiveExponential(Membrane):
    """Brette and Gerstner (2005). As in NEST, it is reset at the very time at which it reaches its peak.

    While the other currents stand still, e^(-v / delta_T) follows a linear equation, which a step solves.
    """

    v_spike, a, b, delta_T, tau_w = rm.Live(), rm.Live(), rm.Live(), rm.Live(min=0), rm.Live(min=1e-9)
    w = rm.State()

    def _adaptation(self, v: Any) -> Any:
        """What w gains in a step, if v has this mean."""
        return (self.w - (v - self.v_rest) * (self.a * 1e-3)) * rm.expm1(-self.dt / self.tau_w)

    def step(self, s: rm.Step) -> None:
        current, channels = self._inputs()
        is_sharp, per_slope = self.delta_T == 0, 1 / rm.maximum(self.delta_T, 1e-9)
        peak = rm.where(is_sharp, self.v_thresh, self.v_spike)
        decay = sum(g for g, _ in channels) * (self.dt / self.cm)
        drift = self._rise(current - self.w - self._adaptation(self.v) * 0.5, channels)
        growth = rm.clip(drift * per_slope, -40, 40)
        exponential = rm.exp(rm.minimum((self.v - self.v_thresh) * per_slope, 40))
        # At 1, v would reach infinity within the step.
        runaway = rm.where(is_sharp, 0, exponential * rm.exprel(growth) * (self.dt / self.tau_m))
        upswing = rm.log1p(-rm.minimum(runaway, 1 - 2.0**-24)) * -self.delta_T / (1 + decay * 0.5)
        rise = rm.where(runaway < 1, drift + upswing, peak - self.v + 1)

        gap = rm.maximum(peak - self.v, 0)
        covered = rm.where(is_sharp, rise, 1 - rm.exp(-growth) * (1 - rm.minimum(runaway, 1e6)))
        needed = rm.where(is_sharp, gap, -rm.expm1(-gap * per_slope))
        rest = 1 - rm.minimum(needed / rm.maximum(covered, 1e-30), 1)  # of the step, after a spike
        resumed = drift + (self.v - self.v_reset) * decay / (1 + decay * 0.5) - self.b * (self.dt / self.cm)
        reset = self.v_reset + rm.where(self.tau_refrac == 0, rest * resumed, 0)

        mean = self.v + rm.where(
            self.refractory.holds, 0, rm.minimum(rise, rm.minimum(gap, 4 * self.delta_T + abs(drift))) * 0.5
        )
        fires = self._move(s, rise, peak, reset)
        rest = rm.where(fires, rest, 0)
        jump = rm.where(fires, self.b * (1 + rest * rm.expm1(-self.dt / self.tau_w)), 0)
        self.w += self._adaptation(mean + (self.v_reset - mean) * rest) + jump


class AdaptingConductances(Membrane):
    """Each term is a conductance, in nS."""

    def step(self, s: rm.Step) -> None:
        current, channels = self._inputs()
        for i in range(self.terms):
            mean = self._member("term", i) * (1e-3 * rm.exprel(-self.dt / self._member("tau_term", i)))
            channels.append((mean, self._member("e_term", i)))
        self._trigger(self._move(s, self._rise(current, channels), self.v_thresh, self.v_reset))


class GeneralizedIntegrateAndFire(Membrane):
    """Pozzorini et al. (2015). The first terms are currents, and the others raise the threshold."""

    current_terms = rm.Constant(dtype=int)
    delta_v, lambda0 = rm.Live(min=1e-9), rm.Live(min=0)
    i_eta, v_t = rm.State(), rm.State()

    def step(self, s: rm.Step) -> None:
        terms = [self._member("term", i) for i in range(self.terms)]
        self.i_eta = sum(terms[: self.current_terms], 0.0)
        self.v_t = sum(terms[self.current_terms :], self.v_thresh)
        current, channels = self._inputs()
        moved = self.v + self._rise(current - self.i_eta, channels)
        hazard = self.lambda0 * (self.dt * 1e-3) * rm.exp(rm.minimum((moved - self.v_t) / self.delta_v, 60))
        was_refractory = self.refractory.holds
        fires = self.refractory.fire(
            rm.to_float(s.random(30)) < rm.expm1(-hazard) * -(2.0**30), self.tau_refrac
        )
        # As in NEST, v shows its peak in the step of a spike.
        self.v = rm.where(was_refractory | (fires & (self.tau_refrac == 0)), self.v_reset, moved)
        s.spike(fires)
        self._trigger(fires)


@cache
def compose(
    membrane: type[Membrane], receptors: tuple[tuple[bool, bool], ...], terms: int
) -> type[rm.Neuron]:
    members: dict[str, object] = {"receptors": receptors, "terms": terms}
    for i, (is_conductance, has_rise) in enumerate(receptors):
        members |= {
            f"receptor{i}": rm.Dendrite(),
            f"level{i}": rm.State(),
            f"tau_decay{i}": rm.Live(min=1e-9),
        }
        if is_conductance:
            members[f"e_syn{i}"] = rm.Live()
        if has_rise:
            members |= {f"rise{i}": rm.State(), f"tau_rise{i}": rm.Live(min=1e-9), f"gain{i}": rm.Live()}
    for i in range(terms):
        members |= {f"term{i}": rm.State(), f"tau_term{i}": rm.Live(min=1e-9)}
        members |= {f"jump{i}": rm.Live(), f"e_term{i}": rm.Live(0)}
    kinds = "".join(str(2 * is_conductance + has_rise) for is_conductance, has_rise in receptors)
    return type(f"{membrane.__name__}_{kinds}_{terms}", (membrane,), members)


# Those of the standard cell types, which a network can name.
_EXPONENTIAL, _ALPHA = ((True, False),) * 2, ((True, True),) * 2
ADEX_COND_EXP = compose(AdaptiveExponential, _EXPONENTIAL, 0)
ADEX_COND_ALPHA = compose(AdaptiveExponential, _ALPHA, 0)
ADAPTING = compose(AdaptingConductances, _EXPONENTIAL, 2)
GIF = compose(GeneralizedIntegrateAndFire, _EXPONENTIAL, 6)


def model_for(membrane: Any, receptors: tuple[tuple[bool, bool], ...], terms: int) -> str | type[rm.Neuron]:
    model = compose(membrane, receptors, terms)
    return model.model_name if model in (ADEX_COND_EXP, ADEX_COND_ALPHA, ADAPTING, GIF) else model
