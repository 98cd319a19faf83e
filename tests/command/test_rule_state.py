"""Reads, writes, probes, resets and checkpoints of wide synapses, real fields, slots and learnt delays."""

from functools import partial

import numpy as np
from numpy.testing import assert_array_equal
from rigs import daemon
from with_rules import PLUGINS, RULES, SOURCES, TARGETS, WithRules, as_matrix, patterned_pairs, rewired


class RealFields(WithRules):
    def test_a_list_is_read_and_written(self):
        pairs = patterned_pairs()
        listed = self.get("wide.strength", "--list", state=None)
        self.assertEqual(listed.dtype, np.float64)
        assert_array_equal(listed, np.c_[pairs, 0.25 * pairs[:, 1] - pairs[:, 0]])

        self.write("new.csv", "post,pre,value\n0,4,0.1\n0,4,-2.5e-7\n")
        self.saved("set", "wide.strength", "new.csv", "--list", "--save", "state", state=None)
        text = self.saved("get", "wide.strength", "--list", "--rows", 0, "--pre", 4).stdout
        self.assertEqual(text, "post,pre,value\n0,4,0.1\n0,4,-2.5e-07\n")
        changes = self.saved("synmem", "diff", "wide.strength").stdout
        self.assertEqual(changes, "post,pre,before,after\n0,4,1,0.1\n0,4,1,-2.5e-07\n")
        assert_array_equal(self.get("wide.weights"), self.get("wide.weights", state=None))

        write = partial(self.saved, "set", "wide.strength", "--save", "state")
        self.assert_refused(partial(write, 1000.5), "1000.5", "-1000..1000")
        self.assert_refused(partial(write, "nan"), "nan", "-1000..1000")
        self.assert_refused(partial(self.saved, "get", "wide.strength"), "0.1 and -2.5e-07", "--list")

    def test_a_matrix_is_read_and_written(self):
        self.write("net.toml", RULES.replace('to = "b"}', 'to = "b", wiring = "dense"}'))
        values = np.random.default_rng(1).normal(size=(3, SOURCES)).astype(np.float32)
        np.save(self.folder / "new.npy", values)
        self.saved("set", "wide.strength", "new.npy", "--rows", "3:6", "--save", "state", state=None)
        expected = np.float32(0.25 * np.arange(SOURCES) - np.arange(TARGETS)[:, None])
        expected[3:6] = values
        found = self.get("wide.strength")
        self.assertEqual(found.dtype, np.float32)
        assert_array_equal(found, expected)

    def test_a_repeated_pair_adds_up_only_if_spikes_deliver_the_field_unchanged(self):
        ends = 'format = 2\npopulations.p = {model = "real_meter", shape = [1]}\n'
        pair = ends + 'connections.c = {type = "real_pair", from = "p", to = "p", is_capped = false}'
        self.write("net.toml", pair)
        self.assertEqual(self.saved("get", "c.w", state=None).stdout, "0.875\n")
        self.write("net.toml", pair.replace("false", "true"))
        self.assert_refused(partial(self.saved, "get", "c.w", state=None), "0.25 and 0.625")

    def test_a_real_variable_is_compared(self):
        self.steps(1, "--save", "state")
        self.saved("synmem", "diff", "a.level", "-o", "changes.npy")
        expected = np.c_[np.arange(SOURCES), np.zeros(SOURCES), self.get("a.level")]
        assert_array_equal(np.load(self.folder / "changes.npy"), expected)

    def test_a_dump_shows_all_words_and_no_hidden_field(self):
        self.saved("synmem", "dump", "wide_slots", "--rows", 0, "-o", "dump.csv", state=None)
        heading, first, *others = (self.folder / "dump.csv").read_text().splitlines()
        self.assertEqual(heading, "chip,core,address,word,bit,post,pre,weights,strength,visits")
        self.assertRegex(first, r"^0,\d+,\d+,0x[0-9a-f]{32},0,0,3,9,0.75,0$")
        self.assertEqual(len(others), 5)
        for name, known in (
            ("moving.slot:source", "weights, count"),
            ("late.none", "weights, delays, times"),
        ):
            message = self.saved("get", name, state=None, status=2).stderr
            self.assertTrue(
                set(message.split("choose from ")[1].strip().split(", ")) >= set(known.split(", "))
            )
            self.assertNotIn(":", message.split("choose from ")[1])


class Slots(WithRules):
    def test_only_the_synapses_that_exist_are_seen(self):
        self.steps(10, "--save", "state")
        expected = rewired(10)
        assert_array_equal(self.get("moving.weights", "--list"), expected)
        assert_array_equal(
            self.get("moving.weights", "--rows", "3:9", "--pre", "2:12"), as_matrix(expected)[3:9, 2:12]
        )
        feeds = self.ask("map", "net.toml").stdout
        self.assertRegex(feeds, rf"moving .* {len(patterned_pairs())} ")

        self.saved("synmem", "diff", "moving.weights", "-o", "changes.npy")
        changes = np.load(self.folder / "changes.npy")
        gains = np.c_[changes[:, :2], changes[:, 3] - changes[:, 2]]
        assert_array_equal(as_matrix(gains), as_matrix(expected) - as_matrix(rewired(0)))

    def test_a_write_needs_a_synapse(self):
        self.steps(10, "--save", "state")
        expected = rewired(10)
        chosen = np.isin(expected[:, 0], [1, 2, 9])
        expected[chosen, 2] = 100 + np.arange(chosen.sum())
        np.save(self.folder / "new.npy", expected[chosen])
        self.saved("set", "moving.weights", "new.npy", "--list", "--save", "state")
        assert_array_equal(self.get("moving.weights", "--list"), expected)

        post, pre = np.argwhere((as_matrix(rewired(0)) != 0) & (as_matrix(expected) == 0))[0]
        self.write("gone.csv", f"post,pre,value\n{post},{pre},1\n")
        write = partial(self.saved, "set", "moving.weights", "gone.csv", "--list", "--save", "state")
        self.assert_refused(write, f"post {post}, pre {pre}", "has no synapse")

    def test_probes_follow_rewiring_and_reals_across_a_resume(self):
        probes = """probes.list = {target = "moving.weights", format = "synapses", every = 3}
probes.moves = {target = "moving.weights", format = "changes"}
probes.matrix = {target = "moving.weights", every = 6}
probes.levels = {target = "a.level"}
probes.level_changes = {target = "a.level", format = "changes"}
probes.means = {target = "kernel.mean", format = "changes", rows = [4, 5]}
probes.strengths = {target = "wide.strength", format = "synapses", every = 6}
"""
        self.write("net.toml", RULES + probes)
        self.steps(12, out="whole")
        found = {file.stem: np.load(file) for file in (self.folder / "whole").glob("*.npy")}
        matrix = np.zeros((TARGETS, SOURCES), int)
        for step in range(1, 13):
            _, post, pre, value = found["moves"][found["moves"][:, 0] == step].T
            self.assertTrue((matrix[post, pre] != value).all())
            matrix[post, pre] = value
            assert_array_equal(matrix, as_matrix(rewired(step)))
        assert_array_equal(found["list"][found["list"][:, 0] == 9, 1:], rewired(9))
        assert_array_equal(found["matrix"][1], matrix)
        assert_array_equal(found["level_changes"][:, 2], found["levels"].ravel())
        assert_array_equal(found["strengths"][-1], [12, 10, 14, -6.5])
        self.assertEqual(set(found["means"][:, 0]), {4})

        self.steps(7, "--save", "state", out="cut")
        self.steps(5, "--resume", "state", "--board", "small.toml", out="cut")
        for name in found:
            self.assert_same_files(f"cut/{name}.npy", f"whole/{name}.npy")
        self.ask("plot", "whole", "strengths", "level_changes")

    def test_a_matrix_probe_that_rewiring_could_break_is_refused(self):
        self.write("net.toml", RULES + 'probes.p = {target = "wide_slots.visits"}')
        self.assertRegex(self.steps(1, status=2).stderr, 'wide_slots.visits: rewiring .* format "synapses"')


class Lifetimes(WithRules):
    def test_learnt_delays_are_saved_and_written_within_their_bounds(self):
        self.steps(9, "--save", "state")
        delays = self.get("late.delays", "--list")
        self.assertFalse((delays == self.get("late.delays", "--list", state=None)).all())
        write = partial(self.saved, "set", "late.delays", "--save", "state")
        self.assert_refused(partial(write, 6), "1..5")
        write(4)
        self.assertEqual(set(self.get("late.delays", "--list")[:, 2]), {4})

    def test_a_reset_restores_transient_and_hidden_fields_and_keeps_the_rest(self):
        self.steps(9, "--save", "state")
        self.steps(0, "--resume", "state", "--reset", "--save", "cleared", "--board", "small.toml")
        for name in ("wide.visits", "wide_slots.visits", "kernel.change"):
            self.assertTrue(self.get(name, "--list")[:, 2].any(), name)
            self.assertFalse(self.get(name, "--list", state="cleared")[:, 2].any(), name)
        for name in ("kernel.weights", "kernel.mean", "moving.weights", "late.delays", "late.times"):
            assert_array_equal(self.get(name, "--list", state="cleared"), self.get(name, "--list"))
        # No spike is on its way after a reset, so nothing arrives in the next step.
        for state, arrives in (("state", True), ("cleared", False)):
            self.steps(1, "--resume", state, "--save", f"{state}+1")
            changes = self.saved("synmem", "diff", "late.times", state, state=f"{state}+1").stdout
            self.assertEqual(len(changes.splitlines()) > 1, arrives)

    def test_a_run_is_resumed_under_another_profile_and_device(self):
        self.steps(30, "--save", "whole", "--reset-every", 13)
        self.steps(10, "--save", "cut", "--reset-every", 13, "--board", "small.toml")
        self.steps(10, "--save", "cut", "--reset-every", 13, "--resume", "cut", device="cpu")
        self.steps(10, "--save", "cut", "--reset-every", 13, "--resume", "cut", "--board", "small.toml")
        self.assert_same_files("cut", "whole")

    def test_a_board_is_read_written_reset_and_watched(self):
        board = daemon("--engine", "ref")
        self.addCleanup(board.kill)
        self.steps(10, device=board.device)
        self.call("set", "wide.strength", 0.5, "--rows", 2, "--device", board.device)
        self.call("run", "--steps", 5, "--reset", "--save", "found", "--out", "out", "--device", board.device)
        self.steps(10, "--save", "state")
        self.saved("set", "wide.strength", 0.5, "--rows", 2, "--save", "state")
        self.steps(5, "--resume", "state", "--reset", "--save", "state")
        for name in ("wide.visits", "wide.current", "late.times", "kernel.weights"):
            self.assertEqual(self.saved("synmem", "diff", name, "found").stdout.count("\n"), 1, name)
        self.call("get", "moving.weights", "--list", "-o", "got.npy", "--device", board.device)
        assert_array_equal(np.load(self.folder / "got.npy"), rewired(15))

        self.call("start", "--period", "1ms", "--device", board.device)
        words = "synmem", "watch", "a.level", "--count", 2, "--period", "100ms", "--device", board.device
        changes = np.loadtxt(self.call(*words).stdout.splitlines()[1:], delimiter=",")
        self.assertTrue((np.abs(changes[:, 2:] - 0.25) <= 0.5).all())

    def test_the_models_pass_the_plugin_check(self):
        self.write(
            "net.toml", RULES + 'connections.c = {type = "breaker", from = "a", to = "b", mistake = "no"}'
        )
        words = "plugin", "check", f"{PLUGINS}/rules.so", "net.toml", "--device", "ref", "--steps", 20
        self.assertIn("every field", self.call(*words).stdout)
