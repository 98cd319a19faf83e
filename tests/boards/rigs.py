"""Boards for tests to talk to, all on this machine's loopback or on its pseudo-terminals."""

import contextlib
import json
import math
import os
import random
import re
import select
import socket
import subprocess
import termios
import threading
import time
import tty

import numpy as np
from conformance import compare, run_case
from program import NETWORK, PROGRAM, ROOT, InFolder, ranvier

FIRMWARE = PROGRAM.parent / "firmware"
ULX3S_SIMULATOR = PROGRAM.parent / "ulx3s-simulator"
LEARNER = NETWORK.replace('"dense"', '"learning_dense"\nsign_mode = "excitatory"\ndw = "x0"')
COUNTING = """format = 1
populations.a = {model = "poisson", shape = [40], probability = 1.0}
populations.b = {model = "delta_lif", shape = [600], leak = 1.0, threshold = -1}
[connections.c]
type = "stdp"
from = "a"
to = "b"
weights = 0
potentiation = 1
depression = 0
x_decay = 1.0
"""
ROWS = """format = 2
populations.q = {{model = "lif", shape = [{neurons}]}}
connections.dense = {{type = "dense", from = "q", to = "q", weights = 2}}
connections.sparse = {{type = "random", from = "q", to = "q", probability = 0.1, weights = [-9, 9]}}
"""


class Process:
    """A board that is known to be up by its first line of output."""

    def __init__(self, command, pattern, log=subprocess.DEVNULL, typed=None):
        self.process = subprocess.Popen(command, stdin=typed, stdout=subprocess.PIPE, stderr=log, text=True)
        line = self.process.stdout.readline()
        found = re.search(pattern, line)
        if not found:
            self.kill()
            raise AssertionError(f"{command} printed {line!r}")
        self.device = found[0]

    @property
    def port(self):
        return int(self.device.rsplit(":", 1)[1])

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()
        if self.process.stdin:
            self.process.stdin.close()


def daemon(*options, listen="tcp://127.0.0.1:0", log=subprocess.DEVNULL):
    return Process(
        [PROGRAM.parent / "ranvier-board", "--listen", listen, *map(str, options)], r"tcp://\S+|usb", log
    )


def qemu(name, store=""):
    return Process([ROOT / "boards/firmware/run-qemu", FIRMWARE / f"{name}.elf", store], r"serial:\S+")


def ulx3s(flash, *options, firmware=FIRMWARE / "ulx3s.bin"):
    return Process([ULX3S_SIMULATOR, firmware, flash, *options], r"serial:\S+", None, subprocess.PIPE)


class Relay:
    """Carries bytes between hosts and a board. `meddle(data, toward_board)` returns what goes on, or None to
    break the connection."""

    def __init__(self, device, meddle):
        self.board_device = device
        self.meddle = meddle
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.device = f"tcp://127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=(self.listener.accept()[0],), daemon=True).start()

    def open_board(self):
        scheme, address = self.board_device.split(":", 1)
        if scheme == "serial":
            line = open(os.open(address.split("@")[0], os.O_RDWR | os.O_NOCTTY), "r+b", buffering=0)  # noqa: SIM115
            tty.setraw(line)
            return line
        with socket.create_connection(("127.0.0.1", int(address.rsplit(":", 1)[1]))) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection.makefile("rwb", buffering=0)

    def serve(self, host):
        host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with contextlib.suppress(OSError, termios.error), host, self.open_board() as board:
            while True:
                for end in select.select([host, board], [], [])[0]:
                    data = os.read(end.fileno(), 65536)
                    data = self.meddle(data, end is host) if data else None
                    if data is None:
                        return
                    while data:
                        data = data[os.write((board if end is host else host).fileno(), data) :]


class Noise:
    """Drops, repeats, delays or corrupts a few bytes, about once in every `spacing`."""

    def __init__(self, seed, spacing):
        self.dice = random.Random(seed)
        self.spacing = spacing
        self.faults = 0

    def __call__(self, data, _toward_board):
        at = int(self.dice.expovariate(1 / self.spacing))
        if at >= len(data):
            return data
        self.faults += 1
        end = at + self.dice.choice([1, 5, 200])
        fault = self.dice.choice(["drop", "repeat", "corrupt", "delay"])
        if fault == "delay":
            time.sleep(self.dice.choice([0.02, 0.3]))
        middle = {"drop": b"", "repeat": data[at:end] * 2, "corrupt": bytes(b ^ 16 for b in data[at:end])}
        return data[:at] + middle.get(fault, data[at:end]) + self(data[end:], _toward_board)


class Tripwire:
    """Calls an action, once, just after so many bytes have gone toward the board, or a request has begun."""

    def __init__(self, after=math.inf, action=None, request=math.inf):
        self.after = after
        self.action = action
        self.request = request
        self.count = self.requests = 0

    def __call__(self, data, toward_board):
        if self.count >= self.after or self.requests >= self.request:
            self.after = self.request = math.inf
            self.action()
            return None
        if toward_board:
            self.count += len(data)
            for found in re.finditer(rb"\xa7RVW.{8}(.{4})", data, re.DOTALL):  # a frame's id
                self.requests = int.from_bytes(found[1], "little")
        return data


class OnBoard(InFolder):
    def started(self, board):
        self.addCleanup(board.kill)
        self.board = board
        return board

    def relayed(self, meddle):
        relay = Relay(self.board.device, meddle)
        self.addCleanup(relay.close)
        return relay.device

    def ask(self, *arguments, device=None, **options):
        return self.call(*arguments, "--device", device or self.board.device, **options)

    def status(self):
        return json.loads(self.ask("status", "--json").stdout)

    def load(self, name):
        return np.load(self.folder / name).tolist()

    def weights(self):
        self.ask("synmem", "get", "c.weights", "-o", "w.npy")
        return self.load("w.npy")

    def run_case(self, name, *options, device=None):
        """Runs a conformance case, and checks its probes unless it fails."""
        case = ROOT / "tests/conformance" / name
        done = run_case(case, self.folder / "case", "--device", device or self.board.device, *options)
        if done.returncode == 0:
            compare(case, self.folder / "case")
        return done

    def check_whole_session_interface(self, suite="remote"):
        done = subprocess.run(
            [PROGRAM.parent / "ranvier-tests", self.board.device, f"--test-suite={suite}"],
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertRegex(done.stdout, r"test cases: +1 \| +1 passed")

    def check_cost_of_rows(self, neurons):
        """Counts the bytes that each command moves, with 8-bit weights and a tenth as many sparse ones."""
        self.write("net.toml", ROWS.format(neurons=neurons))
        self.ask("run", "net.toml", "--steps", 1, "--out", "out")
        moved = []
        device = self.relayed(lambda data, _toward_board: moved.append(len(data)) or data)

        def ask(most_bytes, *arguments):
            moved.clear()
            done = self.ask(*arguments, device=device)
            self.assertLess(sum(moved), 12_000 + most_bytes, arguments)
            return done.stdout.splitlines()

        ask(4 * neurons, "get", "q.vth")
        for name, row_bytes in (("dense.weights", 40 * neurons), ("sparse.weights", 16 * neurons)):
            post, pre, was = ask(row_bytes, "get", name, "--rows", 5, "--list")[1].split(",")
            self.write("one.csv", f"post,pre,value\n{post},{pre},4\n")
            ask(0, "synmem", "set", name, "one.csv", "--list")
            self.assertEqual(ask(0, "get", name, "--rows", post, "--pre", pre), ["4"])
            self.assertIn(f"{post},{pre},4", ask(2 * neurons, "get", name, "--pre", pre, "--list"))
            changes = ask(2 * row_bytes, "synmem", "diff", name, "--rows", 5)[1:]
            self.assertEqual([line.split(",")[::3] for line in changes], [[post, "4"]] * (was != "4"))
            ask(2 * row_bytes, "set", name, 6, "--rows", 5)
            self.assertEqual(ask(0, "get", name, "--rows", post, "--pre", pre), ["6"])

    def check_flash_run_and_synmem(self):
        """What a user does on the first day, with no file on the host once the network is flashed."""
        self.write("net.toml", LEARNER)
        self.write("x.csv", "1,0,0\n0,0,2\n")
        self.assertIn("confirmed", self.ask("flash", "net.toml").stdout)
        (self.folder / "net.toml").unlink()
        self.ask("run", "--steps", 2, "--input", "x=x.csv", "--out", "out")
        self.assertEqual(self.load("out/p.npy"), [[0, 0], [0, 4]])
        self.assertIn("after step 2", self.ask("run", "--steps", 1, "--out", "out").stdout)
        self.assertEqual(self.load("out/p.npy"), [[6, 12]])
        self.assertEqual(self.weights(), [[2, 2, 4], [5, 5, 7]])

        self.ask("start", "--period", "2ms")
        self.write("w.csv", "9,8,7\n6,5,4\n")
        self.ask("synmem", "set", "c.weights", "w.csv")
        self.assertEqual(self.weights(), [[9, 8, 7], [6, 5, 4]])
        self.assertIn("ranvier stop", self.ask("run", "--steps", 1, "--out", "out", status=2).stderr)
        self.assertEqual(self.status()["image"]["period_us"], 2000)
        self.wait_for_step(self.status()["steps_done"] + 20)
        self.ask("stop")
        self.assertEqual(self.status()["steps_done"], self.status()["steps_done"])

    def check_flash_with_what_was_learnt(self, restart):
        self.write("net.toml", LEARNER)
        self.write("x.csv", "1,0,0\n0,0,2\n")
        self.ask("run", "net.toml", "--steps", 2, "--input", "x=x.csv", "--out", "out")
        self.ask("save", "state")
        self.assertIn("after step 2", self.ask("flash", "net.toml", "--resume", "state").stdout)
        self.ask("set", "c.weights", 0)
        self.board.kill()
        self.started(restart())
        self.assertEqual(self.weights(), [[2, 2, 4], [5, 5, 7]])
        for options in ([], ["--resume", "state"]):
            self.assertIn("after step 2", self.ask("run", "--steps", 1, "--out", "out", *options).stdout)
            self.assertEqual(self.load("out/p.npy"), [[6, 12]])

    def wait_for_step(self, step, seconds=30):
        deadline = time.monotonic() + seconds
        while self.status()["steps_done"] < step:
            self.assertLess(time.monotonic(), deadline)

    def check_kills_in_mid_flash(self, restart, stride, timeout=1.5):
        """Kills the board at points all through a flash, and after every request near its end."""
        for gain in range(100):
            self.write(f"{gain}.toml", NETWORK.replace("6]]", f"{gain}]]"))
        self.ask("flash", "99.toml")  # a flash over another image takes more requests
        counter = Tripwire()
        self.ask("flash", "0.toml", device=self.relayed(counter))
        held, outcomes = 0, set()
        # A slow board is asked again and again, so bytes do not say where a request begins.
        points = [{"after": count} for count in range(100, counter.count - 7 * 64, stride)]
        points += [
            {"request": number} for number in range(max(counter.requests - 6, 1), counter.requests + 1)
        ]
        for gain, point in enumerate([*points, {}], 1):
            trip = Tripwire(action=self.board.kill, **point)
            done = ranvier(
                "flash", f"{gain}.toml", "--timeout", timeout, "--device", self.relayed(trip), cwd=self.folder
            )
            self.board.kill()
            self.started(restart())
            found = self.weights()[1][2]
            self.assertIn(done.returncode, (0, 3), done.stderr)
            self.assertIn(found, (gain,) if done.returncode == 0 else (held, gain))
            self.assertTrue(point or done.returncode == 0, done.stderr)
            outcomes.add((done.returncode, found == gain))
            held = found
        self.assertLessEqual({(3, False), (0, True)}, outcomes)
