"""The built-in models in real units against Brian 2, under the same input. It exits with 77 without Brian.

Brian runs in float64. Where Ranvier's method is not one of Brian's, Brian takes Runge-Kutta steps.
"""

import sys
import unittest

import numpy as np
from test_standard_models import DT, Simulation, cells, link

try:
    import brian2 as b2
except ImportError:
    sys.exit(77)

b2.prefs.codegen.target = "numpy"
b2.BrianLogger.suppress_hierarchy("py.warnings")
STEPS, SIZE, SOURCES = 5000, 40, 50

# Variables are plain numbers in ms, mV, nA, nF and uS. A spike adds its weight times a factor to x_e or x_i.
EXPONENTIAL = "dx_e/dt = -x_e/2/ms : 1\ndx_i/dt = -x_i/5/ms : 1\ns_e = x_e : 1\ns_i = x_i : 1\n"
ALPHA = EXPONENTIAL.split("s_e")[0] + "ds_e/dt = (x_e - s_e)/2/ms : 1\nds_i/dt = (x_i - s_i)/5/ms : 1\n"
CONDUCTANCES = "s_e*(0 - v) + s_i*(-80 - v)"
LEAKY = "dv/dt = ((-65 - v)/20 + 0.6 + {})/ms : 1 (unless refractory)\n"
ADAPTIVE = f"""u = clip(v, -1000, -40) : 1
current = 0.6 - w + {CONDUCTANCES} : 1
dv/dt = ((-70.6 - u + 2*exp((u + 50.4)/2))/9.3667 + current/0.281)/ms : 1 (unless refractory)
dw/dt = (0.004*(u + 70.6) - w)/144/ms : 1
"""
TRAUB = f"""u = v + 63 : 1
dv/dt = (0.01*(-65 - v) + 20*m**3*h*(50 - v) + 6*n**4*(-90 - v) + 0.1 + {CONDUCTANCES})/0.2/ms : 1
dm/dt = (1.28/exprel((13 - u)/4)*(1 - m) - 1.4/exprel((u - 40)/5)*m)/ms : 1
dh/dt = (0.128*exp((17 - u)/18)*(1 - h) - 4/(1 + exp((40 - u)/5))*h)/ms : 1
dn/dt = (0.16/exprel((15 - u)/5)*(1 - n) - 0.5*exp((10 - u)/40)*n)/ms : 1
"""
# Brian counts the step of a spike as part of the refractory period.
FIRING = {"threshold": "v >= -50", "reset": "v = -65", "refractory": (2 + DT) * b2.ms}
KEYS = {"tau_refrac": 2, "i_offset": 0.6, "tau_syn_E": 2, "tau_syn_I": 5}


class AgainstBrian(Simulation):
    def compare(self, model, keys, equations, options, weights, start, arrival="x_{} += size", substeps=1):
        rng = np.random.default_rng(1)
        spikes = rng.random((STEPS, SOURCES)) < 0.003
        spikes[0, 0] = True
        steps, sources = np.nonzero(spikes)
        group = b2.NeuronGroup(SIZE, equations, dt=DT / substeps * b2.ms, **options)
        group.set_states(start)
        drive = b2.SpikeGeneratorGroup(SOURCES, sources, (steps + (substeps > 1)) * DT * b2.ms)
        monitor = b2.SpikeMonitor(group)
        network, text = b2.Network(group, drive, monitor), cells(model, SIZE, **keys)
        for dendrite, weight in zip(("excitatory", "inhibitory"), weights, strict=True):
            pre, post = np.nonzero(rng.random((SOURCES, SIZE)) < 0.4)
            drawn, delays = weight * rng.uniform(0.5, 1.5, len(pre)), rng.integers(1, 30, len(pre)) * DT
            lists = {"pre": pre, "post": post, "weights": drawn, "delays": delays}
            text += link(to=f"p.{dendrite}", name=dendrite, **{k: v.tolist() for k, v in lists.items()})
            synapses = b2.Synapses(drive, group, "size : 1", on_pre=arrival.format(dendrite[0]))
            synapses.connect(i=pre, j=post)
            synapses.size, synapses.delay = drawn, delays * b2.ms
            if arrival.startswith("v"):  # a jump counts toward the threshold of its own step
                drive.when, synapses.pre.when = "start", "after_groups"
            if substeps > 1:  # the end of a step is just before the next one's first substep
                drive.when, synapses.pre.when = "start", "before_groups"
            network.add(synapses)
        network.run(STEPS * DT * b2.ms)

        found = self.simulate(text, STEPS, "p.spikes", spikes=spikes) != 0
        expected = np.zeros_like(found)
        expected[(monitor.t / b2.ms / DT + 0.01).astype(int), monitor.i[:]] = True
        near = expected | np.roll(expected, 1, 0) | np.roll(expected, -1, 0)
        count = max(found.sum(), expected.sum())
        same, close = (found & expected).sum(), (found & near).sum()
        print(f"{model}: of {count} spikes, {same} are in Brian's step and {close} within one")
        self.assertGreater(count, 300)
        self.assertGreaterEqual(close / count, 0.995)

    def test_current_based(self):
        for model, shape, arrival in [("if_curr_exp", EXPONENTIAL, ""), ("if_curr_alpha", ALPHA, "*exp(1)")]:
            equations, options = LEAKY.format("s_e + s_i") + shape, {"method": "rk4", **FIRING}
            self.compare(model, KEYS, equations, options, (0.8, -0.15), {"v": -65}, "x_{} += size" + arrival)

    def test_jumps(self):
        keys, options = {"tau_refrac": 2, "i_offset": 0.6}, {"method": "exact", **FIRING}
        self.compare("if_curr_delta", keys, LEAKY.format(0), options, (2, -1), {"v": -65}, "v += size")

    def test_conductance_based(self):
        for model, shape, arrival in [("if_cond_exp", EXPONENTIAL, ""), ("if_cond_alpha", ALPHA, "*exp(1)")]:
            equations, options = LEAKY.format(CONDUCTANCES) + shape, {"method": "rk4", **FIRING}
            self.compare(
                model,
                {**KEYS, "e_rev_I": -80},
                equations,
                options,
                (0.015, 0.005),
                {"v": -65},
                "x_{} += size" + arrival,
            )

    def test_adaptive_exponential(self):
        """One Runge-Kutta step is not exact on a spike's upswing, so Brian takes four."""
        options = {
            "method": "rk4",
            "threshold": "v >= -40 and timestep(t, dt) % 4 == 3",
            "reset": "v = -70.6; w += 0.0805",
            "refractory": (2 + DT / 4) * b2.ms,
        }
        for model, shape, arrival in [
            ("adex_cond_exp", EXPONENTIAL, ""),
            ("adex_cond_alpha", ALPHA, "*exp(1)"),
        ]:
            self.compare(
                model,
                KEYS,
                ADAPTIVE + shape,
                options,
                (0.012, 0.003),
                {"v": -70.6},
                "x_{} += size" + arrival,
                substeps=4,
            )

    def test_izhikevich(self):
        equations = "dv/dt = (0.04*v*v + 5*v + 143 - u)/ms : 1\ndu/dt = 0.02*(0.2*v - u)/ms : 1"
        options = {"method": "euler", "threshold": "v >= 30", "reset": "v = -65; u += 2"}
        self.compare(
            "izhikevich_delta",
            {"i_offset": 0.003},
            equations,
            options,
            (4, -1),
            {"v": -70, "u": -14},
            "v += size",
        )

    def test_hodgkin_huxley(self):
        keys = {"i_offset": 0.1, "tau_syn_E": 2, "tau_syn_I": 5}
        options = {"method": "exponential_euler", "threshold": "v >= -20", "refractory": "v >= -20"}
        self.compare("hh_cond_exp", keys, TRAUB + EXPONENTIAL, options, (0.008, 0.005), {"v": -65, "h": 1})


if __name__ == "__main__":
    unittest.main()
