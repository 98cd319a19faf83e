"""A connection type. Its passes run once, when a network is compiled, and record what every step does."""

from ranvier import models as rm


class MyModel(rm.Connection, name="my_model"):
    """Weights that move toward their source's recent activity when the target fires."""

    weights = rm.Field(dtype=int, min=0, max=255, doc="Before step 1")
    tau = rm.Parameter(2, min=0.1, doc="Time constant of the trace, ms")
    learning = rm.Live(True, doc="Off freezes the weights")
    trace = rm.SourceState()

    @rm.for_sources
    def remember(self, s: rm.SourcePass) -> None:
        self.trace = self.trace * rm.exp(-self.dt / self.tau) + s.fired

    @rm.on_post(gate=learning)
    def learn(self, s: rm.SynapsePass) -> None:
        self.weights = rm.clip(self.weights + 2 * (self.trace > 4) - 1, *self.weights.bounds)
