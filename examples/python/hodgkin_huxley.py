from ranvier.models import Dendrite, Neuron, Parameter, Refractory, State, Step, exp, exprel


class HodgkinHuxley(Neuron):
    """Traub and Miles' neuron, as in benchmark 3 of Brette et al. (2007). Units are ms, mV, nS, pA and pF."""

    current = Parameter(0, doc="A steady input, pA")
    v, m, h, n, ge, gi = State(-60), State(), State(), State(), State(), State()
    excitation, inhibition, refractory = Dendrite(), Dendrite(), Refractory()

    def step(self, s: Step) -> None:
        self.ge += self.excitation
        self.gi += self.inhibition
        v, m, h, n, u = self.v, self.m, self.h, self.n, self.v + 63
        channels = 10 * (-60 - v) + 20000 * m**3 * h * (50 - v) + 6000 * n**4 * (-90 - v)
        dv = (channels - self.ge * v + self.gi * (-80 - v) + self.current) * 0.005  # 200 pF
        dm = 1.28 / exprel((13 - u) * 0.25) * (1 - m) - 1.4 / exprel((u - 40) * 0.2) * m
        dh = 0.128 * exp((17 - u) * (1 / 18)) * (1 - h) - 4 / (1 + exp((40 - u) * 0.2)) * h
        dn = 0.16 / exprel((15 - u) * 0.2) * (1 - n) - 0.5 * exp((10 - u) * 0.025) * n
        s.integrate("exponential_euler", v=dv, m=dm, h=dh, n=dn, ge=self.ge * -0.2, gi=self.gi * -0.1)
        s.spike(self.refractory.fire(self.v > -20, 3))
