"""Rewiring. Each neuron keeps trading its weakest synapse for a random one, and so finds its best inputs."""

import sys

import numpy as np

import ranvier
from ranvier import models as rm


class Source(rm.Neuron):
    locked = rm.Parameter(False, doc="Whether it fires in a volley every 20 steps, or as often at random")

    def step(self, s: rm.Step) -> None:
        s.spike(s.uniform() < rm.where(self.locked, rm.where(s.clock(20) == 0, 0.9, 0.005), 0.05))


class Lif(rm.Neuron):
    v, input = rm.State(), rm.Dendrite()

    def step(self, s: rm.Step) -> None:
        v = self.v * rm.exp(-self.dt / 2) + self.input
        s.spike(v > 1.45)
        self.v = rm.where(v > 1.45, 0, v)


class Rewiring(rm.Connection):
    capacity = 10  # synapses of one target
    weights = rm.Field(min=0, max=1)
    x, weakest, candidate = rm.SourceState(), rm.TargetState(), rm.TargetState(dtype=int)

    @rm.on_post
    def follow_the_trace(self, s: rm.SynapsePass) -> None:
        self.weights += 0.05 * (rm.minimum(self.x, 1) - self.weights)

    @rm.for_sources
    def trace(self, s: rm.SourcePass) -> None:
        self.x = self.x * rm.exp(-self.dt / 2) + s.fired

    @rm.min_into(weakest, period=200)
    def find_weakest(self, s: rm.SynapseTerm) -> rm.Value:
        return self.weights

    @rm.for_synapses(period=200)
    def prune(self, s: rm.SynapsePass) -> None:
        s.remove(self.weights == self.weakest)

    @rm.for_targets(period=200)
    def choose(self, s: rm.TargetPass) -> None:
        self.candidate = s.random(24) % self.pre.size

    @rm.for_free_slots(period=200)
    def grow(self, s: rm.FreeSlotPass) -> None:
        s.connect(True, self.candidate)
        self.weights = 0.5


def build() -> ranvier.Network:
    net = ranvier.Network(seed=1, dt=1)
    net.add_population("sources", Source, 60, locked=np.arange(60) < 15)
    net.add_population("cells", Lif, 8)
    net.connect("feed", Rewiring, "sources", "cells", indegree=10, weights=[0.5, 0.7])
    return net


if __name__ == "__main__":
    with ranvier.open(build(), *sys.argv[1:]) as session:
        for steps in 0, 8000:
            session.step(steps)
            share = np.mean(session.get_synapses("feed.weights")[:, 1] < 15)
            print(f"after step {steps}, {share:.0%} of the synapses come from the locked sources")
