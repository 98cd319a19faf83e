"""What Python adds to a one-step call, and what 2,000 sessions leave behind. Takes a device; default cpu."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np

import ranvier

ROOT = Path(__file__).resolve().parents[2]
NETWORK = ROOT / "examples/benchmarks/closed-loop.toml"
DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cpu"
CALLS = 20_000


def from_python(dtype):
    with ranvier.open(NETWORK, DEVICE, threads=1) as session:
        row, names = np.zeros(64, dtype), [probe.name for probe in session.probes]
        session.step(CALLS)
        start = time.perf_counter()
        for _ in range(CALLS):
            found = session.step(1, sensors=row)
            for name in names:
                found[name]
        return (time.perf_counter() - start) / CALLS * 1e6


def from_cpp():
    return float(subprocess.check_output([ROOT / "build/bin/one-step-bench", NETWORK, DEVICE]))


turns = [(from_cpp(), from_python(np.int32), from_python(np.float64)) for _ in range(9)]
print(
    "us a call: C++ {:.2f}; Python {:.2f} with int32, {:.2f} with float64".format(
        *map(median, zip(*turns, strict=True))
    )
)

for cycle in range(1, 2001):
    with ranvier.open(ROOT / "examples/clp/network.toml", DEVICE) as session:
        session.step(10, pixels=np.ones((2, 64)))["answer"]
    if cycle in (100, 1000, 2000):
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024
        print(
            f"after {cycle} cycles: {resident} KiB resident, {len(os.listdir('/proc/self/fd'))} descriptors"
        )
