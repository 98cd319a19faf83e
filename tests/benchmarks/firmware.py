"""firmware.py [BIN]: the instructions that a step takes in the firmware, beside those of plain_loop.c.

Both run the same network and inputs on QEMU's MPS2 under -icount, where each instruction takes a fixed time.
The firmware's count is its own time for a run, so it includes copying the inputs and recording the outputs.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
BIN = Path(sys.argv[1] if len(sys.argv) > 1 else HERE / "../../build/bin").resolve()
SHAPES = {(64, 128, 10): 13, (784, 256, 10): 79}  # and the input spikes of a step
STEPS = 100
SLOT_BYTES = 8 << 20
NS_PER_TICK = 40
SHIFT = 7  # an instruction takes 2^SHIFT ns, so that a run lasts many of the milliseconds that it reports

# As `ranvier import --from snntorch` writes two layers of Linear and Leaky.
NETWORK = """format = 2
inputs.x = {{shape = [{0}], graded = true, limit = 16}}
probes.output.target = "layer2.spikes"
"""
LAYER = """[populations.layer{number}]
model = "nir_neuron"
shape = [{size}]
bias = "bias{number}.npy"
decay = 0.1
gain = 32
reset = "subtract-late"
start = {start}
threshold = {threshold}

[connections.into{number}]
type = "linear"
from = "{source}"
to = "layer{number}"
weight_bits = 16
weights = "weights{number}.npy"
"""


def call(*command: object) -> str:
    return subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, text=True, check=True).stdout


def write_network(folder: Path, shape: tuple[int, int, int], spikes: int) -> None:
    """Writes it as a network file, and as a header for the plain loop."""
    dice = np.random.default_rng(0)
    rows = np.array([dice.permutation(shape[0]) < spikes for _ in range(STEPS)], np.int8)
    np.save(folder / "x.npy", rows)
    text = NETWORK.format(*shape)
    constants = {"INPUTS": shape[0], "HIDDEN": shape[1], "OUTPUTS": shape[2], "STEPS": STEPS}
    arrays = [("int8_t", f"rows[{STEPS}][{shape[0]}]", rows)]
    for number, source in ((1, "x"), (2, "layer1")):
        weights = dice.integers(-32768, 32768, (shape[number], shape[number - 1]))
        bias = dice.integers(-100_000, 100_000, shape[number])
        np.save(folder / f"weights{number}.npy", weights)
        np.save(folder / f"bias{number}.npy", bias)
        threshold = int(600_000 * spikes**0.5)  # at which about a sixth of the neurons spike
        text += LAYER.format(
            number=number, size=shape[number], start=number + 1, threshold=threshold, source=source
        )
        values = {"GAIN": 32, "KEEP": round(0.9 * 2**30), "THRESHOLD": threshold, "START": number + 1}
        constants |= {f"{name}{number}": value for name, value in values.items()}
        arrays += [("int16_t", f"weights{number}[]", weights.T.ravel()), ("int32_t", f"bias{number}[]", bias)]
    (folder / "net.toml").write_text(text)
    lines = [f"#define {name} {value}" for name, value in constants.items()]
    braces = str.maketrans("[]", "{}")
    lines += [
        f"static const {kind} {name} = {str(a.tolist()).translate(braces)};" for kind, name, a in arrays
    ]
    (folder / "network.h").write_text("\n".join(lines) + "\n")


def plain_loop(folder: Path) -> list[int]:
    """Its instructions, hidden spikes and output spikes, over all steps."""
    elf = folder / "plain.elf"
    placed = "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tbss=0x20000000,--entry=0"
    flags = "-O2", "-mthumb", "-mcpu=cortex-m4", "-nostdlib", "-fno-tree-loop-distribute-patterns", placed
    call("arm-none-eabi-gcc", *flags, "-I", folder, HERE / "plain_loop.c", "-o", elf)
    machine = (
        f"-M mps2-an500 -icount shift={SHIFT} -nic none -display none -monitor none -serial stdio -no-reboot"
    )
    ticks, *spikes = map(int, call("qemu-system-arm", *machine.split(), "-kernel", elf).split())
    return [ticks * NS_PER_TICK >> SHIFT, *spikes]


@contextmanager
def board(*command: object) -> Iterator[str]:
    """Gives the device that the command prints."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.findall(r"(?:tcp|serial):\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def firmware(folder: Path) -> list[int]:
    """The same. The daemon writes the store, since an upload to QEMU is slow."""
    daemon = (
        BIN / "ranvier-board",
        "--listen",
        "tcp://127.0.0.1:0",
        "--board",
        "mps2-an500",
        "--engine",
        "ref",
    )
    with board(*daemon, "--store", folder / "store") as device:
        call(BIN / "ranvier", "flash", folder / "net.toml", "--device", device)
    (folder / "flash").write_bytes((folder / "store/slot-a").read_bytes().ljust(2 * SLOT_BYTES, b"\xff"))
    qemu = HERE / "../../boards/firmware/run-qemu", BIN / "firmware/mps2-an500.elf", folder / "flash"
    with board(*qemu, "-icount", f"shift={SHIFT}") as device:
        run = "--steps", STEPS, "--input", f"x={folder}/x.npy", "--out", folder / "out"
        seconds = re.findall(r" in ([\d.]+) s;", call(BIN / "ranvier", "run", *run, "--device", device))[0]
    return [round(float(seconds) * 1e9) >> SHIFT, int(np.load(folder / "out/output.npy").sum())]


print("| Network | Spikes a step: input, hidden | Plain loop | Firmware | Ratio |\n|---|---|---|---|---|")
for shape, spikes in SHAPES.items():
    with tempfile.TemporaryDirectory() as name:
        write_network(Path(name), shape, spikes)
        plain, hidden, expected = plain_loop(Path(name))
        ours, found = firmware(Path(name))
    if found != expected or found == 0:
        sys.exit(f"the plain loop gave {expected} output spikes, and the firmware {found}")
    counts = f"{plain // STEPS:,} | {ours // STEPS:,} | {ours / plain:.2f}"
    print(f"| {'-'.join(map(str, shape))} | {spikes}, {hidden // STEPS} | {counts} |", flush=True)
