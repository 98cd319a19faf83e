"""Counts the instructions that a step takes in the firmware, beside those of a plain loop.

    build-python/bin/python tests/benchmarks/firmware.py [RANVIER]

classifiers.py has the networks. The firmware runs on QEMU's MPS2 under -icount, where each instruction takes
a fixed time. Its count is its own time for a run, so it includes copying the inputs and recording the
outputs. It exits with 1 if the goal is missed.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from classifiers import HERE, NETWORK, PROGRAM, RUN, STEPS, Classifier, classifiers

MOST_RATIO = 3
SLOT_BYTES = 8 << 20
SHIFT = 7  # an instruction takes 2^SHIFT ns, so that a run lasts many of the milliseconds that it reports


@contextmanager
def board(*command: object) -> Iterator[str]:
    """Gives the device that the command prints."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.findall(r"(?:tcp|serial):\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def measure(network: Classifier) -> float:
    """Prints a row, and returns the ratio. The daemon writes the store, since an upload to QEMU is slow."""
    folder = network.folder
    options = "--listen", "tcp://127.0.0.1:0", "--board", "mps2-an500", "--engine", "ref"
    with board(PROGRAM.with_name("ranvier-board"), *options, "--store", folder / "store") as device:
        network.ranvier("flash", NETWORK, "--device", device)
    (folder / "flash").write_bytes((folder / "store/slot-a").read_bytes().ljust(2 * SLOT_BYTES, b"\xff"))
    qemu = HERE / "../../boards/firmware/run-qemu", PROGRAM.parent / "firmware/mps2-an500.elf"
    with board(*qemu, folder / "flash", "-icount", f"shift={SHIFT}") as device:
        summary = network.ranvier("run", *RUN, "--out", "out", "--device", device)
    network.check(np.load(folder / "out/output.npy"))
    instructions = float(re.findall(r" in ([\d.]+) s;", summary)[0]) * 1e9 / 2**SHIFT / STEPS
    print(network.row(instructions), flush=True)
    return instructions / network.plain


print("| Network | Spikes a step, by layer | Plain loop | Firmware | Ratio |\n|---|---|---|---|---|")
sys.exit(max(map(measure, classifiers())) > MOST_RATIO)
