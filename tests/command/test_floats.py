import re

import numpy as np
from program import PROGRAM, InFolder

EXAMPLES = {"RANVIER_PLUGIN_PATH": str(PROGRAM.parents[1] / "examples/plugins")}
CELLS = """format = 2
populations.p = {model = "hodgkin_huxley", shape = [2], v = [-60.5, -70.25]}
probes.v = {target = "p.v"}
"""


class Floats(InFolder):
    def setUp(self):
        super().setUp()
        self.write("net.toml", CELLS)

    def ask(self, *arguments, **options):
        return self.call(*arguments, env=EXAMPLES, **options)

    def test_a_real_variable_is_set_saved_read_and_recorded(self):
        self.ask("set", "p.current", "12.5", "--network", "net.toml", "--save", "state")
        read = self.ask("get", "p.current", "--network", "net.toml", "--resume", "state")
        self.assertEqual(read.stdout.split(), ["12.5", "12.5"])
        self.run_network(env=EXAMPLES)
        recorded = np.load(self.folder / "out/v.npy")
        self.assertEqual(recorded.dtype, np.float32)
        np.testing.assert_allclose(recorded[0], [-60.5, -70.25], atol=0.1)

    def test_a_value_outside_the_bounds_is_refused(self):
        words = ("set", "p.m", "1.5", "--network", "net.toml", "--save", "state")
        self.assert_refused(lambda status: self.ask(*words, status=status), "p.m", "1.5, outside 0..1")

    def test_an_infinity_ends_the_run_and_keeps_its_records(self):
        self.write("net.toml", CELLS.replace("v = [", "gi = [0, -3e4], v = ["))
        words = ("run", "net.toml", "--steps", 50, "--device", "ref", "--out", "out")
        message = self.ask(*words, status=2).stderr
        found = re.search(r"'p', neuron 1, at step (\d+): a value for '\w+' is a NaN or infinite", message)
        self.assertTrue(found, message)
        self.assertEqual(len(np.load(self.folder / "out/v.npy")), int(found[1]) - 1)

    def test_a_trace_shows_floats(self):
        trace = self.ask("plugin", "trace", "net.toml", "p", "--neuron", 1, "--step", 1).stdout
        self.assertRegex(trace, r"load v +-70\.25\n")
        self.assertRegex(trace, r"const 63\.0\b")
