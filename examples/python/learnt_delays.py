"""Delays that learn. The spikes of a sequence come to arrive together, just before their target fires."""

import sys

import numpy as np

import ranvier
from ranvier import models as rm

PHASES = np.array([1, 3, 4, 7, 9, 12, 14, 17])  # at which the sources fire, in each 100 steps


class Sequence(rm.Neuron):
    phase = rm.Parameter(dtype=int)

    def step(self, s: rm.Step) -> None:
        s.spike(s.clock(100) == self.phase)


class Lif(rm.Neuron):
    v, input = rm.State(), rm.Dendrite()

    def step(self, s: rm.Step) -> None:
        v = self.v * rm.exp(-self.dt / 20) + self.input
        s.spike(v > 4)
        self.v = rm.where(v > 4, 0, v)


class Aligning(rm.Connection):
    weights, delays = rm.Field(min=0, max=2), rm.Delay(max=40)
    arrived = rm.Field(-100, dtype=int, kept="until_reset")  # the step of its last arrival
    fired = rm.TargetState(-100, dtype=int)  # and that of its target's last spike

    @rm.for_targets
    def note_spike(self, s: rm.TargetPass) -> None:
        self.fired = rm.where(s.fired, s.step, self.fired)

    @rm.on_arrival
    def hurry_if_late(self, s: rm.SynapsePass) -> None:
        self.arrived = s.step
        self.delays -= s.step - self.fired < 30

    @rm.on_post
    def wait_if_early(self, s: rm.SynapsePass) -> None:
        lead = s.step - self.arrived
        self.delays += (lead > 1) & (lead < 30)


def build() -> ranvier.Network:
    net = ranvier.Network(seed=1, dt=1)
    net.add_population("sources", Sequence, len(PHASES), phase=PHASES)
    net.add_population("cells", Lif, 3)
    net.connect("feed", Aligning, "sources", "cells", weights=1, delays=[15, 25])
    return net


if __name__ == "__main__":
    with ranvier.open(build(), *sys.argv[1:]) as session:
        print("steps of arrival, before:", session.get("feed.delays") + PHASES, sep="\n")
        session.step(2000)
        print("and after:", session.get("feed.delays") + PHASES, sep="\n")
