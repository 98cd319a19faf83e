"""What users stored or wrote with a release still works. The files of a numbered folder never change."""

import json
import shutil
import subprocess
import sys
import unittest
import urllib.request

import numpy as np
from program import PROGRAM, ROOT, commands
from rigs import FIRMWARE, daemon, qemu

sys.path.append(str(ROOT / "tests/inspector"))
from served import WithInspector  # noqa: E402

FIRST = ROOT / "tests/golden/1"
INPUTS = "--steps", 20, "--input", "x=x.csv", "--input", "y=y.csv", "--out", "out"
# The rounding of cuba_lif, exp_lif and stdp was corrected, so a new image may differ by so many counts.
CORRECTED_PROBES = {"cuba": 16, "exp": 16, "timing": 8}
CORRECTED_ANSWERS = {"heat.cells": 3, "heat.mean": 3, "heat.min": 3, "synapse.fields": 3, "synapse.value": 3}
CORRECTED_BITS = "use.microcode", "synapse.word"
# A core also holds its live keys: 2 words of poisson's, or 1 of delta_lif's and 10 of stdp's.
STATE_WORDS_WITH_KEYS = {9: 9 + 2, 11: 11 + 1 + 10}


class Released(WithInspector):
    def setUp(self):
        super().setUp()
        shutil.copytree(FIRST, self.folder, dirs_exist_ok=True)

    def check_run(self, expected, *arguments, device="ref"):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.call("run", *arguments, *INPUTS, "--device", device)
        with np.load(FIRST / f"{expected}.npz") as probes:
            self.assertEqual(len(probes), 27)
            for name, values in probes.items():
                found = np.load(self.folder / f"out/{name}.npy")
                self.assertEqual((found.dtype, found.shape), (values.dtype, values.shape), name)
                tolerance = 1e-5 if values.dtype == np.float32 else 0
                slack = CORRECTED_PROBES.get(name, 0) if "network.toml" in arguments else 0
                np.testing.assert_allclose(found, values, tolerance, tolerance + slack, err_msg=name)


class Stored(Released):
    def test_the_network_and_its_image(self):
        for source in ("network.toml", "image"):
            self.check_run("first", source)

    def test_the_checkpoint_resumes_in_either(self):
        for source in ("network.toml", "image"):
            self.check_run("second", source, "--resume", "checkpoint")

    def test_the_store_boots_from_each_slot(self):
        for expected in ("second", "first"):
            board = self.started(
                daemon("--store", self.folder / "store", "--board", "mps2-an500", "--engine", "ref")
            )
            self.check_run(expected, device=board.device)
            board.kill()
            (self.folder / "store/slot-b").unlink()


class OnFirmware(Released):
    def test_the_store_boots(self):
        slots = (
            (FIRST / "store" / name).read_bytes().ljust(8 << 20, b"\xff") for name in ("slot-a", "slot-b")
        )
        self.write("flash", b"".join(slots))
        self.check_run("second", device=self.started(qemu("mps2-an500", self.folder / "flash")).device)


class Written(Released):
    def test_a_plugin_built_against_its_own_headers(self):
        build = "cc -std=c11 -Wall -Wextra -Werror -shared -fPIC -I. frozen.c -o frozen.so"
        subprocess.run(build.split(), cwd=self.folder / "plugin", check=True)
        self.write("x.csv", "1,1,1\n0,1,0\n")
        arguments = "plugin/network.toml", "--steps", 4, "--input", "x=x.csv", "--out", "out"
        self.call("run", *arguments, "--plugin-path", "plugin/frozen.so")
        self.assertEqual(self.load("out/v.npy"), [[0, 0, 0], [3, 1, 2], [3, 1, 4], [3, 1, 4]])
        self.assertEqual(self.load("out/half.npy"), [[0, 0, 0], [0, 0, 0], [0.5, 0, 0], [0.5, 0, 0.5]])

    def test_a_program(self):
        board = self.started(daemon("--engine", "ref", "--store", self.folder / "empty"))
        command = [PROGRAM.parent / "released-program", board.device]
        said = subprocess.check_output(command, cwd=self.folder, text=True)
        self.assertEqual(said, (FIRST / "program.txt").read_text())

    def test_commands_and_options(self):
        found = commands()
        for command, options in json.loads((FIRST / "commands.json").read_text()).items():
            self.assertEqual(set(options.split()) - found[command], set(), command)

    def assert_holds(self, found, released, place):
        """An object may have gained keys. A null stands for a value that varies."""
        if isinstance(released, dict):
            for key, value in released.items():
                self.assert_holds(found[key], value, f"{place}.{key}")
        elif isinstance(released, list):
            for pair in zip(found, released, strict=True):
                self.assert_holds(*pair, place)
        elif (key := ".".join(place.split(".")[-2:])) in CORRECTED_ANSWERS:
            self.assertAlmostEqual(found, released, delta=CORRECTED_ANSWERS[key], msg=place)
        elif key == "use.state_words":
            self.assertEqual(found, STATE_WORDS_WITH_KEYS[released], place)
        elif key in CORRECTED_BITS:
            self.assertIs(type(found), type(released), place)
        elif released is not None:
            self.assertEqual(found, released, place)

    def test_the_inspectors_routes(self):
        self.serve("inspect", "inspected.toml", "--device", "ref", "--paused")
        for request in json.loads((FIRST / "http.json").read_text()):
            body = json.dumps(request["send"]).encode() if "send" in request else None
            address = f"http://127.0.0.1:{self.port}{request['path']}"
            asked = urllib.request.Request(address, body, {"Authorization": f"Bearer {self.token}"})
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                asked, timeout=60
            ) as answer:
                if "event" not in request:
                    self.assert_holds(json.load(answer), request["answer"], request["path"])
                    continue
                events = (json.loads(line[6:]) for line in answer if line.startswith(b"data: "))
                event = next(each for each in events if each["step"] == request["event"]["step"])
                self.assert_holds(event, request["event"], request["path"])


if __name__ == "__main__":
    if "OnFirmware" in sys.argv and not (FIRMWARE.exists() and shutil.which("qemu-system-arm")):
        sys.exit(77)
    unittest.main()
