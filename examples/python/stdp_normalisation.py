"""STDP with weight normalisation. A neuron's weights keep their sum, and its correlated inputs win them."""

import sys

import numpy as np

import ranvier
from ranvier import models as rm


class Source(rm.Neuron):
    locked = rm.Parameter(False, doc="Whether it fires in a volley every 50 steps, or as often at random")

    def step(self, s: rm.Step) -> None:
        s.spike(s.uniform() < rm.where(self.locked, rm.where(s.clock(50) == 0, 0.9, 0.002), 0.02))


class Lif(rm.Neuron):
    v, input = rm.State(), rm.Dendrite()

    def step(self, s: rm.Step) -> None:
        v = self.v * rm.exp(-self.dt / 10) + self.input
        s.spike(v > 10)
        self.v = rm.where(v > 10, 0, v)


class NormalisedStdp(rm.Connection):
    weights = rm.Field(min=0, max=40)
    x, y, total = rm.SourceState(), rm.TargetState(), rm.TargetState()

    @rm.for_sources
    def trace_sources(self, s: rm.SourcePass) -> None:
        self.x = self.x * rm.exp(-self.dt / 10) + s.fired

    @rm.for_targets
    def trace_targets(self, s: rm.TargetPass) -> None:
        self.y = self.y * rm.exp(-self.dt / 10) + s.fired

    @rm.on_pre
    def depress(self, s: rm.SynapsePass) -> None:
        self.weights -= 0.02 * self.y * self.weights

    @rm.on_post
    def potentiate(self, s: rm.SynapsePass) -> None:
        self.weights += 0.05 * self.x

    @rm.sum_into(total, period=20)
    def add_up(self, s: rm.SynapseTerm) -> rm.Value:
        return self.weights

    @rm.for_synapses(period=20)
    def normalise(self, s: rm.SynapsePass) -> None:
        self.weights *= 30 / self.total


def build() -> ranvier.Network:
    net = ranvier.Network(seed=1, dt=1)
    net.add_population("sources", Source, 40, locked=np.arange(40) < 12)
    net.add_population("cells", Lif, 4)
    net.connect("feed", NormalisedStdp, "sources", "cells", weights=[0.5, 1.0])
    return net


if __name__ == "__main__":
    with ranvier.open(build(), *sys.argv[1:]) as session:
        session.step(4000)
        weights = session.get("feed.weights")
    print(
        f"locked: {weights[:, :12].mean():.2f}, others: {weights[:, 12:].mean():.2f}, sums: {weights.sum(1)}"
    )
