"""Inputs with format = "events": their files, and where they go on in a resumed run."""

import numpy as np
from numpy.testing import assert_array_equal
from rigs import daemon
from runs import PLASTIC, Runs

NETWORK = """format = 2
inputs.x = {shape = [20], format = "events"}
populations.p = {model = "delta_lif", shape = [1], leak = 0, threshold = 1000000}
connections.c = {type = "linear", from = "x", to = "p", weights = 1}
probes.v = {target = "p.v"}
probes.x = {target = "x.spikes"}
"""
EVENTS = [[1, 2], [3, 0], [3, 19], [9, 4]]


def with_keys(keys):
    return NETWORK.replace('"events"', f'"events", {keys}')


class WithEvents(Runs):
    def setUp(self):
        super().setUp()
        self.write("net.toml", NETWORK)
        self.save(EVENTS)

    def save(self, events, name="x.npy"):
        np.save(self.folder / name, events)

    def feed(self, steps, *arguments, file="x.npy", **options):
        return self.steps(steps, "--input", f"x={file}", *arguments, **options)

    def emitted(self, folder="out", first=1):
        """What the device has seen."""
        return (np.argwhere(np.load(self.folder / folder / "x.npy")) + np.array([first, 0])).tolist()

    def refused(self, file, *parts, arguments=()):
        self.assert_refused(lambda **options: self.feed(10, *arguments, file=file, **options), *parts)


class Files(WithEvents):
    def test_a_probes_file_is_fed_back(self):
        self.write("source.toml", PLASTIC + 'probes.e = {target = "src.spikes", format = "events"}')
        self.steps(50, network="source.toml", out="source")
        self.feed(50, file="source/e.npy")
        recorded = np.load(self.folder / "source/e.npy")
        self.assertGreater(len(recorded), 50)
        assert_array_equal(self.emitted(), recorded)

    def test_arrays_of_any_type_and_order(self):
        for array in (np.float32(EVENTS[::-1]), np.asfortranarray(np.uint8(EVENTS))):
            self.save(array)
            self.assertEqual(self.feed(10).stderr, "")
            self.assertEqual(self.emitted(), EVENTS)

    def test_text_as_people_save_it(self):
        for text in (
            "1,2\n3,0\n3,19\n9,4",  # whose first line does not number the columns
            "0,1\n1,2\n3,0\n3,19\n9,4",
            ",0,1\n3,9,4\n0,1,2\n2,3,19\n1,3,0",
            "\ufeffSpikes of day 2\r\n\r\nNeuron;Step\r\n4;9\r\n;\r\n2;1\r\n0;3\r\n19;3\r\n",
            "# i t\n2.0e+00 1.0e+00\n0 3\n19 3\n4 9",
            "payload\tneuron_id\ttime\n1\t2\t1\n1\t0\t3\n0\t7\t3\n1\t19\t3\n1\t4\t9",
        ):
            self.write("x.csv", text)
            self.feed(10, file="x.csv")
            self.assertEqual(self.emitted(), EVENTS, text)

    def test_an_empty_list_is_silent(self):
        self.save([])
        self.write("empty.csv", "")
        self.write("heading.csv", "step,neuron\n")
        for file in ("x.npy", "empty.csv", "heading.csv"):
            self.assertIn("no events", self.feed(3, file=file).stderr)
            self.assertEqual(self.emitted(), [])

    def test_payloads_add_up_within_the_limit(self):
        self.write("net.toml", with_keys("graded = true, limit = 9"))
        self.save([[2, 5, 7], [1, 0, -9], [2, 5, 2]])
        self.feed(4)
        self.assertEqual(self.values(), [0, -9, 0, 0])
        self.save([[2, 5, 7], [1, 0, -9], [2, 5, 3]])
        self.refused("x.npy", "row 0 and row 2", "payload is 10", "limit of 9")

    def test_bad_lists_are_refused_by_their_place(self):
        for text, *parts in (
            ("step,neuron\n4,1\n\n0,3", "line 4", "count from 1"),
            ("4,1\n2.5,3", "line 2", "2.5", "round"),
            ("4,20", "line 1", "20 neurons"),
            ("4,-1", "line 1", "neuron is -1"),
            ("1e16,1", "line 1", "limit"),
            ("4,1\n5,1\n4,1", "line 1 and line 3", "more than once in step 4"),
            ("4,1,2", "line 1", "graded = true"),
            ("sender\ttime_ms\n1\t4", "'time_ms'", "length of a step"),
            ("step,payload\n1,4", "'payload'", "3 columns"),
            ("1,3,3,9\n2,0,19,4", "[2, 4]", "transpose"),
            ("no spikes", "no row of numbers"),
        ):
            self.write("x.csv", text)
            self.refused("x.csv", "x.csv: ", *parts)
        self.save(np.eye(5, 20))
        self.refused("x.npy", "[5, 20]", "[events, 2]")

    def test_the_format_must_suit_the_input_and_the_file(self):
        self.refused("x.npy", "--bin", "holds steps", arguments=("--bin", 0.001))
        self.write("net.toml", NETWORK.replace('"events"', '"array"'))
        self.refused("x.npy", "[4, 2]", 'format = "events"')
        self.write("net.toml", 'format = 2\ninputs.x = {shape = [2], real = true, format = "events"}')
        self.refused("x.npy", "inputs.x.format", "real input")

    def test_an_image_keeps_the_format(self):
        self.call("compile", "net.toml", "-o", "image")
        self.assertIn("only the first 3", self.feed(8, network="image").stderr)
        self.assertEqual(self.emitted(), EVENTS[:3])

    def test_a_board_goes_on_in_the_list(self):
        self.started(daemon())
        self.ask("run", "net.toml", "--steps", 2, "--input", "x=x.npy", "--out", "out")
        self.assertEqual(self.emitted(), EVENTS[:1])
        self.ask("run", "--steps", 8, "--input", "x=x.npy", "--out", "next")
        self.assertEqual(self.emitted("next", 3), EVENTS[1:])


class Resuming(WithEvents):
    def test_pieces_equal_the_whole_even_after_the_last_event(self):
        self.feed(2, "--save", "state", "--reset-every", 4)
        for steps in (8, 6):
            self.feed(steps, "--resume", "state", "--save", "state", "--reset-every", 4)
        self.assert_unbroken(16, "--input", "x=x.npy", "--reset-every", 4)
        self.assertEqual(self.emitted(), EVENTS)
        self.assertEqual(self.values()[:12], [0, 1, 1, 3, 0, 0, 0, 0, 0, 1, 1, 1])

    def test_another_list_has_the_sessions_steps(self):
        self.feed(10, "--save", "state")
        self.save([[10, 1]], "early.npy")
        self.refused("early.npy", "begins with step 11", "--reset", arguments=("--resume", "state"))
        self.save([[10, 1], [11, 2], [15, 3]])
        self.assertIn("1 of its 3 events", self.feed(5, "--resume", "state", out="next").stderr)
        self.assertEqual(self.emitted("next", 11), [[11, 2], [15, 3]])

    def test_a_reset_counts_the_steps_anew(self):
        self.write("net.toml", with_keys("every = 2"))
        self.feed(5, "--save", "state")
        self.feed(4, "--resume", "state", "--reset", "--save", "state")
        self.feed(7, "--resume", "state")
        self.assertEqual(self.emitted(), EVENTS[:3] + [[step + 6, neuron] for step, neuron in EVENTS])
