"""ranvier-board over TCP."""

import json
import resource
import secrets
import signal
import socket
import subprocess
import unittest
from functools import partial

from conformance import CASES
from crowd import Crowd
from program import PROGRAM, ROOT
from rigs import COUNTING, LEARNER, Noise, OnBoard, Tripwire, daemon


class Daemon(OnBoard):
    def setUp(self):
        super().setUp()
        self.stored = partial(daemon, "--engine", "ref", "--store", self.folder / "store")
        self.started(self.stored())

    def test_every_conformance_case(self):
        for board in (self.board, daemon("--engine", "cpu", "--board", "loihi-like")):
            self.started(board)
            for case in CASES:
                done = self.run_case(case.name)
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_session_interface(self):
        self.check_whole_session_interface()

    def test_rows_cost_their_own_bytes(self):
        self.check_cost_of_rows(1000)

    def test_random_rows_and_lists(self):
        for board in (self.board, daemon("--engine", "ref", "--board", "loihi-like")):
            self.started(board)
            self.check_whole_session_interface("remote_rows")

    def test_flash_run_and_synmem(self):
        self.check_flash_run_and_synmem()

    def test_it_runs_a_bound_network_only_for_a_host(self):
        example = ROOT / "examples/board/tones.toml"
        self.assertIn("no pins", self.ask("flash", example, "--period", "1ms", status=2).stderr)
        self.assertIsNone(self.status()["newest_slot"])
        self.ask("run", example, "--steps", 2, "--out", "out")
        self.assertIn("no pins", self.ask("start", status=2).stderr)

    def test_a_boot_after_a_kill_starts_the_flashed_image_and_not_the_last_one_run(self):
        self.ask("flash", "net.toml", "--period", "500us")
        self.ask("stop")
        self.run_case("lava-timing")
        self.assertIsNone(self.status()["loaded_slot"])
        self.board.kill()
        self.started(self.stored())
        self.wait_for_step(100)
        self.assertEqual(self.weights(), [[1, 2, 3], [4, 5, 6]])

    def test_a_flash_with_what_was_learnt(self):
        self.check_flash_with_what_was_learnt(self.stored)

    def test_a_watcher_of_a_running_board_sees_whole_steps(self):
        """Every weight grows by 1 in every step, so each must equal the step that it is stamped with."""
        self.write("net.toml", COUNTING)
        self.ask("flash", "net.toml", "--period", "5ms")
        lines = self.ask("synmem", "watch", "c.weights", "--rows", 7, "--count", 4, "--period", "20ms").stdout
        heading, *changes = [line.split(",") for line in lines.splitlines()]
        self.assertEqual(heading, ["step", "post", "pre", "before", "after"])
        self.assertGreaterEqual(len(changes), 40)
        for step, post, _, _, after in changes:
            self.assertEqual((post, after), ("7", step))

    def test_a_kill_in_mid_flash(self):
        self.check_kills_in_mid_flash(self.stored, 700)

    def test_a_noisy_link_gives_exact_results(self):
        for seed, case in enumerate(["lava-learn-readback", "lava-conv-basic", "lava-sigma-delta"]):
            noise = Noise(seed, 3000)
            done = self.run_case(case, device=self.relayed(noise))
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertGreater(noise.faults, 0)

    def test_a_hopeless_link_and_a_silent_board_fail_with_the_cause(self):
        done = self.run_case("lava-timing", "--timeout", 1, device=self.relayed(Noise(0, 10)))
        self.assertEqual(done.returncode, 3, done.stderr)
        self.assertIn("no progress for 1 s", done.stderr)
        self.board.process.send_signal(signal.SIGSTOP)
        self.assertIn("does not answer", self.ask("status", "--timeout", 0.5, status=3).stderr)
        self.board.kill()
        self.assertIn("Connection refused", self.ask("status", status=3).stderr)

    def test_a_run_goes_on_after_its_link_breaks_anywhere(self):
        counter = Tripwire()
        self.run_case("lava-learn-readback", device=self.relayed(counter))
        for point in range(1, counter.count, counter.count // 20):
            done = self.run_case("lava-learn-readback", device=self.relayed(Tripwire(point, lambda: None)))
            self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_board_that_restarts_in_mid_run_is_noticed(self):
        def restart():
            self.board.kill()
            self.started(self.stored(listen=self.board.device))

        self.ask("flash", "net.toml")
        device = self.relayed(Tripwire(1500, restart))
        self.assertIn(
            "restarted", self.ask("run", "--steps", 10**9, "--out", "out", device=device, status=3).stderr
        )
        (listed,) = {
            probe["records"] for probe in json.loads((self.folder / "out/probes.json").read_text())["probes"]
        }
        self.assertGreater(listed, 0)
        self.assertEqual(self.load("out/p.npy"), [[0, 0]] * listed)

    def test_a_second_controller_is_refused_but_may_observe(self):
        self.write("net.toml", LEARNER[: LEARNER.index("[probes")])
        command = [
            PROGRAM,
            "run",
            "net.toml",
            "--steps",
            str(10**13),
            "--out",
            "first",
            "--device",
            self.board.device,
        ]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as first:
            self.addCleanup(first.kill)
            try:
                self.wait_for_step(1)
                for arguments in (
                    ["run", "net.toml", "--steps", 1, "--out", "out"],
                    ["flash", "net.toml"],
                    ["stop"],
                ):
                    self.assertIn("another host controls", self.ask(*arguments, status=3).stderr)
                self.assertEqual(self.weights(), [[1, 2, 3], [4, 5, 6]])
                self.assertIsNone(first.poll())
            finally:
                first.kill()
        self.ask("run", "--steps", 1, "--out", "out")

    def test_hosts_that_come_go_and_stall_leave_nothing_and_hold_up_nobody(self):
        crowd = Crowd(self.board)
        self.addCleanup(crowd.leave)
        crowd.stall()
        for _ in range(20):
            self.assertTrue(crowd.come_and_go())
        self.ask("flash", "net.toml")
        crowd.leave()
        self.assertEqual(crowd.once_settled(), [0, 0])

        crowd.stalled = [crowd.connect() for _ in range(65)]
        self.assertEqual([crowd.is_served(host) for host in crowd.stalled], [True] * 64 + [False])
        crowd.leave()
        self.assertEqual(crowd.once_settled(), [0, 0])

    def test_a_store_that_fills_keeps_the_image_that_boots(self):
        self.ask("flash", "net.toml")
        resource.prlimit(self.board.process.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        self.write("net.toml", LEARNER.replace("6]]", "7]]"))
        self.assertIn("cannot be written", self.ask("flash", "net.toml", status=3).stderr)
        self.board.kill()
        self.started(self.stored())
        self.assertEqual(self.weights(), [[1, 2, 3], [4, 5, 6]])

    def test_wrong_images_and_requests_are_refused_and_the_board_goes_on(self):
        self.assert_refused(partial(self.ask, "run", "--steps", 1, "--out", "out"), "holds no image")
        self.assert_refused(partial(self.ask, "start"), "holds no image")
        self.ask("flash", "net.toml")
        self.call("compile", "net.toml", "--board", "loihi-like", "-o", "other.img")
        self.write("corrupt.img", (self.folder / "other.img").read_bytes()[:-8])
        self.write("w.csv", "1,2,3\n4,5,600\n")
        self.assert_refused(
            partial(self.ask, "flash", "other.img"), "other.img", "'loihi-like'", "'emulator'"
        )
        self.assert_refused(
            partial(self.ask, "run", "other.img", "--steps", 1, "--out", "out"), "'loihi-like'"
        )
        self.assert_refused(partial(self.ask, "flash", "corrupt.img"), "corrupt.img", "damaged")
        self.assert_refused(
            partial(self.ask, "synmem", "get", "c.weight", "-o", "w.npy"), "did you mean 'weights'"
        )
        self.assert_refused(
            partial(self.ask, "synmem", "set", "c.weights", "w.csv"), "w.csv", "600", "0..255"
        )
        self.assert_refused(partial(self.ask, "start", "--period", "5"), "--period", "unit")
        self.assert_refused(partial(self.ask, "status", device="ref"), "emulator")
        self.assert_refused(partial(self.ask, "status", device="tcp://127.0.0.1"), "HOST:PORT")
        for baud in (0, 2**32):
            self.assert_refused(partial(self.ask, "status", device=f"serial:absent@{baud}"), "PATH@BAUD")
        with socket.create_connection(("127.0.0.1", int(self.board.device.rsplit(":", 1)[1]))) as stranger:
            stranger.sendall(b"GET / HTTP/1.1\r\n\r\n" * 1000)
            self.assertEqual(self.weights(), [[1, 2, 3], [4, 5, 6]])

    def test_a_key_is_needed_beyond_loopback_and_must_match(self):
        def refusal(*options):
            done = subprocess.run(
                [PROGRAM.parent / "ranvier-board", *options],
                cwd=self.folder,
                capture_output=True,
                text=True,
                timeout=30,
                check=False,
            )
            self.assertEqual(done.returncode, 2)
            return done.stderr

        for name, key in {
            "key": secrets.token_hex(32) + "\n",
            "wrong": secrets.token_hex(32),
            "short": "secret",
        }.items():
            self.write(name, key)
        self.assertIn("needs --key", refusal("--listen", "tcp://0.0.0.0:0"))
        self.assertIn("needs 32", refusal("--listen", "tcp://127.0.0.1:0", "--key", "short"))
        self.assertIn("another ranvier-board", refusal("--listen", "tcp://127.0.0.1:0", "--store", "store"))
        self.assertIn("no key", self.ask("status", "--key", "key", "--timeout", 1, status=3).stderr)

        self.started(daemon("--engine", "ref", "--key", self.folder / "key"))
        self.assert_refused(partial(self.ask, "status"), "needs its key")
        self.assert_refused(partial(self.ask, "status", "--key", "wrong"), "does not have this key")
        overheard = bytearray()
        device = self.relayed(lambda data, _: overheard.extend(data) or data)
        self.assertIn(
            "in RAM", self.ask("flash", "net.toml", device=device, env={"RANVIER_KEY_FILE": "key"}).stderr
        )
        self.assertGreater(len(overheard), 1000)
        self.assertNotIn(b"graded_vec", overheard)
        self.assertEqual(self.run_case("lava-learn-wide-1025", "--key", self.folder / "key").returncode, 0)


if __name__ == "__main__":
    unittest.main()
