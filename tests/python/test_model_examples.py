"""The examples of examples/python: against numpy, for their effect, and cut and resumed on another device.

RANVIER_TEST_DEVICE names that other device, by default cpu. "firmware" starts a board under QEMU.
"""

import os
import runpy
import shutil
import sys
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from program import ROOT
from rigs import FIRMWARE, qemu

import ranvier

EXAMPLES = ROOT / "examples/python"


def network(name, *arguments, **probes):
    net = runpy.run_path(EXAMPLES / f"{name}.py")["build"](*arguments)
    for probe, target in probes.items():
        net.add_probe(probe, target)
    return net


class AgainstNumpy(unittest.TestCase):
    """Each version in numpy takes only its random numbers from the run, and computes in doubles."""

    def opened(self, net):
        return self.enterContext(ranvier.open(net, "ref"))

    def test_stdp_with_normalisation(self):
        session = self.opened(network("stdp_normalisation", pre="sources.spikes", post="cells.spikes"))
        w = session.get("feed.weights").astype(float)
        records = session.step(4000)
        x, y, v, due, spikes = np.zeros(40), np.zeros(4), np.zeros(4), 0, []
        for step, pre in enumerate(records["pre"], 1):
            v = v * np.exp(-0.1) + due
            spikes.append(post := v > 10)
            v[post] = 0
            due = w @ pre
            x, y = x * np.exp(-0.1) + pre, y * np.exp(-0.1) + post
            w -= 0.02 * np.outer(y, pre) * w
            w += 0.05 * np.outer(post, x)
            if step % 20 == 0:
                w *= 30 / w.sum(1, keepdims=True)
        learnt = session.get("feed.weights")
        assert_array_equal(records["post"], spikes)
        assert_allclose(learnt, w, 1e-4)
        assert_allclose(learnt.sum(1), 30, 1e-6)
        self.assertGreater(learnt[:, :12].min(), learnt[:, 12:].max())
        self.assertGreater(learnt[:, :12].mean(), 3 * learnt[:, 12:].mean())

    def test_eprop_with_adam(self):
        session = self.opened(network("eprop", z="hidden.spikes"))
        names = "feed", "loop", "out"
        w = [session.get(f"{name}.weights").astype(float) for name in names]
        back = session.get("back.weights")[:, 0]
        records = session.step(500)
        e, g, m, s = ([np.zeros_like(each) for each in w] for _ in range(4))
        x = [np.zeros(each.shape[1]) for each in w]
        v, y, error, emitted, errors = np.zeros(24), 0, np.zeros(1), [0 * each for each in x], []
        due = [np.zeros(24), np.zeros(24), np.zeros(1)]
        for step in range(1, 501):
            v = 0.9 * v + due[0] + due[1]
            z, slope, signal = v > 1, 0.3 * np.maximum(1 - abs(v - 1), 0), back * error
            v -= z
            y = 0.9 * y + due[2]
            errors.append(error := y - np.sin(step % 100 * 2 * np.pi / 100))
            emitted = [np.arange(25) * 4 == step % 100, z, z]
            due = [weights @ spikes for weights, spikes in zip(w, emitted, strict=True)]
            for i, (keep, psi, factor) in enumerate(
                [(0.9, slope, signal), (0.9, slope, signal), (0, [1], error)]
            ):
                e[i] = keep * e[i] + np.outer(psi, x[i]) * (1 - np.eye(24) if i == 1 else 1)
                g[i] += factor[:, None] * e[i]
                x[i] = 0.9 * x[i] + emitted[i]
                if step % 100 == 0:
                    m[i], s[i] = 0.9 * m[i] + 0.1 * g[i], 0.999 * s[i] + 0.001 * g[i] ** 2
                    t = step // 100
                    w[i] -= 0.003 * m[i] / (1 - 0.9**t) / (np.sqrt(s[i] / (1 - 0.999**t)) + 1e-4)
                    g[i] *= 0
        assert_allclose(records["error"], errors, atol=1e-4)
        for name, expected in zip(names, w, strict=True):
            assert_allclose(session.get(f"{name}.weights"), expected, atol=2e-5)
        losses = [(part["error"][-100:] ** 2).mean() for part in (records, session.step(3500))]
        self.assertLess(losses[1], losses[0] / 4)

    def test_learnt_delays(self):
        session = self.opened(network("learnt_delays", post="cells.spikes"))
        phases, delays = np.array([1, 3, 4, 7, 9, 12, 14, 17]), session.get("feed.delays")
        before = np.ptp(delays + phases, axis=1)
        flying, arrived = np.zeros((2100, 3, 8), bool), np.full((3, 8), -100)
        v, fired, spikes = np.zeros(3), np.full((3, 1), -100), []
        for step in range(1, 2001):
            v = v * np.exp(-1 / 20) + flying[step - 1].sum(1)
            spikes.append(post := v > 4)
            v[post], fired[post] = 0, step
            for source in np.flatnonzero(phases == step % 100):
                flying[step + delays[:, source], range(3), source] = True
            arrived[flying[step]] = step
            delays = np.maximum(delays - (flying[step] & (step - fired < 30)), 0)
            delays = np.minimum(delays + (post[:, None] & (step - arrived > 1) & (step - arrived < 30)), 40)
        assert_array_equal(session.step(2000)["post"], spikes)
        assert_array_equal(session.get("feed.delays"), delays)
        self.assertGreaterEqual(before.min(), 10)
        self.assertEqual(np.ptp(delays + phases, axis=1).tolist(), [0, 0, 0])

    def test_rewiring(self):
        session = self.opened(
            network("rewiring", pre="sources.spikes", post="cells.spikes", new="feed.candidate")
        )
        first = session.get_synapses("feed.weights")
        sources, w = first[:, 1].astype(int).reshape(8, 10), first[:, 2].astype(float).reshape(8, 10)
        records = session.step(8000)
        x, v, due, spikes = np.zeros(60), np.zeros(8), 0, []
        for step, (pre, new) in enumerate(zip(records["pre"], records["new"], strict=True), 1):
            v = v * np.exp(-0.5) + due
            spikes.append(post := v > 1.45)
            v[post] = 0
            due = (w * pre[sources]).sum(1)
            w += 0.05 * post[:, None] * (np.minimum(x[sources], 1) - w)
            x = x * np.exp(-0.5) + pre
            if step % 200 == 0:
                weakest = w == w.min(1, keepdims=True)
                sources, w = np.where(weakest, new[:, None], sources), np.where(weakest, 0.5, w)
        assert_array_equal(records["post"], spikes)
        last = session.get_synapses("feed.weights")
        expected = np.column_stack([np.repeat(range(8), 10), sources.ravel(), w.ravel()])
        assert_allclose(sorted(last.tolist()), sorted(expected.tolist()), atol=1e-5)
        self.assertLess(np.mean(first[:, 1] < 15), 0.4)
        self.assertGreater(np.mean(last[:, 1] < 15), 0.7)

    def test_gap_junctions(self):
        apart, coupled = (self.opened(network("gap_junctions", g)).step(3000)["v"] for g in (0, 0.01))
        angles, drive = np.arange(16) * np.pi / 8, np.linspace(0.5, 0.7, 16)
        state, gap, voltages = np.array([2 * np.cos(angles), 0.5 + np.sin(angles)]), 0, []

        def slope(state):
            v, w = state
            return np.array([v - v**3 / 3 - w + drive + gap, 0.08 * (v + 0.7 - 0.8 * w)])

        for _ in range(3000):
            k1 = slope(state)
            k2 = slope(state + 0.05 * k1)
            k3 = slope(state + 0.05 * k2)
            state = state + 0.1 / 6 * (k1 + 2 * k2 + 2 * k3 + slope(state + 0.1 * k3))
            gap = 0.01 * (state[0].sum() - 16 * state[0])
            voltages.append(state[0])
        assert_allclose(coupled, voltages, atol=1e-3)
        synchrony = [v[2000:].mean(1).var() / v[2000:].var(0).mean() for v in (apart, coupled)]
        self.assertLess(synchrony[0], 0.3)
        self.assertGreater(synchrony[1], 0.95)


class Resumed(unittest.TestCase):
    def test_each_has_the_same_bits_when_cut_and_resumed_on_another_device(self):
        device = os.environ.get("RANVIER_TEST_DEVICE", "cpu")
        if device == "firmware":
            board = qemu("mps2-an500")
            self.addCleanup(board.kill)
            device = board.device
        adam = [
            f"{c}.{f}" for c in ("feed", "loop", "out") for f in ("weights", "mean", "square", "gradient")
        ]
        for name, members in {
            "stdp_normalisation": ["feed.weights", "feed.x", "feed.y", "feed.total", "cells.v"],
            "eprop": [*adam, "loop.eligibility", "hidden.v", "hidden.signal", "readout.y"],
            "learnt_delays": ["feed.delays", "feed.arrived", "cells.v"],
            "rewiring": ["feed.weights", "feed.weakest", "feed.candidate", "cells.v"],
            "gap_junctions": ["cells.v", "cells.w", "gaps.current"],
        }.items():
            with self.subTest(name), ranvier.open(network(name), "ref") as whole:
                whole.step(223)  # with spikes in flight, and between two updates
                with ranvier.open(network(name), device) as resumed:
                    resumed.restore(whole.checkpoint())
                    for session in (whole, resumed):
                        session.step(430)
                    for member in members:
                        self.assertEqual(resumed.get(member).tobytes(), whole.get(member).tobytes(), member)


class Lengths(unittest.TestCase):
    def test_hodgkin_huxley_takes_25_lines(self):
        self.assertLessEqual(len((EXAMPLES / "hodgkin_huxley.py").read_text().splitlines()), 25)


if __name__ == "__main__":
    if os.environ.get("RANVIER_TEST_DEVICE") == "firmware" and not (
        FIRMWARE.exists() and shutil.which("qemu-system-arm")
    ):
        sys.exit(77)
    unittest.main()
