"""conformance.py DEVICE: runs each case of tests/conformance on both profiles, and compares every probe."""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from program import ROOT, ranvier

SKIPPED = 77
CASES = sorted((ROOT / "tests/conformance").iterdir())


def run_case(case, out, *options):
    spec = json.loads((case / "case.json").read_text())
    inputs = [f"--input={name}={case / file}" for name, file in spec["inputs"].items()]
    shutil.rmtree(out, ignore_errors=True)
    return ranvier("run", case / "network.toml", "--steps", spec["steps"], "--out", out, *inputs, *options)


def compare(case, out):
    expected = {path.name: np.load(path) for path in (case / "expected").iterdir()}
    assert expected, case
    spec = json.loads((case / "case.json").read_text())
    for name, values in expected.items():
        found = np.load(out / name)
        assert found.shape == values.shape, (case, name)
        tolerances = spec.get("rtol", 0), spec.get("atol", 0)
        np.testing.assert_allclose(found, values, *tolerances, err_msg=f"{case} {name}")


def check(case, device, board):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        done = run_case(case, out, "--device", device, "--board", board)
        assert done.returncode == 0, done.stderr
        assert "interpreting" not in done.stderr, done.stderr
        compare(case, out)


def main(device):
    if device == "cuda" and "\ncuda:0 " not in ranvier("devices").stdout:
        return SKIPPED
    assert CASES
    for case in CASES:
        for board in ("emulator", "loihi-like"):
            check(case, device, board)
    print(f"{len(CASES)} cases pass on {device}, on both profiles")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
