"""How a script's runs begin, pause and end, what it is told, and what it can take away."""

import os
import shutil
import tempfile
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

from sides import DEVICE, FIXED, REAL, Case, on  # isort: skip  # it skips the file where there is no Lava

import numpy as np
from lava.magma.core.run_conditions import RunContinuous, RunSteps
from lava.magma.core.run_configs import Loihi2HwCfg, Loihi2SimCfg
from lava.proc.conv.process import Conv
from lava.proc.dense.process import DelayDense, Dense, LearningDense
from lava.proc.io import reset, sink, source
from lava.proc.io.extractor import Extractor, PyLoihiExtractorModel
from lava.proc.io.injector import Injector, PyLoihiInjectorModel
from lava.proc.learning_rules.stdp_learning_rule import STDPLoihi
from lava.proc.lif.process import LIF, LearningLIF
from lava.proc.monitor.process import Monitor
from lava.proc.rf.process import RF
from lava.proc.sdn.models import PySigmaModelFixed
from lava.proc.sdn.process import Sigma
from lava.proc.sparse.process import Sparse
from lava.proc.spiker.process import Spiker
from own.processes import Counter, Function, Layer, Meddler, RealMeddler
from rigs import FIRMWARE, qemu
from scipy.sparse import csr_matrix

import ranvier
import ranvier.lava

WITH_PIPES = Loihi2SimCfg(
    select_tag="fixed_pt",
    exception_proc_model_map={Injector: PyLoihiInjectorModel, Extractor: PyLoihiExtractorModel},
)


def chain(*processes):
    """Joins the first output port of each to the first input port of the next."""
    for sender, receiver in zip(processes, processes[1:], strict=False):
        output = sender.s_out if hasattr(sender, "s_out") else sender.out_ports.members[0]
        output.connect(receiver.s_in if hasattr(receiver, "s_in") else receiver.in_ports.members[0])
    return processes


def ring(seed=0, size=20):
    rng = np.random.default_rng(seed)
    cells = LIF(shape=(size,), du=2000, dv=300, vth=40, bias_mant=rng.integers(200, 600, size))
    chain(cells, Dense(weights=rng.integers(-20, 20, (size, size))), cells)
    return cells


def mixed_connections():
    """Five kinds of connection, of which one learns, feed the two accumulators of some resonators."""
    rng = np.random.default_rng(4)
    pixels = source.RingBuffer(data=(rng.random((4, 4, 1, 50)) < 0.3).astype(int))
    cells = RF(shape=(8,), period=7, alpha=0.1, vth=30, decay_bits=12)
    rule = STDPLoihi(0.25, 1, -1, tau_plus=8, tau_minus=8, t_epoch=2, rng_seed=1)
    plastic = LearningDense(weights=2 * rng.integers(0, 10, (8, 16)), learning_rule=rule, name="plastic")
    conv = Conv(weight=rng.integers(-9, 9, (2, 3, 3, 1)), input_shape=(4, 4, 1))
    pixels.s_out.connect(conv.s_in)
    conv.a_out.flatten().connect(cells.a_imag_in)
    cells.s_out.connect(plastic.s_in_bap)
    for sender, connection, port in (
        (pixels, plastic, cells.a_real_in),
        (pixels, Sparse(weights=csr_matrix(np.eye(8, 16, dtype=int) * 25)), cells.a_real_in),
        (pixels, Dense(weights=rng.integers(-30, 30, (8, 16)), weight_exp=-1), cells.a_imag_in),
        (
            cells,
            DelayDense(weights=-rng.integers(0, 9, (8, 8)), delays=rng.integers(0, 4, (8, 8))),
            cells.a_real_in,
        ),
    ):
        sender.s_out.flatten().connect(connection.s_in)
        connection.a_out.connect(port)
    monitor = Monitor()
    monitor.probe(cells.s_out, 300)
    with cells:
        cells.run(RunSteps(100), FIXED)
        read = {"first": plastic.weights.init, "learnt": plastic.weights.get()}
        plastic.weights.set(read["learnt"] // 2)
        cells.run(RunSteps(200))
        (spikes,) = monitor.get_data()[cells.name].values()
        return read | {"last": plastic.weights.get(), "real": cells.real.get(), "spikes": spikes}


class MixedConnections(Case):
    def check(self, device):
        read = self.compare(mixed_connections, "lava", device=device)
        self.assertGreater((read["learnt"] != read["first"]).mean(), 0.5)
        self.assertGreater(read["spikes"].sum(), 100)

    def test_on_the_emulator(self):
        self.check(DEVICE)

    @unittest.skipUnless(
        FIRMWARE.exists() and shutil.which("qemu-system-arm"), "it needs the firmware and QEMU"
    )
    def test_on_a_board(self):
        board = qemu("mps2-an500")
        self.addCleanup(board.kill)
        self.check(board.device)
        with ranvier.open(device=board.device) as session:
            self.assertEqual(session.steps_done, 300)


class Runs(Case):
    def test_a_continuous_run_pauses_between_two_steps(self):
        def counting(with_python):
            between = [Function((1,), lambda x, step: x)] if with_python else []
            first, *_, total = chain(
                Spiker(period=0), *between, Dense(weights=np.ones((1, 1))), Sigma(shape=(1,))
            )
            first.counter.init = first.rate.init = 1
            clock = LIF(shape=(1,), du=4095, vth=2**17 - 1, bias_mant=1)
            chain(first, Dense(weights=np.zeros((1, 1))), clock)
            return total, clock

        for with_python in (False, True):
            total, clock = counting(with_python)
            with total:
                seen = 0
                for _ in range(2):
                    total.run(RunContinuous(), FIXED)
                    self.assertIsNone(total.sigma.get())
                    while total.runtime.device.time < seen + 10:
                        time.sleep(0.001)
                    total.pause()
                    seen = clock.v.get()[0]
                    self.assertEqual(total.sigma.get()[0], seen - 1)
                total.run(RunSteps(5, blocking=False))
                total.wait()
                self.assertEqual(clock.v.get()[0], seen + 5)
                total.run(RunContinuous())
            self.assertRaisesRegex(RuntimeError, "has stopped", total.run, RunSteps(1))

    def test_the_script_closes_a_loop_within_each_step(self):
        def script():
            cells, injector, extractor = ring(), Injector(shape=(20,)), Extractor(shape=(20,))
            chain(injector, Dense(weights=np.eye(20, dtype=int) * 30), cells, extractor)
            with cells:
                cells.run(RunSteps(30, blocking=False), WITH_PIPES)
                for _ in range(30):
                    injector.send(np.roll(extractor.receive(), 1))
                cells.wait()
                return {"v": cells.v.get()}

        self.compare(script, "lava")

    def test_stop_ends_a_run_that_waits_for_the_script_and_leaves_no_thread(self):
        before = threading.active_count()
        injector, *_, cells = chain(
            Injector(shape=(20,)), Function((20,), lambda x, step: x), Dense(weights=np.eye(20)), ring()
        )
        cells.run(RunContinuous(), WITH_PIPES)
        injector.send(np.ones(20))
        time.sleep(0.05)
        cells.stop()
        deadline = time.monotonic() + 10
        while threading.active_count() > before and time.monotonic() < deadline:
            time.sleep(0.01)
        self.assertLessEqual(threading.active_count(), before)

    def test_an_asynchronous_process_feeds_the_network(self):
        counter, total = chain(Counter((2,)), Sigma(shape=(2,)))
        with total:
            total.run(RunSteps(200), FIXED)
            self.assertEqual(total.sigma.get().tolist(), [20100] * 2)
            total.run(RunContinuous())
            time.sleep(0.02)
            total.pause()
            total.run(RunContinuous())
            time.sleep(0.02)
            total.pause()
            steps = total.runtime.device.time
            self.assertEqual(total.sigma.get()[0], steps * (steps + 1) // 2)
            self.assertGreaterEqual(counter.count.get()[0], steps)

    def test_a_loop_of_neurons_and_python_processes_of_which_one_sends_first(self):
        def script():
            first, second = ring(1), ring(2)
            prompt, late = (
                Function((20,), lambda x, step: np.roll(x, step) * 9, late=each) for each in (False, True)
            )
            chain(first, prompt, second, late, first)
            with first:
                first.run(RunSteps(40), FIXED)
                return {"first": first.v.get(), "second": second.v.get()}

        self.compare(script, "lava")

    def test_the_hosts_random_numbers_are_apart_from_the_scripts(self):
        def script():
            np.random.seed(3)
            _, recorded = chain(
                Function((3,), lambda x, step: np.random.normal(size=3)),
                sink.RingBuffer(shape=(3,), buffer=2),
            )
            with recorded:
                recorded.run(RunSteps(1), REAL)
                between = np.random.normal(size=3)
                recorded.run(RunSteps(1))
                return {"process": recorded.data.get(), "script": between}

        self.compare(script, "lava")

    def test_a_long_run_moves_from_the_interpreter_with_the_same_bits(self):
        def script():
            with (cells := ring(size=60)):
                cells.run(RunSteps(3000), FIXED)
                devices.append(ranvier.lava.placement(cells).device)
                return {"v": cells.v.get(), "u": cells.u.get()}

        devices = []
        with mock.patch("ranvier.lava.sessions._COMPILING", 1e-3):
            self.compare(script, "ref", device=None)
        self.assertEqual(devices[0], "ref")
        self.assertNotEqual(devices[1], "ref")


class Messages(Case):
    def refused(self, process, pattern, configuration=FIXED, error=ranvier.InputError):
        with process, self.assertRaisesRegex(error, pattern):
            process.run(RunSteps(300), configuration)

    def test_the_host_is_named_once(self):
        cells = ring()
        chain(cells, Function((20,), lambda x, step: x, name="mine"))
        reset.Reset().connect_var(cells.bias_mant)
        with cells, self.assertLogs("ranvier") as logs:
            cells.run(RunSteps(2), FIXED)
            cells.run(RunSteps(2))
            self.assertEqual(len(ranvier.lava.placement(cells).on_host), 2)
        (said,) = logs.output
        self.assertRegex(said, r"on the host.*: mine \(Function\); and from Lava's library, \w+ \(Reset\)$")

    def test_nothing_is_said_if_nothing_runs_on_the_host(self):
        with (cells := ring()), self.assertNoLogs("ranvier"):
            Monitor().probe(cells.v, 5)
            cells.run(RunSteps(5), FIXED)

    def test_loops_in_which_lava_would_hang(self):
        self.refused(
            chain(cells := LIF(shape=(2,), name="a"), LIF(shape=(2,)), cells)[0], "a.* wait for each other"
        )
        python = Function((2,), lambda x, step: x, name="mine")
        self.refused(chain(python, LIF(shape=(2,)), python)[0], r"mine \(Function\) waits at its port 'a_in'")
        silent = LearningLIF(shape=(2,), name="silent")
        silent.s_out_y2.connect(LIF(shape=(2,)).a_in)
        self.refused(silent, "silent .* sends nothing at the port 's_out_y2'")

    def test_fractions_in_fixed_point(self):
        self.refused(LIF(shape=(2,), vth=0.5, name="cells"), "cells .* only integers")
        self.refused(LIF(shape=(2,), du=0.5, name="cells"), r"cells\.du")
        for between in ([], [Dense(weights=np.eye(1), num_message_bits=8)]):
            spiker = source.RingBuffer(data=np.array([[1, 2, 0.5]]))
            *_, total = chain(spiker, *between, Sigma(shape=(1,)))
            mixed = Loihi2SimCfg(exception_proc_model_map={Sigma: PySigmaModelFixed})
            self.refused(total, r"\(Sigma\).* 'a_in' gets (0.5|a fraction.* 4)", mixed)

    def test_a_float_past_its_range(self):
        self.refused(
            LIF(shape=(2,), v=1, dv=-1, vth=np.inf, name="cells"), "step 128, a number in 'cells'", REAL
        )

    def test_a_chip(self):
        self.refused(ring(), "Loihi2HwCfg asks for", Loihi2HwCfg())

    def test_a_monitor_that_is_too_short(self):
        Monitor().probe((cells := ring()).v, 7)
        self.refused(cells, "room for 7 steps", error=RuntimeError)

    def test_an_exception_of_a_model(self):
        cells, python = ring(), Function((20,), lambda x, step: 1 // (3 - step), name="mine")
        chain(cells, python, Dense(weights=np.eye(20)), cells)
        self.refused(
            cells, r"1 Exception\(s\) occurred.\nmine \(Function\): ZeroDivisionError", error=RuntimeError
        )

    def test_a_refused_value_changes_nothing(self):
        with (cells := ring()):
            cells.run(RunSteps(9), FIXED)
            self.assertRaises(ranvier.InputError, cells.du.set, np.array([0.5]))
            self.assertEqual(cells.du.get(), 2000)
            cells.run(RunSteps(9))

    def test_a_write_that_lava_would_drop_is_refused(self):
        with (cells := ring()):
            cells.run(RunSteps(9, blocking=False), FIXED)
            self.assertRaisesRegex(ranvier.InputError, "'v' .* during a run", cells.v.set, np.zeros(20))
            cells.wait()
            self.assertTrue(cells.v.get().any())
            cells.vth.set(np.array([40]))
            self.assertRaisesRegex(ranvier.InputError, "'vth' .* cannot change", cells.vth.set, np.array([9]))
            self.assertEqual(cells.vth.get(), 40)
            cells.run(RunSteps(9))

    def test_a_fraction_that_a_reference_port_writes(self):
        cells = ring()
        Meddler(cells.v, lambda x: x + 0.5, every=2)
        mixed = Loihi2SimCfg(select_tag="fixed_pt", exception_proc_model_map={Meddler: RealMeddler})
        self.refused(cells, "'v' .* takes whole numbers", mixed)


class Networks(Case):
    def test_the_variable_and_the_setting_choose_the_device(self):
        with mock.patch.dict(os.environ, RANVIER_DEVICE="none"):
            with on(None), (cells := ring()), self.assertRaisesRegex(ranvier.Error, "none"):
                cells.run(RunSteps(1), FIXED)
            with on("ref"), (cells := ring()):
                cells.run(RunSteps(1), FIXED)
                self.assertEqual(ranvier.lava.placement(cells).device, "ref")

    def test_the_network_runs_without_lava(self):
        data = np.random.default_rng(0).integers(0, 2, (4, 30))
        layer = Layer(np.arange(12).reshape(3, 4) * 4, du=900, dv=99, vth=400, name="cells")
        *_, spikes = chain(source.RingBuffer(data=data), layer, sink.RingBuffer(shape=(3,), buffer=30))
        with spikes, tempfile.TemporaryDirectory() as folder:
            network = ranvier.lava.network(spikes, FIXED)
            ranvier.compile(network).save(Path(folder, "image"))
            with ranvier.open(Path(folder, "image"), DEVICE) as session:
                found = session.step(30, {next(iter(network.inputs)): data.T})["cells_spikes"]
            ranvier.export(network, "cells", folder)
            self.assertIn("cells_spikes", Path(folder, "cells.h").read_text())
            spikes.run(RunSteps(30))
            self.assertTrue(found.any())
            np.testing.assert_array_equal(found.T, spikes.data.get())
            with ranvier.open(ranvier.lava.network(layer), DEVICE) as session:
                np.testing.assert_array_equal(session.get("cells.v"), layer.v.get())


if __name__ == "__main__":
    unittest.main()
