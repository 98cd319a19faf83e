"""Batches, beside the lone runs of their members."""

import re
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from program import ROOT
from test_package import InScratch

import ranvier

NOISY = """format = 2
inputs.x = {shape = [4]}
populations.noise = {model = "poisson", shape = [30], probability = 0.2}
populations.p = {model = "cuba_lif", shape = [5], dt = 1}
connections.c = {type = "random", from = "x", to = "p", probability = 0.8, weights = [0, 900000]}
probes.v = {target = "p.v"}
probes.noise = {target = "noise.spikes", format = "events"}
"""


class Batches(InScratch):
    def setUp(self):
        super().setUp()
        Path("noisy.toml").write_text(NOISY)
        self.rows = np.random.default_rng(1).integers(2, size=(3, 20, 4))

    def batch(self, *arguments, network="noisy.toml", device="ref", **options):
        return self.enterContext(ranvier.open_batch(network, *arguments, device=device, **options))

    def test_members_have_the_records_of_their_lone_runs(self):
        thresholds = [-58.0, -55, -50]
        for device in ("ref", "cpu"):
            batch = self.batch(3, device=device)
            batch.set("p.threshold", thresholds)
            found = batch.step(25, x=[rows[: 20 - member] for member, rows in enumerate(self.rows)])
            for member, rows in enumerate(self.rows):
                lone = self.opened("noisy.toml")
                lone.set("p.threshold", thresholds[member])
                wanted = lone.step(25, x=rows[: 20 - member])
                assert_array_equal(found["v"][member], wanted["v"])
                assert_array_equal(found["noise"][found["noise"][:, 0] == member, 1:], wanted["noise"])
                assert_array_equal(batch.get("p.v")[member], lone.get("p.v"))
            self.assertEqual(batch.steps_done, 25)

    def test_a_seed_decides_the_draws_of_its_member(self):
        a, b, c = (own["noise"].tolist() for own in self.batch(seeds=[5, 6, 5]).step(20).members)
        self.assertEqual(a, c)
        self.assertNotEqual(a, b)

    def test_an_overflow_names_its_member(self):
        Path("wide.toml").write_text(
            Path("net.toml")
            .read_text()
            .replace("format = 1", "format = 2")
            .replace("num_message_bits = 8", "")
        )
        rows = np.zeros((3, 4, 3), int)
        rows[2, 1] = 2**30
        with self.assertRaisesRegex(ranvier.Overflow, "member 2"):
            self.batch(3, network="wide.toml").step(4, x=rows)

    def test_refusals(self):
        with self.refused("size, or a seed"):
            self.batch()
        with self.refused("65"):
            self.batch(70_000)
        with self.refused("seed"):
            self.batch(3, seeds=[1, 2])
        batch = self.batch(3)
        with self.refused("'x'.*3 members"):
            batch.step(20, x=self.rows[0])
        with self.refused("member 3"):
            batch.get("p.v", member=3)
        self.assertEqual(batch.steps_done, 0)

    def test_the_guide(self):
        Path("net.toml").write_text(
            re.search(r"```toml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
        )
        block = re.search(r"```python\n(.*?)```", (ROOT / "docs/guides/batches.md").read_text(), re.S)[1]
        printed = []
        exec(block, {"print": lambda value: printed.append(str(value))})
        self.assertEqual(printed, re.findall(r"print.*  # (.*)", block))
