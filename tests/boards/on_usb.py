"""libusb against ranvier-board's gadget, inside a virtual machine that has a virtual cable."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import numpy as np
from conformance import CASES, SKIPPED
from program import PROGRAM, ROOT
from rigs import OnBoard, daemon


def gadget(action):
    subprocess.run(
        [PROGRAM.parent / "ranvier-gadget", action], env={**os.environ, "RANVIER_SERIAL": "b7"}, check=True
    )


class Usb(OnBoard):
    def setUp(self):
        super().setUp()
        gadget("create")
        self.addCleanup(gadget, "remove")
        self.started(daemon("--engine", "ref", "--serial", "b7", listen="usb:/run/ranvier-usb"))
        gadget("plug")
        deadline = time.monotonic() + 60
        while "serial number b7" not in self.call("devices", "usb").stdout:
            self.assertLess(time.monotonic(), deadline)

    def long_run(self, steps, *options):
        """Returns a run of ramps, once it is under way."""
        np.save(self.folder / "x.npy", np.arange(3 * steps).reshape(-1, 3) % 1000)
        command = [
            PROGRAM,
            "run",
            "net.toml",
            "--steps",
            steps,
            "--input",
            "x=x.npy",
            "--out",
            "out",
            *options,
        ]
        run = subprocess.Popen(
            [*map(str, command), "--device", "usb"],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(run.kill)
        while not any(path.stat().st_size > 4096 for path in (self.folder / "out").glob(".*")):
            self.assertIsNone(run.poll())
            time.sleep(0.02)
        return run

    def test_every_conformance_case(self):
        for case in CASES:
            done = self.run_case(case.name)
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_finding_and_using_the_board(self):
        self.assertRegex(self.call("devices").stdout, r"(?m)^usb:b7 +emulator")
        self.assertIn("auto chose the device usb:b7", self.ask("status", device="auto").stderr)
        self.assertIn("not plugged in", self.ask("status", device="usb:b8", status=3).stderr)
        self.board.device = "usb:b7"
        self.check_flash_run_and_synmem()
        self.check_whole_session_interface()

    def test_a_run_goes_on_across_an_unplug(self):
        run = self.long_run(400_000, "--timeout", 60)
        gadget("unplug")
        self.assertIsNone(run.poll())
        gadget("plug")
        self.assertEqual(run.communicate(timeout=300)[1], "")
        self.assertEqual(run.returncode, 0)
        sums = np.load(self.folder / "x.npy")[:-1] @ np.array([[1, 2, 3], [4, 5, 6]]).T
        np.testing.assert_array_equal(np.load(self.folder / "out/p.npy")[1:], sums)

    def test_a_run_fails_if_the_board_stays_unplugged(self):
        run = self.long_run(400_000, "--timeout", 3)
        gadget("unplug")
        self.assertIn("not plugged in", run.communicate(timeout=60)[1])
        self.assertEqual(run.returncode, 3)

    def test_a_second_host_is_refused_and_then_takes_over_from_a_dead_one(self):
        run = self.long_run(400_000)
        self.assertIn("another program controls", self.ask("status", status=3).stderr)
        run.kill()
        run.communicate()
        self.assertEqual(self.run_case("lava-timing").returncode, 0)


def run_in_guest():
    if not all(shutil.which(tool) for tool in ("qemu-system-x86_64", "busybox", "cpio", "xz", "apt-get")):
        return SKIPPED
    passed = [f"{name}={os.environ[name]}" for name in ("RANVIER", "PYTHONPATH", "ASAN_OPTIONS")]
    command = [
        ROOT / "tests/boards/usb-guest",
        "env",
        "IN_GUEST=1",
        *passed,
        sys.executable,
        Path(__file__).resolve(),
        *sys.argv[1:],
    ]
    with tempfile.TemporaryDirectory() as writable:
        return subprocess.run(
            command, cwd=writable, env={**os.environ, "USB_GUEST_TIMEOUT": "800"}, check=False
        ).returncode


if __name__ == "__main__":
    sys.exit(unittest.main() if "IN_GUEST" in os.environ else run_in_guest())
