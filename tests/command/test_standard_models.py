"""The built-in models in real units, against closed forms and their equations in float64."""

import json

import numpy as np
from program import PROGRAM, InFolder

PLUGINS = {"RANVIER_PLUGIN_PATH": str(PROGRAM.parents[1] / "test-plugins")}
DT = 0.1


def table(path, **keys):
    return f"{path} = {{" + ", ".join(f"{key} = {json.dumps(value)}" for key, value in keys.items()) + "}\n"


def cells(model, size=1, **keys):
    return table("populations.p", model=model, shape=[size], **keys)


def link(kind="static_synapse", to="p", name="c", **keys):
    return table(f"connections.{name}", type=kind, to=to, **{"from": "x"}, **keys)


# Scaled sums, private DAs, slices and passes in one network.
MIXED = (
    table("populations.x", model="poisson_source", shape=[30], rate=400)
    + cells("adex_cond_alpha", 20, v="uniform(-70, -50)", tau_syn_E="uniform(1, 3)")
    + link("pair_stdp", probability=0.5, weights="uniform(0, 0.01)", w_max=0.01, delays="uniform(0.2, 2)")
    + link("tsodyks_markram", "p[5:].inhibitory", "d", indegree=4, weights=0.02, delays=1)
    + link(name="e", outdegree=3, weights="lognormal(-6, 1)")
    + table("connections.noise", type="noise_current", to="p[:10].current")
    + table("connections.wave", type="sine_current", to="p.current", frequency=50)
)


class Simulation(InFolder):
    def simulate(self, text, steps, *targets, spikes=None, arguments=(), dt=DT, device="ref", **options):
        """`spikes` are the payloads of the input x, as [step, neuron]. Gives a record of each target."""
        text = f"format = 2\ndt = {dt}\n" + text
        text += "".join(table(f"probes.r{i}", target=target) for i, target in enumerate(targets))
        if spikes is not None:
            np.save(self.folder / "x.npy", np.asarray(spikes, np.int32))
            text += table("inputs.x", shape=[len(spikes[0])], graded=bool(np.abs(spikes).max() > 1))
            arguments = (*arguments, "--input", "x=x.npy")
        self.write("net.toml", text)
        words = ("run", "net.toml", "--steps", steps, "--device", device, "--out", "out", *arguments)
        done = self.call(*words, env=PLUGINS, **options)
        self.times = np.arange(1, steps + 1) * dt
        if done.returncode != 0:
            return done.stderr
        records = [np.load(self.folder / f"out/r{i}.npy") for i in range(len(targets))]
        return records[0] if len(records) == 1 else records

    def respond(self, model, size=1, to="p", weight=0.5, **keys):
        """v after one spike at 1 ms with a delay of 2 ms, and the time since its arrival."""
        spikes = np.arange(1, 401)[:, None] == 10
        text = cells(model, size, v_thresh=50, **keys) + link(to=to, weights=weight, delays=2, probability=1)
        v = self.simulate(text, 400, "p.v", spikes=spikes)
        return v, np.maximum(self.times - 3, 0)[:, None]

    def assert_fails(self, text, *parts, **options):
        message = self.simulate(text, 1, status=2, **options)
        for part in parts:
            self.assertIn(part, message)


class Neurons(Simulation):
    TAUS = np.array([0.01, 0.5, 5, 19.99, 20, 300])

    def test_models_with_a_step_of_their_own_say_when_it_is_not_the_networks(self):
        for model in ("cuba_lif", "exp_lif"):
            for dt, keys, warns in (1, {}, True), (1, {"dt": 0.1}, False), (0.1, {}, False):
                self.write("net.toml", f"format = 2\ndt = {dt}\n" + cells(model, **keys))
                said = self.call("compile", "net.toml", "-o", "net.image").stderr
                self.assertEqual("does not follow the network's dt of 1 ms" in said, warns, said)

    def test_an_exponential_current_gives_a_difference_of_exponentials(self):
        v, t = self.respond("if_curr_exp", 6, cm=0.25, tau_syn_E=self.TAUS.tolist())
        gap = 1 / self.TAUS - 1 / 20 + 1e-12
        np.testing.assert_allclose(v, -65 - 2 * np.exp(-t / 20) * np.expm1(-gap * t) / gap, atol=2e-5)

    def test_an_alpha_current_gives_its_convolution(self):
        v, t = self.respond("if_curr_alpha", 6, to="p.inhibitory", weight=-0.5, tau_syn_I=self.TAUS.tolist())
        gap = 1 / self.TAUS - 1 / 20
        with np.errstate(all="ignore"):
            area = np.where(gap == 0, t * t / 2, (-np.expm1(-gap * t) - gap * t * np.exp(-gap * t)) / gap**2)
        np.testing.assert_allclose(v, -65 - 0.5 * np.e / self.TAUS * np.exp(-t / 20) * area, atol=2e-5)

    def test_a_delta_synapse_moves_v_at_its_delay(self):
        v, t = self.respond("if_curr_delta")
        np.testing.assert_allclose(v, -65 + 0.5 * np.exp(-t / 20) * (self.times > 2.95)[:, None], atol=1e-5)

    def test_conductances_pull_v_to_their_reversal_potentials(self):
        areas = {
            "if_cond_delta": lambda t: (self.times > 2.95)[:, None] * 1.0,
            "if_cond_exp": lambda t: -5 * np.expm1(-t / 5),
            "if_cond_alpha": lambda t: 0.5 * np.e * (1 - (1 + t / 0.5) * np.exp(-t / 0.5)),
        }
        for model, area in areas.items():
            v, t = self.respond(model, to="p.inhibitory", tau_m=1e9, cm=2, e_rev_I=-90)
            np.testing.assert_allclose(v, -90 + 25 * np.exp(-0.25 * area(t)), atol=2e-5, err_msg=model)

    def test_a_steady_current_fires_at_the_known_interval(self):
        currents, periods = np.array([0.76, 1, 3, 0.74]), np.array([0, 2, 5.04, 2])
        for model in ("if_curr_delta", "if_curr_exp", "if_cond_alpha"):
            text = cells(model, 4, i_offset=currents.tolist(), tau_refrac=periods.tolist())
            fired = self.simulate(text, 2000, "p.spikes")
            self.assertFalse(fired[:, 3].any())
            for i in range(3):
                steps = np.ceil(-20 * np.log(1 - 0.75 / currents[i]) / DT) + round(periods[i] / DT)
                self.assertEqual(set(np.diff(np.flatnonzero(fired[:, i]))), {steps})

    def test_v_reaches_rest_when_steps_are_very_short(self):
        v = self.simulate(cells("if_curr_exp", v=-64.99), 4000, "p.v", dt=0.005)
        np.testing.assert_allclose(v[:, 0], -65 + 0.01 * np.exp(-self.times / 20), atol=1e-5)

    def test_adaptation_follows_its_linear_system(self):
        text = cells("adex_cond_exp", delta_T=0, a=40, i_offset=0.3)
        v, w = self.simulate(text, 1500, "p.v", "p.w")
        matrix = np.array([[-1 / 9.3667, -1 / 0.281], [0.04 / 144, -1 / 144]])
        rest = np.linalg.solve(matrix, [-0.3 / 0.281, 0])
        rates, modes = np.linalg.eig(matrix)
        exact = rest - (np.exp(self.times[:, None] * rates) * np.linalg.solve(modes, rest)) @ modes.T
        np.testing.assert_allclose(v[:, 0] + 70.6, exact[:, 0], atol=1e-4)
        np.testing.assert_allclose(w[:, 0], exact[:, 1], atol=1e-5)

    def test_the_exponential_current_fires_when_its_integral_says(self):
        for slope, peak in ((2, -40), (0.5, 20)):
            text = cells("adex_cond_alpha", a=0, i_offset=0.8, delta_T=slope, v_spike=peak, tau_w=1e9)
            fired, w = self.simulate(text, 400, "p.spikes", "p.w")
            v = np.linspace(-70.6, peak, 200001)
            speed = (-70.6 - v + slope * np.exp((v + 50.4) / slope)) / 9.3667 + 0.8 / 0.281
            first = np.flatnonzero(fired)[0]
            self.assertAlmostEqual(self.times[first] - DT / 2, np.mean(1 / speed) * (peak + 70.6), delta=DT)
            self.assertAlmostEqual(w[first, 0], 0.0805)

    def test_a_huge_conductance_clamps_an_adaptive_neuron(self):
        v, fired = self.simulate(cells("adex_cond_exp", gsyn_inh=500), 300, "p.v", "p.spikes")
        self.assertFalse(fired.any())
        np.testing.assert_allclose(v[:100], -80, atol=0.01)
        self.assertTrue((np.diff(v[1:, 0]) > -1e-5).all())

    def test_izhikevich_follows_its_equations(self):
        fired = self.simulate(cells("izhikevich_delta", i_offset=0.01, d=8), 2000, "p.spikes")
        v, u, expected = -70, -14, []
        for step in range(2000):
            v, u = v + DT * (0.04 * v * v + 5 * v + 150 - u), u + DT * 0.02 * (0.2 * v - u)
            if v >= 30:
                v, u = -65, u + 8
                expected.append(step)
        self.assertEqual(np.flatnonzero(fired).tolist(), expected)
        self.assertGreater(len(expected), 4)

    def test_a_step_of_hodgkin_huxley_follows_its_equations_at_every_potential(self):
        v = np.r_[np.linspace(-130, 70, 801), -50.001, -48.0001, -23.00001].astype(np.float32).astype(float)
        np.save(self.folder / "v.npy", v)
        u = v + 63 + 1e-9
        rates = [
            (0.32 * (13 - u) / np.expm1((13 - u) / 4), 0.28 * (u - 40) / np.expm1((u - 40) / 5)),
            (0.128 * np.exp((17 - u) / 18), 4 / (1 + np.exp((40 - u) / 5))),
            (0.032 * (15 - u) / np.expm1((15 - u) / 5), 0.5 * np.exp((10 - u) / 40)),
        ]
        g = np.array([0.01, 20 * 0.3**4, 6 * 0.3**4, 0.02, 0.05])
        limit = (g @ [-65, 50, -90, 0, -80] + 0.4) / g.sum()
        for dt in (0.01, 0.1, 2):
            text = cells(
                "hh_cond_exp",
                len(v),
                v="v.npy",
                m=0.3,
                h=0.3,
                n=0.3,
                gsyn_exc=0.02,
                gsyn_inh=0.05,
                i_offset=0.4,
            )
            *gates, moved = self.simulate(text, 1, "p.m", "p.h", "p.n", "p.v", dt=dt)
            np.testing.assert_allclose(moved[0], limit + (v - limit) * np.exp(-g.sum() * dt / 0.2), atol=3e-5)
            for gate, (alpha, beta) in zip(gates, rates, strict=True):
                change = (0.3 - alpha / (alpha + beta)) * np.expm1(-dt * (alpha + beta))
                np.testing.assert_allclose(gate[0], 0.3 + change, atol=2e-6)

    def test_poisson_sources_keep_their_rates_and_times(self):
        text = cells("poisson_source", 4, rate=[0, 300, 5000, 10000], start=10, duration=[400, 400, 400, 1])
        fired = self.simulate(text, 5000, "p.spikes")
        self.assertEqual(np.flatnonzero(fired[:, 3]).tolist(), list(range(100, 110)))
        self.assertEqual(fired.sum(), fired[100:4100, 1:].sum())
        self.assertAlmostEqual(fired[:, 1].sum(), 120, delta=40)
        self.assertAlmostEqual(fired[:, 2].sum(), 2000, delta=120)
        self.assert_fails(cells("poisson_source", rate=10001), "rate", "10000 Hz")

    def test_a_time_constant_and_a_bias_change_in_a_run(self):
        self.simulate(cells("if_curr_exp"), 1, arguments=("--save", "state"))
        for name, value in (("p.tau_m", 5), ("p.i_offset", 2)):
            self.call("set", name, value, "--network", "net.toml", "--resume", "state", "--save", "state")
        v = self.simulate(cells("if_curr_exp"), 100, "p.v", arguments=("--resume", "state"))
        np.testing.assert_allclose(v[:, 0], -65 - 10 * np.expm1(-self.times / 5), atol=1e-5)


class Synapses(Simulation):
    def test_weights_and_delays_arrive_on_ref_and_in_the_merged_format(self):
        rng = np.random.default_rng(1)
        pre, post, steps = rng.integers(30, size=200), rng.integers(40, size=200), rng.integers(1, 12, 200)
        weights, spikes = rng.normal(0, 0.01, 200), rng.random((30, 30)) < 0.3
        keys = {"pre": pre, "post": post, "weights": weights, "delays": steps * DT}
        text = cells("real_meter", 40) + link(**{key: value.tolist() for key, value in keys.items()})
        expected = np.zeros((50, 40))
        for i, j, weight, delay in zip(pre, post, weights, steps, strict=True):
            expected[delay : delay + 30, j] += weight * spikes[:, i]
        found = self.simulate(text, 30, "p.sum", spikes=spikes)
        np.testing.assert_allclose(found, expected[:30], atol=1e-8)
        np.testing.assert_array_equal(self.simulate(text, 30, "p.sum", spikes=spikes, device="cpu"), found)
        for device in ("cpu", "cuda"):
            plan = json.loads(
                self.call("explain", "net.toml", "--device", device, "--json", env=PLUGINS).stdout
            )
            self.assertEqual(plan["connections"]["c"]["format"], "merged_csr")

    def test_a_table_s_delays_are_in_ms(self):
        text = cells("real_meter") + link(table="list.txt")
        self.write("list.txt", "# columns = ['i', 'j', 'weight', 'delay']\n0 0 0.25 0.3\n")
        self.assertEqual(
            self.simulate(text, 5, "p.sum", spikes=np.eye(5, 1))[:, 0].tolist(), [0, 0, 0, 0.25, 0]
        )
        self.assertNotIn("warning", self.call("explain", "net.toml", "--device", "cpu", env=PLUGINS).stderr)
        self.write("list.txt", "pre,post,weight,delay_s\n0,0,0.25,0.3\n")
        self.assert_fails(text, "holds seconds", spikes=[[0]])

    def test_a_run_that_moves_between_devices_keeps_its_bits(self):
        whole = self.simulate(MIXED, 300, "p.v", "c.weights")
        self.simulate(MIXED, 150, "p.v", "c.weights", device="cpu", arguments=("--save", "state"))
        moved = self.simulate(MIXED, 150, "p.v", "c.weights", arguments=("--resume", "state"))
        for found, expected in zip(moved, whole, strict=True):
            np.testing.assert_array_equal(found, expected)
        self.assertFalse(np.array_equal(whole[1][0], whole[1][-1]))

    def test_delays_and_weights_outside_their_ranges_are_refused(self):
        for keys, part in [
            ({"delays": 0.04}, "the shortest is one step, 0.1 ms"),
            ({"delays": 0}, "the shortest is one step"),
            ({"delays": 500}, "409.6 ms"),
            ({"w_max": 0.5}, "outside w_min..w_max"),
        ]:
            self.assert_fails(
                cells("if_curr_exp") + link(weights=1, probability=1, **keys), part, spikes=[[0]]
            )

    def test_tsodyks_markram_follows_its_recursion(self):
        spikes = np.random.default_rng(2).random((600, 1)) < 0.04
        for use, facilitation in ((0.5, 0), (0.03, 50)):
            keys = {"weights": 0.7, "probability": 1, "U": use, "tau_rec": 30, "tau_facil": facilitation}
            found = self.simulate(
                cells("real_meter") + link("tsodyks_markram", **keys), 600, "p.sum", spikes=spikes
            )
            u, x, last, expected = 0, 1, 0, np.zeros(601)
            for step in np.flatnonzero(spikes):
                gap, last = (step - last) * DT, step
                x = 1 + (x - x * u - 1) * np.exp(-gap / 30)
                u = use + u * (1 - use) * (np.exp(-gap / facilitation) if facilitation else 0)
                expected[step + 1] = 0.7 * u * x
            np.testing.assert_allclose(found[:, 0], expected[:600], rtol=2e-5)

    def test_stdp_pairs_every_arrival_with_every_spike(self):
        spikes = np.random.default_rng(3).random((500, 4)) < 0.04
        spikes[-60:] = False
        delays = [1, 7, 40]
        rules = {
            "additive": ({}, lambda w: 0.4, lambda w: 0.4),
            "multiplicative": ({}, lambda w: 0.5 - w, lambda w: w - 0.1),
            "guetig": (
                {"mu_minus": 0.2},
                lambda w: (0.4 * (0.5 - w)) ** 0.5,
                lambda w: 0.4**0.8 * (w - 0.1) ** 0.2,
            ),
            "power_law": ({"mu_plus": 0.4, "w_0": 0.1}, lambda w: 0.1**0.6 * w**0.4, lambda w: w),
        }
        for dependence, (keys, rise, fall) in rules.items():
            text = cells("if_curr_delta", tau_refrac=0) + link(name="teacher", pre=[3], post=[0], weights=100)
            text += link(
                "pair_stdp",
                pre=[0, 1, 2],
                post=[0] * 3,
                weights=0.3,
                delays=[d * DT for d in delays],
                dependence=dependence,
                w_min=0.1,
                w_max=0.5,
                A_plus=0.05,
                A_minus=0.03,
                tau_plus=3,
                tau_minus=6,
                **keys,
            )
            fired, found = self.simulate(text, 500, "p.spikes", "c.weights", spikes=spikes)
            posts = np.flatnonzero(fired)
            for source, delay in enumerate(delays):
                arrivals, w = np.flatnonzero(spikes[:, source]) + delay, 0.3
                for step in range(500):
                    if step in arrivals:
                        w = max(w - 0.03 * fall(w) * np.exp((posts[posts < step] - step) * DT / 6).sum(), 0.1)
                    if step in posts:
                        w = min(
                            w + 0.05 * rise(w) * np.exp((arrivals[arrivals <= step] - step) * DT / 3).sum(),
                            0.5,
                        )
                self.assertGreater(abs(w - 0.3), 1e-3)
                self.assertAlmostEqual(found[-1, 0, source], w, delta=1e-6, msg=dependence)


class Currents(Simulation):
    def inject(self, kind, steps, size=1, to="p.input", **keys):
        """The current in each step, and the time at which that starts."""
        text = cells("real_meter", size) + table("connections.c", type=kind, to=to, **keys)
        return self.simulate(text, steps, "p.sum"), np.arange(steps)[:, None] / 10

    def test_a_pulse_starts_and_stops_on_time(self):
        found, t = self.inject(
            "dc_current", 50, 3, to="p[1:3].input", amplitude=[0.3, -2], start=[1, 2], stop=3
        )
        np.testing.assert_array_equal(found, np.float32([0, 0.3, -2]) * ((t >= [0, 1, 2]) & (t < 3)))

    def test_steps_take_their_levels(self):
        found, _ = self.inject(
            "step_current", 8, times=[0, 0.1, 0.3, 0.4], amplitudes=[9, 1, -2, 0.5], gain=2
        )
        self.assertEqual(found[:, 0].tolist(), [0, 2, 2, -4, 1, 1, 1, 1])
        keys = {"type": "step_current", "to": "p.input", "times": [1, 1.01], "amplitudes": [1, 2]}
        self.assert_fails(cells("real_meter") + table("connections.c", **keys), "times", "a later step")

    def test_a_sine_has_its_frequency_and_phase(self):
        keys = {"frequency": [7, 333], "phase": [0, -200], "amplitude": 2, "offset": 0.5, "start": 5}
        found, t = self.inject("sine_current", 2000, 2, **keys)
        wave = 0.5 + 2 * np.sin(2 * np.pi * np.array([7, 333]) * (t - 5) / 1000 + np.radians([0, -200]))
        np.testing.assert_allclose(found, wave * (t >= 5), atol=1e-4)

    def test_noise_has_its_moments_and_its_interval(self):
        found, _ = self.inject("noise_current", 210, 200, mean=0.5, stdev=2, start=1, interval=0.4)
        self.assertFalse(found[:10].any())
        held = found[10:].reshape(50, 4, 200)
        np.testing.assert_array_equal(held, held[:, [0] * 4])
        self.assertAlmostEqual(held.mean(), 0.5, delta=0.08)
        self.assertAlmostEqual(held.std(axis=0).mean(), 2, delta=0.08)
        self.assertAlmostEqual(held.std(axis=2).mean(), 2, delta=0.08)

    def test_an_input_s_payloads_become_a_current_in_the_next_step(self):
        for payloads in ([[5, -2000000], [0, 7], [1, 1]], [[3], [-4], [0]]):
            text = cells("real_meter", 2) + link("input_current", "p.input", amplitude=[0.001, 2])
            found = self.simulate(text, 3, "p.sum", spikes=payloads)
            np.testing.assert_array_equal(found[1:], np.float32(payloads[:2]) * np.float32([0.001, 2]))

    def test_a_current_charges_a_membrane_and_must_name_its_da(self):
        pulse = {"type": "dc_current", "amplitude": 0.5, "start": 1}
        v = self.simulate(cells("if_cond_exp") + table("connections.c", to="p.current", **pulse), 200, "p.v")
        np.testing.assert_allclose(
            v[:, 0], -65 - 10 * np.expm1(-np.maximum(self.times - 1, 0) / 20), atol=1e-5
        )
        self.assert_fails(cells("if_cond_exp") + table("connections.c", to="p", **pulse), "must name its DA")
