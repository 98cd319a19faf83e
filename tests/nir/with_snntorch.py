"""Networks that snnTorch builds, runs and exports. RANVIER_TEST_SEEDS sets how many random ones."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
import unittest
from unittest import mock

import numpy as np
from importing import Importing, required
from program import ROOT
from rigs import FIRMWARE, qemu

nir, snn, torch = required("nir"), required("snntorch"), required("torch")
export_to_nir = required("snntorch.export_nir").export_to_nir

SEEDS = int(os.environ.get("RANVIER_TEST_SEEDS", "24"))
SAMPLES, ROWS = 6, 30
# One spike that rounding moves changes all that follows it, so the tolerance is on the whole raster.
MOST_DIFFERING_CELLS = 0.01
LEAST_EXACT_SAMPLES = 0.9


class Builder:
    """Draws layers, and notes the rule of reset that each follows."""

    def __init__(self, seed):
        torch.manual_seed(seed)
        self.dice = np.random.default_rng(seed)
        self.layers, self.rules = [], []
        self.shape = self.input_shape = (2, *self.pair(11, 16)) if seed % 3 else (20,)
        for _ in range(self.dice.integers(1, 3) if seed % 3 else 0):
            self.add_convolution()
        if seed % 3:
            self.add(torch.nn.Flatten())
        for is_recurrent in (seed % 2 == 0, False):
            self.add(torch.nn.Linear(self.shape[0], self.dice.integers(8, 20), bias=self.coin()))
            self.add_neurons(is_recurrent)

    def coin(self):
        return bool(self.dice.integers(2))

    def pair(self, low, high):
        return tuple(self.dice.integers(low, high, 2).tolist())

    def add(self, layer):
        for weight in layer.parameters():
            weight.data = 3 * weight.data + 0.3 * weight.data.std()
        self.layers.append(layer)
        self.shape = tuple(layer(torch.zeros(1, *self.shape)).shape[1:])

    def add_convolution(self):
        taps = tuple(np.minimum(self.pair(1, 5), self.shape[1:]).tolist())
        options = {"stride": self.pair(1, 3), "padding": self.pair(0, 3), "bias": self.coin()}
        self.add(torch.nn.Conv2d(self.shape[0], 4, taps, **options))
        pools_first = self.coin()
        if not pools_first:
            self.add_neurons()
        if min(self.shape[1:]) > 3:
            self.add(torch.nn.AvgPool2d(self.pair(1, 4), self.pair(1, 3)))
        if pools_first:
            self.add_neurons()

    def add_neurons(self, is_recurrent=False):
        def drawn(low, high):
            return torch.tensor(self.dice.uniform(low, high, self.shape), dtype=torch.float32)

        has_current, subtracts = self.coin(), self.coin()
        is_delayed = not subtracts or has_current or is_recurrent or self.coin()
        options = {"beta": drawn(0.5, 0.95), "threshold": drawn(0.5, 1), "reset_delay": is_delayed}
        options |= {"reset_mechanism": "subtract" if subtracts else "zero", "init_hidden": True}
        options |= {"alpha": drawn(0.2, 0.7)} if has_current else {}
        options |= {"linear_features": self.shape[0]} if is_recurrent else {}
        kind = ("R" if is_recurrent else "") + ("Synaptic" if has_current else "Leaky")
        if subtracts:
            rule = "subtract-late" if is_delayed else "snntorch-no-delay"
        else:
            rule = "zero" if kind == "Leaky" else "zero-late"
        self.rules += ["--reset", f"{len(self.layers)}{'.lif' if is_recurrent else ''}={rule}"]
        self.layers.append(getattr(snn, kind)(**options))


def export(network, row):
    """The nir package infers shapes as if kernels were square, so they are left to the import."""
    with mock.patch.multiple(nir.NIRGraph, infer_types=mock.DEFAULT, check_types=mock.DEFAULT):
        graph = export_to_nir(network, row, ignore_dims=[0])
    for node in graph.nodes.values():
        if isinstance(node, nir.Conv2d):
            node.input_shape = ()
        if isinstance(node, nir.Flatten):
            node.input_type = {"input": ()}
    return graph


class WithSnnTorch(Importing):
    def differences(self, seed):
        """[samples, rows, neurons] of whether an output differs."""
        built = Builder(seed)
        network = torch.nn.Sequential(*built.layers)
        inputs = 1.0 * (torch.rand(ROWS, SAMPLES, *built.input_shape) < 0.4)
        with torch.no_grad():
            expected = torch.stack([network(row) for row in inputs], dim=1).numpy()
        self.assertTrue(0 < expected.mean() < 1, f"seed {seed} shows nothing")
        nir.write(self.folder / "model.nir", export(network, inputs[0, :1]))
        self.bring(*built.rules, dt=1e-4)
        got = [self.record({"input": inputs[:, i].numpy()})["output"] for i in range(SAMPLES)]
        return got != expected

    def test_random_graphs(self):
        differences = [self.differences(seed) for seed in range(SEEDS)]
        exact = np.mean([not sample.any() for graph in differences for sample in graph])
        worst = max(graph.mean() for graph in differences)
        print(f"{exact:.1%} of samples are exact; at worst {worst:.2%} of a graph's cells differ")
        self.assertLessEqual(worst, MOST_DIFFERING_CELLS)
        self.assertGreaterEqual(exact, LEAST_EXACT_SAMPLES)

    def test_the_example(self):
        subprocess.run([sys.executable, ROOT / "examples/nir/train_digits.py", self.folder], check=True)
        samples = ("--samples", "images.npy", "--repeat", 16)
        for options in (("--from", "snntorch"), ("--reset", "subtract-late")):
            self.bring(*options, *samples, "--calibrate", model="digits.nir", dt=1e-4, tool=None)
            result = self.evaluate(*samples[1:], "--labels", "labels.npy", device="cpu")
            self.assertGreaterEqual(result["accuracy"], 0.95)
            theirs = np.load(self.folder / "snntorch_answers.npy")
            self.assertLessEqual((result["answers"] != theirs).sum(), 2)

    def test_the_guide(self):
        """The program of docs/guides/pytorch.md, as it is printed."""
        required("ranvier")
        (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/pytorch.md").read_text(), re.S)
        program = textwrap.dedent(program) + (
            "utils.reset(model)\n"
            "np.save('theirs.npy', sum(model(images[1500:]) for _ in range(16)).argmax(1))\n"
        )
        (self.folder / "examples").symlink_to(ROOT / "examples")
        subprocess.run([sys.executable, "-c", program], cwd=self.folder, check=True)
        (self.folder / "net").symlink_to("out/digits")
        result = self.evaluate("out/images.npy", "--repeat", 16, "--labels", "out/labels.npy", device="cpu")
        self.assertGreaterEqual(result["accuracy"], 0.85)
        self.assertLessEqual((result["answers"] != np.load(self.folder / "theirs.npy")).sum(), 2)

        if not (FIRMWARE.exists() and shutil.which("qemu-system-arm")):
            self.skipTest("there is no firmware to run it on")
        board = qemu("mps2-an500", self.folder / "store")
        self.addCleanup(board.kill)
        self.save("few.npy", np.load(self.folder / "out/images.npy")[:5])
        on_board = self.evaluate("few.npy", "--repeat", 16, device=board.device)
        np.testing.assert_array_equal(on_board["scores"], result["scores"][:5])


if __name__ == "__main__":
    unittest.main()
