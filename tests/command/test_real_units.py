"""The network's dt, real DAs and the integrators."""

import json

import numpy as np
from program import PROGRAM, InFolder

PLUGINS = {"RANVIER_PLUGIN_PATH": str(PROGRAM.parents[1] / "test-plugins")}
METER = 'populations.p = {model = "real_meter", shape = [2]}\nprobes.sum = {target = "p.sum"}\n'


class WithTestPlugins(InFolder):
    def run_text(self, text, *arguments, steps=3, **options):
        self.write("net.toml", "format = 2\n" + text)
        words = ("run", "net.toml", "--steps", steps, "--device", "ref", "--out", "out", *arguments)
        return self.call(*words, env=PLUGINS, **options)

    def record(self, name):
        return np.load(self.folder / f"out/{name}.npy")

    def assert_fails(self, text, *parts, arguments=(), steps=3):
        message = self.run_text(text, *arguments, steps=steps, status=2).stderr
        for part in parts:
            self.assertIn(part, message)


class RealSums(WithTestPlugins):
    def network(self, *feeds, sources=1, payload=1, source_keys=""):
        np.save(self.folder / "x.npy", np.full((8, sources), payload, np.int32))
        text = f"inputs.x = {{shape = [{sources}]{source_keys}}}\n" + METER
        for number, keys in enumerate(feeds):
            kind = "" if "type" in keys else 'type = "real_feed", '
            text += f'connections.c{number} = {{{kind}from = "x", to = "p", {keys}}}\n'
        return text

    def sums(self, *feeds, top="", steps=3, **options):
        self.run_text(top + self.network(*feeds, **options), "--input", "x=x.npy", steps=steps)
        return self.record("sum")

    def refused(self, feeds, *parts, steps=3, **options):
        text = self.network(*feeds, **options)
        self.assert_fails(text, *parts, arguments=("--input", "x=x.npy"), steps=steps)

    def test_a_weight_of_any_size_arrives_whole(self):
        for weight in (1e-25, -3.3e-6, 0.1, 7e20):
            np.testing.assert_array_equal(self.sums(f"weights = {weight}")[-1], np.float32(weight))

    def test_many_weights_add_up_alike_in_every_overflow_mode(self):
        weights = np.random.default_rng(1).normal(0.2, 1, (2, 3000))
        np.save(self.folder / "w.npy", weights)
        found = [
            self.sums('weights = "w.npy", probability = 1', sources=3000, top=f'overflow = "{mode}"\n')[-1]
            for mode in ("stop", "saturate", "wrap")
        ]
        np.testing.assert_allclose(found[0], weights.sum(axis=1), rtol=1e-6)
        np.testing.assert_array_equal(found[1:], [found[0], found[0]])

    def test_small_weights_stay_precise_beside_large_ones(self):
        silent = 'inputs.y = {shape = [5000]}\nconnections.big = {type = "real_feed", from = "y", to = "p"}\n'
        np.save(self.folder / "y.npy", np.zeros((8, 5000), np.int32))
        text = silent + self.network("weights = 0.0033")
        self.run_text(text, "--input", "x=x.npy", "--input", "y=y.npy")
        np.testing.assert_allclose(self.record("sum")[-1], 0.0033, rtol=2**-16)
        np.save(self.folder / "y.npy", np.ones((8, 5000), np.int32))
        inputs = ("--input", "x=x.npy", "--input", "y=y.npy")
        self.assert_fails(text, "the sum in its DA 'input' is beyond 128", arguments=inputs)

    def test_weights_that_one_sum_cannot_hold_are_refused(self):
        self.refused(["weights = 1e-7", "weights = 10"], "connections.c0.to", "1e-07", "'c1' may reach 10")
        self.refused(["weights = 0.001, bound = 1e6"], "about 0.001", "bounds allow 1e+06")
        self.refused(["weights = 1e-36"], "too small")

    def test_a_weight_without_bounds_or_with_a_nan_is_refused(self):
        self.refused(["bound = 3.4028234e38"], "has no bounds", "Give 'weights' bounds")
        self.refused(['hook = "root", bound = 4'], "may be a NaN")

    def test_a_weight_hook_computes_floats(self):
        np.testing.assert_allclose(self.sums('hook = "root", weights = 2')[-1], 2**0.5, rtol=1e-7)
        found = self.sums('hook = "exp", weights = [[-1], [1]]')[-1]
        np.testing.assert_allclose(found, np.exp([-1, 1]), rtol=1e-6)

    def test_a_variable_that_a_weight_reads_must_keep_to_its_bounds(self):
        growing = 'hook = "growing", weights = 0.5'
        np.testing.assert_array_equal(self.sums(growing, steps=4)[:, 0], [0, 0.5, 1, 1.5])
        self.refused([growing], "at step 5", "'gain' is outside 0..4", steps=6)

    def test_a_finish_hook_maps_a_real_sum(self):
        np.testing.assert_allclose(
            self.sums('hook = "finish", weights = 0.3', sources=5)[-1], 2.25, rtol=1e-6
        )
        self.refused(['hook = "whole_finish"'], "real_units.cpp:", "must take a Float")

    def test_a_pass_adds_floats_of_any_size(self):
        found = self.sums('hook = "pass"', steps=7)
        np.testing.assert_allclose(found[1:, 0], np.exp(np.arange(1, 7) * 20.0 - 60), rtol=1e-6)
        self.assertEqual(found[1, 1], 1)
        self.refused(['hook = "pass"'], "at step 8", "NaN or infinite", steps=8)

    def test_all_kinds_of_terms_meet_in_one_sum(self):
        feeds = ('hook = "pass"', 'hook = "mixed", weights = 0.125', 'type = "static", weights = -3')
        np.testing.assert_array_equal(self.sums(*feeds, steps=4)[-1], np.array([1, 2]) + 0.375 - 3)

    def test_a_kernel_of_integers_adds_whole_units(self):
        text = (
            self.network("weights = 0.25", sources=3).replace("[3]", "[1, 1, 3]").replace("[2]", "[1, 1, 2]")
        )
        text += 'connections.k = {type = "conv2d", from = "x", to = "p", weights = [[[[2, -7]]]]}\n'
        self.run_text(text, "--input", "x=x.npy")
        np.testing.assert_array_equal(self.record("sum")[-1], 0.75 - 5)

    def test_a_payload_multiplies_a_real_weight_or_overflows(self):
        found = self.sums("weights = 0.001", payload=-20000, source_keys=", graded = true")
        np.testing.assert_allclose(found[-1], -20, rtol=2**-16)
        self.refused(["weights = 0.001"], "is beyond", payload=300000, source_keys=", graded = true")
        found = self.sums("weights = 0.001", payload=300000, source_keys=", graded = true, limit = 300000")
        np.testing.assert_allclose(found[-1], 300, rtol=2**-12)

    def test_real_weights_into_an_integer_da_are_refused(self):
        text = self.network("weights = 0.5").replace('"real_meter"', '"lif"').replace("p.sum", "p.v")
        self.assert_fails(text, "connections.c0.to", "gives real numbers", "adds integers")

    def test_a_checkpoint_keeps_sums_in_flight_under_another_overflow_mode(self):
        feeds = ('hook = "pass"', "weights = 0.3, probability = 1")
        whole = self.sums(*feeds, steps=4, sources=7)
        self.run_text(self.network(*feeds, sources=7), "--input", "x=x.npy", "--save", "state")
        wrapping = 'overflow = "wrap"\n' + self.network(*feeds, sources=7)
        self.run_text(wrapping, "--input", "x=x.npy", "--resume", "state", steps=1)
        np.testing.assert_array_equal(self.record("sum")[-1], whole[-1])


class Integrators(WithTestPlugins):
    def network(self, method, system, dt, keys="shape = [1]"):
        model = f'model = "equations", method = "{method}", system = "{system}"'
        return f'dt = {dt}\npopulations.p = {{{model}, {keys}}}\nprobes.x = {{target = "p.x"}}\n'

    def solve(self, method, system, dt, duration, **options):
        self.run_text(self.network(method, system, dt, **options), steps=round(duration / dt))
        return self.record("x")

    def test_each_method_has_its_order(self):
        for method, order, dt in [
            ("euler", 1, 0.02),
            ("exponential_euler", 1, 0.02),
            ("rk2", 2, 0.1),
            ("rk4", 4, 0.5),
        ]:
            errors = [abs(self.solve(method, "spring", step, 3)[-1, 0] - np.sin(3)) for step in (dt, dt / 2)]
            self.assertAlmostEqual(np.log2(errors[0] / errors[1]), order, delta=0.25, msg=method)

    def test_the_exact_method_holds_for_any_step_and_equal_time_constants(self):
        taus = np.array([0.01, 2, 4.999, 5, 1e4])
        for dt in (0.05, 2):
            found = self.solve("exact", "chain", dt, 10, keys=f"shape = [5], tau = {taus.tolist()}")
            t = np.arange(1, len(found) + 1)[:, None] * dt
            gap = 1 / 5 - 1 / taus + 1e-30
            np.testing.assert_allclose(
                found, np.exp(-t / 5) * np.expm1(gap * t) / gap / 5, rtol=5e-6, atol=1e-7
            )
        np.testing.assert_allclose(
            self.solve("exact", "spring", 3, 30)[:, 0], np.sin(np.arange(1, 11) * 3), atol=2e-5
        )

    def test_exponential_euler_finds_a_coefficient_that_is_another_variable(self):
        found = self.solve("exponential_euler", "product", 1, 3, keys="shape = [1], x = 1, y = 0.7")
        np.testing.assert_allclose(found[:, 0], np.exp(-0.7 * np.arange(1, 4)), rtol=1e-6)

    def test_a_system_that_is_not_linear_is_refused_by_name(self):
        for method, system in [
            ("exact", "product"),
            ("exact", "logistic"),
            ("exponential_euler", "logistic"),
        ]:
            self.assert_fails(self.network(method, system, 1), "real_units.cpp:", "'x' is not linear")

    def test_derivatives_that_read_a_variable_itself_are_refused(self):
        self.assert_fails(
            self.network("exact", "own", 1), "real_units.cpp:", "the derivatives read 'x' itself"
        )

    def test_a_checkpoint_does_not_resume_under_another_dt(self):
        self.run_text(self.network("euler", "spring", 0.1), "--save", "state")
        self.run_text(self.network("euler", "spring", 0.1).removeprefix("dt = 0.1\n"), "--resume", "state")
        self.assert_fails(
            self.network("euler", "spring", 0.2), "'p' differs", arguments=("--resume", "state")
        )

    def test_bench_gives_a_rate_if_the_file_states_dt(self):
        text = 'populations.p = {model = "poisson_source", shape = [4], rate = 500}\n'
        text += 'probes.p = {target = "p.spikes"}\n'
        self.write("net.toml", "format = 2\ndt = 2\n" + text)
        report = json.loads(self.call("bench", "net.toml", "--device", "ref", "--steps", 10, "--json").stdout)
        self.assertAlmostEqual(report["rate_hz"], 500)

    def test_a_bad_dt_is_refused(self):
        for dt in ("0", "-1", "nan", "inf", '"1ms"', "true", "[1]"):
            self.assert_fails(self.network("euler", "spring", dt), "net.toml:2", "dt")
