"""The command under mpirun, as a user starts it."""

import http.client
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import unittest
from functools import partial
from pathlib import Path

import numpy as np
from conformance import SKIPPED, compare
from program import PROGRAM, ROOT, InFolder
from test_standard_models import MIXED

MPIRUN = ROOT / "tests/ranks/mpirun"
# Open MPI with no launcher of its own, and no search for a cluster's hardware.
ALONE = {
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self",
    "OMPI_MCA_osc": "sm",
}
PLASTIC = """format = 1
populations.a = {model = "poisson", shape = [400], probability = 0.1}
populations.b = {model = "delta_lif", shape = [300], leak = 0.1, threshold = 3000000, v_high = 3000000}
connections.c = {type = "stdp", from = "a", to = "b", weights = [0, 32768]}
connections.d = {type = "random", from = "b", to = "b", probability = 0.1, weights = [-9, 9], delays = [0, 3]}
probes.spikes = {target = "b.spikes", format = "events"}
"""
DELAYED = """format = 1
populations.p = {model = "cuba_lif", shape = [90], rest = -40}
connections.c = {type = "random", from = "p", to = "p", probability = 0.2, weights = 90000, delays = [31, 40]}
probes.spikes = {target = "p.spikes", format = "events"}
"""


def on_ranks(count, *arguments, device="mpi:ref"):
    return [str(word) for word in (MPIRUN, "-n", count, PROGRAM, *arguments, "--device", device)]


class OnRanks(InFolder):
    def setUp(self):
        super().setUp()
        self.write("net.toml", PLASTIC)

    def launch(self, command, status=0):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=200)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def start(self, command):
        job = subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        )
        self.addCleanup(job.communicate)
        self.addCleanup(job.terminate)
        return job

    def assert_same_files(self, found, expected):
        self.assertEqual((self.folder / found).read_bytes(), (self.folder / expected).read_bytes())


class Command(OnRanks):
    def test_a_checkpoint_moves_between_numbers_of_ranks_and_one_device(self):
        def run(*resume):
            return "run", "net.toml", "--steps", 40, "--out", "out", "--save", "state", *resume

        said = self.launch(on_ranks(3, *run())).stdout
        self.assertEqual(said.count("40 steps on mpi:ref"), 1, said)
        self.call(*run("--resume", "state"), "--device", "ref")
        self.launch(on_ranks(2, *run("--resume", "state"), device="mpi"))
        self.call("run", "net.toml", "--steps", 120, "--out", "all", "--save", "whole", "--device", "ref")
        self.assert_same_files("state", "whole")

    def test_the_ranks_pass_the_checks_of_features(self):
        said = self.launch([MPIRUN, "-n", "3", PROGRAM, "driver", "check", "mpi:ref", "features"]).stdout
        self.assertIn("8 passed, 0 failed, 0 skipped", said)

    def test_ranks_share_dt_and_the_scales_of_real_sums(self):
        self.write("net.toml", "format = 2\ndt = 0.2\n" + MIXED)
        run = "run", "net.toml", "--steps", 100
        self.launch(on_ranks(2, *run, "--out", "out", "--save", "state"))
        self.call(*run, "--out", "all", "--save", "whole", "--device", "ref")
        self.assert_same_files("state", "whole")

    def test_bad_input_is_reported_once(self):
        self.write("key.toml", PLASTIC.replace("leak", "leek"))
        mistakes = {
            "--stpes": ["net.toml", "--stpes", 1],
            "key.toml:3": ["key.toml"],
            "absent.npy": ["net.toml", "--resume", "absent.npy"],
        }
        for cause, arguments in mistakes.items():
            message = self.launch(on_ranks(3, "run", *arguments, "--steps", 1, "--out", "out"), 2).stderr
            self.assertEqual(len(message.splitlines()), 1, message)
            self.assertIn(cause, message)
        self.assertFalse((self.folder / "out").exists())

    def test_another_mpis_launcher_is_refused(self):
        for variable in ("PMI_SIZE", "MPI_LOCALNRANKS"):
            run = "run", "net.toml", "--steps", 5, "--out", "out", "--device", "mpi:ref"
            action = partial(self.call, *run, env={**ALONE, variable: "3"})
            self.assert_refused(action, f"3 processes ({variable})", "only 1 rank")
        self.assertIn("mpi has 1 rank ", self.call(*run, env={**ALONE, "PMI_SIZE": "1"}).stderr)

    def test_copies_of_a_command_are_refused_and_a_sweep_is_not(self):
        run = "run", "net.toml", "--steps", 5, "--out"
        message = self.launch(on_ranks(3, *run, "out", device="ref"), 2).stderr
        self.assertRegex(message, "3 copies .* 'out'; .* --device mpi")
        self.assertFalse((self.folder / "out").exists())

        alone = f"'{PROGRAM}' run net.toml --steps 5 --device ref --out"
        self.launch([MPIRUN, "-n", "2", "sh", "-c", f"exec {alone} sweep$OMPI_COMM_WORLD_RANK"])
        self.assert_same_files("sweep0/spikes.npy", "sweep1/spikes.npy")
        self.launch([*on_ranks(1, *run, "a", device="ref"), ":", *on_ranks(1, *run, "b", device="ref")[1:]])
        self.assert_same_files("a/spikes.npy", "b/spikes.npy")

    def test_a_rank_that_dies_ends_the_job_and_leaves_the_checkpoint_whole(self):
        run = "run", "net.toml", "--out", "out"
        job = self.start(on_ranks(3, *run, "--steps", 10**12, "--save", "state", "--save-every", 5))
        while not (self.folder / "state").exists():
            self.assertIsNone(job.poll())
            time.sleep(0.02)
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        ranks = [Path("/proc", child) for child in children]
        last = next(rank for rank in ranks if b"OMPI_COMM_WORLD_RANK=2" in (rank / "environ").read_bytes())
        os.kill(int(last.name), signal.SIGKILL)
        self.assertNotEqual(job.wait(30), 0)

        said = self.call(*run, "--steps", 0, "--resume", "state", "--device", "ref").stdout
        step = int(said.split("after step ")[1].split()[0])
        self.call("run", "net.toml", "--out", "all", "--steps", step, "--save", "whole", "--device", "ref")
        self.assert_same_files("state", "whole")
        names = [file.name for file in (self.folder / "all").glob("*.npy")]
        self.assertTrue(names)
        for name in names:
            self.assert_same_files(f"out/{name}", f"all/{name}")

    def test_the_inspector_shows_and_changes_synapses_of_every_rank(self):
        def watch(command):
            address = self.start(command).stdout.readline().split()[-1]
            host, token = address.split("/")[2], address.split("=")[1]

            def request(path, body=None):
                link = http.client.HTTPConnection(host, timeout=60)
                self.addCleanup(link.close)
                link.request("POST" if body else "GET", path, body, {"Authorization": f"Bearer {token}"})
                answer = link.getresponse()
                self.addCleanup(answer.close)
                self.assertEqual(answer.status, 200)
                return answer

            def frame(connection):
                lines = request(f"/events?connection={connection}&group=1")
                frames = (json.loads(line[6:]) for line in lines if line.startswith(b"data: "))
                return next(frame for frame in frames if frame["step"] == 25)

            request("/command", json.dumps({"do": "set", "name": "c.weights", "at": [299, 7], "value": 5}))
            request("/command", json.dumps({"do": "step", "steps": 25}))
            return [frame(connection)["heat"] for connection in (0, 1)], json.load(request("/network"))

        arguments = "inspect", "net.toml", "--paused"
        expected, _ = watch([PROGRAM, *arguments, "--device", "ref"])
        found, network = watch(on_ranks(3, *arguments))
        self.assertEqual(found, expected)
        self.assertGreater(found[1]["synapses"], 1000)
        self.assertEqual({core["chip"] for core in network["cores"]}, {0, 1, 2})


class Namespaces(OnRanks):
    def run_apart(self, *arguments):
        """Runs three ranks, each in a network namespace, and returns how many packets each has sent."""
        run = on_ranks(3, "run", *arguments, "--out", "out")
        said = self.launch([*ISOLATED, ROOT / "tests/ranks/hosts", "3", *run]).stdout
        sent = [int(line.split()[-1]) for line in said.splitlines() if " sent " in line]
        self.assertEqual(len(sent), 3, said)
        return sent

    def test_a_network_that_learns_runs_over_tcp(self):
        case = ROOT / "tests/conformance/lava-learn-stdp-epochs"
        spec = json.loads((case / "case.json").read_text())
        inputs = [f"--input={name}={case / file}" for name, file in spec["inputs"].items()]
        sent = self.run_apart(case / "network.toml", "--steps", spec["steps"], *inputs)
        compare(case, self.folder / "out")
        self.assertGreater(min(sent), spec["steps"])

    def test_long_delays_take_fewer_packets_than_steps(self):
        self.write("net.toml", DELAYED)
        sent = self.run_apart("net.toml", "--steps", 6000)
        self.call("run", "net.toml", "--steps", 6000, "--device", "ref", "--out", "alone")
        self.assert_same_files("out/spikes.npy", "alone/spikes.npy")
        self.assertGreater(len(np.load(self.folder / "out/spikes.npy")), 1000)
        self.assertLess(max(sent), 6000 / 2)


ISOLATED = ["unshare", "--map-root-user", "--net", "--mount"]

if __name__ == "__main__":
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    link = "ip link add type bridge && ip link add type veth && mount -t tmpfs none /mnt"
    if shutil.which("mpirun") is None or (
        "Namespaces" in sys.argv and subprocess.run([*ISOLATED, "sh", "-c", link]).returncode != 0
    ):
        sys.exit(SKIPPED)
    unittest.main()
