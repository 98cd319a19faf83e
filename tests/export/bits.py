"""bits.py PROCESSOR [TEST]...: exported networks give the bits of `ref` on a processor of processors.py."""

import json
import os
import subprocess
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from exported import OK, Comparing, Exported, input_options, words_of
from processors import AVR, HERE, PROCESSORS
from program import PROGRAM, ROOT

SKIPPED = 77


def probes(*targets: str, keys: str = "") -> str:
    return "".join(f"probes.'{target}' = {{target = '{target}'{keys}}}\n" for target in targets)


def lists(*targets: str) -> str:
    return probes(*targets, keys=", format = 'synapses', every = 3")


def table(title: str, **keys: object) -> str:
    return f"{title} = {{{', '.join(f'{key} = {json.dumps(value)}' for key, value in keys.items())}}}\n"


def connection(name: str, kind: str, source: str, target: str, **keys: object) -> str:
    return table(f"connections.{name}", type=kind, to=target, **{"from": source}, **keys)


def seeds() -> range:
    first = int(os.environ.get("RANVIER_TEST_FIRST", 0))
    return range(first, first + int(os.environ.get("RANVIER_TEST_SEEDS", 2)))


def cases() -> Iterator[tuple[Path, dict]]:
    for case in sorted((ROOT / "tests/conformance").iterdir()):
        if "[operators." not in (case / "network.toml").read_text():
            yield case, json.loads((case / "case.json").read_text())


class Conformance(Comparing):
    def test_every_case_without_operators(self) -> None:
        chosen = list(cases())
        self.assertGreater(len(chosen), 25)
        for number, (case, spec) in enumerate(chosen):
            with self.subTest(case.name):
                exported = Exported(self.folder, case / "network.toml", *["--packed"][: number % 2])
                inputs = {name: np.load(case / file) for name, file in spec["inputs"].items()}
                statuses, outputs = exported.drive(self.processor, exported.rows(inputs, spec["steps"]))
                self.assertEqual(set(statuses), {OK})
                for file in (case / "expected").iterdir():
                    expected = words_of(np.load(file))
                    every = exported.periods[file.stem]
                    found = outputs[file.stem][every - 1 :: every]
                    np.testing.assert_array_equal(found, expected.reshape(len(expected), -1), file.stem)


class Random(Comparing):
    def test_networks_of_builtin_models_and_of_random_programs(self) -> None:
        steps, drawn = 40, self.folder / "drawn"
        numbers = map(str, (steps, seeds().start, seeds().stop))
        subprocess.run([PROGRAM.with_name("draw-networks"), drawn, *numbers], check=True)
        self.assertEqual(len(list(drawn.iterdir())), 3 * len(seeds()))
        for number, case in enumerate(sorted(drawn.iterdir())):
            with self.subTest(case.name):
                inputs = {file.stem: np.fromfile(file, np.int32) for file in case.glob("*.int32")}
                self.compare(case / "network.image", inputs, steps, *["--packed"][: number % 2])

    def test_programs_on_small_values(self) -> None:
        members = ["spikes", "clamped", "wrapped", "fitted", "memory", *(f"seen{i}" for i in range(16))]
        steps, long_runs = 40, 0
        for seed in range(3 * seeds().start, 3 * seeds().stop):
            text = table("inputs.x", shape=[6], graded=True, limit=3)
            text += f"overflow = '{('saturate', 'stop', 'wrap')[seed % 3]}'\n"
            for i, source in enumerate(["x", "p0", "p1", "p3"]):
                text += table(f"populations.p{i}", model="small_chaos", shape=[9], seed=4 * seed + i)
                text += connection(f"c{i}", "small_chaos", source, f"p{i}", seed=40 * seed + 10 * i)
                text += probes(f"c{i}.weights", *(f"p{i}.{member}" for member in members))
            with self.subTest(seed):
                rows = np.random.default_rng(seed).integers(-3, 4, (steps, 6))
                long_runs += self.compare(self.network(text), {"x": rows}, steps).overflow is None
        self.assertGreaterEqual(long_runs, 2 * len(seeds()))


def listeners(keys: str) -> str:
    return f"""
        populations.a = {{model = 'listener', shape = [11]}}
        populations.b = {{model = 'listener', shape = [14]}}
        connections.c = {{from = 'a', to = 'b', {keys}}}
        """ + probes("b.heard")


class Rules(Comparing):
    def test_sums_over_synapses(self) -> None:
        members = "in_sum in_least echo out_sum out_most current real_most real_out weights"
        for wiring in ("indexed", "dense", "slots"):
            with self.subTest(wiring):
                text = listeners(f"type = 'reducer', wiring = '{wiring}'") + lists("c.visits", "c.strength")
                self.compare(self.network(text + probes(*(f"c.{each}" for each in members.split()))), {}, 9)

    def test_delays_that_learn(self) -> None:
        for wiring, learns in (("indexed", "false"), ("dense", "true"), ("slots", "true")):
            with self.subTest(wiring):
                text = listeners(
                    f"type = 'arrivals', wiring = '{wiring}', least = 1, most = 11, learns = {learns}"
                )
                self.compare(self.network(text + probes("c.total") + lists("c.delays")), {}, 60)

    def test_rewiring(self) -> None:
        text = listeners("type = 'rewirer', capacity = 13") + probes("c.count", "c.weights")
        part = "probes.part = {target = 'c.weights', rows = [3, 9], format = 'synapses'}"
        self.compare(self.network(text + part), {}, 40)

    def test_a_kernel_that_learns(self) -> None:
        text = """
            populations.a = {model = 'listener', shape = [2, 9, 6]}
            populations.b = {model = 'listener', shape = [3, 5, 5]}
            connections.c = {type = 'kernel_learner', from = 'a', to = 'b'}
            """
        self.compare(self.network(text + probes("b.heard", "c.reach", "c.mean") + lists("c.weights")), {}, 12)

    def test_collectives_with_ties_and_extremes(self) -> None:
        keys = np.random.default_rng(1).choice([-(2**31), -5, 0, 0, 7, 7, 2**31 - 1], 48).tolist()
        members = [f"p.{each}" for each in ("sum", "least", "most", "first", "last", "winners")]
        for block, k in ((48, 1), (12, 5), (8, 8)):
            text = table(
                "populations.p", model="ranker", shape=[48], block=block, k=k, key=keys, overflow="wrap"
            )
            self.compare(self.network(text + probes(*members)), {}, 3)


class Floats(Comparing):
    def test_every_operation_on_extreme_and_random_bits(self) -> None:
        dice = np.random.default_rng(1)
        edges = [
            0,
            1,
            2,
            0x7FFFFF,
            0x800000,
            0x800001,
            0x3F000000,
            0x3F7FFFFF,
            0x3F800000,
            0x3F800001,
            0x4EFFFFFF,
        ]
        edges += [0x4F000000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF]
        edges += [bits | 1 << 31 for bits in edges]
        a, b = (each.ravel() for each in np.meshgrid(edges, edges))
        drawn = dice.integers(0, 1 << 32, (3, 6000))
        # Neighbours cancel and have ties, and few digits make exact halves.
        near = drawn[0] ^ (drawn[1] & (1 << 31 | (1 << dice.integers(0, 28, 6000)) - 1))
        a = np.concatenate([a, drawn[0], drawn[0], drawn[2] & 0xFFFFF800])
        b = np.concatenate([b, drawn[1], near, drawn[1] & 0xFFFFF000])
        for name, bits in (("a", a), ("b", b)):
            np.save(self.folder / f"{name}.npy", bits.astype(np.uint32).view(np.int32))
        text = (
            f"populations.p = {{model = 'float_functions', shape = [{len(a)}], a = 'a.npy', b = 'b.npy'}}\n"
        )
        self.compare(self.network(text + probes("p.results")), {}, 1)

    def test_models_in_real_units(self) -> None:
        text = """
            seed = 3
            populations.noise = {model = 'poisson_source', shape = [20], rate = 400}
            populations.hh = {model = 'hh_cond_exp', shape = [5], i_offset = 0.3}
            populations.adex = {model = 'adex_cond_alpha', shape = [6], i_offset = 1.5}
            connections.hum = {type = 'noise_current', to = 'hh.current', stdev = 0.2}
            """
        pairs = {"indegree": 12, "with_replacement": True, "weights": 0.004, "delays": 0.5}
        text += connection("plastic", "pair_stdp", "noise", "hh", w_max=0.01, dependence="guetig", **pairs)
        text += connection("tiring", "tsodyks_markram", "noise", "adex", probability=0.5, weights=0.02)
        drawn = {"probability": 0.7, "weights": "uniform(0, 0.05)", "delays": "uniform(0.1, 1.2)"}
        text += connection("fixed", "static_synapse", "hh", "adex.inhibitory", **drawn)
        reference = self.compare(
            self.network(text + probes("hh.v", "hh.spikes", "adex.v", "plastic.weights")), {}, 200
        )
        self.assertTrue(any(spikes.any() for spikes in reference.records["hh.spikes"].values()))

    def test_floats_from_each_kind_of_hook(self) -> None:
        text = table("populations.a", model="poisson", shape=[9], probability=0.4)
        for hook in ("field", "growing", "finish", "pass", "mixed"):
            text += table(f"populations.{hook}", model="real_meter", shape=[4]) + probes(f"{hook}.sum")
            keys = {"probability": 0.8, "weights": "uniform(0.1, 2)", "hook": hook}
            text += connection(f"to_{hook}", "real_feed", "a", hook, **keys)
        self.compare(self.network(text), {}, 12)


class Delivery(Comparing):
    def test_dense_rows_of_each_width_with_any_number_of_spikes(self) -> None:
        dice = np.random.default_rng(2)
        text = "inputs.bits = {shape = [37]}\ninputs.small = {shape = [37], graded = true, limit = 40000}\n"
        text += "inputs.large = {shape = [37], graded = true}\noverflow = 'saturate'\n"
        for number, (least, greatest, exponent) in enumerate(
            [
                (-128, 127, 0),
                (0, 255, 3),
                (-32768, 32767, 0),
                (0, 65535, 0),
                (-(2**23), 2**23 - 1, 2),
                (-128, 127, 16),
            ]
        ):
            for source in ("bits", "small", "large"):
                name, size = f"{source}{number}", (13, 16, 1, 10)[dice.integers(4)]
                weights = dice.integers(least, greatest + 1, (size, 37))
                weights[0, :2] = least, greatest
                keys = {
                    "weight_bits": greatest.bit_length() + 1,
                    "weight_exp": exponent,
                    "delays": number % 3,
                }
                text += table(f"populations.{name}", model="listener", shape=[size]) + probes(f"{name}.heard")
                text += connection(f"to_{name}", "linear", source, name, weights=weights.tolist(), **keys)
        spikes = dice.permuted(np.arange(37) < np.arange(38)[:, None], axis=1)
        edges = dice.choice([-32769, -32768, 32767, 32768, 1, -3, 1, 9, 200, -77, 5, 2], spikes.shape)
        inputs = {
            "bits": spikes,
            "small": spikes * edges,
            "large": spikes * dice.integers(-(2**31), 2**31, spikes.shape) >> np.arange(38)[:, None] % 32,
        }
        self.assertIsNone(self.compare(self.network(text), inputs, 42).overflow)

    def test_sums_that_just_wrap_and_just_do_not(self) -> None:
        text = table("inputs.x", shape=[9], graded=True) + "overflow = 'saturate'\n" + probes("p.heard")
        text += table("populations.p", model="listener", shape=[2])
        for name in ("first", "second"):  # which finds the sums of the first
            text += connection(name, "linear", "x", "p", weights=[[32767] * 9, [-32768] * 9])
        totals = np.outer([1, -1], [32767, 32768, 32769, 32770, 65535, 65536, 65537, 65539]).ravel()
        rows = [
            (total + np.arange(9)) // spikes * (np.arange(9) < spikes)
            for total in totals
            for spikes in (1, 2, 5, 8)
        ]
        self.compare(self.network(text), {"x": np.array(rows)}, len(rows) + 1)

    def test_convolutions(self) -> None:
        dice = np.random.default_rng(3)
        weights = dice.integers(-99, 99, (6, 2, 3, 2)).tolist()
        text = table("inputs.x", shape=[4, 9, 7], graded=True, every=2)
        text += table("populations.p", model="listener", shape=[6, 5, 5])
        geometry = {"groups": 2, "stride": [2, 1], "padding": [1, 0], "dilation": [1, 2]}
        text += connection("c", "conv2d", "x", "p", weights=weights, delays=2, **geometry)
        text += table("probes.part", target="c.weights", rows=[20, 60], every=4)
        self.compare(
            self.network(text + probes("p.heard") + lists("c.weights")),
            {"x": dice.integers(-3, 4, (4, 252))},
            12,
        )

    def test_each_way_to_overflow_a_sum(self) -> None:
        text = """
            inputs.a = {shape = [1, 1, 2], graded = true}
            inputs.b = {shape = [2], graded = true}
            inputs.c = {shape = [2]}
            populations.kernel = {model = 'graded_vec', shape = [1, 1, 1]}
            populations.finish = {model = 'graded_vec', shape = [2]}
            populations.binary = {model = 'graded_vec', shape = [2]}
            connections.drive = {type = 'poisson_drive', to = 'binary', mean = 3, weight = 1}
            """
        text += connection("a", "conv", "a", "kernel", weights=[[[[2, 2]]]])
        text += connection("b", "dense", "b", "finish", weights=[[0, 0], [128, 128]], weight_exp=-7)
        text += connection("opposite", "dense", "b", "finish", weights=[[0, 0], [-128, -128]], weight_exp=-2)
        text += connection("c", "linear", "c", "binary", weights=[[1, 0], [1, 1]], weight_exp=30)
        network = self.network(text + probes("kernel.spikes", "finish.spikes", "binary.spikes"))
        for name, row, overflow in (
            ("a", [1 << 30, -(1 << 30)], None),
            ("a", [1 << 30, 1 << 30], 2),  # whose low 32 bits are 0
            ("b", [1 << 30, 5 - (1 << 30)], None),
            ("b", [1 << 24, 1 << 24], 2),
            ("c", [1, 0], None),
            ("c", [1, 1], 2),
        ):
            self.assertEqual(self.compare(network, {name: np.array(row)}, 4).overflow, overflow)


class SixteenBits(Comparing):
    """An AVR has no files to compare through, so it runs self-tests."""

    processor = AVR

    def check(self, network: str | Path, inputs: dict[str, np.ndarray], steps: int) -> bool:
        exported = Exported(self.folder, network, "--self-test", steps, *input_options(self.folder, inputs))
        fits = exported.fits(self.processor)
        if fits:
            self.processor.build(self.folder, "net.c", HERE / "avr.c")
            self.assertIn("passed", self.processor.run(self.folder))
        return fits

    def test_the_conformance_cases_that_fit(self) -> None:
        fitting = 0
        for case, spec in cases():
            with self.subTest(case.name):
                inputs = {name: np.load(case / file) for name, file in spec["inputs"].items()}
                fitting += self.check(case / "network.toml", inputs, spec["steps"])
        self.assertGreater(fitting, 12)

    def test_floats_and_rules(self) -> None:
        for keys in ("type = 'reducer', wiring = 'slots'", "type = 'arrivals', learns = true"):
            members = probes("c.current", "c.real_out") if "reducer" in keys else lists("c.delays")
            self.assertTrue(self.check(self.network(listeners(keys) + members), {}, 12))
        text = "populations.p = {model = 'hh_cond_exp', shape = [2], i_offset = 0.3}\n" + probes("p.v")
        self.assertTrue(self.check(self.network(text), {}, 40))


if __name__ == "__main__":
    name = sys.argv.pop(1)
    Comparing.processor = AVR if name == "avr" else PROCESSORS[name]
    if not Comparing.processor.is_present():
        sys.exit(SKIPPED)
    unittest.main(
        defaultTest=["SixteenBits"]
        if name == "avr"
        else ["Conformance", "Random", "Rules", "Floats", "Delivery"]
    )
