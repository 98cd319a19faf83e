"""conformance.py DEVICE: runs each case of tests/conformance on both profiles, and compares every probe."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from program import ROOT, ranvier

SKIPPED = 77


def check(case, device, board):
    spec = json.loads((case / "case.json").read_text())
    inputs = [f"--input={name}={case / file}" for name, file in spec["inputs"].items()]
    with tempfile.TemporaryDirectory() as out:
        done = ranvier(
            "run",
            case / "network.toml",
            "--steps",
            spec["steps"],
            "--device",
            device,
            "--board",
            board,
            "--out",
            out,
            *inputs,
        )
        assert done.returncode == 0, done.stderr
        assert "interpreting" not in done.stderr, done.stderr
        expected = {path.name: np.load(path) for path in (case / "expected").iterdir()}
        assert expected, case
        for name, values in expected.items():
            found = np.load(Path(out) / name)
            assert found.shape == values.shape, (case, board, name)
            np.testing.assert_array_equal(found, values, err_msg=f"{case} {board} {name}")


def main(device):
    if device == "cuda" and "\ncuda:0 " not in ranvier("devices").stdout:
        return SKIPPED
    cases = sorted((ROOT / "tests/conformance").iterdir())
    assert cases
    for case in cases:
        for board in ("emulator", "loihi-like"):
            check(case, device, board)
    print(f"{len(cases)} cases are exact on {device}, on both profiles")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
