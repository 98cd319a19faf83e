"""Counts the instructions of exported C and of a plain loop on an emulated Cortex-M4, and gives the C's size.

    build-python/bin/python tests/benchmarks/exported_c.py [RANVIER]

classifiers.py has the networks. It exits with 1 if a goal is missed.
"""

import re
import sys

from classifiers import HERE, M4, NETWORK, Classifier, checked, classifiers

MOST_RATIO, MOST_FLASH, MOST_STATE = 0.8, 24 * 1024, 3 * 1024  # the last two for the first shape


def measure(network: Classifier) -> tuple[float, int, int]:
    """Prints a row, and returns the ratio of instructions, the bytes of flash and those of state."""
    summary = network.ranvier("export", NETWORK, "--name", "exported", "--out", ".")
    instructions = network.count("exported.c", HERE / "cortex_m/exported_net.c")
    checked(["arm-none-eabi-gcc", "-mthumb", *M4.split(), "-c", "exported.c"], network.folder)
    flash, data, zeros = map(int, checked(["arm-none-eabi-size", "exported.o"], network.folder).split()[6:9])
    assert data == zeros == 0
    state = int(re.findall(r"(\d+) bytes of state", summary)[0])
    print(f"{network.row(instructions)} {flash:,} | {state:,} |", flush=True)
    return instructions / network.plain, flash, state


print("| Network | Spikes a step, by layer | Plain loop | Exported C | Ratio | Flash | State |")
print("|---|---|---|---|---|---|---|")
ratios, flashes, states = zip(*map(measure, classifiers()), strict=True)
sys.exit(max(ratios) > MOST_RATIO or flashes[0] > MOST_FLASH or states[0] > MOST_STATE)
