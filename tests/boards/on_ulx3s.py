"""The whole ULX3S under Verilator: its processor, cores, SDRAM and flash, with the real firmware."""

import json
import mmap
import os
import select
import subprocess
import sys
import time
import unittest
from functools import partial

import numpy as np
from conformance import CASES, SKIPPED
from program import NETWORK, PROGRAM, ROOT
from rigs import FIRMWARE, ULX3S_SIMULATOR, Noise, OnBoard, ulx3s

BOUND = """format = 2
inputs.keys = {shape = [2], pins = ["button", "button6"]}
probes.lamps = {target = "keys.spikes", pins = ["led", "led8"]}
"""
KEEPING = """format = 2
keep_every = 1
inputs.x = {shape = [1], pins = ["button2"]}
populations.p = {model = "lif", shape = [2]}
[connections.c]
type = "learning_dense"
from = "x"
to = "p"
weights = 0
sign_mode = "excitatory"
dw = "x0"
"""
OUTSIDE = """format = 2
populations.noise = {model = "poisson", shape = [12], probability = 0.2}
populations.p = {model = "izhikevich", shape = [20], current = 4}
connections.c = {type = "depression", from = "noise", to = "p", weights = 60}
probes.v.target = "p.v"
"""
FULL = """format = 2
inputs.x.shape = [{size}]
populations.p = {{model = "lif", shape = [{size}]}}
connections.c = {{type = "dense", from = "x", to = "p", weights = 2}}
"""
STORE = 0x380000  # in the flash


class OnUlx3s(OnBoard):
    def setUp(self):
        super().setUp()
        self.stored = partial(ulx3s, self.folder / "flash")

    def tearDown(self):
        self.assertNotEqual(self.board.process.poll(), 1, "a chip's model has refused what the system did")

    def cut_power(self):
        self.board.kill()
        self.started(self.stored())

    def type(self, line):
        print(line, file=self.board.process.stdin, flush=True)

    def next_line(self):
        line, out = b"", self.board.process.stdout.fileno()
        while not line.endswith(b"\n"):
            self.assertTrue(select.select([out], [], [], 120)[0], "the simulator prints nothing")
            line += os.read(out, 1) or self.fail("the simulator has ended")
        return line.decode().strip()

    def check_case(self, name, **options):
        done = self.run_case(name, **options)
        self.assertEqual(done.returncode, 0, done.stderr)

    def check_equals_ref(self, *arguments):
        self.ask("run", *arguments, "--out", "board")
        self.ask("run", *arguments, "--out", "ref", device="ref")
        self.assertEqual(self.load("board/v.npy"), self.load("ref/v.npy"))
        self.assertGreater(len(np.unique(self.load("ref/v.npy"))), 10)


class Short(OnUlx3s):
    def test_it_runs_a_case_and_boots_a_network_that_uses_its_buttons_and_leds(self):
        self.started(self.stored())
        self.check_case("lava-lif-basic")
        self.write("net.toml", BOUND)
        self.ask("flash", "net.toml", "--period", "20ms")
        self.cut_power()
        for typed, lit in (
            ("press button6", "led8"),
            ("press button", "led led8"),
            ("release button6", "led"),
        ):
            self.type(typed)
            self.assertEqual(self.next_line(), f"lit: {lit}")
        self.ask("stop")
        self.assertEqual(self.next_line(), "lit: none")


class System(OnUlx3s):
    """What lies round the cores."""

    def test_the_uart_pins_carry_both_baud_rates_and_one_that_is_2_percent_off(self):
        self.started(self.stored("--bit-timing"))
        port = self.board.device.split("@")[0]
        self.ask("flash", "net.toml")
        for baud in (2_940_000, 3_060_000, 115_200, 3_000_000):
            # A byte at 115,200 baud is 5,200 clocks, so even one frame takes the simulator seconds.
            done = self.ask("get", "c.weights", "--timeout", 120, device=f"{port}@{baud}")
            self.assertEqual(done.stdout, "1,2,3\n4,5,6\n")

    def test_a_request_a_stray_store_and_the_watchdog_each_restart_it(self):
        start = "li a0, 0x80000000; li a1, 20; sw a1, 0x1c(a0); li a1, 1; sw a1, 0x34(a0)"
        for ending in (
            "sw a1, 0x38(a0)",
            "sw a1, 0(zero)",
            "lw a1, 4(a0); addi a1, a1, 500; sw a1, 0x10(a0)",
        ):
            self.write("tiny.s", f"{start}; {ending}; j .\n")
            for command in ("as -march=rv32im tiny.s -o tiny.o", "objcopy -O binary tiny.o tiny.bin"):
                subprocess.run(f"riscv64-unknown-elf-{command}".split(), cwd=self.folder, check=True)
            board = self.started(ulx3s(self.folder / "flash", firmware=self.folder / "tiny.bin"))
            lines = [board.process.stdout.readline() for _ in range(3)]
            self.assertEqual(lines, ["lit: led\n", "lit: none\n", "lit: led\n"])
            board.kill()

    def test_a_host_waits_through_a_boot_and_a_load_that_outlast_its_timeout(self):
        self.started(self.stored())
        self.write("net.toml", FULL.format(size=600))
        began = time.monotonic()
        self.ask("flash", "net.toml", "--timeout", 4)
        self.cut_power()
        self.assertEqual(
            self.ask("get", "c.weights", "--rows", 599, "--pre", 599, "--timeout", 4).stdout, "2\n"
        )
        print(
            f"a flash and a boot of 360,000 synapses took {time.monotonic() - began:.0f} s", file=sys.stderr
        )

    def test_a_noisy_line_gives_exact_results(self):
        self.started(self.stored())
        noise = Noise(0, 2000)
        self.check_case("lava-lif-basic", device=self.relayed(noise))
        self.assertGreater(noise.faults, 0)

    def test_the_power_is_cut_between_the_requests_of_a_flash(self):
        self.started(self.stored())
        self.check_kills_in_mid_flash(self.stored, 1500, timeout=4)

    def test_the_power_is_cut_while_the_flash_erases_and_writes(self):
        self.started(self.stored())
        self.write("large.toml", FULL.format(size=200))
        for network in ("large.toml", "net.toml"):
            self.ask("flash", network)
        with (
            open(self.folder / "flash", "rb") as file,
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as cells,
        ):
            for offset, until_erased in ((256, True), (256, False), (30_000, False)):
                at = STORE + offset
                host = subprocess.Popen(
                    [PROGRAM, "flash", "large.toml", "--device", self.board.device],
                    cwd=self.folder,
                    stderr=subprocess.DEVNULL,
                )
                while (cells[at : at + 8] == b"\xff" * 8) != until_erased:
                    self.assertIsNone(host.poll())
                    time.sleep(0.002)
                self.cut_power()
                host.kill()
                host.wait()
                self.assertEqual(self.weights(), [[1, 2, 3], [4, 5, 6]])
        self.write("net.toml", NETWORK.replace("6]]", "9]]"))
        self.ask("flash", "net.toml")
        self.cut_power()
        self.assertEqual(self.weights(), [[1, 2, 3], [4, 5, 9]])

    def test_the_journal_keeps_what_a_button_taught(self):
        self.started(self.stored())
        self.write("net.toml", KEEPING)
        self.ask("flash", "net.toml", "--period", "100ms")
        self.type("press button2")
        while self.weights()[0][0] == 0:
            time.sleep(0.2)
        self.type("release button2")
        self.wait_for_step(self.status()["steps_done"] + 40, seconds=300)
        learnt = self.weights()
        self.cut_power()
        self.assertEqual(self.weights(), learnt)


class Networks(OnUlx3s):
    def setUp(self):
        super().setUp()
        self.started(self.stored())

    def test_flash_run_start_and_synmem(self):
        self.check_flash_run_and_synmem()

    def test_a_flash_with_what_was_learnt(self):
        self.check_flash_with_what_was_learnt(self.stored)

    def test_rows_cost_their_own_bytes(self):
        self.check_cost_of_rows(140)

    def test_the_session_interface(self):
        self.check_whole_session_interface("remote_small")

    def test_floats_have_the_bits_of_ref(self):
        self.check_whole_session_interface("floats_on_board")

    def test_outside_plugins(self):
        self.write("net.toml", OUTSIDE)
        self.check_equals_ref(
            "net.toml", "--steps", 60, "--plugin-path", PROGRAM.parents[1] / "examples/plugins"
        )

    def test_bench_reports_the_counters(self):
        self.write(
            "net.toml",
            'format = 2\npopulations.a = {model = "poisson", shape = [10], probability = 1.0}\n'
            'populations.b = {model = "lif", shape = [30]}\n'
            'connections.c = {type = "dense", from = "a", to = "b", weights = 2}',
        )
        found = json.loads(self.ask("bench", "net.toml", "--steps", 10, "--json").stdout)
        self.assertEqual(found["synaptic_events_per_step"], 300)
        self.assertTrue(0 < found["clocks_per_step"] <= 60 * max(found["windows_us_per_step"]), found)
        self.assertIn("300.0 synaptic events a step", self.ask("bench", "net.toml", "--steps", 2).stdout)


class Drawn(OnUlx3s):
    """RANVIER_TEST_SEEDS says how many."""

    def setUp(self):
        super().setUp()
        self.started(self.stored())

    def test_random_networks(self):
        self.check_whole_session_interface("remote_random")

    def test_hostile_images(self):
        self.check_whole_session_interface("remote_forgeries")


class Conformance(OnUlx3s):
    def test_every_case_without_operators(self):
        self.started(self.stored())
        cases = [case.name for case in CASES if "[operators." not in (case / "network.toml").read_text()]
        self.assertGreater(len(cases), 25)
        for name in cases:
            with self.subTest(name):
                began = time.monotonic()
                self.check_case(name)
                print(f"{name}: {time.monotonic() - began:.0f} s", file=sys.stderr)


class Bitstream(unittest.TestCase):
    def test_it_meets_its_clock_and_holds_the_firmware(self):
        python = ROOT / "build-fpga/bin/python"
        work = PROGRAM.parents[1] / "bitstream-test"
        options = ["--firmware", FIRMWARE / "ulx3s.bin", "--work", work, "--out", work / "flash.bin"]
        subprocess.run([python, "-m", "system.bitstream", *options], cwd=ROOT / "boards/ulx3s", check=True)
        whole = (work / "flash.bin").read_bytes()
        self.assertIn(b"\xff\xff\xbd\xb3", whole[:256])  # an ECP5's preamble
        self.assertEqual(whole[0x200000:], (FIRMWARE / "ulx3s.bin").read_bytes())


if __name__ == "__main__":
    needed = ROOT / "build-fpga/bin/yowasp-nextpnr-ecp5" if "Bitstream" in sys.argv else ULX3S_SIMULATOR
    if not (needed.exists() and (FIRMWARE / "ulx3s.bin").exists()):
        sys.exit(SKIPPED)
    unittest.main()
