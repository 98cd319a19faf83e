"""Times `bench symbols-N` beside numpy, and `bench kmeans` beside scikit-learn, in turns and on one thread.

OMP_NUM_THREADS=1 python tests/benchmarks/operators.py [RANVIER]
"""

import json
import statistics
import subprocess
import sys
import time

import numpy as np
from sklearn.cluster import KMeans

RANVIER = sys.argv[1] if len(sys.argv) > 1 else "build/bin/ranvier"
random = np.random.default_rng(1)


def median_microseconds(window, steps):
    times = []
    for _ in range(6):
        start = time.perf_counter()
        window()
        times.append((time.perf_counter() - start) * 1e6 / steps)
    return statistics.median(times[1:])


def symbols(length):
    table = random.standard_normal((1008, length), np.float32)
    table /= np.linalg.norm(table, axis=1, keepdims=True)
    table, roles = table[:1000], np.fft.rfft(table[1000:])  # fixed keys are transformed once, on both sides

    def window():
        for picks in random.integers(1000, size=(100, 8)):
            record = np.fft.irfft(np.fft.rfft(table[picks]) * roles, length).sum(0)
            noisy = np.fft.irfft(np.fft.rfft(record) * roles[0].conj(), length)
            assert np.argmax(table @ noisy) == picks[0]

    return median_microseconds(window, 100)


def kmeans():
    points, start = random.random((100_000, 16), np.float32), random.random((32, 16), np.float32)

    def window():
        assert KMeans(32, init=start, n_init=1, max_iter=35, tol=0).fit(points).n_iter_ == 35

    return median_microseconds(window, 1)


def ours(name):
    result = json.loads(subprocess.check_output([RANVIER, "bench", name, "--device", "cpu", "--json"]))
    assert result["valid"]
    return result["us_per_step"]


peers = {f"symbols-{n}": lambda n=n: symbols(n) for n in (1024, 8191, 8192)} | {"kmeans": kmeans}
for name, peer in peers.items():
    own, other = np.median([(ours(name), peer()) for _ in range(3)], axis=0)
    print(f"{name}: {own:.0f} us a step, and the peer {other:.0f}: {other / own:.2f} times as fast")
