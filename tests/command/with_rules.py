"""A network with every ability of learning rules, from the models of tests/plugins/rules.cpp."""

import numpy as np
from program import PROGRAM, InFolder

PLUGINS = str(PROGRAM.parents[1] / "test-plugins")
SOURCES, TARGETS = 16, 11
RULES = """format = 2
populations.a = {model = "listener", shape = [16]}
populations.b = {model = "listener", shape = [11]}
populations.picture = {model = "listener", shape = [2, 5, 4]}
populations.features = {model = "listener", shape = [3, 3, 3]}
connections.wide = {type = "reducer", from = "a", to = "b"}
connections.wide_slots = {type = "reducer", from = "b", to = "b", wiring = "slots"}
connections.late = {type = "arrivals", from = "a", to = "b", learns = true, least = 1}
connections.moving = {type = "rewirer", from = "a", to = "b", capacity = 14}
connections.kernel = {type = "kernel_learner", from = "picture", to = "features"}
"""
SMALL_CORES = """format = 1
name = "small"
chips = 1
cores_per_chip = 64
[core]
neurons = 4
state_words = 65536
accumulators = 4096
synmem_words = 16384
axons = 16384
delay = 63
microcode = 1024
"""


def patterned_pairs():
    """Post and pre of each synapse that the models start with, in the order of a list."""
    pairs = [[t, s] for t in range(TARGETS) for s in range(SOURCES)]
    return np.repeat(pairs, [max((s + 2 * t) % 5 - 2, 0) for t, s in pairs], axis=0)


def rewired(steps):
    """Each target's slots as (source, weight) or None, by the rule of the model "rewirer"."""
    slots = [[(s, s + 1) for t, s in patterned_pairs() if t == target] for target in range(TARGETS)]
    slots = [own + [None] * (14 - len(own)) for own in slots]
    for step in range(3, steps + 1, 3):
        for target, own in enumerate(slots):
            made = ((target + step) % 16, step) if (target + step) % 2 == 0 else None
            own[:] = [slot if slot and (slot[0] + step) % 4 else made for slot in own]
    listed = [[target, *slot] for target, own in enumerate(slots) for slot in own if slot]
    return np.array(sorted(listed, key=lambda entry: entry[:2]))


def as_matrix(synapses):
    matrix = np.zeros((TARGETS, SOURCES), synapses.dtype)
    np.add.at(matrix, tuple(synapses[:, :2].astype(int).T), synapses[:, 2])
    return matrix


class WithRules(InFolder):
    def setUp(self):
        super().setUp()
        self.write("net.toml", RULES)
        self.write("small.toml", SMALL_CORES)

    def ask(self, *arguments, **options):
        return self.call(*arguments, "--plugin-path", PLUGINS, **options)

    def steps(self, count, *arguments, device="ref", out="out", **options):
        words = "run", "net.toml", "--steps", count, "--device", device, "--out", out
        return self.ask(*words, *arguments, **options)

    def saved(self, *arguments, state="state", **options):
        """A command on a checkpoint, or with no `state` on the network as it is loaded."""
        resume = ("--resume", state) if state else ()
        return self.ask(*arguments, "--network", "net.toml", "--board", "small.toml", *resume, **options)

    def get(self, *arguments, **options):
        self.saved("get", *arguments, "-o", "got.npy", **options)
        return np.load(self.folder / "got.npy")

    def assert_same_files(self, found, expected):
        self.assertEqual((self.folder / found).read_bytes(), (self.folder / expected).read_bytes())
