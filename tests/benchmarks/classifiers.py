"""The networks of firmware.py and exported_c.py, and the plain loop in C that both compare with.

Each network is imported from NIR with 16-bit weights. Whatever runs it must give the output spikes of `ref`.
"""

import sys
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

import nir
import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "export"))
from processors import checked, cortex_m  # noqa: E402

PROGRAM = Path(sys.argv[1] if sys.argv[1:] else HERE.parents[1] / "build/bin/ranvier").resolve()
SHAPES = {(64, 128, 10): 13, (784, 256, 10): 79}  # with the input spikes of a step
STEPS = 200
M4 = "-mcpu=cortex-m4 -O2"
# With -icount shift=0 an instruction takes 1 ns, and the board's SysTick runs at 25 MHz.
INSTRUCTIONS_PER_TICK = 40
NETWORK = "net/network.toml"
RUN = "--steps", STEPS, "--input", "input=rows.npy"


def array(kind: str, name: str, values: np.ndarray) -> str:
    return f"static const {kind} {name}[] = {{{', '.join(map(str, values.ravel()))}}};\n"


def defines(**values: object) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())


class Classifier:
    """Its files are in `folder`, where commands run."""

    def __init__(self, folder: Path, shape: tuple[int, int, int], spikes: int) -> None:
        self.folder = folder
        dice = np.random.default_rng(1)
        self.write_model(shape, spikes, dice)
        self.ranvier("import", "model.nir", "--from", "snntorch", "--out", "net")
        rows = dice.permuted(np.tile(np.arange(shape[0]) < spikes, (STEPS, 1)), axis=1).astype(np.int8)
        np.save(folder / "rows.npy", rows)
        (folder / "rows.h").write_text(array("uint8_t", "rows", rows))
        sizes = defines(INPUTS=shape[0], HIDDEN=shape[1], OUTPUTS=shape[2], STEPS=STEPS)
        (folder / "sizes.h").write_text(sizes)
        hidden_name = self.write_weights()

        # A copy has the further probe, since recording costs the others instructions.
        probe = f'\n[probes.hidden]\ntarget = "{hidden_name}.spikes"\n'
        (folder / "net/probed.toml").write_text((folder / NETWORK).read_text() + probe)
        self.ranvier("run", "net/probed.toml", *RUN, "--device", "ref", "--out", "ref")
        hidden, self.output = (np.load(folder / f"ref/{name}.npy") for name in ("hidden", "output"))
        assert self.output.any()
        self.name = "-".join(map(str, shape))
        self.spikes = f"{spikes}, {hidden.sum() / STEPS:.1f}, {self.output.sum() / STEPS:.1f}"
        self.plain = self.count(HERE / "cortex_m/plain_loop.c")

    def ranvier(self, *arguments: object) -> str:
        return checked([str(each) for each in (PROGRAM, *arguments)], self.folder)

    def write_model(self, shape: tuple[int, ...], spikes: int, dice: np.random.Generator) -> None:
        nodes = []
        for sources, targets, active in zip(shape, shape[1:], (spikes, shape[1] / 10), strict=False):
            weights = dice.normal(0, 0.3 / np.sqrt(active), (targets, sources))
            ones = np.ones(targets, np.float32)
            nodes.append(nir.Affine(np.float32(weights), np.float32(dice.normal(0.05, 0.05, targets))))
            nodes.append(
                nir.LIF(tau=1e-3 * ones, r=10 * ones, v_leak=0 * ones, v_threshold=ones, v_reset=0 * ones)
            )
        nir.write(self.folder / "model.nir", nir.NIRGraph.from_list(*nodes))

    def write_weights(self) -> str:
        """Gives the plain loop the imported network's arithmetic. Returns the hidden layer's name."""
        network = tomllib.loads((self.folder / NETWORK).read_text())

        def numbers(value: str | list[int]) -> np.ndarray:
            return np.load(self.folder / "net" / value) if isinstance(value, str) else np.array(value)

        text, source = "", "input"
        for layer in (1, 2):
            connection = next(each for each in network["connections"].values() if each["from"] == source)
            source = connection["to"]
            cells = network["populations"][source]
            assert cells["gain"] == int(cells["gain"]) and connection["weight_bits"] == 16
            keys = {
                "GAIN": int(cells["gain"]),
                "KEEP": round((1 - cells["decay"]) * 2**30),
                "THRESHOLD": cells["threshold"],
                "START": cells["start"],
            }
            text += defines(**{f"{key}{layer}": value for key, value in keys.items()})
            text += array("int32_t", f"bias{layer}", numbers(cells["bias"]))
            text += array("int16_t", f"weights{layer}", numbers(connection["weights"]).T)
        (self.folder / "weights.h").write_text(text)
        return connection["from"]

    def check(self, output: np.ndarray) -> None:
        assert np.array_equal(output.ravel(), self.output.ravel()), "the spikes differ from those of ref"

    def count(self, *sources: str | Path) -> float:
        """The instructions of a step on a Cortex-M4, for C that gives the functions of net.h."""
        processor = cortex_m(M4)
        processor.build(self.folder, *sources, HERE / "cortex_m/count.c")
        *output, ticks = map(int, processor.run(self.folder, "-icount", "shift=0").split())
        self.check(np.array(output))
        return ticks * INSTRUCTIONS_PER_TICK / STEPS

    def row(self, instructions: float) -> str:
        """The start of a table's row."""
        counts = f"{self.plain:,.0f} | {instructions:,.0f} | {instructions / self.plain:.2f}"
        return f"| {self.name} | {self.spikes} | {counts} |"


def classifiers() -> Iterator[Classifier]:
    for shape, spikes in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            yield Classifier(Path(folder), shape, spikes)
