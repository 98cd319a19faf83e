"""The manual's commands run as they are printed, and what it names exists."""

import json
import os
import re
import shutil
import subprocess
import sys
import unittest

import numpy as np
import signatures
from program import PROGRAM, ROOT, commands
from rigs import FIRMWARE, OnBoard, daemon, qemu

PAGES = {path: path.read_text() for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]}
NOTEBOOKS = {path: json.loads(path.read_text())["cells"] for path in ROOT.glob("docs/notebooks/*.ipynb")}


def listings(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[ROOT / page], re.S | re.M)


def blocks(page, language):
    return [text for kind, text in listings(page) if kind == language]


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


class Names(unittest.TestCase):
    def test_links_lead_somewhere(self):
        in_notebooks = {
            path: "".join(
                line for cell in cells if cell["cell_type"] == "markdown" for line in cell["source"]
            )
            for path, cells in NOTEBOOKS.items()
        }
        for page, text in (PAGES | in_notebooks).items():
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
            for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
                target = (page.parent / file).resolve() if file else page
                self.assertTrue(target.exists(), f"{page.name}: {file}")
                self.assertTrue(
                    not anchor or anchor in anchors(PAGES[target]), f"{page.name}: {file}#{anchor}"
                )

    def test_the_index_lists_every_page(self):
        docs = ROOT / "docs"
        listed = re.findall(r"^\| \[.*?\]\((\S+)\)", PAGES[docs / "README.md"], re.M)
        pages = [str(page.relative_to(docs)) for page in PAGES | NOTEBOOKS if page.name != "README.md"]
        self.assertCountEqual(listed, pages)

    def test_notebooks_have_no_outputs(self):
        for path, cells in NOTEBOOKS.items():
            self.assertFalse(any(cell.get("outputs") or cell.get("execution_count") for cell in cells), path)

    def test_the_signatures_are_those_of_the_source(self):
        for page, text in signatures.pages().items():
            self.assertTrue(PAGES[page] == text, f"{page.name} is out of date: run tests/tree/signatures.py")

    def test_signatures_leave_out_bodies_and_what_is_private(self):
        header = """
class Cell {
 public:
  // Its "{" is no body.
  [[nodiscard]] int v(Pair p = {1, 2}) const { return v_; }
  explicit Cell(int v) : v_{v} {}
  int rest{0};  // in mV; so

  // For the runtime's own use.
  void fetch();

 private:
  int v_;
};
namespace internal {
void help();
}  // namespace internal
"""
        kept = """
class Cell {
 public:
  // Its "{" is no body.
  int v(Pair p = {1, 2}) const;
  explicit Cell(int v);
  int rest{0};  // in mV; so
};"""
        self.assertEqual(signatures.public_part(header), kept)

    def test_each_page_links_the_terms_that_it_uses(self):
        for page, text in PAGES.items():
            if page.name in ("README.md", "overview.md", "glossary.md") or "signatures" in page.name:
                continue
            prose = re.sub(r"```.*?```|`.*?`|^#.*?$", "", text, flags=re.S | re.M)
            for term in ("DA", "SynMem", "lane"):
                if re.search(rf"\b{term}s?\b", prose):
                    self.assertTrue(f"glossary.md#{term.lower()})" in prose, f"{page.name}: link {term}")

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


class OnFirstNetwork(OnBoard):
    """Runs a page in a folder that holds the README's network. `self.board` stands in for any board."""

    def setUp(self):
        super().setUp()
        self.write("net.toml", blocks("README.md", "toml")[0])
        (self.folder / "build").symlink_to(PROGRAM.parents[1])
        self.started(self.new_board())

    def new_board(self):
        return daemon("--engine", "ref")

    def shell(self, script):
        script = re.sub(r"--device (usb|serial:\S+)", f"--device {self.board.device}", script)
        environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(["bash", "-euc", script], cwd=self.folder, env=environment, **options)
        self.assertEqual(done.returncode, 0, done.stdout)
        return done.stdout

    def follow(self, page):
        """Does as a reader would. A console block must print what it shows, a text block must be part of what
        the commands before it printed, and a comment after a print in Python must end in its output."""
        said = ""
        for language, text in listings(page):
            if language == "toml":
                self.write("net.toml", (self.folder / "net.toml").read_text() + text)
            elif language == "sh":
                said = self.shell(text)
            elif language == "text":
                self.assertIn(text.strip(), said)
            elif language == "console":
                script = "".join(re.findall(r"^\$ (.*\n)", text, re.M))
                self.assertEqual(self.shell(script), re.sub(r"^\$ .*\n", "", text, flags=re.M))
            else:
                self.assertEqual(language, "python")
                printed = self.shell(f"'{sys.executable}' - <<'END'\n{text}END").splitlines()
                self.assertEqual(printed, re.findall(r"^print.*  # (?:.*: )?(.*)", text, re.M))

    def follow_the_first_pages(self):
        self.follow("docs/getting-started/first-network.md")
        self.follow("docs/getting-started/first-board.md")
        self.assertGreater(self.status()["steps_done"], 60)


class Commands(OnFirstNetwork):
    def test_the_readme(self):
        self.shell("".join(block for block in blocks("README.md", "sh") if "./dev" not in block))
        self.assertEqual(self.load("w.npy"), [[20, 0], [0, 30], [30, 30]])
        self.assertEqual(self.load("board/v.npy"), self.load("out/v.npy"))
        # In step 2, v moves from rest toward rest plus the weights of channel 0.
        millivolts = -65 - np.expm1(-1 / 20) * np.array([20, 0, 30])
        np.testing.assert_allclose(np.array(self.load("out/v.npy")[1]) / 65536, millivolts, atol=2 / 65536)

    def test_getting_started(self):
        self.follow_the_first_pages()

    def test_coming_from_lava(self):
        self.write("net.toml", blocks("docs/getting-started/coming-from.md", "toml")[0])
        self.write("x.csv", "1,0\n1,1\n0,1\n")
        self.run_network("--input", "x=x.csv")
        self.assertEqual(self.load("out/v.npy")[1], [256, 0, 384])

    def test_finding_an_overflow(self):
        self.write("x.csv", "1,0\n1,1\n0,1\n")
        self.follow("docs/concepts/fixed-point.md")

    def test_the_cpp_examples_compile(self):
        for page, folders in (("api", ["api"]), ("sdk", ["sdk", "abi"])):
            self.write("main.cpp", blocks(f"docs/reference/{page}.md", "cpp")[0])
            includes = " ".join(f"-I '{ROOT}/runtime/{folder}'" for folder in folders)
            self.shell(f"c++ -std=c++20 -fsyntax-only {includes} main.cpp")

    def test_checkpoints(self):
        for name in ("train", "test"):
            np.save(self.folder / f"{name}.npy", np.eye(2))
        self.ask("run", "net.toml", "--steps", 7, "--out", "out")
        said = self.shell("".join(blocks("docs/guides/checkpoints.md", "sh")))
        self.assertIn("5000 steps after step 100000", said)
        self.assertIn("with its state after step 7", said)

    def test_state(self):
        self.ask("run", "net.toml", "--steps", 5200, "--out", "out")
        self.follow("docs/guides/state.md")

    def test_the_fragments_of_networks_compile(self):
        self.write("w.npy", "1,2\n3,4\n5,6\n")
        start = blocks("README.md", "toml")[0] + "[inputs.bits]\nshape = [1024]\n"
        for page in ("guides/learning", "guides/pooler", "reference/operators", "reference/wiring"):
            fragment = blocks(f"docs/{page}.md", "toml")[0]
            self.write("net.toml", ("format = 2\n" if "[inputs" in fragment else start) + fragment)
            self.run_network()


class OnFirmware(OnFirstNetwork):
    def new_board(self):
        return qemu("mps2-an500")

    def test_getting_started(self):
        self.follow_the_first_pages()


class OnRanks(OnFirstNetwork):
    def test_the_page(self):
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
    if "OnFirmware" in sys.argv and not (FIRMWARE.exists() and shutil.which("qemu-system-arm")):
        sys.exit(77)
    if "OnRanks.test_the_page" in sys.argv and not shutil.which("mpirun"):
        sys.exit(77)
    unittest.main()
