"""Counts the instructions of exported C and of a plain loop on an emulated Cortex-M4, and gives the C's size.

    build-python/bin/python tests/benchmarks/exported_c.py [RANVIER]

Each network is imported from NIR with 16-bit weights. Both programs take the same rows, and must give the
same spikes. It exits with 1 if a goal is missed.
"""

import re
import sys
import tempfile
import tomllib
from pathlib import Path

import nir
import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "export"))
from processors import checked, cortex_m  # noqa: E402

STEPS = 200
# With -icount shift=0 an instruction takes 1 ns, and the board's SysTick runs at 25 MHz.
INSTRUCTIONS_PER_TICK = 40
SHAPES = {(64, 128, 10): 13, (784, 256, 10): 79}  # with the input spikes of a step
M4 = "-mcpu=cortex-m4 -O2"
MOST_RATIO, MOST_FLASH, MOST_STATE = 0.8, 24 * 1024, 3 * 1024  # the last two for the first shape


def write_model(file: Path, shape: tuple[int, ...], spikes: int, dice: np.random.Generator) -> None:
    nodes = []
    for sources, targets, active in zip(shape, shape[1:], (spikes, shape[1] / 10), strict=False):
        weights = dice.normal(0, 0.3 / np.sqrt(active), (targets, sources))
        ones = np.ones(targets, np.float32)
        nodes.append(nir.Affine(np.float32(weights), np.float32(dice.normal(0.05, 0.05, targets))))
        nodes.append(
            nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones, v_reset=0 * ones)
        )
    nir.write(file, nir.NIRGraph.from_list(*nodes))


def array(kind: str, name: str, values: np.ndarray) -> str:
    return f"static const {kind} {name}[] = {{{', '.join(map(str, values.ravel()))}}};\n"


def plain_constants(folder: Path) -> str:
    """What the plain loop needs to have the imported network's arithmetic."""
    network = tomllib.loads((folder / "network.toml").read_text())

    def numbers(value: str | list[int]) -> np.ndarray:
        return np.load(folder / value) if isinstance(value, str) else np.array(value)

    text, source = "", "input"
    for layer in (1, 2):
        connection = next(each for each in network["connections"].values() if each["from"] == source)
        source = connection["to"]
        cells = network["populations"][source]
        assert cells["gain"] == int(cells["gain"]) and connection["weight_bits"] == 16
        keys = {
            "GAIN": int(cells["gain"]),
            "KEEP": round((1 - cells["decay"]) * 2**30),
            "TH": cells["threshold"],
            "START": cells["start"],
        }
        text += "".join(f"#define {key}{layer} {value}\n" for key, value in keys.items())
        text += array("int32_t", f"b{layer}", numbers(cells["bias"]))
        text += array("int16_t", f"w{layer}", numbers(connection["weights"]).T)
    return text


def measure(program: str, folder: Path, shape: tuple[int, ...], spikes: int) -> tuple[float, int, int]:
    """Prints a row, and returns the ratio of instructions, the bytes of flash and those of state."""
    dice = np.random.default_rng(1)
    write_model(folder / "model.nir", shape, spikes, dice)
    checked([program, "import", "model.nir", "--from", "snntorch", "--out", "net"], folder)
    summary = checked([program, "export", "net/network.toml", "--name", "exported", "--out", "."], folder)
    sizes = "".join(f"#define {name} {size}\n" for name, size in zip(("NI", "N1", "N2"), shape, strict=True))
    rows = dice.permuted(np.tile(np.arange(shape[0]) < spikes, (STEPS, 1)), axis=1).astype(int)
    (folder / "weights.h").write_text(sizes + plain_constants(folder / "net"))
    (folder / "rows.h").write_text(f"{sizes}#define STEPS {STEPS}\n{array('uint8_t', 'rows', rows)}")

    processor = cortex_m(M4)
    processor.build(folder, "exported.c", HERE / "export/plain_loop.c", HERE / "export/count.c")
    plain, exported, hidden, output = (
        int(word) / STEPS for word in processor.run(folder, "-icount", "shift=0").split()
    )
    checked([processor.compiler, "-mthumb", *M4.split(), "-c", "exported.c"], folder)
    flash, data, zeros = map(int, checked(["arm-none-eabi-size", "exported.o"], folder).split()[6:9])
    assert data == zeros == 0
    state = int(re.findall(r"(\d+) bytes of state", summary)[0])
    counts = (f"{INSTRUCTIONS_PER_TICK * ticks:,.0f}" for ticks in (plain, exported))
    name = "-".join(map(str, shape))
    print(
        "|",
        name,
        "|",
        f"{spikes}, {hidden:.1f}, {output:.1f}",
        "|",
        " | ".join(counts),
        f"| {exported / plain:.2f} | {flash:,} | {state:,} |",
    )
    return exported / plain, flash, state


def main(program: str) -> int:
    print("| Network | Spikes a step, by layer | Plain loop | Exported C | Ratio | Flash | State |")
    print("|---|---|---|---|---|---|---|")
    results = []
    for shape, spikes in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            results.append(measure(program, Path(folder), shape, spikes))
    ratios, flashes, states = zip(*results, strict=True)
    return int(max(ratios) > MOST_RATIO or flashes[0] > MOST_FLASH or states[0] > MOST_STATE)


if __name__ == "__main__":
    sys.exit(
        main(str(Path(sys.argv[1] if sys.argv[1:] else HERE.parents[1] / "build/bin/ranvier").resolve()))
    )
