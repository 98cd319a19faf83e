"""Plugins in Python through the command, and the manual's pages on them."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
from program import PROGRAM, ROOT, InFolder
from rigs import FIRMWARE, qemu

import ranvier

WITH_PYTHON = {"RANVIER_PYTHON": sys.executable}
RULES = """format = 2
populations.a = {model = "listener", shape = [17]}
populations.b = {model = "listener", shape = [9]}
populations.c = {model = "listener", shape = [2, 5, 4]}
populations.d = {model = "listener", shape = [3, 3, 3]}
populations.e = {model = "growth", shape = [9], use = "round"}
connections.sums = {type = "reducer", from = "a", to = "b"}
connections.late = {type = "arrivals", from = "a", to = "b", learns = true, wiring = "slots"}
connections.slots = {type = "rewirer", from = "a", to = "b", capacity = 14}
connections.taps = {type = "kernel_learner", from = "c", to = "d"}
connections.follow = {type = "follower", from = "a", to = "e"}
probes.total = {target = "late.total"}
probes.current = {target = "sums.current"}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.S | re.M)


class WithModels(InFolder):
    def setUp(self):
        super().setUp()
        shutil.copy(ROOT / "tests/python/twins.py", self.folder)
        self.write("rules.toml", RULES)

    def call(self, *arguments, env=WITH_PYTHON, **options):
        return super().call(*arguments, env=env, **options)


class Commands(WithModels):
    def test_a_new_plugin_passes_its_check_and_its_image_needs_no_python(self):
        for kind in ("neuron", "connection"):
            self.call("plugin", "new", kind, "mine", kind, "--python")
            model, network = f"{kind}/mine.py", f"{kind}/network.toml"
            for networks in ([network], []):
                said = self.call("plugin", "check", model, *networks, "--device", "ref", "--steps", 30)
                self.assertRegex(said.stdout, r"ok +ref: the same [1-9]\d* spikes")
                self.assertEqual(said.stderr, "")
            self.call("compile", network, f"--plugin-path={model}", "-o", "image")
            self.run_network(network="image", env={"RANVIER_PYTHON": "/absent"})
        self.assert_refused(partial(self.call, "plugin", "new", "operator", "x", "x", "--python"), "Python")

    def test_check_covers_wide_synapses_slots_and_kernels(self):
        said = self.call("plugin", "check", "twins.py", "rules.toml", "--device", "ref", "--steps", 8).stdout
        for check in ("repeatable", "read-back", "stores", "ref"):
            self.assertRegex(said, rf"rules.toml\n(  ok .*\n)*  ok +{check}: ")

    def test_microcode_and_trace(self):
        listed = self.call("plugin", "microcode", "rules.toml", "--plugin-path", "twins.py").stdout
        for part in (
            "over its kernel",
            "over slots",
            "reduce_sum in_sum",
            "load_at source:number[%",
            "of source %",
        ):
            self.assertIn(part, listed)

        def trace(name, step, pre, post):
            words = "--step", step, "--pre", pre, "--post", post, "--plugin-path", "twins.py"
            return self.call("plugin", "trace", "rules.toml", name, *words).stdout

        self.assertRegex(trace("sums", 1, 1, 1), r"load_field strength +-0\.75\n")
        # Step 3 makes synapses from source 4 to target 1, and none from source 0, for which free slots stand.
        self.assertRegex(trace("slots", 3, 4, 1), r"store_field slot:source, %\d+ +4\n")
        self.assertNotIn("store_field", trace("slots", 3, 0, 0))
        # Source 0 reaches target channel 2 through the x tap 1, in the kernel's row 2.
        self.assertEqual(
            re.findall(r"over its kernel.*\n(?:.+\n)*?.*load_field weights +(\S+)", trace("taps", 1, 0, 9)),
            ["1"],
        )

    def test_plugins_lists_the_models_of_the_variable(self):
        said = self.call("plugins", "reducer", env={**WITH_PYTHON, "RANVIER_PLUGIN_PATH": "twins.py"}).stdout
        self.assertIn("fields: weights, strength, visits", said)

    def test_a_bad_file_gets_one_line(self):
        for source, part in (
            ("x = (", "bad.py:1: SyntaxError"),
            ("def f():\n    raise KeyError(3)\nf()", "bad.py:2: KeyError: 3 (called from bad.py:3)"),
            ("import sys\nsys.exit(0)", "bad.py:2: SystemExit"),
            ("", "it defines no class"),
        ):
            self.write("bad.py", source)
            self.assert_refused(partial(self.call, "plugin", "check", "bad.py"), part)
            self.assert_refused(
                partial(self.run_network, "--plugin-path", "bad.py", network="rules.toml"), part
            )
        self.assert_refused(partial(self.call, "plugin", "check", "absent.py"), "does not exist")
        compiling = partial(self.call, "compile", "rules.toml", "--plugin-path", "twins.py", "-o", "twins.py")
        self.assert_refused(compiling, "twins.py")

    def test_a_python_without_the_package_gets_one_line(self):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", self.folder / "bare"], check=True)
        for python, part in (
            (self.folder / "bare/bin/python", "cannot import it"),
            ("/absent", "cannot be started"),
        ):
            env = {"RANVIER_PYTHON": str(python), "PYTHONPATH": ""}
            self.assert_refused(
                partial(self.call, "plugin", "check", "twins.py", env=env), part, "RANVIER_PYTHON"
            )

    def test_a_saved_network_names_its_classes(self):
        import twins

        net = ranvier.Network(dt=0.5)
        net.add_population("a", twins.Listener, 3)
        net.save(self.folder / "saved.toml")
        self.assertEqual(ranvier.Network.load(self.folder / "saved.toml").dt, 0.5)
        again = ranvier.compile(self.folder / "saved.toml", plugin_path=self.folder / "twins.py")
        self.assertEqual(again.map.hash, ranvier.compile(net).map.hash)


class OnRanks(WithModels):
    def test_files_and_classes_give_the_bits_of_one_process(self):
        if not (PROGRAM.parent / "drivers/mpi.so").exists() or not shutil.which("mpirun"):
            self.skipTest("there is no MPI")
        mpirun = ROOT / "tests/ranks/mpirun", "-n", "2"
        self.write("rules.toml", re.sub(r"connections.(sums|taps|slots).*\n|probes.current.*\n", "", RULES))
        words = "run", "rules.toml", "--plugin-path", "twins.py", "--steps", 20
        self.call(*words, "--device", "ref", "--out", "one")
        self.call(*words, "--device", "mpi:ref", "--out", "two", under=mpirun)
        script = """import ranvier, twins, numpy
net = ranvier.Network.load("rules.toml")
net.populations["e"]["model"], net.connections["follow"]["type"] = twins.Growth, twins.Follower
net.populations["a"]["model"], net.connections["late"]["type"] = twins.Listener, twins.Arrivals
with ranvier.open(net, "mpi:ref") as session:
    numpy.save("classes.npy", session.step(20)["total"])"""
        subprocess.run([*mpirun, sys.executable, "-c", script], cwd=self.folder, check=True, timeout=120)
        totals = [np.load(self.folder / file) for file in ("one/total.npy", "two/total.npy", "classes.npy")]
        self.assertGreater(totals[0].sum(), 0)
        for found in totals[1:]:
            np.testing.assert_array_equal(found, totals[0])


class Manual(InFolder):
    def shell(self, script, status=0):
        environment = {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["bash", "-euc", script], cwd=self.folder, env=environment, **options)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def test_the_guide(self):
        script = "".join(blocks("guides/python-models.md", "python")).replace("open(net)", 'open(net, "ref")')
        self.write("guide.py", script + "print(spikes.any(0).all(), np.allclose(weights.sum(1), totals))")
        self.assertEqual(self.shell("python3 guide.py"), "True True\n")

    def test_the_tutorial(self):
        page = "getting-started/first-rule.md"
        (models,), (on_host, on_board, live), (weights, refusal) = (
            blocks(page, kind) for kind in ("python", "sh", "text")
        )
        self.write("rule.toml", blocks(page, "toml")[0])
        self.write("rule.py", models.replace("self.weights = rm.clip", "self.trace = rm.clip"))
        self.assertIn(refusal.strip(), self.shell(on_host, status=2))
        self.write("rule.py", models)
        said = self.shell(on_host)
        self.assertIn(weights, said)
        self.assertNotIn("warning", said)
        if not (FIRMWARE / "mps2-an500.elf").exists() or not shutil.which("qemu-system-arm"):
            self.skipTest("there is no firmware")
        board = qemu("mps2-an500")
        self.addCleanup(board.kill)
        said = self.shell((on_board + live).replace("serial:/dev/pts/3", board.device))
        learnt = np.load(self.folder / "out/weights.npy")[-1]
        printed = re.search(r"^[\d.]+(,[\d.]+){3}$", said, re.M)[0]
        for frozen in np.load(self.folder / "board/weights.npy")[-1], np.float32(printed.split(",")):
            np.testing.assert_array_equal(frozen.ravel(), learnt.ravel())
