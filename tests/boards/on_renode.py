"""The firmware of the two named boards, as users program it, under Renode."""

import json
import os
import select
import sys
import tempfile
import time
import tty
import unittest
from pathlib import Path

import numpy as np
from conformance import SKIPPED
from program import NETWORK, ROOT, ranvier
from renode import RENODE, Chip, Renode
from rigs import FIRMWARE, OnBoard, Tripwire, daemon

CLASSIFIER = """format = 2
inputs.x.shape = [784]
populations.hidden = {{model = "nir_neuron", shape = [{hidden}], decay = 0.1, threshold = 600}}
populations.out = {{model = "nir_neuron", shape = [10], decay = 0.1, threshold = 300}}
connections.a = {{type = "linear", from = "x", to = "hidden", weight_bits = 8, weights = "a.npy"}}
connections.b = {{type = "linear", from = "hidden", to = "out", weight_bits = 8, weights = "b.npy"}}
probes.v.target = "out.v"
"""
FLOATS = """format = 2
populations.p = {model = "izhikevich_delta", shape = [5], i_offset = 0.01, v = [-70, -65, -60, -55, -50]}
probes.v.target = "p.v"
"""
BOUND = """format = 2
inputs.keys = {shape = [2], pins = ["button", "PB5"]}
inputs.levels = {shape = [3], graded = true, adc = ["PA1", "PB1", "PC5"], adc_zero = 100}
inputs.lines = {shape = [3], graded = true, serial = true}
populations.p = {model = "graded_vec", shape = [3], vth = 0}
connections.c = {type = "linear", from = "lines", to = "p", weights = 2, pre = [0, 1, 2], post = [0, 1, 2]}
probes.lamps = {target = "keys.spikes", pins = ["led", "PC7"]}
probes.answers = {target = "p.spikes", serial = true}
"""
KEEPING = """format = 2
keep_every = 3
inputs.x = {shape = [1], pins = ["PB5"]}
populations.p = {model = "lif", shape = [2]}
[connections.c]
type = "learning_dense"
from = "x"
to = "p"
weights = 0
sign_mode = "excitatory"
dw = "x0"
"""


class OnChip(OnBoard):
    chip: Chip

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.board = Renode(cls.chip, Path(scratch.name))
        cls.addClassCleanup(cls.board.kill)
        cls.board.set_up()

    def setUp(self):
        super().setUp()
        self.board.program()

    def tearDown(self):
        self.board.tell("pause")
        self.assertGreater(self.board.unused_stack_bytes(), 2048)

    def ask(self, *arguments, **options):
        return super().ask(*arguments, "--timeout", 60, **options)

    def check_equals_ref(self, network, *options):
        """Runs what the board holds, which must be that network before its first step."""
        self.ask("run", "--out", "board", *options)
        self.ask("run", network, "--out", "ref", *options, device="ref")
        self.assertEqual(self.load("board/v.npy"), self.load("ref/v.npy"))
        self.assertGreater(len(np.unique(self.load("ref/v.npy"))), 10)

    def open_stream(self):
        stream = os.open(self.board.stream, os.O_RDWR | os.O_NOCTTY)
        self.addCleanup(os.close, stream)
        tty.setraw(stream)
        self.lines_of(stream)
        return stream

    @staticmethod
    def lines_of(stream):
        """The numbers of each line that has come."""
        text = b""
        while select.select([stream], [], [], 1)[0]:
            text += os.read(stream, 65536)
        return [list(map(int, line.split(b","))) for line in text.splitlines()]

    def check_classifier(self, hidden):
        dice = np.random.default_rng(0)
        np.save(self.folder / "a.npy", dice.integers(-128, 128, (hidden, 784)))
        np.save(self.folder / "b.npy", dice.integers(-128, 128, (10, hidden)))
        np.save(self.folder / "x.npy", dice.random((10, 784)) < 0.1)
        self.write("net.toml", CLASSIFIER.format(hidden=hidden))
        use = json.loads(self.call("map", "net.toml", "--board", self.chip.name, "--json").stdout)["memory"]
        self.assertEqual(use["read_only"], ["a"])
        self.ask("flash", "net.toml")
        self.board.cut_power()
        self.assertEqual(self.status()["image"]["bytes"], use["image_bytes"])
        self.check_equals_ref("net.toml", "--steps", 10, "--input", "x=x.npy")
        self.ask("get", "a.weights", "--rows", hidden - 1, "-o", "row.npy")
        self.assertEqual(np.ravel(self.load("row.npy")).tolist(), self.load("a.npy")[-1])
        self.assertIn("no RAM", self.ask("set", "a.weights", 1, "--rows", 0, status=2).stderr)


class EachBoard:
    def test_the_clocks_and_the_baud_rate_are_within_the_chips_limits(self):
        self.status()
        pll, buses, access = map(self.board.word, (0x40023804, 0x40023808, 0x40023C00))
        self.assertTrue(pll >> 22 & 1, "the PLL runs from the outside clock")
        vco_hz = 8_000_000 // (pll & 63) * (pll >> 6 & 511)
        self.assertEqual(vco_hz // (2 + 2 * (pll >> 16 & 3)), self.chip.core_hz)
        self.assertLessEqual(vco_hz / (pll >> 24 & 15), 48e6)
        self.assertEqual(
            (buses & 3, buses >> 10 & 7, buses >> 13 & 7), (2, 5, 4), "the PLL, over 4 and over 2"
        )
        self.assertEqual(access & 7, 5)
        self.assertAlmostEqual(self.board.number(f"{self.chip.host_usart} BaudRate"), 115200, delta=600)

    def test_flash_run_synmem_and_reset(self):
        self.check_flash_run_and_synmem()
        self.board.reset()
        self.assertEqual((self.status()["steps_done"], self.weights()), (0, [[1, 2, 3], [4, 5, 6]]))

    def test_floats_have_the_bits_of_ref(self):
        self.write("net.toml", FLOATS)
        self.ask("flash", "net.toml")
        self.check_equals_ref("net.toml", "--steps", 300)

    def test_the_power_is_cut_in_mid_flash(self):
        for gain in range(20):
            self.write(f"{gain}.toml", NETWORK.replace("6]]", f"{gain}]]"))
        counter = Tripwire()
        self.ask("flash", "0.toml", device=self.relayed(counter))
        held, outcomes = 0, set()
        # In the upload, and then after each of the requests that erase, write, try and confirm.
        for gain, point in enumerate(
            [counter.count // 2, *range(counter.count - 6 * 64, counter.count + 1, 64)], 1
        ):
            relay = self.relayed(Tripwire(point, self.board.cut_power))
            done = ranvier("flash", f"{gain}.toml", "--device", relay, cwd=self.folder)
            self.board.cut_power()
            found = self.weights()[1][2]
            self.assertIn(found, (gain,) if done.returncode == 0 else (held, gain), done.stderr)
            outcomes.add((done.returncode, found == gain))
            held = found
        self.assertLessEqual({(3, False), (0, True)}, outcomes)

    def test_a_slow_wire_and_a_long_erase_do_not_lapse_the_lease(self):
        def crawl(data, _toward_board):
            time.sleep(len(data) / 960)  # 9600 baud
            return data

        self.board.stall_next_erase(4)  # longer than a lease
        self.assertIn("confirmed", self.ask("flash", "net.toml", device=self.relayed(crawl)).stdout)
        self.assertFalse(self.board.will_stall())

    def test_the_watchdog_resets_a_chip_that_hangs_and_no_other(self):
        self.ask("flash", "net.toml")
        self.ask("run", "--steps", 3, "--out", "out")
        self.board.pass_time(10)
        self.board.tell("start")
        self.assertEqual(self.status()["steps_done"], 3)
        # A branch to itself, at the far end of the stack.
        self.board.tell("pause", "sysbus WriteWord 0x20000000 0xE7FE", "cpu PerformanceInMips 1")
        self.board.tell(
            "cpu SetRegister 15 0x20000000", 'emulation RunFor "9"', "cpu PerformanceInMips 100", "start"
        )
        self.assertEqual((self.status()["steps_done"], self.status()["loaded_slot"]), (0, "A"))

    def test_pins_adc_channels_and_the_stream(self):
        self.write("net.toml", BOUND)
        self.ask("flash", "net.toml", "--period", "5ms")
        for button, other in ((True, False), (False, True)):
            self.board.drive("PC13", button == self.chip.is_pressed_high)
            self.board.drive("PB5", other)
            self.board.pass_time(0.02)
            self.assertEqual((self.board.is_high(self.chip.led), self.board.is_high("PC7")), (button, other))
        for channel, code in ((1, 0), (9, 1000), (15, 4095)):
            self.board.tell(f"adc FeedSample {code} {channel} 100000")
        stream = self.open_stream()
        os.write(stream, b"\n1,2,3\nnoise\n-4 0 6\r\n")
        time.sleep(0.5)
        self.board.pass_time(0.1)
        self.assertEqual([line[1:] for line in self.lines_of(stream)], [[2, 4, 6], [-8, 0, 12]])
        self.board.tell("start")
        self.ask("stop")
        self.assertFalse(self.board.is_high("PC7"))
        self.ask("get", "levels.spikes", "-o", "levels.npy")
        self.assertEqual(self.load("levels.npy"), [-100, 900, 3995])

    def test_the_example_lights_the_led_for_its_tone_with_no_host(self):
        self.ask("flash", ROOT / "examples/board/tones.toml", "--period", "1ms")
        self.board.cut_power()
        self.board.pass_time(0.3)
        for hertz, is_lit in ((120, False), (50, True), (0, False)):
            codes = 2048 + 500 * np.sin(2 * np.pi * hertz * np.arange(400) / 1000)
            np.savetxt(self.folder / "codes", codes, "%d")
            self.board.tell(f"adc FeedSample @{self.folder}/codes 0 1")
            self.board.pass_time(0.399)
            self.assertEqual(self.board.is_high(self.chip.led), is_lit, hertz)
            self.board.pass_time(0.001)

    def test_it_keeps_what_it_learnt_across_a_loss_of_power(self):
        self.write("net.toml", KEEPING)
        self.ask("flash", "net.toml", "--period", "10ms")
        for presses in (1, 2):
            self.board.pass_time(0.1)
            self.board.drive("PB5", True)
            self.board.pass_time(0.2)
            self.board.drive("PB5", False)
            self.board.pass_time(3.1)
            self.board.cut_power()
            self.assertEqual(self.weights(), [[20 * presses]] * 2)


class WeAct(EachBoard, OnChip):
    chip = Chip("stm32f405", 1 << 20, 168_000_000, "usart1", "usart2", "PB2", True)

    def test_a_classifier_of_784_400_10(self):
        self.check_classifier(400)

    def test_a_store_of_the_first_release_boots_and_is_updated(self):
        """That had its slots in sectors 10 and 11, with the records that the daemon still writes."""
        writer = daemon("--board", "stm32f405", "--engine", "ref", "--store", self.folder / "store")
        self.addCleanup(writer.kill)
        for gain in (10, 11, 12, 13, 14):
            self.write(f"{gain}.toml", NETWORK.replace("6]]", f"{gain}]]"))
        for gain in (10, 11):
            self.ask("flash", f"{gain}.toml", device=writer.device)
        older, newer = ((self.folder / "store" / name).read_bytes() for name in ("slot-a", "slot-b"))
        damaged = newer[:700] + bytes([newer[700] ^ 1]) + newer[701:]
        for slots, gain in (((newer, older), 11), ((older, damaged), 10), ((older, newer), 11)):
            self.board.program(dict(zip((0x080C0000, 0x080E0000), slots, strict=True)))
            self.assertEqual(self.weights()[1][2], gain)
        for gain in (12, 13, 14):
            self.ask("flash", f"{gain}.toml")
            self.board.cut_power()
            self.assertEqual(self.weights()[1][2], gain)


class Nucleo(EachBoard, OnChip):
    chip = Chip("nucleo-f446re", 512 << 10, 180_000_000, "usart2", "usart1", "PA5", False)

    def test_a_classifier_that_nearly_fills_its_slot(self):
        self.check_classifier(152)


if __name__ == "__main__":
    if not (FIRMWARE.exists() and (RENODE / "bin/renode").exists()):
        sys.exit(SKIPPED)
    unittest.main()
