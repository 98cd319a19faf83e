"""Runs the ranvier command as a user does. RANVIER names the program."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = Path(os.environ["RANVIER"]).resolve()
ROOT = Path(__file__).resolve().parents[2]

NETWORK = """format = 1
[inputs.x]
shape = [3]
graded = true
[populations.p]
model = "graded_vec"
shape = [2]
[connections.c]
type = "dense"
from = "x"
to = "p"
weights = [[1, 2, 3], [4, 5, 6]]
num_message_bits = 8
[probes.x]
target = "x.spikes"
[probes.p]
target = "p.spikes"
"""


def ranvier(*arguments, cwd=None, env=None, under=()):
    """`under` is a command that starts the program, such as prlimit."""
    command = [*under, PROGRAM, *map(str, arguments)]
    environment = {**os.environ, **(env or {})}
    return subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=300, check=False
    )


class InFolder(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.write("net.toml", NETWORK)

    def write(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def call(self, *arguments, status=0, **options):
        done = ranvier(*arguments, cwd=self.folder, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def run_network(self, *arguments, network="net.toml", **options):
        return self.call(
            "run", network, "--steps", 3, "--device", "ref", "--out", "out", *arguments, **options
        )

    def contents(self):
        return {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}

    def assert_refused(self, action, *parts):
        """The action exits with 2 and one line that holds every part, and changes no file."""
        before = self.contents()
        message = action(status=2).stderr
        self.assertEqual(len(message.splitlines()), 1, message)
        for part in parts:
            self.assertIn(part, message)
        self.assertEqual(self.contents(), before)


def commands(*words):
    """Each command that begins with these words, with the options that its help lists."""
    text = ranvier(*words, "--help").stdout
    options, _, below = text.partition("\nSubcommands:\n")
    named = " ".join(re.findall(r"^  (-\S+)", options, re.M))
    found = {" ".join(words): set(re.findall(r"-[\w-]+", named))}
    for word in re.findall(r"^  (\w+)", below, re.M):
        found |= commands(*words, word)
    return found
