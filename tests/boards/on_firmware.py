"""The bare-metal firmware under QEMU, over its UART."""

import shutil
import sys
import unittest
from functools import partial

import numpy as np
from conformance import CASES, SKIPPED
from program import ROOT
from rigs import FIRMWARE, Noise, OnBoard, qemu

LARGE_CASES = ["lava-learn-wide-1025", "lava-sparse-recurrent-1025"]


class Stm32(OnBoard):
    def setUp(self):
        super().setUp()
        self.started(qemu("stm32f405-qemu"))

    def test_rows_cost_their_own_bytes(self):
        self.check_cost_of_rows(140)

    def test_flash_run_and_synmem(self):
        self.check_flash_run_and_synmem()

    def test_a_noisy_line_gives_exact_results(self):
        noise = Noise(0, 2000)
        done = self.run_case("lava-learn-readback", device=self.relayed(noise))
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater(noise.faults, 0)


class WithStore(OnBoard):
    def setUp(self):
        super().setUp()
        self.stored = partial(qemu, "mps2-an500", self.folder / "store")
        self.started(self.stored())


class CortexM7(WithStore):
    def test_a_sample_of_the_conformance_cases(self):
        for case in [case for case in CASES if case.name not in LARGE_CASES][::8]:
            done = self.run_case(case.name)
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_floats_have_the_bits_of_ref(self):
        self.check_whole_session_interface("floats_on_board")

    def test_a_flash_with_what_was_learnt(self):
        self.check_flash_with_what_was_learnt(self.stored)

    def test_it_runs_on_its_own_after_a_loss_of_power(self):
        self.ask("flash", "net.toml", "--period", "1ms")
        self.board.kill()
        self.started(self.stored())
        self.wait_for_step(50)


class CortexM7Long(WithStore):
    def test_the_session_interface(self):
        self.check_whole_session_interface()

    def test_a_kill_in_mid_flash(self):
        self.check_kills_in_mid_flash(self.stored, 1500)


class Long(OnBoard):
    """Each takes minutes, since QEMU passes the UART's bytes one at a time."""

    def test_on_the_stm32_conformance_cases_are_exact_or_refused_with_the_numbers(self):
        self.started(qemu("stm32f405-qemu"))
        refused = []
        for case in CASES:
            done = self.run_case(case.name)
            if done.returncode != 0:
                self.assertEqual(done.returncode, 2, done.stderr)
                self.assertRegex(done.stderr, r"does not fit the board 'stm32f405': .*\d+.* 116736")
                refused.append(case.name)
        self.assertEqual(refused, LARGE_CASES)

    def test_every_conformance_case(self):
        self.started(qemu("mps2-an500"))
        for case in CASES:
            done = self.run_case(case.name)
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_clp_learns_the_digits(self):
        self.started(qemu("mps2-an500"))
        example = ROOT / "examples/clp"
        x, y, train, test = (
            np.load(example / f"digits/{name}.npy")
            for name in ("digits_x", "digits_y", "train_order", "test_index")
        )
        np.save(self.folder / "pixels.npy", x[np.concatenate([train, test])])
        np.save(self.folder / "label.npy", y[train] + 1)
        run = ["--steps", 5 * len(x), "--input", "pixels=pixels.npy", "--input", "label=label.npy"]
        self.ask("flash", example / "network.toml")
        self.assertIn("allocator.used = 111", self.ask("run", *run, "--out", "board").stdout)
        self.ask("run", example / "network.toml", *run, "--out", "emulator", device="cpu")

        answers = np.load(self.folder / "board/answer.npy")
        np.testing.assert_array_equal(answers, np.load(self.folder / "emulator/answer.npy"))
        said = answers[5 * len(train) + 2 :: 5].sum(axis=1)
        self.assertEqual([(abs(said) == y[test] + 1).sum(), (said == y[test] + 1).sum()], [580, 570])
        self.ask("synmem", "get", "prototypes.weights", "-o", "w.npy")
        self.assertEqual(abs(np.load(self.folder / "w.npy")).sum(), 199449)


if __name__ == "__main__":
    if not (FIRMWARE.exists() and shutil.which("qemu-system-arm")):
        sys.exit(SKIPPED)
    unittest.main()
