"""NeuroBench's measures and the confusion matrix of `evaluate`, beside their definitions in NumPy."""

import json
import unittest

import numpy as np
from graphs import WithGraphs, chain, conv2d, correlate, graph, li, lif, nir, simulate, sink, source
from nets import conv, cuba, write_net
from rigs import daemon

ACTIVITY = ("activation_sparsity", "dense_operations", "effective_macs", "effective_acs")


def operations(weight, rows):
    """The MACs and the ACs of a matrix."""
    counts = (rows != 0) @ (weight != 0).sum(0)
    is_binary = np.isin(rows, (-1, 0, 1)).all(1)
    return np.array([counts[~is_binary].sum(), counts[is_binary].sum()])


class Measured(WithGraphs):
    def pruned(self, *shape, kept=0.7):
        """Multiples of 1/8, which lose nothing in an import."""
        return self.dice.integers(-3, 8, shape) / 8 * (self.dice.random(shape) < kept)

    def measure(self, samples, *options, **device):
        self.save("rows.npy", samples)
        return self.evaluate("rows.npy", *options, **device)["neurobench"]

    def bring_small(self):
        self.store(graph(x=source(3), w=nir.Linear(np.eye(3) * 2 + 0.125), n=lif(3), y=sink(3)))
        self.bring("--reset", "zero")
        return np.eye(3)[[0, 1, 2, 2], None].repeat(4, 1)

    def test_dense_and_recurrent_layers(self):
        first, loop, last = self.pruned(9, 6), self.pruned(9, 9, kept=0.3), self.pruned(4, 9)
        nodes = {
            "x": source(6),
            "a": nir.Affine(first, np.full(9, 0.375)),
            "h": lif(9, 2),
            "r": nir.Linear(loop),
        }
        nodes |= {"b": nir.Linear(last), "v": li(4), "y": sink(4)}
        model = graph([*chain("x", "a", "h", "b", "v", "y"), *chain("h", "r", "h")], **nodes)
        self.store(model)
        self.bring("--reset", "zero", "--input-scale", 4, "--probe", "h")
        samples = self.spikes(3, 12, 6)
        samples[:, ::3] *= 0.5
        hidden = np.array([self.record({"x": rows})["h"] for rows in samples])
        np.testing.assert_array_equal(hidden[0], simulate(model, {"x": samples[0]})["h"])
        macs, acs = sum(
            operations(first, x) + operations(loop, h[:-1]) + operations(last, h)
            for x, h in zip(samples, hidden, strict=True)
        )
        self.assertTrue(macs and acs and 0 < hidden.mean() < 1)
        found = self.measure(samples)
        expected = [1 - hidden.mean(), 12 * (54 + 81 + 36), macs / 3, acs / 3]
        np.testing.assert_allclose([found[key] for key in ACTIVITY], expected)
        zeros = sum((weight == 0).sum() for weight in (first, loop, last))
        self.assertEqual((found["weights"], found["rows"]), (171, 12))
        self.assertAlmostEqual(found["connection_sparsity"], zeros / 171)
        self.assertEqual(found["spikes"], {"h": hidden.sum() / 3})
        self.assertEqual(self.measure(samples, device="cpu"), found)

    def test_a_kernel_counts_once_and_its_padding_never(self):
        kernel, samples = self.pruned(4, 1, 3, 2), self.spikes(2, 5, 2, 6, 5)
        layer = conv2d(kernel, stride=(2, 1), padding=1, groups=2)
        self.store(graph(x=source(2, 6, 5), c=layer, n=lif((4, 3, 6)), y=sink(4, 3, 6)))
        block = conv(kernel * 64, [4, 3, 6], cuba(), (2, 1), (1, 1), groups=2, delay=[0, 1, 2, 1])
        write_net(self.folder / "model.net", [{"type": "input", "shape": [2, 6, 5]}, block])

        def count(inputs, weights):
            return sum(correlate(x, weights, (2, 1), 1, 1, 2).sum() for x in inputs.reshape(-1, 2, 6, 5)) / 2

        expected = [
            count(np.ones_like(samples), np.ones_like(kernel)),
            0,
            count(samples, 1.0 * (kernel != 0)),
        ]
        for model in ("model.nir", "model.net"):
            self.bring("--reset", "zero", model=model)
            found = self.measure(samples)
            self.assertEqual([found[key] for key in ACTIVITY[1:]], expected)
            self.assertAlmostEqual(found["connection_sparsity"], (kernel == 0).mean())

    def test_a_sample_of_many_slices(self):
        self.bring_small()
        rows = self.spikes(40_000, 3)
        found = self.measure(rows)
        spikes = self.record({"x": rows})["y"].sum()
        self.assertEqual((found["effective_acs"], found["spikes"]), (3 * rows.sum(), {"n": spikes}))

    def test_the_footprint_follows_the_bits_of_the_weights(self):
        samples = self.bring_small()
        # Each neuron has a word for v and one for its DA. The live threshold takes three for all.
        self.assertEqual(self.measure(samples)["footprint_bytes"], 9 * 2 + 3 * 8 + 12)
        self.bring("--reset", "zero", "--weight-bits", 8)
        self.assertEqual(self.measure(samples)["footprint_bytes"], 9 + 3 * 8 + 12)

    def test_a_board_records_activity_only_if_asked(self):
        samples = self.bring_small()
        expected = self.measure(samples)
        board = daemon("--store", self.folder / "store")
        self.addCleanup(board.kill)
        for found in (self.measure(samples, device=board.device), self.measure(samples, "--no-activity")):
            self.assertEqual([found[key] for key in ACTIVITY], [None] * 4)
            self.assertEqual(found["footprint_bytes"], expected["footprint_bytes"])
            self.assertIn("asked for", found["why_absent"])
        self.assertEqual(self.measure(samples, "--activity", device=board.device), expected)

    def test_a_layer_that_the_report_lacks_leaves_the_answers(self):
        samples = self.bring_small()
        self.write("net/report.json", json.dumps(self.report | {"layers": []}))
        found = self.measure(samples)
        self.assertIsNone(found["footprint_bytes"])
        self.assertIn("does not list 'n'", found["why_absent"])

    def test_the_text_and_the_confusion_matrix(self):
        self.save("rows.npy", self.bring_small())
        command = ("evaluate", "net", "--samples", "rows.npy", "--device", "ref", "--out", "answers")
        picture = self.folder / "answers/confusion.png"
        drawn = set()
        for labels in ([0, 1, 2, 1], [0, 1, 2, 0]):
            self.save("labels.npy", labels)
            text = self.call(*command, "--labels", "labels.npy").stdout
            drawn.add(picture.read_bytes())
        self.assertRegex(text, r"effective ACs +12\.0 a sample, 3\.0 a row")
        self.assertEqual([png[:4] for png in drawn], [b"\x89PNG"] * 2)
        self.call(*command)
        self.assertFalse(picture.exists())


if __name__ == "__main__":
    unittest.main()
