"""Runs the manual's notebooks in a kernel of this Python, and checks what they print.

Each is left with its outputs in out/notebooks, from where the site takes it.
"""

import importlib.util
import re
import sys
import tempfile
import unittest

from program import ROOT

NEEDS = {"Own": ["pandas"], "PyTorch": ["snntorch"], "PyNN": ["pyNN"]}


class Notebook(unittest.TestCase):
    def run_notebook(self, name, pictures, warnings="$^"):
        """Returns what it has printed."""
        import nbclient
        import nbformat

        notebook = nbformat.read(ROOT / f"docs/notebooks/{name}.ipynb", 4)
        with tempfile.TemporaryDirectory() as folder:
            nbclient.execute(notebook, cwd=folder, timeout=900, record_timing=False)
        (ROOT / "out/notebooks").mkdir(parents=True, exist_ok=True)
        nbformat.write(notebook, ROOT / f"out/notebooks/{name}.ipynb")
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        logged = "".join(output.text for output in outputs if output.get("name") == "stderr")
        self.assertEqual([line for line in logged.splitlines() if not re.search(warnings, line)], [])
        self.shown = [output.get("data", {}) for output in outputs]
        self.assertEqual(sum("image/png" in data for data in self.shown), pictures)
        return "".join(output.get("text", "") for output in outputs)

    def numbers(self, pattern, printed):
        self.assertRegex(printed, pattern)
        return [float(number) for number in re.search(pattern, printed).groups()]


class Own(Notebook):
    def test_a_first_network(self):
        printed = self.run_notebook("first-network", pictures=4)
        (rate,) = self.numbers(r"([\d.]+) Hz on average; v is in mV, up to 500.0 ms", printed)
        self.assertTrue(2 < rate < 50, rate)

    def test_a_rule_of_ones_own(self):
        printed = self.run_notebook("own-rule", pictures=3)
        ring, others = self.numbers(r"ring ([\d.]+) mV, from elsewhere ([\d.]+) mV", printed)
        self.assertGreater(ring, 5 * others)
        self.assertRegex(printed, r"is (\[.*\]), and get gives \1\nunchanged: True")
        self.assertEqual(sum(data.get("text/html", "").startswith("<iframe") for data in self.shown), 1)


class PyTorch(Notebook):
    def test_from_pytorch_to_a_board(self):
        printed = self.run_notebook(
            "pytorch-to-board", pictures=1, warnings="share the highest score|store is in RAM"
        )
        trained, on_board = self.numbers(
            r"(?s)PyTorch gets (\d+) of 297.*board gets (\d+) right. Same scores: True", printed
        )
        self.assertGreater(trained, 255)
        self.assertAlmostEqual(on_board, trained, delta=3)


class PyNN(Notebook):
    def test_a_script_moved_over(self):
        printed = self.run_notebook("pynn-script", pictures=2)
        noise, volleys = self.numbers(r"from_noise: ([\d.]+) nS\nfrom_volleys: ([\d.]+) nS", printed)
        self.assertGreater(volleys, 1.5 * noise)


if __name__ == "__main__":
    if not all(
        map(importlib.util.find_spec, ["ipykernel", "nbclient", "ranvier", *NEEDS[sys.argv[1].split(".")[0]]])
    ):
        sys.exit(77)
    unittest.main()
