"""Input past a limit of docs/reference/limits.md is refused before it takes memory."""

import io
import os
import subprocess
from functools import partial

import numpy as np
from program import NETWORK, PROGRAM, InFolder

# A sanitizer reserves terabytes of addresses, so its builds run without the cap.
CAP = ["prlimit", f"--as={2 << 30}"]
if subprocess.run([*CAP, PROGRAM, "--version"], capture_output=True, check=False).returncode != 0:
    CAP = []


def npy_header(shape):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "|u1", "fortran_order": False, "shape": shape})
    return buffer.getvalue()


def populations(count, size):
    return "".join(f'populations.p{i} = {{model = "lif", shape = [{size}]}}\n' for i in range(count))


def looped(size, keys):
    return populations(1, size) + f'connections.c = {{from = "p0", to = "p0", weights = 1, {keys}}}\n'


class Limits(InFolder):
    def test_networks(self):
        for text, *parts in (
            ("a = " + "[" * 300, "net.toml:2", "256"),
            ("a" + ".a" * 500_000 + " = 1", "net.toml:2", "16 parts"),
            ("b = '''\n'''\n[" + '"=".' * 500_000 + "a]", "net.toml:4", "16 parts"),
            ("operators.c = {op = 'constant', values = " + "[" * 33 + "1" + "]" * 33 + "}", "32 axes"),
            (populations(4097, 1), "4097 inputs and populations", "4096"),
            (populations(1, 2**27 + 1), "134217729", "134217728"),
            (populations(4, 2**27), "words of state", "2130706432"),
            (looped(70_000, 'type = "dense"'), "4900000000 synapses", "4294967295"),
            (looped(10**7, 'type = "random", probability = 0.5'), "synapses", "4294967295"),
            (looped(1, 'type = "random", probability = 1.0, delays = 4096'), "delays", "4095"),
            (looped(1, f'type = "learning_dense", dw = "{"x0+" * 1365}x0"'), "4097 characters", "4096"),
            (f"inputs.{'x' * 201}.shape = [1]", "200 bytes", "201"),
        ):
            with self.subTest(parts=parts):
                self.write("net.toml", "format = 1\n" + text)
                self.assert_refused(partial(self.run_network, under=CAP), *parts)

    def test_points_in_numbers_comments_and_text_are_not_parts_of_a_key(self):
        points = "." * 20
        self.write(
            "net.toml",
            f"format = 1 # {points}\noperators.c = {{op = 'constant', values = {[0.5] * 20}}}\n"
            f"probes.\"\\\"{points}\".target = 'c.out'\nprobes.'{points}'.target = '''c.out'''",
        )
        self.run_network()
        self.assertEqual(np.load(self.folder / f'out/"{points}.npy').tolist(), [[0.5] * 20] * 3)

    def test_large_files(self):
        """All but the start of each is a hole, which takes no room."""
        as_input = partial(self.run_network, "--input", "x=large")
        as_network = partial(self.run_network, network="large")
        for start, action, *parts in (
            (npy_header((2**30, 3)), as_input, "[1073741824, 3]", "2147483648 elements"),
            (npy_header((2, 3)), as_input, "needs 6 bytes"),
            (b"1,0,0\n" * 200_000, as_input, "1073741824 bytes of text"),
            (b"", as_input, "neither a .npy file nor text"),
            (NETWORK.encode(), as_network, "33554432 bytes"),
            (b"", as_network, "neither a network file nor an image"),
            (b"", partial(self.run_network, "--resume", "large"), "not a checkpoint"),
        ):
            with self.subTest(parts=parts):
                self.write("large", start)
                os.truncate(self.folder / "large", 3 << 30)
                message = action(under=CAP, status=2).stderr
                for part in ("large: ", *parts):
                    self.assertIn(part, message)

    def test_recorded_bytes(self):
        run = partial(self.call, "run", "net.toml", "--device", "ref", "--out", "out", under=CAP)
        self.assert_refused(partial(run, "--steps", 2**36), "1280 GiB", "768 of them", "'x'", "1024")
