"""Builds examples/export/arduino as the Arduino IDE would, and runs its sketch on a simulated Uno."""

import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from processors import checked
from program import ROOT, InFolder

SKIPPED = 77
HARDWARE = Path("/usr/share/arduino/hardware")


class Uno(InFolder):
    def test_the_sketch_passes_its_self_test(self) -> None:
        example, library = ROOT / "examples/export", self.folder / "libraries/Motion"
        shutil.copytree(example / "arduino", library)
        rows = f"sensors={example / 'sweeps.csv'}"
        self.call(
            "export",
            example / "network.toml",
            "--name",
            "motion",
            "--out",
            library / "src",
            "--self-test",
            40,
            "--input",
            rows,
        )
        (self.folder / "built").mkdir()
        options = {
            "hardware": HARDWARE,
            "tools": "/usr/bin",
            "libraries": library.parent,
            "fqbn": "arduino:avr:uno",
            "build-path": self.folder / "built",
        }
        words = [f"-{key}={value}" for key, value in options.items()]
        # Debian 12's Arduino core needs a macro that its own compiler gives only to C.
        words.append("-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__")
        checked(
            [
                "arduino-builder",
                "-hardware=/usr/share/arduino-builder",
                *words,
                str(library / "examples/Direction/Direction.ino"),
            ],
            self.folder,
        )
        command = ["timeout", "60", "simavr", "-m", "atmega328p", "-f", "16000000", "built/Direction.ino.elf"]
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as uno:
            verdict = next((line for line in uno.stdout if "self-test" in line), "")
            uno.terminate()
        self.assertIn("the self-test passed", verdict)


if __name__ == "__main__":
    if not (shutil.which("arduino-builder") and shutil.which("simavr") and HARDWARE.exists()):
        sys.exit(SKIPPED)
    unittest.main()
