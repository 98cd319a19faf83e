"""Runs the cores' tests on their synthesised netlist, since synthesis has been seen to change a product."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from tools import HERE, ROOT, YOSYS, copy_sources, main, run

CASES = "mixed connections*,each arithmetic opcode*"
RAM_PORTS = ("CLKA", "CEA", "CEB", "WEA", "WEB", "ADA", "ADB", "DIA", "DIB", "DOA", "DOB")
MODELS = {
    "MULT18X18D": ("multiplier", ("A", "B", "SIGNEDA", "SIGNEDB", "P")),
    "DP16KD": ("block_ram", RAM_PORTS),
}


def use_model(cell):
    """Gathers pins such as A0 to A17 into one port."""
    if cell["type"] == "DP16KD":
        modes = cell["parameters"]
        assert modes["DATA_WIDTH_A"] == modes["DATA_WIDTH_B"] and modes["REGMODE_B"] == "NOREG", modes
        cell["parameters"] = {"WIDTH": modes["DATA_WIDTH_A"]}
    else:
        assert not cell["parameters"], cell["parameters"]
    cell["type"], ports = MODELS[cell["type"]]
    pins = cell["connections"]
    cell["connections"] = {
        port: [bit for pin in (port, *(f"{port}{i}" for i in range(36))) for bit in pins.get(pin, [])]
        for port in ports
    }
    del cell["port_directions"]


def build_module(folder):
    sources = " ".join(copy_sources(folder))
    script = f"read_slang -j 1 {sources} --top ranvier_cores; synth_ecp5 -nowidelut -json cores.json"
    run(folder, YOSYS, "-q", "-p", script)
    top = json.loads((folder / "cores.json").read_text())["modules"]["ranvier_cores"]
    for cell in top["cells"].values():
        if cell["type"] in MODELS:
            use_model(cell)
    # Without their names the wires are single bits, which Verilator orders with ease.
    top["netnames"] = {}
    top["cells"] = {
        f"c{i}": cell for i, cell in enumerate(top["cells"].values()) if cell["type"] != "$scopeinfo"
    }
    (folder / "netlist.json").write_text(json.dumps({"modules": {"ranvier_cores": top}}))
    run(folder, YOSYS, "-q", "-p", "read_json netlist.json; write_verilog -noattr netlist.v")
    includes = " ".join(f"-I{ROOT / each}" for each in ("tests", "boards", "runtime", "runtime/abi"))
    verilator = (
        "verilator --cc --exe --build -j 2 --top-module ranvier_cores -Wno-lint -Wno-style --inline-mult 0"
    )
    run(
        folder,
        *verilator.split(),
        *("--output-split-cfuncs", "2000", "-MAKEFLAGS", "OPT_FAST=-O0", "-o", "cores.so"),
        *("-CFLAGS", f"-std=c++20 -fPIC {includes}", "-LDFLAGS", "-shared"),
        *(HERE / "ecp5_cells.sv", "netlist.v", HERE / "simulated_cores.cpp"),
    )
    return folder / "obj_dir/cores.so"


class Netlist(unittest.TestCase):
    def test_it_has_the_bits_of_ref(self):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["RANVIER_TEST_CORES"] = str(build_module(Path(folder)))
            tests = Path(os.environ["RANVIER"]).with_name("ranvier-tests")
            self.assertIn(" 2 passed", run(ROOT, tests, "--test-suite=ulx3s_cores", f"--test-case={CASES}"))


if __name__ == "__main__":
    main(YOSYS, "verilator")
