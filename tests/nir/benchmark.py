"""Times the N-MNIST network in Ranvier and in PyTorch, one sample at a time.

benchmark.py RANVIER MODELS [cpu|cuda], where MODELS holds cnn_sinabs.nir and samples/nmnist.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import torch
from torch.nn import functional

ROWS, REPEATS = 300, 5


def frames_of(file):
    x, y, high, middle, low = np.fromfile(file, np.uint8).reshape(-1, 5).astype(int).T
    row = ((high & 127) << 16 | middle << 8 | low) // 1000
    frames = np.zeros((ROWS, 2, 34, 34), np.float32)
    np.add.at(frames, tuple(index[row < ROWS] for index in (row, high >> 7, y, x)), 1)
    return torch.from_numpy(frames)


def stateless(node, device):
    """The function of a node, or None for a neuron."""
    kind = node["type"][()].decode()
    weight, bias = (
        torch.tensor(node[key][()]).to(device) if key in node else None for key in ("weight", "bias")
    )
    stride, padding = (np.ravel(node[key]).tolist() if key in node else None for key in ("stride", "padding"))
    return {
        "Conv2d": lambda x: functional.conv2d(x, weight, bias, stride, padding),
        "SumPool2d": lambda x: functional.avg_pool2d(x, stride, divisor_override=1),
        "Flatten": lambda x: x.flatten(1),
        "Affine": lambda x: functional.linear(x, weight, bias),
        "IF": None,
    }[kind]


def fire(v, x):
    spikes = v.add_(x) > 1
    v.masked_fill_(spikes, 0)
    return spikes


def step_by_step(layers, frames):
    """As snnTorch and Norse run a network."""
    state, counts = {}, 0
    for x in frames[:, None]:
        for i, layer in enumerate(layers):
            if layer is None and i not in state:
                state[i] = torch.zeros_like(x)
            x = layer(x) if layer else fire(state[i], x).float()
        counts = counts + x
    return int(counts.argmax())


def layer_by_layer(layers, x):
    """As Sinabs does, with time as the batch of each stateless layer."""
    for layer in layers:
        v = torch.zeros_like(x[0])
        x = layer(x) if layer else torch.stack([fire(v, row) for row in x]).float()
    return int(x.sum(dim=0).argmax())


def time_torch(run, layers, samples):
    run(layers, samples[0])
    start = time.perf_counter()
    answers = [run(layers, frames) for frames in samples]
    return time.perf_counter() - start, answers


def time_ranvier(command):
    result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return result["seconds"], result["answers"]


def main(program, models, device="cpu"):
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    model, recordings = Path(models) / "cnn_sinabs.nir", Path(models) / "samples/nmnist"
    with h5py.File(model) as file:
        nodes = file["node/nodes"]
        layers = [stateless(nodes[name], device) for name in sorted(filter(str.isdigit, nodes), key=int)]
    samples = [frames_of(file).to(device) for file in sorted(recordings.glob("*.bin"))]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [program, "import", model, "--dt", "1", "--reset", "zero", "--out", folder],
            capture_output=True,
            check=True,
        )
        command = [program, "evaluate", folder, "--samples", recordings, "--rows", str(ROWS), "--json"]
        command.append("--no-activity")  # PyTorch counts no spikes either
        rivals = {
            "Ranvier": lambda: time_ranvier([*command, "--device", device, "--threads", "1"]),
            "PyTorch, step by step": lambda: time_torch(step_by_step, layers, samples),
            "PyTorch, layer by layer": lambda: time_torch(layer_by_layer, layers, samples),
        }
        rounds = [{name: run() for name, run in rivals.items()} for _ in range(REPEATS)]
    own = statistics.median(results["Ranvier"][0] for results in rounds)
    print(f"{len(samples)} samples on {device}, torch {torch.__version__}, median of {REPEATS}")
    for name in rivals:
        seconds = statistics.median(results[name][0] for results in rounds)
        same = np.equal(rounds[0][name][1], rounds[0]["Ranvier"][1]).sum()
        print(f"{name}: {seconds:.3f} s, {seconds / own:.1f} times Ranvier's, {same} answers the same")


if __name__ == "__main__":
    main(*sys.argv[1:])
