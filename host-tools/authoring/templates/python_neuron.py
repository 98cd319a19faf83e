"""A neuron model. Its `step` runs once, when a network is compiled, and records what every neuron does."""

from ranvier import models as rm


class MyModel(rm.Neuron, name="my_model"):
    """A leaky integrate-and-fire neuron."""

    tau = rm.Parameter(20, min=0.1, doc="Time constant, ms")
    rest = rm.Parameter(-65, doc="v at rest and after a spike, mV")
    threshold = rm.Parameter(-50, doc="Fires when v exceeds it, mV")
    v = rm.State(-65, doc="Membrane potential, mV")
    input = rm.Dendrite()
    refractory = rm.Refractory()

    def step(self, s: rm.Step) -> None:
        s.integrate("exact", v=(self.rest - self.v) / self.tau)
        self.v = rm.where(self.refractory.holds, self.rest, self.v + self.input)
        fired = self.refractory.fire(self.v > self.threshold, 2)
        s.spike(fired)
        self.v = rm.where(fired, self.rest, self.v)
