"""Times cobahh with four forms of its neuron, in turns. Takes a device; default cpu.

It leaves their images in out/cobahh, so that `ranvier bench` can time them on a machine without Python.
"""

import json
import runpy
import subprocess
import sys
from pathlib import Path
from statistics import median

import numpy as np

import ranvier

ROOT = Path(__file__).resolve().parents[2]
OUT = ROOT / "out/cobahh"
DEVICE = sys.argv[1] if len(sys.argv) > 1 else "cpu"


def cobahh(model, start_keys, connection, unit):
    net, random = ranvier.Network(seed=1), np.random.default_rng(1)
    for name, size in ("exc", 3200), ("inh", 800):
        starts = random.normal([-65, 40, 200], [5, 15, 120], (size, 3)).T
        net.add_population(name, model, size, **dict(zip(start_keys, starts, strict=True)))
        net.add_probe(name, f"{name}.spikes", format="events")
        for source, dendrite, weight in ("exc", "excitation", 6), ("inh", "inhibition", 67):
            to = f"{name}.{dendrite}"
            net.connect(f"{source}_{name}", connection, source, to, probability=0.02, weights=weight * unit)
    return net


subprocess.check_output(["cmake", "--build", ROOT / "build", "--target", "plugin_benchmark_neurons"])
in_python = runpy.run_path(ROOT / "examples/python/hodgkin_huxley.py")["HodgkinHuxley"]
networks = {
    "fixed": cobahh("traub", ("v_start", "ge_start", "gi_start"), "random", 1 << 16),
    "built-in": ROOT / "examples/benchmarks/cobahh.toml",
    "cpp": cobahh("twin", ("v", "ge", "gi"), "static_synapse", 1),
    "python": cobahh(in_python, ("v", "ge", "gi"), "static_synapse", 1),
}
OUT.mkdir(parents=True, exist_ok=True)
for name, network in networks.items():
    ranvier.compile(network, plugin_path=[ROOT / "build/benchmark-plugins"]).save(OUT / f"{name}.image")
found = {name: [] for name in networks}
for name in list(found) * 5:
    command = [ROOT / "build/bin/ranvier", "bench", OUT / f"{name}.image", "--steps", "2000", "--json"]
    found[name].append(json.loads(subprocess.check_output([*command, "--device", DEVICE])))
for name, runs in found.items():
    time, spikes = (median(run[key] for run in runs) for key in ("us_per_step", "spikes_per_neuron_step"))
    print(f"{name}: {time:.2f} us a step, {spikes * 1e4:.1f} Hz")
