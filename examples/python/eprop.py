"""e-prop with Adam (Bellec et al., 2020). A recurrent network learns to draw a curve of 100 steps."""

import sys

import numpy as np

import ranvier
from ranvier import models as rm


class Clock(rm.Neuron):
    def step(self, s: rm.Step) -> None:
        s.spike(s.clock(100) == s.index * 4)


class Hidden(rm.Neuron):
    v, slope, signal, input, feedback = rm.State(), rm.State(), rm.State(), rm.Dendrite(), rm.Dendrite()

    def step(self, s: rm.Step) -> None:
        v = 0.9 * self.v + self.input
        s.spike(v > 1)
        self.v, self.slope, self.signal = v - (v > 1), 0.3 * rm.maximum(1 - abs(v - 1), 0), self.feedback


class Readout(rm.Neuron):
    curve = rm.Table(np.sin(np.arange(100) * 2 * np.pi / 100))
    y, slope, signal, input = rm.State(), rm.State(1), rm.State(), rm.Dendrite()

    def step(self, s: rm.Step) -> None:
        self.y = 0.9 * self.y + self.input
        self.signal = self.y - self.curve[s.clock(100)]


class Broadcast(rm.Connection):
    weights, error, signal = rm.Field(), rm.SourceVariable("signal"), rm.TargetState()

    def weight(self) -> int:
        return 0  # it carries no spikes

    @rm.sum_into(signal)
    def weigh(self, s: rm.SynapseTerm) -> rm.Value:
        return self.weights * self.error

    @rm.for_targets
    def send(self, s: rm.TargetPass) -> None:
        s.add_to_dendrite(self.signal)


class Eprop(rm.Connection):
    rate, keep = rm.Live(0.003), rm.Parameter(0.9, doc="Of the eligibility, in a step")
    weights, mean, square = rm.Field(min=-4, max=4), rm.Field(0), rm.Field(0)
    eligibility, gradient = rm.Field(0, kept="until_reset"), rm.Field(0, kept="until_reset")
    x, slope, signal = rm.SourceState(), rm.TargetVariable("slope"), rm.TargetVariable("signal")

    @rm.for_synapses
    def accumulate(self, s: rm.SynapsePass) -> None:
        self.eligibility = self.keep * self.eligibility + self.slope * self.x
        self.gradient += self.signal * self.eligibility

    @rm.for_sources
    def trace(self, s: rm.SourcePass) -> None:
        self.x = 0.9 * self.x + s.fired

    @rm.for_synapses(period=100)
    def adam(self, s: rm.SynapsePass) -> None:
        self.mean += 0.1 * (self.gradient - self.mean)
        self.square += 0.001 * (self.gradient**2 - self.square)
        mean, square = self.mean / (1 - 0.9 ** (s.step / 100)), self.square / (1 - 0.999 ** (s.step / 100))
        self.weights = rm.clip(self.weights - self.rate * mean / (rm.sqrt(square) + 1e-4), -4, 4)
        self.gradient = 0


def build() -> ranvier.Network:
    net = ranvier.Network(seed=1, dt=1)
    for name, model, size in ("clock", Clock, 25), ("hidden", Hidden, 24), ("readout", Readout, 1):
        net.add_population(name, model, size)
    net.connect("feed", Eprop, "clock", "hidden", weights=[-0.6, 1.2])
    net.connect("loop", Eprop, "hidden", "hidden", weights=[-0.1, 0.1], self_connections=False)
    net.connect("out", Eprop, "hidden", "readout", weights=0, keep=0)
    net.connect("back", Broadcast, "readout", "hidden.feedback", weights=[-1, 1])
    net.add_probe("error", "readout.signal")
    return net


if __name__ == "__main__":
    with ranvier.open(build(), *sys.argv[1:]) as session:
        losses = (session.step(10000)["error"].reshape(-1, 100) ** 2).mean(1)
    print(f"mean squared error: {losses[0]:.3f} at first, {losses[-1]:.3f} after 100 updates")
