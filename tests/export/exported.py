"""Drives an exported network through its header, as a user's program would, and compares it with `ref`."""

import json
import re
import tempfile
import unittest
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from processors import HERE, PROCESSORS, Processor
from program import PROGRAM, ranvier

PLUGINS = [f"--plugin-path={PROGRAM.parents[1] / folder}" for folder in ("test-plugins", "examples/plugins")]
OK, OVERFLOW, BAD_INPUT = range(3)
RESET, INIT = "reset", "init"


@dataclass
class Port:
    """An array of a struct, as its comment describes it."""

    name: str
    words: int
    is_packed: bool
    size: int
    every: int


def ports_of(header: str, struct: str) -> list[Port]:
    body = header.split(f"struct net_{struct} {{")[1].split(f"}} net_{struct};")[0]
    ports = []
    for name, about, kind, words in re.findall(
        r"/\* The \w+ '(.*?)' (.*) \*/\n(?:#.*\n)? +(u?)int32_t \w+\[(\d+)\];", body
    ):
        shape = re.search(r"\[([\d, ]*)\](?!.*\[)", about)
        second = re.search(r"the steps 1, (\d+)", about)
        size = int(np.prod(json.loads(shape[0]))) if shape else int(words)
        ports.append(Port(name, int(words), kind == "u", size, int(second[1]) - 1 if second else 1))
    return ports


def to_bits(row: np.ndarray, words: int) -> np.ndarray:
    return np.packbits(np.pad(row, (0, 32 * words - len(row))).astype(np.uint8), bitorder="little").view(
        np.int32
    )


def words_of(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32).view(np.int32) if values.dtype.kind == "f" else values.astype(np.int32)


class Exported:
    """The network `net` in a folder."""

    def __init__(self, folder: Path, network: str | Path, *options: object) -> None:
        done = ranvier("export", network, "--name", "net", "--out", ".", *PLUGINS, *options, cwd=folder)
        assert done.returncode == 0, done.stderr
        self.folder = folder
        self.summary = done.stdout
        header = (folder / "net.h").read_text()
        self.inputs, self.outputs = ports_of(header, "inputs"), ports_of(header, "outputs")
        periods = re.findall(r"The probe '(.*?)' of .*?(?:steps that (\d+) divides.*)? \*/", header)
        self.periods = {name: int(every or 1) for name, every in periods}

    def reported(self, what: str) -> int:
        return int(re.search(rf"(\d+) {what}", self.summary)[1])

    def fits(self, processor: Processor) -> bool:
        ram = sum(self.reported(part) for part in ("bytes of state", "of inputs", "of outputs"))
        flash = sum(map(int, re.findall(r"about (\d+) (?:bytes|more)", self.summary)))
        return ram <= processor.ram and flash <= processor.flash

    def rows(self, inputs: dict[str, np.ndarray], steps: int, steps_done: int = 0) -> list[np.ndarray]:
        """The struct of inputs for each step. One that is not due holds nonsense, which is not to be read."""
        columns = [np.zeros((steps, 0), np.int32)]
        for port in self.inputs:
            given = inputs.get(port.name, np.zeros(0)).astype(np.int32).reshape(-1, port.size)
            column = np.full((steps, port.words), 0x5A5A5A5A, np.int32)
            for row, step in enumerate(range(-steps_done % port.every, steps, port.every)):
                values = given[row] if row < len(given) else np.zeros(port.size, np.int32)
                column[step] = to_bits(values, port.words) if port.is_packed else values
            columns.append(column)
        return list(np.hstack(columns))

    def drive(self, processor: Processor, requests: list) -> tuple[list[int], dict[str, np.ndarray]]:
        """Takes rows, RESET and INIT. Returns each step's status, and each output as [steps, values]."""
        with (self.folder / "requests").open("wb") as file:
            for request in requests:
                is_step = not isinstance(request, str)
                file.write(np.int32(0 if is_step else {RESET: 1, INIT: 2}[request]).tobytes())
                file.write(request.tobytes() or b"\0" if is_step else b"")
        processor.build(self.folder, "net.c", HERE / "driver.c")
        processor.run(self.folder)
        replies = (self.folder / "replies").read_bytes()
        assert int.from_bytes(replies[:4], "little") == self.reported("bytes of state")
        steps = np.frombuffer(replies[4:], np.uint8).reshape(-1, 4 + self.reported("of outputs"))
        assert len(steps) == sum(not isinstance(request, str) for request in requests)
        words = np.ascontiguousarray(steps[:, : steps.shape[1] // 4 * 4]).view(np.int32)
        outputs, at = {}, 1
        for port in self.outputs:
            own = np.ascontiguousarray(words[:, at : at + port.words])
            bits = np.unpackbits(own.view(np.uint8), axis=1, bitorder="little") if port.is_packed else None
            assert bits is None or not bits[:, port.size :].any()
            outputs[port.name] = own if bits is None else bits[:, : port.size].astype(np.int32)
            at += port.words
        return words[:, 0].tolist(), outputs


@dataclass
class Reference:
    """What `ranvier run` recorded on ref: for each probe, its words by step."""

    records: dict[str, dict[int, np.ndarray]] = field(default_factory=dict)
    overflow: int | None = None  # the step
    message: str = ""


def input_options(folder: Path, inputs: dict[str, np.ndarray]) -> list[str]:
    for number, rows in enumerate(inputs.values()):
        np.save(folder / f"input{number}.npy", rows)
    return [f"--input={name}=input{number}.npy" for number, name in enumerate(inputs)]


def run_on_ref(
    folder: Path, network: str | Path, inputs: dict[str, np.ndarray], steps: int, *options: object
) -> Reference:
    out = Path(tempfile.mkdtemp(dir=folder))
    given = input_options(folder, inputs)
    done = ranvier(
        "run", network, "--device=ref", "--steps", steps, "--out", out, *given, *PLUGINS, *options, cwd=folder
    )
    overflow = re.search(r"overflow in .* at step (\d+)", done.stderr)
    assert done.returncode == 0 or overflow, done.stderr
    reference = Reference(overflow=int(overflow[1]) if overflow else None, message=done.stderr)
    if not (out / "probes.json").exists():  # the first step overflowed
        return reference
    for probe in json.loads((out / "probes.json").read_text())["probes"]:
        name = probe["name"]
        data = np.load(out / f"{name}.npy")
        numbers = [probe["first_step"] + probe["every"] * i for i in range(probe["records"])]
        if probe["format"] == "array":
            reference.records[name] = {step: words_of(data[i]).ravel() for i, step in enumerate(numbers)}
        else:
            assert probe["format"] == "synapses"
            entries = np.column_stack([data[:, 1:3].astype(np.int32), words_of(data[:, 3])])
            reference.records[name] = {step: entries[data[:, 0] == step].ravel() for step in numbers}
    return reference


class Comparing(unittest.TestCase):
    processor = PROCESSORS["host"]

    def setUp(self) -> None:
        if not self.processor.is_present():
            self.skipTest(f"{self.processor.compiler} or its emulator is missing")
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def network(self, text: str) -> str:
        (self.folder / "net.toml").write_text("format = 2\n" + text)
        return "net.toml"

    def assert_same(
        self, statuses: list[int], outputs: dict[str, np.ndarray], reference: Reference, steps_done: int = 0
    ) -> None:
        good = len(statuses) if reference.overflow is None else reference.overflow - steps_done - 1
        self.assertEqual(statuses, [OK] * good + [OVERFLOW] * (len(statuses) - good), reference.message)
        if reference.overflow is None:
            self.assertCountEqual(outputs, [name for name, records in reference.records.items() if records])
        for name, records in reference.records.items():
            for step, expected in records.items():
                found = outputs[name][step - steps_done - 1]
                np.testing.assert_array_equal(found[: len(expected)], expected, f"{name} in step {step}")
                self.assertTrue(len(found) == 1 or (found[len(expected) :] == -1).all(), name)

    def compare(
        self, network: str | Path, inputs: dict[str, np.ndarray], steps: int, *options: object
    ) -> Reference:
        exported = Exported(self.folder, network, *options)
        if not exported.fits(self.processor):
            self.skipTest("it does not fit")
        sizes = {port.name: port.size for port in exported.inputs}
        inputs = {name: rows.reshape(-1, sizes[name]) for name, rows in inputs.items()}
        reference = run_on_ref(self.folder, network, inputs, steps)
        self.assert_same(*exported.drive(self.processor, exported.rows(inputs, steps)), reference)
        return reference
