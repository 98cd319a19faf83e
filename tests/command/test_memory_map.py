"""What `ranvier map` says of a microcontroller's flash and RAM."""

import json
from functools import partial

from program import ROOT, InFolder

CLASSIFIER = """format = 2
inputs.x.shape = [784]
populations.hidden = {model = "nir_neuron", shape = [400], decay = 0.1, threshold = 600}
populations.out = {model = "nir_neuron", shape = [10], decay = 0.1, threshold = 300}
connections.a = {type = "linear", from = "x", to = "hidden", weight_bits = 8, weights = 1}
connections.b = {type = "linear", from = "hidden", to = "out", weight_bits = 8, weights = 1}
"""


class MemoryMap(InFolder):
    def setUp(self):
        super().setUp()
        self.write("net.toml", CLASSIFIER)

    def memory(self, *arguments):
        return json.loads(self.call("map", *arguments, "--json").stdout).get("memory")

    def test_a_classifier_fits_the_stm32f405_as_a_network_and_as_an_image(self):
        self.call("compile", "net.toml", "--board", "stm32f405", "-o", "image")
        use = self.memory("net.toml", "--board", "stm32f405")
        self.assertEqual(use, self.memory("image"))
        self.assertEqual(use["image_bytes"], (self.folder / "image").stat().st_size)
        self.assertEqual((use["slot_bytes"], use["read_only"]), (3 * 2**17 - 256, ["a"]))
        self.assertEqual(use["synmem_bytes"], 400 * 16)  # b's rows of 10 bytes take two words
        self.assertEqual(use["ram_bytes"], use["state_bytes"] + use["synmem_bytes"] + use["working_bytes"])
        self.assertRegex(self.call("map", "image").stdout, r"flash slot +32\d+ \(82%\) +392960")

    def test_it_does_not_fit_the_nucleos_slot(self):
        mapping = partial(self.call, "map", "net.toml", "--board", "nucleo-f446re")
        self.assert_refused(mapping, "net.toml", "'nucleo-f446re'", "flash holds 130816")

    def test_a_profile_without_a_slot_counts_the_image_in_its_ram(self):
        profile = (ROOT / "boards/mps2-an500.toml").read_text().replace("slot_bytes", "# slot_bytes")
        self.write("own.toml", profile)
        own, shipped = (self.memory("net.toml", "--board", board) for board in ("own.toml", "mps2-an500"))
        self.assertEqual(own["ram_bytes"], shipped["ram_bytes"] + own["image_bytes"])
        self.assertIsNone(own["slot_bytes"])
        self.assertIsNone(self.memory("net.toml"))
