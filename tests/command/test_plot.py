"""Pictures of a run's folder."""

import struct
import zlib
from functools import partial

import numpy as np
from program import InFolder

NETWORK = """format = 1
populations.a = {model = "poisson", shape = [12], probability = 0.05}
populations.b = {model = "delta_lif", shape = [20], leak = 0.1, threshold = 150000}
connections.c = {type = "stdp", from = "a", to = "b", weights = [0, 32768]}
"""
# The same records in each form, which must make the same picture below its title.
ALIKE = {
    'target = "b.spikes", rows = [3, 17], start = 9': ["array", "events", "changes"],
    'target = "b.v", every = 2': ["array", "changes"],
    'target = "c.x", rows = [4, 7]': ["array", "changes"],
    'target = "c.weights", every = 100, rows = [5, 15]': ["array", "changes", "synapses"],
}


def pixels(file):
    """The filtered rows of a PNG file, which are equal if the pixels are."""
    data = file.read_bytes()
    _, height = struct.unpack(">II", data[16:24])
    return np.frombuffer(zlib.decompress(data[41:-16]), np.uint8).reshape(height, -1)[50:]


class Plot(InFolder):
    def record(self, probes, steps=2500):
        self.write("net.toml", NETWORK + probes)
        self.call("run", "net.toml", "--steps", steps, "--device", "ref", "--out", "out")

    def test_every_form_of_the_same_records_gives_the_same_picture(self):
        probes = [(i, keys, form) for i, (keys, forms) in enumerate(ALIKE.items()) for form in forms]
        self.record(
            "".join(f'probes.{form}{i} = {{{keys}, format = "{form}"}}\n' for i, keys, form in probes)
        )
        self.assertEqual(len(self.call("plot", "out").stdout.split()), len(probes))
        for i, _, form in probes:
            self.assertTrue(
                np.array_equal(
                    pixels(self.folder / f"out/{form}{i}.png"), pixels(self.folder / f"out/array{i}.png")
                ),
                (i, form),
            )

        for name in ("array0", "array1", "array2", "array3"):
            records = np.load(self.folder / f"out/{name}.npy")
            records[-1] = records.max()
            np.save(self.folder / f"out/{name}.npy", records)
            self.call("plot", "out", name, "-o", "other")
            self.assertFalse(
                np.array_equal(
                    pixels(self.folder / f"other/{name}.png"), pixels(self.folder / f"out/{name}.png")
                )
            )

    def test_empty_and_wrong_folders(self):
        self.record('probes."é<b>" = {target = "c.learning"}\nprobes.late = {target = "b.v", start = 99}', 5)
        self.assertEqual(self.call("plot", "out").stdout, "out/late.png\nout/é<b>.png\n")
        self.assert_refused(partial(self.call, "plot", "out", "lat"), "did you mean 'late'")
        self.assert_refused(partial(self.call, "plot", "."), "probes.json")
        file = self.folder / "out/é<b>.npy"
        self.write(file, file.read_bytes()[:-1])
        self.assert_refused(partial(self.call, "plot", "out"), "é<b>.npy", "ends")
        np.save(file, np.zeros(9, np.int32))
        self.assert_refused(partial(self.call, "plot", "out"), "é<b>.npy", "index")
        self.write("out/probes.json", "{")
        self.assert_refused(partial(self.call, "plot", "out"), "probes.json", "damaged")
