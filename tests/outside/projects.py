"""Plugins and drivers built outside the tree, against an installation that has been moved."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from program import PROGRAM, ROOT
from rigs import FIRMWARE, qemu

BUILD = PROGRAM.parents[1]
needs_firmware = unittest.skipUnless(FIRMWARE.exists() and shutil.which("qemu-system-arm"), "no firmware")


class Installed(unittest.TestCase):
    """Commands find only the Ranvier under `prefix`."""

    @classmethod
    def setUpClass(cls):
        cls.top = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.prefix = cls.top / "a b"
        cls.install()

    @classmethod
    def install(cls):
        subprocess.run(
            ["cmake", "--install", BUILD, "--prefix", cls.top / "first"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        (cls.top / "first").rename(cls.prefix)

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=self.top))

    def shell(self, script, **variables):
        environment = {**os.environ, "PATH": f"{self.prefix}/bin:{os.environ['PATH']}", **variables}
        done = subprocess.run(
            ["bash", "-euc", script], cwd=self.folder, env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def started_board(self):
        board = qemu("mps2-an500", self.folder / "store")
        self.addCleanup(board.kill)
        return board.device


class Package(Installed):
    @classmethod
    def install(cls):
        packing = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.top]
        subprocess.run(packing, check=True, stdout=subprocess.DEVNULL)
        (cls.deb,) = cls.top.glob("ranvier_*.deb")
        subprocess.run(["dpkg-deb", "--extract", cls.deb, cls.top / "root"], check=True)
        (cls.top / "root/usr").rename(cls.prefix)

    def test_it_runs_clp_from_its_own_files(self):
        script = """
            example="$prefix/share/ranvier/examples/clp"
            "$python" "$example/write_inputs.py" .
            ranvier run "$example/network.toml" --steps 6010 --device cpu --out out \\
              --input pixels=pixels.npy --input label=label.npy
            ranvier plugins; ldd "$prefix/lib/ranvier/ranvier"
        """
        said = self.shell(script, prefix=str(self.prefix), python=sys.executable)
        self.assertIn("allocator.used = 111", said)
        self.assertNotIn(str(BUILD), said)
        self.assertNotIn(str(ROOT), (self.prefix / "lib/ranvier/cmake/ranvier-config.cmake").read_text())

    @needs_firmware
    def test_it_holds_the_firmware_that_users_program(self):
        for name in ("nucleo-f446re.bin", "stm32f405.bin"):
            packed = (self.prefix / "lib/ranvier/firmware" / name).read_bytes()
            self.assertEqual(packed, (BUILD / "bin/firmware" / name).read_bytes())

    def test_it_needs_no_gpu_software(self):
        needs = self.shell(f"dpkg-deb --field {self.deb} Depends")
        self.assertIn("libspdlog", needs)
        self.assertNotRegex(needs, "cuda|nvidia|nvrtc")

    def test_bash_completes_commands_options_and_devices(self):
        script = """
            source "$prefix/share/bash-completion/completions/ranvier"
            offer() { COMP_WORDS=(ranvier "$@"); COMP_CWORD=$#; _ranvier ranvier; echo "${COMPREPLY[*]}"; }
            offer plu; offer plugin ''; offer synmem get --r; offer run --device c; offer run net
        """
        offers = ["plugin plugins", "check microcode new trace", "--resume --rows", "cpu cuda", ""]
        self.assertEqual(self.shell(script, prefix=str(self.prefix)).splitlines(), offers)


class Templates(Installed):
    def test_each_new_project_passes_its_tests(self):
        for kind in ("connection", "neuron", "operator"):
            script = f"ranvier plugin new {kind} my-{kind} {kind} && cd {kind}\n"
            readme = self.shell(script + "cat README.md")
            said = self.shell(
                f"cd {kind}\n" + re.search(r"```sh\n(.*?)```", readme, re.S)[1].replace("&&", ";")
            )
            self.assertIn("0 tests failed out of 2", said)


class Projects(Installed):
    def test_the_example_driver_as_the_manual_builds_it(self):
        page = (ROOT / "docs/contributing/writing-a-driver.md").read_text()
        script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
        said = self.shell(script, prefix=str(self.prefix), CFLAGS="-std=c11 -pedantic -Wall -Wextra -Werror")
        self.assertEqual(said.count(" values in "), len(list((ROOT / "tests/conformance").iterdir())))
        for block in re.findall(r"```text\n(.*?)```", page, re.S):
            self.assertIn(block, said)
        self.assertNotIn(str(ROOT), (self.folder / "tiny/build/CMakeCache.txt").read_text())

    @needs_firmware
    def test_the_tutorial_as_it_is_printed(self):
        script = ""
        for language, block in re.findall(
            r"```(\w+)\n(.*?)```", (ROOT / "docs/guides/plugins.md").read_text(), re.S
        ):
            file = {"cpp": "tagged.cpp", "toml": "network.toml"}.get(language)
            script += f"cat > {file} <<'END'\n{block}END\n" if file else block.replace("&&", ";")
        said = self.shell(script, BOARD=self.started_board())
        self.assertRegex(said, r"store_field tag, %\d+ +[1-9]")
        before, after = re.findall(r"^(\d+),(\d+)$", said, re.M)
        self.assertEqual((before, after[1]), (("20", "20"), "20"))
        self.assertGreater(int(after[0]), 40)

    @needs_firmware
    def test_a_plugin_like_dense_runs_on_a_board_started_before_it_was_built(self):
        board = self.started_board()
        script = """
            cmake -S "$root/tests/outside/matrix" -B build -DCMAKE_PREFIX_PATH="$prefix"
            cmake --build build
            ranvier plugin check build/matrix.so --device $board --steps 40
        """
        said = self.shell(script, root=str(ROOT), prefix=str(self.prefix), board=board)
        self.assertRegex(said, r"ok +serial:\S+ the same [1-9]")


if __name__ == "__main__":
    wanted = sys.argv[1] != "Package" or shutil.which("dpkg-shlibdeps")
    result = unittest.main(exit=False).result if wanted else None
    sys.exit(77 if result is None else 1 if not result.wasSuccessful() else 77 if result.skipped else 0)
