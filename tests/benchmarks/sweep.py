#!/usr/bin/env python3
"""Looks for cliffs, where a slightly different network takes over twice as long.

    tests/benchmarks/sweep.py cuda [sparse] [conv.channels] ...

Each kind of network has a usual shape, of which one number varies at a time. Between two neighbours whose
times differ by more than a factor of 2, a value in the middle is tried, until they are within 10%.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np

RANVIER = os.environ.get("RANVIER", "build/bin/ranvier")
QUIET = 'model = "delta_lif", leak = 0.25, threshold = 100_000_000, v_high = 0'


def sparse(_folder, size, fan_out, rate, populations, delay):
    """Even populations are sources, and each feeds every odd one. A lone population feeds itself."""
    each = size // populations
    sources = range(0, populations, 2)
    targets = range(1, populations, 2) or [0]
    for i in range(populations):
        model = '"cuba_lif", rest = -49' if i in targets else f'"poisson", probability = {rate}'
        yield f"populations.p{i} = {{ model = {model}, shape = [{each}] }}"
        yield f'probes.p{i} = {{ target = "p{i}.spikes", format = "events" }}'
    chance = fan_out / (each * len(targets))
    for i in sources:
        for j in targets:
            yield (
                f'connections.c{i}_{j} = {{ type = "random", from = "p{i}", to = "p{j}.inhibition", '
                f"weights = -100, probability = {chance:.12f}, delays = [0, {delay - 1}] }}"
            )


def layer(folder, sources, targets, rate, weights, keys):
    np.save(folder / "w.npy", np.random.default_rng(1).integers(-100, 100, weights, np.int16))
    yield f'populations.a = {{ model = "poisson", shape = {sources}, probability = {rate} }}'
    yield f"populations.b = {{ {QUIET}, shape = {targets} }}"
    yield f'connections.c = {{ from = "a", to = "b", weights = "w.npy", {keys} }}'


def conv(folder, channels, side, taps, rate):
    shape = [channels, side, side]
    return layer(
        folder,
        shape,
        [channels, side + 1 - taps % 2, side + 1 - taps % 2],
        rate,
        (channels, channels, taps, taps),
        f'type = "conv2d", padding = {taps // 2}',
    )


def dense(folder, size, rate):
    return layer(folder, [size], [size], rate, (size, size), 'type = "linear"')


def learning(_folder, size, fan_out, rate):
    """Each neuron fires about as often as a source does."""
    yield f'populations.a = {{ model = "poisson", shape = [{size}], probability = {rate} }}'
    keys = f"leak = 0, threshold = {16384 * fan_out}, v_high = {16384 * fan_out}"
    yield f'populations.b = {{ model = "delta_lif", shape = [{size}], {keys} }}'
    yield (
        'connections.c = { type = "stdp", from = "a", to = "b", weights = [0, 32768], '
        f"probability = {fan_out / size:.12f} }}"
    )


# For each number: its usual value, and the others.
SWEEPS = {
    sparse: {
        "size": (100_000, [1_000, 4_000, 16_000, 400_000, 1_600_000, 4_000_000]),
        "fan_out": (40, [1, 8, 200, 1_000]),
        "rate": (0.001, [0.0001, 0.01, 0.1, 1.0]),
        "populations": (2, [1, 10, 50, 200]),
        "delay": (1, [4, 16, 64, 256]),
    },
    conv: {
        "channels": (32, [1, 3, 8, 17, 33, 64, 128]),
        "side": (32, [4, 15, 64, 128]),
        "taps": (3, [1, 2, 5, 7]),
        "rate": (0.05, [0.001, 0.01, 0.25, 1.0]),
    },
    dense: {"size": (1024, [64, 256, 500, 2048, 4096]), "rate": (0.02, [0.001, 0.1, 0.3, 1.0])},
    learning: {
        "size": (10_000, [500, 2_000, 40_000]),
        "fan_out": (100, [10, 400, 1_000]),
        "rate": (0.004, [0.001, 0.016, 0.06]),
    },
}


def measure(device, kind, shape):
    """Microseconds a step. The first steps must equal those of `ref`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "network.toml"
        path.write_text("\n".join(["format = 2", *kind(Path(folder), **shape)]))
        steps = "300" if device.startswith("cuda") else "20"
        command = [RANVIER, "bench", path, "--device", device, "--json", "--steps", steps, "--check", "2"]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["us_per_step"]


def sweep(time_of, values):
    """Returns the time of each value that was tried, and the pairs of values with a cliff between them."""
    times = {value: time_of(value) for value in values}
    pairs, cliffs = list(pairwise(sorted(values))), []
    while pairs:
        low, high = pairs.pop()
        if 1 / 2 <= times[high] / times[low] <= 2:
            continue
        middle = (low * high) ** 0.5
        middle = round(middle) if isinstance(low, int) else float(f"{middle:.3g}")
        if high <= 1.1 * low or middle in (low, high):
            cliffs.append((low, high))
            continue
        times[middle] = time_of(middle)
        pairs += [(low, middle), (middle, high)]
    return dict(sorted(times.items())), cliffs


def main():
    device, *chosen = sys.argv[1:]
    for kind, numbers in SWEEPS.items():
        usual = {name: value for name, (value, _) in numbers.items()}
        for name, (value, others) in numbers.items():
            title = f"{kind.__name__}.{name}"
            if chosen and not {kind.__name__, title} & set(chosen):
                continue
            times, cliffs = sweep(
                lambda own, kind=kind, name=name, usual=usual: measure(device, kind, usual | {name: own}),
                [value, *others],
            )
            figures = ", ".join(f"{own}: {time:.3g}" for own, time in times.items())
            print(title, figures, *(f"CLIFF from {low} to {high}" for low, high in cliffs), flush=True)


if __name__ == "__main__":
    main()
