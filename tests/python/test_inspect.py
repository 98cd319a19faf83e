"""The inspector of a session or a batch, without a browser."""

import json
import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.testing import assert_array_equal
from program import ROOT
from rigs import daemon

import ranvier
from ranvier import models as rm

sys.path.append(str(ROOT / "tests/inspector"))
from served import WithInspector  # noqa: E402


class Twin(rm.Connection):
    weights, v = rm.Field(min=0, max=1), rm.TargetState()


def learning():
    network = ranvier.Network(seed=2, dt=1)
    network.add_population("cells", "if_curr_delta", (3, 2))
    network.add_population("drive", "poisson_source", 8, rate=200)
    network.connect("c", "pair_stdp", "drive", "cells", weights=3, w_max=9)
    for target in "cells.v", "cells.spikes", "drive.spikes", "c.weights":
        network.add_probe(target, target)
    return network


class Inspected(WithInspector):
    def opened(self, network=None, device="ref", **options):
        return self.enterContext(ranvier.open(network or self.folder / "net.toml", device, **options))

    def inspect(self, session, *arguments, **options):
        inspector = session.inspect(*arguments, **options)
        self.turn_to(inspector.url)
        self.network = json.load(self.request("/network"))
        return inspector

    def number_of(self, group, variable):
        (found,) = [each for each in self.network["groups"] if each["name"] == group]
        return next(each["index"] for each in found["variables"] if each["name"] == variable)

    def take(self, session, steps):
        end = session.steps_done + steps
        self.order("step", steps=steps)
        self.eventually(lambda: session.steps_done == end)


class Sessions(Inspected):
    def test_the_page_has_every_step_of_a_call_and_changes_none_of_its_results(self):
        expected = self.opened(learning()).step(300)
        session = self.opened(learning())
        self.inspect(session)
        self.assertEqual(self.network["dt"], 1)
        view = f"variable={self.number_of('cells', 'v')}&element=3&variable_curve=1&group=0&rates=1"
        stream = self.frames(view + "&connection=0&synapse_post=4&synapse_pre=7&synapse_curve=1")
        self.assertEqual(next(stream)["state"], "paused")
        parts = [session.step(steps) for steps in (1, 0, 1, 198)]
        session.record(self.folder / "out", 100)
        self.assertEqual([each.name for each in session.probes], list(expected))
        for name, array in expected.items():
            assert_array_equal(
                np.concatenate([*(part[name] for part in parts), self.load(f"out/{name}.npy")]), array
            )

        curves = self.curves(stream, 300)
        assert_array_equal(curves["variable_curve"], expected["cells.v"][:, 1, 1])
        assert_array_equal(curves["synapse_curve"], expected["c.weights"][:, 4, 7])
        self.assertGreater(len(set(curves["synapse_curve"])), 10)

    def test_the_page_sees_what_python_sets_and_python_what_the_page_sets(self):
        session = self.opened()
        self.inspect(session)
        stream = self.frames()
        next(stream)
        start = session.checkpoint()
        session.set("c.weights", 7)
        next(frame for frame in stream if frame["heat"]["cells"] == [7] * 6)
        self.order("set", name="c.weights", at=[1, 2], value=3)
        self.assertEqual(session.get("c.weights")[1, 2], 3)
        session.step(5)
        next(frame for frame in stream if frame["step"] == 5)
        session.restore(start)
        self.assertEqual(next(frame for frame in stream if frame["step"] == 0)["raster"]["steps"], [0])

    def test_the_pages_steps_play_the_inputs_say_when_they_end_and_loop_them(self):
        network = ranvier.Network()
        network.add_input("rows", 2, every=2)
        network.add_input("times", 3, format="events")
        network.add_population("p", "lif", 1, du=4095, vth=1000)
        network.connect("c", "dense", "rows", "p", weights=2)
        network.add_probe("changes", "p.v", format="changes")
        session = self.opened(network)
        session.step(2)
        self.inspect(session, {"rows": [[1, 0], [0, 1]], "times": [[5, 2]]})
        names = [each["name"] for each in self.network["groups"]]
        streams = {name: self.frames(f"group={names.index(name)}") for name in ("rows", "times")}
        self.assertEqual([next(stream)["ended_inputs"] for stream in streams.values()], [{}, {}])
        self.take(session, 7)
        ended = next(frame for frame in streams["rows"] if frame["step"] == 9)["ended_inputs"]
        self.assertEqual(ended, {"rows": 6, "times": 7})
        self.order("loop", value=1)
        self.take(session, 13)  # the passes begin after steps 2, 10 and 16
        found = {name: self.spikes(stream, 22) for name, stream in streams.items()}
        self.assertEqual(found["rows"], [(3, 0), (5, 1), (11, 0), (13, 1), (17, 0), (19, 1)])
        self.assertEqual(found["times"], [(7, 2), (15, 2), (21, 2)])
        self.assertEqual(session.step(1)["changes"].tolist(), [[23, 0, session.get("p.v")[0]]])

    def test_a_call_ends_the_pages_run(self):
        session = self.opened()
        self.inspect(session)
        self.order("pace", period_us=0)
        self.order("run")
        self.eventually(lambda: session.steps_done > 100)
        last = session.step(3, x=[1, 1, 0]).steps("p")[-1]
        self.assertEqual(self.frame(lambda frame: frame["state"] == "paused")["step"], last)
        self.assertEqual(session.steps_done, last)

    def test_the_page_pauses_a_call_and_ctrl_c_still_ends_it(self):
        session = self.opened()
        for name in "xp":
            session.detach(name)
        self.inspect(session, period=0.001)

        def meddle():
            try:
                self.frame(lambda frame: frame["step"] > 0)
                paused = json.loads(self.order("pause"))["step"]
                self.take(session, 3)
                self.frame(lambda frame: frame["state"] == "paused")
                return paused
            finally:
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        with ThreadPoolExecutor() as pool, self.assertRaises(KeyboardInterrupt):
            paused = pool.submit(meddle)
            session.step(10**15)
        self.assertEqual(session.steps_done, paused.result() + 3)
        self.frame(lambda frame: frame["state"] == "paused")

    def test_an_overflow_in_the_pages_steps_pauses_and_says_why(self):
        network = ranvier.Network()
        network.add_population("p", "lif", 1, bias_mant=4000, bias_exp=7, vth=131071)
        session = self.opened(network)
        self.inspect(session)
        self.order("run")
        frame = self.frame(lambda frame: frame["trouble"], query="")
        self.assertEqual((frame["state"], frame["step"]), ("paused", session.steps_done))
        self.assertIn("overflow in population 'p'", frame["trouble"])

    def test_synaptic_events_follow_the_rewiring(self):
        network = runpy.run_path(str(ROOT / "examples/python/rewiring.py"))["build"]()
        network.add_probe("sent", "sources.spikes")
        session = self.opened(network)
        self.inspect(session)
        stream = self.frames("rates=1")
        next(stream)
        before = session.get_synapses("feed.weights")[:, 1].astype(int)
        sent = session.step(1000)["sent"]
        rates = next(frame for frame in stream if frame["step"] == 1000)["rates"]
        sources = session.get_synapses("feed.weights")[:, 1].astype(int)
        counts = sent[-rates["steps"] :].sum(axis=0)
        self.assertEqual(rates["connections"], [{"events": counts[sources].sum(), "synapses": len(sources)}])
        self.assertNotEqual(counts[before].sum(), counts[sources].sum())

    def test_a_name_of_two_meanings_has_no_curve_and_spoils_no_call(self):
        network = ranvier.Network()
        network.add_population("p", "if_curr_delta", 1)
        network.connect("p", Twin, "p", "p", weights=1)
        session = self.opened(network)
        self.inspect(session)
        stream = self.frames(f"variable={self.number_of('p', 'v')}&variable_curve=1")
        next(stream)
        session.step(3)
        self.assertNotIn("variable_curve", next(frame for frame in stream if frame["step"] == 3))

    def test_an_observer_watches_a_board(self):
        self.started(daemon("--engine", "ref"))
        self.ask("flash", "net.toml", "--period", "1ms")
        with ranvier.open(device=self.board.device, observe=True) as session:
            with self.assertRaisesRegex(ranvier.InputError, "takes no inputs"):
                session.inspect({"x": [1, 0, 0]})
            self.inspect(session)
            self.assertEqual(self.frame(lambda frame: frame["step"] > 0)["state"], "running")
            self.order("set", name="c.weights", value=9)
            self.assertEqual(session.get("c.weights").tolist(), [[9] * 3] * 2)


class Lifetimes(Inspected):
    def test_its_guards_are_those_of_the_command_but_a_frame_may_show_it(self):
        inspector = self.inspect(self.opened())
        self.assertIn(f'<iframe src="{inspector.url}"', inspector._repr_html_())
        for headers in (
            {"Authorization": None},
            {"Origin": "http://localhost:8888"},
            {"Host": "elsewhere.example"},
        ):
            self.assertEqual(self.request("/command", '{"do": "run"}', **headers).status, 403)
        self.assertNotIn("frame-ancestors", self.request("/").headers["Content-Security-Policy"])

    def test_a_session_has_one_until_either_is_closed(self):
        session = self.opened()
        threads = len(os.listdir("/proc/self/task")), threading.active_count()
        first = self.inspect(session)
        self.assertIs(session.inspect(), first)
        second = self.inspect(session, {"x": [1, 0, 0]}, port=self.port)
        first.close()
        self.assertNotEqual(second.url, first.url)
        stream = self.frames()
        next(stream)
        with self.assertRaisesRegex(ranvier.InputError, f"cannot listen on port {self.port}"):
            self.opened().inspect(port=self.port)
        session.close()
        self.assertEqual([frame["state"] for frame in stream][-1], "ended")
        with self.assertRaises(ConnectionRefusedError):
            self.request("/")
        self.assertEqual((len(os.listdir("/proc/self/task")), threading.active_count()), threads)
        with self.assertRaisesRegex(ranvier.InputError, "the session is closed"):
            session.inspect()

    def test_wrong_arguments_are_refused(self):
        session = self.opened()
        for arguments, cause in [
            ({"inputs": {"y": [1]}}, "'y'"),
            ({"inputs": {"x": [1, 0]}}, "input 'x'"),
            ({"loop": True}, "needs some"),
            ({"period": -1}, "period"),
            ({"port": 70000}, "port"),
        ]:
            with self.assertRaisesRegex(ranvier.InputError, cause):
                session.inspect(**arguments)
        self.inspect(session)
        self.assertIn("no input", self.order("loop", 400, value=1))
        self.assertIn("no batch", self.order("member", 400, value=1))

    def test_a_program_may_end_while_its_page_runs(self):
        program = "import ranvier; s = ranvier.open('net.toml', 'ref'); input(s.inspect().url + '\\n')"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        child = subprocess.Popen([sys.executable, "-c", program], cwd=self.folder, text=True, **pipes)
        self.addCleanup(child.kill)
        self.turn_to(child.stdout.readline())
        self.order("run")
        self.frame(lambda frame: frame["step"] > 0)
        self.assertEqual((child.communicate("\n", 60)[0], child.returncode), ("", 0))


class Batches(Inspected):
    def test_the_page_shows_and_changes_the_chosen_member(self):
        for device in "ref", "cpu":
            with (
                self.subTest(device),
                ranvier.open_batch(learning(), device=device, seeds=[1, 2, 3]) as batch,
            ):
                self.inspect(batch)
                self.assertEqual(self.network["members"], 3)
                self.assertIn("no member 3", self.order("member", 400, value=3))
                self.order("member", value=2)
                view = f"connection=0&group=0&variable={self.number_of('cells', 'v')}&variable_curve=1"
                stream, rasters = self.frames(view), self.frames(view)
                self.assertEqual((next(stream)["member"], next(rasters)["member"]), (2, 2))
                found = batch.step(50)
                self.assertEqual(len(found), 4)
                assert_array_equal(self.curves(stream, 50)["variable_curve"], found["cells.v"][2, :, 0, 0])
                spikes = np.argwhere(found["cells.spikes"][2].reshape(50, 6)) + [1, 0]
                assert_array_equal(self.spikes(rasters, 50), spikes)
                self.order("set", name="c.weights", at=[0, 0], value=8.5)
                self.assertEqual((batch.get("c.weights")[:, 0, 0] == 8.5).tolist(), [False, False, True])
                self.assertEqual(
                    self.frame(query=view)["heat"]["cells"], batch.get("c.weights", 2).ravel().tolist()
                )

    def test_each_member_has_its_own_inputs_and_all_share_fixed_synapses(self):
        with ranvier.open_batch(self.folder / "net.toml", 2, "ref") as batch:
            self.inspect(batch, {"x": [[[3, 0, 0]], [[0, 0, 2]]]})
            self.order("set", name="c.weights", at=[0, 2], value=10)
            self.take(batch, 2)
            self.assertEqual(batch.get("p.spikes").tolist(), [[3, 12], [20, 12]])
