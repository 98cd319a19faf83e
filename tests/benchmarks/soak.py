"""soak.py [MINUTES]: a daemon's memory and descriptors, while hosts come, go, stall, run and flash."""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
os.environ.setdefault("RANVIER", str(ROOT / "build/bin/ranvier"))
sys.path += [str(ROOT / "tests/command"), str(ROOT / "tests/boards")]

from crowd import Crowd  # noqa: E402
from program import NETWORK, ranvier  # noqa: E402
from rigs import daemon  # noqa: E402


def soak(board, folder, minutes):
    def ask(*arguments):
        ranvier(*arguments, "--device", board.device, cwd=folder).check_returncode()

    def report(label):
        resident = re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{board.process.pid}/status").read_text())[1]
        descriptors, threads = crowd.held()
        print(f"{label:>24}: {int(resident) / 1024:.1f} MiB, {descriptors} descriptors, {threads} threads")

    crowd = Crowd(board)
    rounds = 0
    for minute in range(1, minutes + 1):
        end = time.monotonic() + 60
        while time.monotonic() < end:
            rounds += 1
            # Those that stall never leave: the daemon has to drop them.
            if rounds % 10 == 0:
                crowd.stall()
            assert crowd.come_and_go()
            ask("flash", "net.toml")
            ask("run", "net.toml", "--steps", 100, "--out", "out")
            time.sleep(0.5)
        report(f"minute {minute}, round {rounds}")
    time.sleep(65)
    report("after a quiet minute")
    crowd.leave()


with tempfile.TemporaryDirectory() as scratch:
    (Path(scratch) / "net.toml").write_text(NETWORK)
    served = daemon("--engine", "ref", "--store", Path(scratch) / "store")
    try:
        soak(served, scratch, int(sys.argv[1]) if len(sys.argv) > 1 else 10)
    finally:
        served.kill()
