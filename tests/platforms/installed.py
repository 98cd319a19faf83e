"""The portable wheel works where pip has put it, with no extra and no compiler. wheels.py runs this.

installed.py VERSION_OF_GLIBC
"""

import ctypes
import os
import re
import shutil
import subprocess
import sys
import unittest
import urllib.request
from pathlib import Path

import numpy as np

import ranvier

GLIBC = sys.argv.pop(1)
PACKAGE = Path(ranvier.__file__).parent
HOME, CLP = PACKAGE / "lib/ranvier", PACKAGE / "share/ranvier/examples/clp"
RUNTIMES = r"(ld-linux-x86-64|lib(c|m|dl|rt|pthread|resolv|util|gcc_s|stdc\+\+|z))[-.]"


def call(*words, status=0):
    done = subprocess.run([*map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == status, f"{words} ends with {done.returncode}:\n{done.stdout}"
    return done.stdout


def small_network():
    network = ranvier.Network()
    network.add_population("cells", "lif", 3, bias_mant=[1, 2, 3], vth=100)
    network.add_probe("v", "cells.v")
    return network


class Installed(unittest.TestCase):
    def test_the_root_is_as_it_is_said_to_be(self):
        self.assertEqual(os.confstr("CS_GNU_LIBC_VERSION"), f"glibc {GLIBC}")
        self.assertEqual([name for name in ("cc", "c++", "g++", "clang++") if shutil.which(name)], [])

    def test_it_borrows_only_the_runtimes(self):
        for file in [*PACKAGE.glob("_*.so"), *HOME.rglob("*.so"), HOME / "ranvier", HOME / "ranvier-board"]:
            if file.stem not in ("cuda", "mpi"):
                for name, path in re.findall(
                    r"(\S+) => (.*)", call("/lib64/ld-linux-x86-64.so.2", "--list", file)
                ):
                    self.assertTrue(
                        path.startswith(str(PACKAGE)) or re.match(RUNTIMES, name), f"{file}: {path}"
                    )
                if file.suffix == ".so" and file.parent != PACKAGE:
                    ctypes.CDLL(file, os.RTLD_NOW)

    def test_it_learns_the_digits(self):
        call(sys.executable, CLP / "write_inputs.py", ".")
        inputs = "--input", "pixels=pixels.npy", "--input", "label=label.npy"
        said = call("ranvier", "run", CLP / "network.toml", "--steps", 6010, "--out", "out", *inputs)
        self.assertIn("allocator.used = 111", said)

    def test_the_conformance_cases(self):
        cases = [each.parent.name for each in HOME.glob("conformance/*/case.json")]
        self.assertGreater(len(cases), 28)
        print(call("ranvier", "driver", "check", "cpu", *cases).splitlines()[-1])

    def test_warnings_and_errors_cross_the_libraries(self):
        with self.assertLogs("ranvier") as logs, ranvier.open(small_network(), "cpu") as session:
            np.testing.assert_array_equal(session.step(2)["v"], [[1, 2, 3], [2, 4, 6]])
        self.assertIn("interpret", "".join(logs.output))
        self.assertRaisesRegex(ranvier.InputError, "absent.toml", ranvier.Network.load, "absent.toml")

    def test_it_reads_hdf5(self):
        call("ranvier", "import", "four-weights.nir", "--from", "nir", "--dt", 0.001, "--out", "imported")
        self.assertTrue(ranvier.Network.load("imported/network.toml").populations)

    def test_a_board_over_tls(self):
        Path("key").write_text(os.urandom(32).hex())
        os.chmod("key", 0o600)
        command = ["ranvier-board", "--listen", "tcp://127.0.0.1:7420", "--key", "key"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as board:
            try:
                next(line for line in board.stdout if "7420" in line)
                with ranvier.open(small_network(), "tcp://127.0.0.1:7420", key="key") as session:
                    np.testing.assert_array_equal(session.step(2)["v"][1], [2, 4, 6])
            finally:
                board.terminate()

    def test_it_serves_the_inspector(self):
        small_network().save("small.toml")
        command = ["ranvier", "inspect", "small.toml", "--paused", "--device", "ref"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
            try:
                address = next(
                    found[0] for line in server.stdout if (found := re.search(r"http://\S+", line))
                )
                with urllib.request.urlopen(address) as page:
                    self.assertIn(b"<html", page.read())
            finally:
                server.terminate()

    def test_it_holds_the_firmware(self):
        for name in ("nucleo-f446re.bin", "stm32f405.bin"):
            self.assertGreater((HOME / "firmware" / name).stat().st_size, 50_000)

    def test_a_missing_extra_is_named(self):
        for extra, program in (
            ("lava", "import ranvier.lava"),
            ("pynn", "import ranvier.pynn"),
            ("torch", "import ranvier; ranvier.from_torch(None, None)"),
        ):
            self.assertIn(f"pip install 'ranvier[{extra}]'", call(sys.executable, "-c", program, status=1))
        self.assertRegex(call("ranvier", "devices"), r"cuda .*no NVIDIA driver")


if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    unittest.main()
