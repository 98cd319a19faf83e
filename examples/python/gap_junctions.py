"""Gap junctions. FitzHugh-Nagumo neurons with unequal drives fall into step once they are coupled."""

import sys

import numpy as np

import ranvier
from ranvier import models as rm


class FitzHughNagumo(rm.Neuron):
    drive = rm.Parameter(0.5)
    v, w, gap = rm.State(), rm.State(), rm.Dendrite()

    def step(self, s: rm.Step) -> None:
        v, w = self.v, self.w
        s.integrate("rk4", v=v - v**3 / 3 - w + self.drive + self.gap, w=0.08 * (v + 0.7 - 0.8 * w))
        s.spike((v < 1) & (self.v >= 1))


class GapJunction(rm.Connection):
    conductance, current = rm.Field(min=0), rm.TargetState()
    v_pre, v_post = rm.SourceVariable("v"), rm.TargetVariable("v")

    def weight(self) -> int:
        return 0  # a spike itself delivers nothing

    @rm.sum_into(current)
    def flow(self, s: rm.SynapseTerm) -> rm.Value:
        return self.conductance * (self.v_pre - self.v_post)

    @rm.for_targets
    def inject(self, s: rm.TargetPass) -> None:
        s.add_to_dendrite(self.current)


def build(conductance: float = 0.01) -> ranvier.Network:
    angles = np.arange(16) * 2 * np.pi / 16
    net = ranvier.Network(dt=0.1)
    start = {"v": 2 * np.cos(angles), "w": 0.5 + np.sin(angles)}
    net.add_population("cells", FitzHughNagumo, 16, drive=np.linspace(0.5, 0.7, 16), **start)
    net.connect("gaps", GapJunction, "cells", "cells", conductance=conductance, self_connections=False)
    net.add_probe("v", "cells.v")
    return net


if __name__ == "__main__":
    for conductance in 0, 0.01:
        with ranvier.open(build(conductance), *sys.argv[1:]) as session:
            v = session.step(3000)["v"][2000:]
        print(f"conductance {conductance}: synchrony {v.mean(1).var() / v.var(0).mean():.2f}")
