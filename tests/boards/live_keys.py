"""Keys that users set in their own units: in a checkpoint, on a flashed board and in the inspector."""

import json
import shutil
import sys
import unittest
import urllib.request

import numpy as np
from program import ROOT
from rigs import FIRMWARE, daemon, qemu

sys.path.append(str(ROOT / "tests/inspector"))
from served import WithInspector  # noqa: E402

NETWORK = """format = 1
populations.a = {{model = "poisson", shape = [4], probability = {probability}}}
populations.b = {{model = "lif", shape = [1], du = 4095, dv = 1000, vth = {vth}}}
connections.c = {{type = "stdp", from = "a", to = "b", weights = 10, potentiation = {potentiation}}}
probes.spikes = {{target = "a.spikes"}}
probes.weights = {{target = "c.weights"}}
"""
FIRST = {"probability": 0.1, "vth": 10, "potentiation": 128}
SET = {"a.probability": 0.4, "b.vth": 5, "c.potentiation": 64.3}


class Keys(WithInspector):
    def setUp(self):
        super().setUp()
        self.write("net.toml", NETWORK.format(**FIRST))

    def records(self, *arguments, device="ref"):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.call("run", *arguments, "--steps", 50, "--out", "out", "--device", device)
        return self.load("out/spikes.npy"), self.load("out/weights.npy")

    def compiled(self, **keys):
        self.write("other.toml", NETWORK.format(**keys))
        return self.records("other.toml")

    def compiled_as_set(self):
        return self.compiled(**{name.split(".")[1]: value for name, value in SET.items()})

    def check_a_flashed_board(self):
        self.ask("flash", "net.toml")
        (self.folder / "net.toml").unlink()
        for name, value in SET.items():
            self.ask("set", name, value)
            self.assertEqual(float(self.ask("get", name).stdout), value)
        self.assertEqual(self.records(device=self.board.device), self.compiled_as_set())


class OnHost(Keys):
    def test_a_checkpoint_keeps_them(self):
        self.call("compile", "net.toml", "-o", "image")
        resume = ()
        for name, value in SET.items():
            self.call("set", name, value, "--network", "image", *resume, "--save", "state")
            resume = "--resume", "state"
        found = self.records("net.toml", "--resume", "state")
        self.assertEqual(found, self.compiled_as_set())
        self.assertNotEqual(found, self.records("net.toml"))

    def test_an_array_needs_an_array_in_the_network(self):
        chances = [1 / 3, 0, 0.9, 1]
        np.save(self.folder / "p.npy", chances)
        arguments = "set", "a.probability", "p.npy", "--network", "net.toml", "--save", "state"
        self.assert_refused(lambda status: self.call(*arguments, status=status), "an array in the network")
        self.write("net.toml", NETWORK.format(**{**FIRST, "probability": [0.1] * 4}))
        self.call(*arguments)
        expected = self.compiled(**{**FIRST, "probability": chances})
        self.assertEqual(self.records("net.toml", "--resume", "state"), expected)

    def test_a_daemon(self):
        self.started(daemon("--engine", "ref", "--store", self.folder / "store"))
        self.check_a_flashed_board()

    def test_the_inspector(self):
        self.serve("inspect", "net.toml", "--device", "ref", "--paused")

        def ask(path, body=None):
            address = f"http://127.0.0.1:{self.port}{path}"
            headers = {"Authorization": f"Bearer {self.token}"}
            asked = urllib.request.Request(address, body and json.dumps(body).encode(), headers)
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(asked, timeout=60)

        with ask("/network") as answer:
            (key,) = json.load(answer)["groups"][0]["keys"]
        self.assertEqual([key[part] for part in ("name", "min", "max")], ["probability", 0, 1])
        ask("/command", {"do": "set", "name": "a.probability", "at": [], "value": 1}).close()
        ask("/command", {"do": "step", "steps": 1}).close()
        for index, spans in ((key["index"], [[1, 1]]), (0, [[1, 1]] * 4)):
            with ask(f"/events?group=0&variable={index}") as answer:
                events = (json.loads(line[6:]) for line in answer if line.startswith(b"data: "))
                event = next(each for each in events if each.get("step") == 1)
            self.assertEqual(event["totals"][str(key["index"])], 1)
            self.assertEqual(event["variable"]["spans"], spans)


class OnFirmware(Keys):
    def test_a_microcontroller(self):
        self.started(qemu("mps2-an500", self.folder / "flash"))
        self.check_a_flashed_board()


if __name__ == "__main__":
    if "OnFirmware" in sys.argv and not (FIRMWARE.exists() and shutil.which("qemu-system-arm")):
        sys.exit(77)
    unittest.main()
