"""`ranvier evaluate`: samples, events, labels and scores."""

import unittest
from functools import partial

import numpy as np
from graphs import WithGraphs, graph, li, lif, nir, simulate, sink, source
from rigs import Relay, Tripwire, daemon

TONIC = np.dtype([("x", "<i2"), ("y", "<i2"), ("t", "<i8"), ("p", "?")])


class WithSamples(WithGraphs):
    def refused(self, samples, *parts, options=()):
        command = ("evaluate", "net", "--samples", samples, "--device", "ref", "--out", "refused", *options)
        self.assert_refused(partial(self.call, *command), *parts)


class Rows(WithSamples):
    def setUp(self):
        super().setUp()
        first, second = (
            nir.Affine(self.weights(*shape), self.weights(shape[0])) for shape in ((8, 5), (3, 8))
        )
        self.model = graph(x=source(5), a=first, m=lif(8), b=second, n=li(3, 20), y=sink(3))
        self.store(self.model)
        self.bring()
        self.samples = self.spikes(12, 15, 5)
        self.save("samples.npy", self.samples)
        self.rows = np.array([simulate(self.model, {"x": sample})["y"] for sample in self.samples])
        self.answers = self.rows.sum(axis=1).argmax(axis=1)

    def test_each_sample_starts_afresh_and_is_read_to_its_end(self):
        for readout, scores in (
            ("sum", self.rows.sum(1)),
            ("max", self.rows.max(1)),
            ("last", self.rows[:, -1]),
        ):
            result = self.evaluate("samples.npy", "--readout", readout)
            np.testing.assert_allclose(result["scores"], scores, atol=1e-3 * abs(scores).max())
            self.assertIsNone(result["right"])

    def test_batches_give_what_lone_runs_do(self):
        for number, sample in enumerate(self.samples):
            self.save(f"ragged/{number:02}.npy", sample[: 3 + number])
        for samples in ("samples.npy", "ragged"):
            for readout in ("sum", "last"):
                lone, batched = (
                    self.evaluate(samples, "--readout", readout, "--batch", size, device="cpu")
                    for size in (1, 5)
                )
                np.testing.assert_array_equal(batched.pop("scores"), lone.pop("scores"))
                for result in (lone, batched):
                    self.assertGreater(result.pop("seconds"), result["device_seconds"])
                    self.assertGreater(result.pop("device_seconds"), 0)
                self.assertEqual(batched, lone)

    def test_a_board_that_vanishes_leaves_the_answers_so_far(self):
        board = daemon("--engine", "ref")
        self.addCleanup(board.kill)
        wire = Tripwire()
        relay = Relay(board.device, wire)
        self.addCleanup(relay.close)
        self.save("many.npy", np.tile(self.samples, (5, 1, 1)))
        whole = self.evaluate("many.npy", device=relay.device)["scores"]
        wire.after, wire.action = wire.count * 7 // 4, board.kill
        options = "--device", relay.device, "--timeout", 0.5, "--out", "part"
        self.call("evaluate", "net", "--samples", "many.npy", *options, status=3)
        part = np.load(self.folder / "part/scores.npy")
        self.assertIn(len(part), range(1, 60))
        np.testing.assert_array_equal(part, whole[: len(part)])

    def test_no_answers_replace_the_samples(self):
        self.save("refused/scores.npy", self.samples)
        self.refused("refused/scores.npy", "would overwrite")

    def test_accuracy(self):
        labels = self.answers.copy()
        labels[:3] = (labels[:3] + 1) % 3
        self.save("labels.npy", labels)
        self.write("labels.txt", "label\r\n" + "".join(f"{label}\r\n" for label in labels))
        for file in ("labels.npy", "labels.txt"):
            result = self.evaluate("samples.npy", "--labels", file)
            self.assertEqual((result["right"], result["accuracy"]), (9, 0.75))
        lines = (self.folder / "answers/answers.csv").read_text().splitlines()
        self.assertEqual(lines[:2], ["sample,answer,label", f"samples.npy[0],{self.answers[0]},{labels[0]}"])
        done = self.call(
            "evaluate", "net", "--samples", "samples.npy", "--labels", "labels.npy", "--device", "ref"
        )
        self.assertIn("9 of 12 right: 75.00%", done.stdout)

    def test_folders_with_each_kind_of_labels(self):
        for i, sample in enumerate(self.samples):
            self.save(f"flat/={i}, a.npy", sample)
            self.save(f"sorted/{self.answers[i]}/{i}.npy", sample)
        self.save("labels.npy", self.answers)
        self.assertEqual(self.evaluate("flat", "--labels", "labels.npy")["right"], 12)
        self.assertIn('"\'=0, a.npy"', (self.folder / "answers/answers.csv").read_text())
        self.save("cut/a;=1.npy", self.samples[0])
        self.evaluate("cut")
        self.assertIn('\n"a;=1.npy",', (self.folder / "answers/answers.csv").read_text())
        self.assertEqual(self.evaluate("sorted")["right"], 12)
        lines = [f'"={i}, a.npy";{answer}\r\n' for i, answer in enumerate(self.answers)]
        self.write("flat/labels.csv", "\ufefffile;label\r\ngone.npy;1\r\n" + "".join(reversed(lines)))
        self.write("flat/notes.md", "")
        result = self.evaluate("flat")
        self.assertEqual(result["right"], 12)
        self.assertRegex(result["warnings"], r"(?s)notes\.md.*gone\.npy")
        named = list(enumerate(self.answers))
        for text in (
            ",file,label\n" + "".join(f'{i},"={i}, a.npy",{answer}.0\n' for i, answer in named),
            ("Labels\r0\t1\r" + "".join(f"={i}, a.npy\t{answer}\t\r" for i, answer in named)).encode(
                "utf-16"
            ),
            "0\n" + "".join(f"{answer}\n" for answer in self.answers),
        ):
            self.write("flat/labels.csv", text)
            self.assertEqual(self.evaluate("flat")["right"], 12, text)
        self.write("flat/labels.csv", '"=0, a.npy";\n' + "".join(lines[1:]))
        self.refused("flat", "labels.csv")
        self.write("flat/labels.csv", "".join(lines[1:]))
        self.refused("flat", "labels.csv", "no label for '=0, a.npy'")

    def test_repeated_rows_and_a_cut(self):
        self.save("still.npy", self.samples[:, 0])
        self.save("moving.npy", self.samples[:, :1].repeat(7, axis=1))
        expected = self.evaluate("moving.npy")["scores"]
        np.testing.assert_array_equal(self.evaluate("still.npy", "--repeat", 7)["scores"], expected)
        result = self.evaluate("samples.npy", "--rows", 10)
        np.testing.assert_allclose(result["scores"], self.rows[:, :10].sum(axis=1), atol=0.05)
        self.assertIn("60 rows come after the first 10", result["warnings"])

    def test_refusals(self):
        self.save("wide.npy", np.zeros((2, 3, 6)))
        self.refused("wide.npy", "wide.npy", "[2, 3, 6]", "[rows, 5]")
        self.save("loud.npy", np.full((2, 5), 1e9))
        self.refused("loud.npy", "loud.npy", "could wrap")
        self.save("labels.npy", np.arange(12))
        self.refused("samples.npy", "label 3", "0..2", options=("--labels", "labels.npy"))
        self.save("labels.npy", np.zeros(11))
        self.refused("samples.npy", "11 labels", "12 samples", options=("--labels", "labels.npy"))
        self.refused("samples.npy", "no readout 'mean'", options=("--readout", "mean"))
        self.refused("samples.npy", "no output 'z'", options=("--output", "z"))
        self.refused("samples.npy", "past the limit", options=("--rows", 1 << 28))
        self.refused("absent", "absent", "No such file")
        self.write("net/report.json", "{}")
        self.refused("samples.npy", "report.json", "not the report of an import")


class Events(WithSamples):
    def setUp(self):
        super().setUp()
        # Its output is its input, so the last row's scores are that row's counts.
        self.store(graph(x=source(2, 3, 5), y=sink(2, 3, 5)))
        self.bring()
        self.events = np.zeros(400, TONIC)
        for field, end in (("x", 5), ("y", 3), ("t", 5000), ("p", 2)):
            self.events[field] = self.dice.integers(0, end, 400)
        self.events["t"][:2] = 2999, 3000

    def counts(self, start, end):
        events = self.events[(self.events["t"] >= start) & (self.events["t"] < end)]
        return [np.bincount(15 * events["p"] + 5 * events["y"] + events["x"], minlength=30)]

    def test_each_form_gives_the_same_counts(self):
        x, y, t, p = (self.events[field].astype(int) for field in "xytp")
        shuffled = np.zeros(400, np.dtype([("p", "u1"), ("t", ">f8"), ("y", "u2"), ("x", "i4")], align=True))
        for field in "xytp":
            shuffled[field] = self.events[field]
        self.save("tonic.npy", self.events)
        self.save("shuffled.npy", shuffled)
        self.save("columns.npy", np.stack([x, y, t, p], axis=1))
        self.write(
            "text.csv", "x,y,t,p\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in np.c_[x, y, t, p])
        )
        self.write("nmnist.bin", np.stack([x, y, p << 7, t >> 8, t & 255], axis=1).astype("u1").tobytes())
        body = "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in np.c_[t, x, y, p])
        self.write("named.csv", "timestamp,x,y,polarity\n" + body)
        self.write("numbered.csv", "0,1,2,3\n" + body)
        self.refused("numbered.csv", "line 1", "heading or data")
        for file in ("tonic.npy", "shuffled.npy", "columns.npy", "text.csv", "named.csv", "nmnist.bin"):
            result = self.evaluate(file, "--rows", 4, "--readout", "last")
            np.testing.assert_array_equal(result["scores"], self.counts(3000, 4000), file)
            self.assertIn(f"{(t >= 4000).sum()} events come after the 4 rows", result["warnings"])

    def test_bins_and_a_flat_input(self):
        self.save("tonic.npy", self.events)
        self.store(graph(x=source(30), y=sink(30)))
        self.bring()
        self.refused("tonic.npy", "is flat", "sensor")
        result = self.evaluate("tonic.npy", "--sensor", "2,3,5", "--bin", 0.003, "--readout", "last")
        np.testing.assert_array_equal(result["scores"], self.counts(3000, 6000))

    def test_a_sensor_with_one_axis(self):
        self.store(graph(x=source(5), y=sink(5)))
        self.bring()
        self.save(
            "audio.npy", np.array([(0, 4, 1), (1500, 4, 1), (9, 1, 1)], [(name, int) for name in "txp"])
        )
        self.assertEqual(self.evaluate("audio.npy")["scores"].tolist(), [[0, 1, 0, 0, 2]])

    def test_refusals(self):
        for field, value, cause in (
            ("x", 5, "outside a sensor"),
            ("t", -1, "before 0"),
            ("t", 1 << 50, "limit"),
        ):
            events = self.events.copy()
            events[field][7] = value
            self.save("bad.npy", events)
            self.refused("bad.npy", "bad.npy", cause)
        self.save("bad.npy", np.array([[0, 0, 0.25, 0]]))
        self.refused("bad.npy", "event 0", "microseconds")
        self.save("bad.npy", self.events[["x", "y"]])
        self.refused("bad.npy", "no field 't'")
        self.save("bad.npy", self.events)
        self.write("bad.npy", (self.folder / "bad.npy").read_bytes()[: -TONIC.itemsize])
        self.refused("bad.npy", "bad.npy", "[400]")
        self.write("bad.bin", bytes(11))
        self.refused("bad.bin", "11 bytes")


if __name__ == "__main__":
    unittest.main()
