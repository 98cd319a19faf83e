"""The manual's commands run as they are printed, and what it names exists."""

import os
import re
import shutil
import subprocess
import sys
import unittest

import numpy as np
from program import PROGRAM, ROOT, commands
from rigs import OnBoard, daemon

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[ROOT / page], re.S | re.M)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class Names(unittest.TestCase):
    def test_links_lead_somewhere(self):
        for page, text in PAGES.items():
            prose = re.sub(r"```.*?```", "", text, flags=re.S)
            for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
                target = (page.parent / file).resolve() if file else page
                self.assertTrue(target.exists(), f"{page.name}: {file}")
                self.assertTrue(
                    not anchor or anchor in anchors(PAGES[target]), f"{page.name}: {file}#{anchor}"
                )

    def test_the_index_lists_every_page(self):
        docs = ROOT / "docs"
        listed = re.findall(r"^\| \[.*?\]\((\S+)\)", PAGES[docs / "README.md"], re.M)
        pages = [str(page.relative_to(docs)) for page in PAGES if page.name != "README.md"]
        self.assertCountEqual(listed, pages)

    def test_files_of_the_tree_exist(self):
        tops = "boards|drivers|examples|host-tools|kernels|plugins|runtime|tests"
        for page, text in PAGES.items():
            for path in re.findall(rf"(?<![\w/.-])(?:{tops})/[\w/.-]*[a-z0-9](?![\w*-])", text):
                is_placeholder = "NAME" in path
                self.assertTrue(is_placeholder or (ROOT / path).exists(), f"{page.name}: {path}")

    def test_options_exist_and_none_is_left_out(self):
        known = commands()
        manual = "\n".join(PAGES.values())
        for line in re.findall(r"ranvier ((?:[^`\n]|\\\n|\n {8,}(?=\[))*)", manual):
            for call in line.split("ranvier "):
                command = max(
                    (name for name in known if f"{call} ".startswith(f"{name} ")), key=len, default=""
                )
                options = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", call.split("#")[0]))
                self.assertEqual(options - known[command] - known[""] if command else set(), set(), call)
        for command, options in known.items():
            unnamed = {option for option in options if option.startswith("--") and option not in manual}
            self.assertEqual(unnamed, set(), command)


class Commands(OnBoard):
    """Each page's commands, on the README's network. A daemon stands in for the board that they name."""

    def setUp(self):
        super().setUp()
        self.write("net.toml", blocks("README.md", "toml")[0])
        (self.folder / "build").symlink_to(PROGRAM.parents[1])
        self.started(daemon("--engine", "ref"))

    def shell(self, script):
        script = re.sub(r"--device (usb|serial:\S+)", f"--device {self.board.device}", script)
        environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["bash", "-euc", script], cwd=self.folder, env=environment, **options)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def test_the_readme(self):
        self.shell("".join(block for block in blocks("README.md", "sh") if "./dev" not in block))
        self.assertEqual(self.load("w.npy"), [[4, 0], [0, 8], [6, 6]])
        self.assertEqual(self.load("out/v.npy")[1], [256, 0, 384])

    def test_checkpoints(self):
        for name in ("train", "test"):
            np.save(self.folder / f"{name}.npy", np.eye(2))
        self.ask("run", "net.toml", "--steps", 7, "--out", "out")
        said = self.shell("".join(blocks("docs/guides/checkpoints.md", "sh")))
        self.assertIn("5000 steps after step 100000", said)
        self.assertIn("with its state after step 7", said)

    def test_state(self):
        (session,) = blocks("docs/guides/state.md", "console")
        self.ask("run", "net.toml", "--steps", 5200, "--out", "out")
        script = "".join(re.findall(r"^\$ (.*\n)", session, re.M))
        self.assertEqual(self.shell(script), re.sub(r"^\$ .*\n", "", session, flags=re.M))

    def test_the_fragments_of_networks_compile(self):
        self.write("w.npy", "1,2\n3,4\n5,6\n")
        start = blocks("README.md", "toml")[0] + "[inputs.bits]\nshape = [1024]\n"
        for page in ("guides/learning", "guides/pooler", "reference/operators"):
            fragment = blocks(f"docs/{page}.md", "toml")[0]
            self.write("net.toml", ("format = 2\n" if "[inputs" in fragment else start) + fragment)
            self.run_network()


class OnRanks(Commands):
    def test_the_page(self):
        if not (PROGRAM.parent / "drivers/mpi.so").exists() or not shutil.which("mpirun"):
            sys.exit(77)
        rows = np.random.default_rng(1).integers(2, size=(2000, 2))
        np.savetxt(self.folder / "x.csv", rows, "%d", ",", header="a,b", comments="")
        script = f'mpirun() {{ "{ROOT}/tests/ranks/mpirun" "$@"; }}; SLURM_NTASKS=3\n'
        said = self.shell(script + "".join(blocks("docs/guides/mpi.md", "sh")))
        self.assertRegex(said, r"(?s)steps on mpi:cpu.*steps after step 1000 on mpi:cpu")
        self.call(
            "run", "net.toml", "--steps", 2000, "--input", "x=x.csv", "--device", "ref", "--out", "whole"
        )
        self.assertEqual(self.load("out/v.npy"), self.load("whole/v.npy"))


if __name__ == "__main__":
    unittest.main()
