import json
import os
import pty
import shutil
import signal
import subprocess
from functools import partial

import numpy as np
from program import NETWORK, PROGRAM, ROOT, InFolder


class Run(InFolder):
    def test_an_image_runs_like_its_network_whatever_its_name(self):
        self.write("x.csv", "1,1,0\n")
        self.call("compile", "net.toml", "--board", "loihi-like", "-o", "image.toml")
        self.run_network("--input", "x=x.csv", network="image.toml")
        np.testing.assert_array_equal(np.load(self.folder / "out/p.npy"), [[0, 0], [3, 9], [0, 0]])
        self.assert_refused(
            partial(self.run_network, "--board", "emulator", network="image.toml"), "loihi-like", "emulator"
        )

    def test_events_list_step_neuron_and_payload(self):
        self.write("net.toml", NETWORK + 'format = "events"\n')
        self.write("x.csv", "0,0,0\n1,1,0\n")
        self.run_network("--input", "x=x.csv")
        np.testing.assert_array_equal(np.load(self.folder / "out/p.npy"), [[3, 0, 3], [3, 1, 9]])

    def test_unused_rows_and_silent_inputs_are_reported(self):
        self.assertIn("'x' has no file", self.run_network().stderr)
        self.write("x.csv", "1,1,0\n" * 5)
        self.assertIn("5 rows", self.run_network("--input", "x=x.csv").stderr)

    def test_counters_are_reported(self):
        self.assertIn(
            "allocator.overflow = 0", self.run_network(network=ROOT / "examples/clp/network.toml").stdout
        )

    def test_a_refusal_keeps_earlier_output(self):
        self.run_network()
        self.call("compile", "net.toml", "-o", "net.img")
        self.write("typo.toml", NETWORK.replace("weights", "wieghts"))
        self.write("clamped.toml", NETWORK.replace("6]]", "600]]"))
        self.write("binary.toml", NETWORK.replace("graded = true", ""))
        self.write("x.csv", "0,2,0\n")
        run = self.run_network
        self.assert_refused(partial(run, network="typo.toml"), "typo.toml:12", "did you mean 'weights'")
        self.assert_refused(partial(self.call, "compile", "typo.toml", "-o", "net.img"), "typo.toml:12")
        self.assert_refused(partial(self.call, "compile", "net.toml", "-o", "./net.toml"), "its own network")
        self.assert_refused(partial(run, network="absent.toml"), "absent.toml", "No such file")
        self.assert_refused(partial(run, "--input", "x=absent.npy", network="clamped.toml"), "absent.npy")
        self.assert_refused(partial(run, "--input", "y=x.csv"), "no input 'y'")
        self.assert_refused(partial(run, "--input", "x=x.csv", "--input", "x=x.csv"), "twice")
        self.assert_refused(partial(run, "--input", "x=x.csv", network="binary.toml"), "x.csv", "[0, 1] is 2")
        self.assert_refused(partial(run, "--board", "loihi"), "loihi-like")
        self.assert_refused(partial(run, "--plugin-path", "absent"), "absent")
        self.assert_refused(
            partial(self.call, "run", "net.toml", "--steps", "-1", "--out", "out"), "--steps", "-1"
        )
        self.assert_refused(
            partial(self.call, "run", "net.toml", "--steps", 1, "--out", "net.img"), "net.img"
        )
        self.assert_refused(partial(self.call, "run", "--steps", 1, "--out", "out"), "name a network")

    def test_a_damaged_image_is_refused(self):
        self.call("compile", "net.toml", "-o", "net.img")
        image = (self.folder / "net.img").read_bytes()
        flips = [
            image[:at] + bytes([image[at] ^ 4]) + image[at + 1 :]
            for at in (0, 3, 8, 20, len(image) // 2, len(image) - 1)
        ]
        for damaged in [*flips, image[:5], image[:-3], image[:-8], image + b"\0"]:
            self.write("bad.img", damaged)
            self.assert_refused(partial(self.run_network, network="bad.img"), "bad.img: the image is damaged")

    def test_ctrl_c_keeps_what_was_recorded_and_progress_shows_on_a_terminal(self):
        self.write("x.csv", "1,1,0\n")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        arguments = [
            "run",
            "net.toml",
            "--steps",
            str(10**10),
            "--device",
            "ref",
            "--input",
            "x=x.csv",
            "--out",
            "out",
        ]
        with subprocess.Popen(
            [PROGRAM, *arguments], cwd=self.folder, stderr=terminal, stdout=subprocess.PIPE
        ) as process:
            os.close(terminal)
            shown = b""
            while b"% step " not in shown:  # a warning comes first if the disk is small
                shown += os.read(screen, 4096)
            process.send_signal(signal.SIGINT)
            steps = int(process.communicate(timeout=60)[0].split()[0])
        self.assertEqual(process.returncode, 130)
        spikes = np.load(self.folder / "out/p.npy")
        self.assertEqual(spikes.shape, (steps, 2))
        self.assertEqual(spikes[1].tolist(), [3, 9])
        self.assertEqual(
            sorted(path.name for path in (self.folder / "out").iterdir()), ["p.npy", "probes.json", "x.npy"]
        )


class Map(InFolder):
    def test_json_is_the_map_alone(self):
        self.write("bare.toml", NETWORK[: NETWORK.index("[probes")])
        self.call("compile", "net.toml", "-o", "net.img")
        outputs = {self.call("map", name, "--json").stdout for name in ("net.toml", "bare.toml", "net.img")}
        self.assertEqual(len(outputs), 1)
        self.assertEqual(json.loads(outputs.pop())["connections"][0]["accumulator"], "a_in")

    def test_a_profile_file_splits_a_population(self):
        self.write(
            "tiny.toml",
            (ROOT / "boards/loihi-like.toml").read_text().replace("neurons = 1024", "neurons = 1"),
        )
        self.assertIn("1 (100%)", self.call("map", "net.toml", "--board", "tiny.toml").stdout)
        self.assertIn(
            "chip 0, core 1", self.call("map", "net.toml", "--board", "tiny.toml", "--neuron", "p:1").stdout
        )
        self.write("tiny.toml", (ROOT / "boards/loihi-like.toml").read_text().replace("axons", "axon"))
        self.assert_refused(
            partial(self.call, "map", "net.toml", "--board", "tiny.toml"), "tiny.toml:12", "'axons'"
        )


class Plugins(InFolder):
    extra = PROGRAM.parents[1] / "test-plugins"

    def test_plugins_come_from_the_option_and_from_the_environment(self):
        self.write("net.toml", NETWORK.replace("graded_vec", "meter"))
        self.assert_refused(self.run_network, "net.toml:6", "no neuron plugin is called 'meter'")
        self.run_network("--plugin-path", self.extra)
        self.run_network(env={"RANVIER_PLUGIN_PATH": f":{self.extra}"})

    def test_the_listing_gives_parameters_and_refusals(self):
        self.write("text.so", "not a library")
        shutil.copy(PROGRAM.parent / "plugins/dense.so", self.folder / "twin.so")
        shutil.copy(PROGRAM.parent / "drivers/ref.so", self.folder / "driver.so")
        listing = self.call("plugins", "--plugin-path", ".", "--plugin-path", self.extra / "refused").stdout
        self.assertRegex(listing, r"du +integers 0\.\.4095 += 0 ")
        self.assertRegex(listing, r"text\.so: it cannot be loaded")
        self.assertRegex(listing, r"twin\.so: its model 'dense' is already defined by .*plugins/dense\.so")
        self.assertRegex(listing, r"driver\.so: it does not export")
        self.assertRegex(listing, r"from_the_future\.so: .* version 99, .* version 1")


class Devices(InFolder):
    def setUp(self):
        super().setUp()
        self.write("x.csv", "1,1,0\n")

    def run_on(self, device, **options):
        return self.call(
            "run",
            "net.toml",
            "--steps",
            2,
            "--input",
            "x=x.csv",
            "--out",
            "out",
            "--device",
            device,
            **options,
        )

    def test_auto_says_what_it_chose_and_a_named_device_never_falls_back(self):
        no_gpu = {"CUDA_VISIBLE_DEVICES": ""}
        self.assertIn("'cuda' is not available", self.run_on("cuda", env=no_gpu, status=3).stderr)
        self.assertFalse((self.folder / "out").exists())
        self.assert_refused(partial(self.run_on, "gpu"), "no such device")
        self.assertIn("auto chose the device cpu", self.run_on("auto", env=no_gpu).stderr)
        self.assertRegex(self.call("devices").stdout, r"(?m)^cpu +emulator")

    def test_the_cpu_interprets_without_a_compiler(self):
        self.assertIn("interpreting", self.run_on("cpu", env={"RANVIER_CXX": "./absent"}).stderr)
        self.assertEqual(np.load(self.folder / "out/p.npy")[1].tolist(), [3, 9])

    def test_the_cache_is_private_and_survives_damage(self):
        cache = {"XDG_CACHE_HOME": str(self.folder / "cache")}
        self.run_on("cpu", env=cache)
        (code,) = (self.folder / "cache/ranvier").iterdir()
        self.assertEqual(code.parent.stat().st_mode & 0o777, 0o700)
        first = code.stat().st_ino
        self.run_on("cpu", env=cache)
        self.assertEqual(code.stat().st_ino, first)
        code.write_bytes(b"")
        self.run_on("cpu", env=cache)
        self.assertGreater(code.stat().st_size, 0)

    def test_a_benchmark_is_a_valid_run(self):
        result = json.loads(self.call("bench", "cuba-4k", "--device", "cpu", "--json").stdout)
        self.assertTrue(5.0 <= result["rate_hz"] <= 6.4, result)
        self.assertEqual(result["us_per_step"], sorted(result["windows_us_per_step"])[2])
        self.assertAlmostEqual(result["synapses"], 320_000, delta=2500)
        self.assertGreater(result["startup_s"], 0)
