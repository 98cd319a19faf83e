"""The inspector's server, without a browser."""

import contextlib
import json
import socket
import sys
import unittest
from functools import partial

import numpy as np
from program import ranvier
from rigs import COUNTING, daemon
from served import WithInspector
from with_rules import PLUGINS, RULES, as_matrix, patterned_pairs, rewired

DEVICE = sys.argv.pop(1)
PLASTIC = """format = 1
populations.a = {model = "poisson", shape = [40], probability = 0.1}
populations.b = {model = "delta_lif", shape = [30], leak = 0.1, threshold = 300000, v_high = 300000}
connections.c = {type = "stdp", from = "a", to = "b", weights = [0, 32768]}
connections.d = {type = "random", from = "b", to = "b", probability = 0.5, weights = [-9, 9], delays = [0, 3]}
probes.w = {target = "c.weights"}
probes.spikes = {target = "b.spikes"}
"""


class Server(WithInspector):
    def test_a_heat_map_adds_the_weights_of_a_repeated_pair_and_not_its_delays(self):
        self.write(
            "net.toml",
            'format = 1\npopulations.p = {model = "lif", shape = [1]}\n[connections.c]\ntype = "linear"\n'
            'from = "p"\nto = "p"\npre = [0, 0]\npost = [0, 0]\nweights = [2, 4]\ndelays = [3, 4]',
        )
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused")
        cells = [self.frame(query=f"connection=0&field={field}")["heat"]["cells"] for field in (0, 1)]
        self.assertEqual(cells, [[6], [3]])

    def test_real_fields_and_rewiring_are_shown_and_written(self):
        self.write("net.toml", RULES)
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused", "--plugin-path", PLUGINS)
        connections = json.load(self.request("/network"))["connections"]
        numbers = {connection["name"]: number for number, connection in enumerate(connections)}
        self.assertTrue(all(connection["learns"] for connection in connections))
        moving = connections[numbers["moving"]]
        self.assertEqual([field["name"] for field in moving["fields"]], ["weights"])
        self.assertEqual(moving["synapses"], len(patterned_pairs()))

        self.order("set", name="wide.strength", at=[0, 3], value=-0.375)
        frame = self.frame(query=f"connection={numbers['wide']}&field=1&synapse_post=0&synapse_pre=3")
        self.assertEqual(frame["synapse"]["fields"], [9, -0.375, 0])
        self.assertEqual(len(frame["synapse"]["word"]), 2 + 32)
        self.assertEqual(frame["heat"]["cells"][2:5], [None, -0.375, 1])
        self.assertEqual(sum(frame["heat"]["histogram"]), len(patterned_pairs()))

        self.order("step", steps=10)
        for change, expected in (
            (0, as_matrix(rewired(10))),
            (1, as_matrix(rewired(10)) - as_matrix(rewired(0))),
        ):
            query = f"connection={numbers['moving']}&change={change}"
            heat = self.frame(lambda frame: frame["step"] == 10, query=query)["heat"]
            self.assertEqual([cell or 0 for cell in heat["cells"]], expected.ravel().tolist())
            self.assertEqual(heat["synapses"], len(rewired(10)))

    def test_an_operators_state_is_shown_and_written(self):
        self.write(
            "net.toml",
            PLASTIC
            + "operators.m = {op = 'hash_memory', from = ['a', 'a'], size = 2, symbol_size = 1, gain = 0.5}",
        )
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused")
        memory = json.load(self.request("/network"))["groups"][2]
        self.assertEqual((memory["name"], memory["operands"]), ("m", [0, 0]))
        self.order("set", name="m.out", at=[0], value=0.125)
        self.order("step", steps=20)
        query = f"variable={memory['variables'][0]['index']}"
        shown = self.frame(lambda frame: frame["step"] == 20, query=query)["variable"]
        self.assertEqual(shown["value"], 0.125)
        self.assertGreater(shown["spans"][1][0], 10)

    def test_every_frame_is_the_probes_row_of_its_step_and_watching_changes_nothing(self):
        self.write("net.toml", PLASTIC)
        run = ["run", "net.toml", "--steps", 600, "--reset-every", 50]
        self.call(*run, "--device", "ref", "--out", "plain", "--save", "plain/state")
        self.serve(
            *run,
            "--device",
            DEVICE,
            "--out",
            "out",
            "--save",
            "out/state",
            "--inspect",
            "--paused",
            "--period",
            "1ms",
        )
        stream = self.frames(
            "connection=0&group=1&post=3&posts=20&pre=5&pres=30&synapse_post=29&synapse_pre=1"
        )
        self.assertEqual(next(stream)["state"], "paused")
        self.order("run")
        frames = [frame for frame in stream if frame["step"] > 0]
        self.assertEqual(self.server.wait(60), 0)
        for name in ("w.npy", "spikes.npy", "state"):
            self.assertEqual(
                (self.folder / "out" / name).read_bytes(), (self.folder / "plain" / name).read_bytes()
            )

        weights, spikes = np.load(self.folder / "out/w.npy"), np.load(self.folder / "out/spikes.npy")
        spikes = np.insert(spikes, 0, 0, axis=0)  # for step 0
        self.assertGreater(spikes.sum(), 100)
        self.assertGreater(len(frames), 2)
        self.assertEqual((frames[-1]["state"], frames[-1]["step"]), ("ended", 600))
        for frame in frames:
            row, synapse, raster = weights[frame["step"] - 1], frame["synapse"], frame["raster"]
            self.assertEqual(frame["heat"]["cells"], row[3:23, 5:35].ravel().tolist())
            self.assertEqual(sum(frame["heat"]["histogram"]), 600)
            self.assertEqual(
                [synapse["value"], int(synapse["word"], 16) >> synapse["bit"] & 65535], [row[29, 1]] * 2
            )
            self.assertEqual(raster["steps"][-1], frame["step"])
            self.assertEqual(raster["dots"], np.flatnonzero(spikes[raster["steps"]]).tolist())

    def test_inputs_that_have_ended_are_named_and_loop_in_step_with_each_other(self):
        self.write(
            "net.toml",
            """format = 2
            inputs.a = {shape = [2], every = 3}
            inputs.b = {shape = [2], format = "events"}
            inputs.c = {shape = [2]}
            populations.p = {model = "lif", shape = [1]}""",
        )
        self.write("a.csv", "1,0\n0,1\n")
        self.write("b.csv", "7,1\n")
        np.save(
            self.folder / "c.npy",
            np.array([(0, 1, 1), (1000, 0, 1)], [("t", "i8"), ("x", "i2"), ("p", "i2")]),
        )
        files = "--input", "a=a.csv", "--input", "b=b.csv", "--input", "c=c.npy"
        one_pass = [[(1, 0), (4, 1)], [(7, 1)], [(1, 1), (2, 0)]]
        for options, starts in ([], [0, 12, 21]), (["--loop", "--reset-every", 4], [0, 12, 24]):
            self.serve("inspect", "net.toml", "--device", DEVICE, "--paused", *files, *options)
            streams = [self.frames(f"group={group}") for group in range(3)]
            self.assertEqual([next(stream)["ended_inputs"] for stream in streams], [{}] * 3)
            self.order("step", steps=10)
            frame = next(frame for frame in streams[0] if frame["step"] == 10)
            self.assertEqual(
                (frame["ended_inputs"], frame["loops"]), ({"a": 6, "b": 7, "c": 2}, bool(options))
            )
            self.order("loop", value=1)
            self.order("step", steps=20)
            for stream, spikes in zip(streams, one_pass, strict=True):
                expected = [(start + step, neuron) for start in starts for step, neuron in spikes]
                self.assertEqual(self.spikes(stream, 30), [spike for spike in expected if spike[0] <= 30])
            self.interrupt()

        self.serve(
            "run",
            "net.toml",
            "--device",
            DEVICE,
            "--steps",
            20,
            "--out",
            "out",
            "--inspect",
            "--paused",
            *files,
        )
        self.assertIn("no input that could start again", self.order("loop", 400, value=1))
        self.order("step", steps=3)
        self.assertEqual(self.frame(lambda frame: frame["step"] == 3, query="")["ended_inputs"], {"c": 2})

    def test_curves_have_every_step_and_rates_count_the_rasters_spikes(self):
        self.write(
            "net.toml",
            PLASTIC
            + """populations.picture = {model = "poisson", shape = [5, 4, 2], probability = 0.2}
            populations.features = {model = "lif", shape = [3, 2, 3], du = 4095, dv = 4095}
            connections.k = {type = "conv", from = "picture", to = "features", weights = "k.npy"}
            probes.v = {target = "b.v"}
            probes.a = {target = "a.spikes"}
            probes.picture = {target = "picture.spikes"}""",
        )
        np.save(self.folder / "k.npy", np.full((3, 3, 3, 2), 2))
        self.serve(
            "run", "net.toml", "--device", DEVICE, "--steps", 500, "--out", "out", "--inspect", "--paused"
        )
        groups = json.load(self.request("/network"))["groups"]
        v = next(each["index"] for each in groups[1]["variables"] if each["name"] == "v")
        stream = self.frames(
            f"variable={v}&element=29&variable_curve=1&connection=0&synapse_post=3&synapse_pre=5&synapse_curve=1"
        )
        counted = self.frames("rates=1")
        next(stream), next(counted)
        self.order("step", steps=499)
        curves = self.curves(stream, 499)
        rates = next(frame for frame in counted if frame["step"] == 499)["rates"]
        self.order("run")
        self.assertEqual(self.server.wait(60), 0)
        out = {file.stem: np.load(file)[:499] for file in (self.folder / "out").glob("*.npy")}
        self.assertEqual(
            curves, {"variable_curve": out["v"][:, 29].tolist(), "synapse_curve": out["w"][:, 3, 5].tolist()}
        )

        a, b, picture = (
            out[name][-rates["steps"] :].sum(axis=0, dtype=int) for name in ("a", "spikes", "picture")
        )
        self.assertEqual(rates["groups"][1], {"spikes": b.sum(), "silent": np.sum(b == 0)})
        self.call("synmem", "get", "d.weights", "--list", "--network", "net.toml", "-o", "d.npy")
        sources = np.load(self.folder / "d.npy")[:, 1]
        windows = np.outer([1, 2, 3, 2, 1], [1, 2, 2, 1])[..., None]  # of the kernel, that cover each pixel
        self.assertEqual(
            rates["connections"],
            [
                {"events": 30 * a.sum(), "synapses": 1200},
                {"events": b[sources].sum(), "synapses": len(sources)},
                {"events": 3 * (windows * picture).sum(), "synapses": 18 * 18},
            ],
        )

    def test_strangers_and_wrong_writes_are_refused_and_change_nothing(self):
        self.write("net.toml", PLASTIC)
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused")
        before = self.frame()
        write = json.dumps({"do": "set", "name": "c.weights", "value": 1})
        bearer = {"Authorization": f"Bearer {self.token}"}
        for path, body, headers in [
            ("/", None, {"Host": f"elsewhere.example:{self.port}"}),
            ("/network", None, {"Host": "localhost.elsewhere.example"}),
            ("/events", None, {"Origin": "http://elsewhere.example"}),
            ("/command", write, {"Origin": "null", **bearer}),
            ("/command", write, {"Origin": f"http://127.0.0.1:{self.port + 1}", **bearer}),
            ("/command", write, {"Authorization": None}),
            ("/network", None, {"Authorization": None}),
            ("/events?connection=0", None, {"Authorization": None}),
            ("/events?connection=0&token=", None, {"Authorization": None}),
            ("/events?token=" + "0" * 32, None, {"Authorization": "Bearer " + "0" * 32}),
            ("/command", write, {"Authorization": "Bearer " + "0" * 32}),
        ]:
            self.assertEqual(self.request(path, body, **headers).status, 403, headers)
        self.assertEqual(self.request("/", Host=f"localhost:{self.port}").status, 200)
        self.assertIn("frame-ancestors 'none'", self.request("/").headers["Content-Security-Policy"])
        for path in ("/", "/app.js", "/style.css"):
            self.assertEqual(self.request(path, Authorization=None).status, 200, path)
        for query in ("{}", "{}&connection=0", "connection=0&{}", "connection=0&{}&group=1"):
            path = "/events?" + query.format(f"token={self.token}")
            self.assertEqual(self.request(path, Authorization=None).status, 200, query)
        self.assertEqual(self.request("/../dev").status, 404)
        self.assertEqual(self.request("/command", "[", **bearer).status, 400)
        for query in ("connection=2", "connection=0&post=29&posts=2", "connection=x", "posts=1", "group"):
            self.assertEqual(self.request(f"/events?{query}").status, 400, query)
        refused = partial(self.order, "set", status=400)
        self.assertIn("0..32768", refused(name="c.weights", at=[0, 0], value=32769))
        self.assertIn("integer", refused(name="c.weights", at=[0, 0], value=0.5))
        self.assertIn("no synapse", refused(name="c.weights", at=[0, 40], value=1))
        self.assertIn("never change", refused(name="d.delays", value=1))
        self.assertIn("'where'", refused(name="c.weights", where=[0, 0], value=1))
        self.assertIn("no element 30", refused(name="b.v", at=[30], value=1))
        self.assertEqual(self.frame(), before)
        self.assert_refused(partial(self.call, "inspect", "net.toml", "--port", self.port), str(self.port))
        self.assert_refused(partial(self.call, "inspect", "--device", "ref"), "name a network")
        self.interrupt()

    def test_pages_that_take_nothing_or_vanish_stall_nothing(self):
        self.write("net.toml", COUNTING.replace("[40]", "[256]").replace("[600]", "[256]"))
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused", "--save", "state")
        self.order("set", name="c.weights", value=20000)
        pages = [socket.socket() for _ in range(3)]
        watch = f"GET /events?connection=0&token={self.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
        for page, text in zip(pages, [watch, watch, b"GET /"], strict=True):
            self.addCleanup(page.close)
            page.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            page.connect(("127.0.0.1", self.port))
            page.sendall(text)
        for step in range(1, 9):
            self.order("step", steps=1)
            self.frame(lambda frame, step=step: frame["step"] == step)
            pages[0].close()
        self.interrupt()
        done = self.call("get", "c.weights", "--rows", 0, "--network", "net.toml", "--resume", "state")
        self.assertEqual(set(done.stdout.strip().split(",")), {"20008"})

    def connect(self, text=b""):
        link = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        self.addCleanup(link.close)
        link.sendall(text)
        return link

    def test_bodies_headers_and_methods_are_limited(self):
        self.write("net.toml", PLASTIC)
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused")
        longest = json.dumps({"do": "pause"}).ljust(65536).encode()
        self.assertEqual(self.request("/command", longest).status, 200)
        self.assertEqual(self.request("/command", iter([longest])).status, 200)  # in chunks
        self.assertEqual(self.request("/command", iter([longest, b" "])).status, 413)
        head = f" HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.token}\r\n"
        for text, status in [
            (f"POST /command{head}Content-Length: 65537\r\n\r\n", b"413"),
            (f"DELETE /network{head}\r\n", b"405"),
            (f"GET /network{head}Padding: {'x' * 40000}\r\n\r\n", b"431"),
        ]:
            with self.connect(text.encode()).makefile("rb") as answer:
                self.assertEqual(answer.readline().split()[1], status)
        half_closed = self.connect(f'POST /command{head}Content-Length: 14\r\n\r\n{{"do":"pause"}}'.encode())
        half_closed.shutdown(socket.SHUT_WR)
        self.assertIn(b" 200 ", half_closed.recv(100))
        self.interrupt()

    def test_connections_are_limited_and_pages_that_leave_free_theirs(self):
        self.write("net.toml", PLASTIC)
        self.serve("inspect", "net.toml", "--device", DEVICE, "--paused")
        watch = f"GET /events?token={self.token} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()

        def is_served():
            link = self.connect()
            with contextlib.suppress(ConnectionError):
                link.sendall(watch)
                if b" 200 " in link.recv(100):
                    pages.append(link)
                    return True
            link.close()
            return False

        pages = []
        self.assertEqual([is_served() for _ in range(130)], [True] * 128 + [False] * 2)
        pages.pop().close()
        self.eventually(is_served)
        self.interrupt()

    def test_an_observer_sees_whole_steps_and_follows_the_board(self):
        self.started(daemon("--engine", DEVICE))
        self.write("counting.toml", COUNTING)
        self.ask("flash", "counting.toml", "--period", "5ms")
        self.serve("inspect", "--device", self.board.device, "--timeout", 2)
        stream = self.frames()
        frames = [next(stream) for _ in range(4)]
        self.assertFalse(self.status()["controlled"])
        for frame in frames:
            self.assertEqual((frame["state"], set(frame["heat"]["cells"])), ("running", {frame["step"]}))

        paused = json.loads(self.order("pause"))["step"]
        marked = self.frames("connection=0&change=1&mark=7")
        self.assertEqual(next(marked)["heat"]["since"], paused)
        self.order("step", steps=3)
        self.assertEqual(
            set(next(frame for frame in marked if frame["step"] == paused + 3)["heat"]["cells"]), {3}
        )
        self.order("learn", value=0)
        self.order("run")
        self.assertEqual(self.frame(lambda frame: frame["step"] > paused + 9)["heat"]["max"], paused + 3)
        self.assertEqual(self.status()["image"]["period_us"], 5000)

        self.ask("flash", "net.toml", "--discard")
        self.assertNotIn(
            "heat", next(frame for frame in stream if frame["generation"] != frames[0]["generation"])
        )
        self.assertEqual(self.frame()["heat"]["cells"], [1, 2, 3, 4, 5, 6])
        stream = self.frames()
        self.board.kill()
        self.assertTrue(next(frame for frame in stream if frame["state"] == "lost")["trouble"])
        self.started(daemon("--engine", DEVICE, listen=self.board.device))
        self.ask("flash", "counting.toml")
        next(frame for frame in stream if frame["state"] != "lost")
        self.assertEqual(self.frame()["heat"]["synapses"], 24000)
        self.interrupt()


if __name__ == "__main__":
    if DEVICE == "cuda" and "\ncuda:0 " not in ranvier("devices").stdout:
        sys.exit(77)
    unittest.main()
