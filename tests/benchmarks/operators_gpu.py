"""Times `bench symbols-N` and `bench kmeans` on a GPU, in turns with the same steps in eager PyTorch.

python tests/benchmarks/operators_gpu.py [RANVIER]
"""

import json
import statistics
import subprocess
import sys
import time

import torch

RANVIER = sys.argv[1] if len(sys.argv) > 1 else "build/bin/ranvier"
torch.manual_seed(1)
torch.set_default_device("cuda")


def median_microseconds(window, steps):
    times = []
    for _ in range(6):
        torch.cuda.synchronize()
        start = time.perf_counter()
        window()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - start) * 1e6 / steps)
    return statistics.median(times[1:])


def symbols(length):
    table = torch.nn.functional.normalize(torch.randn(1008, length))
    table, roles = (
        table[:1000],
        torch.fft.rfft(table[1000:]),
    )  # fixed keys are transformed once, on both sides
    asked = roles[0].conj().resolve_conj()
    picks, answers = torch.randint(1000, (100, 8)), []

    def window():
        answers.clear()
        for row in picks:
            record = torch.fft.irfft(torch.fft.rfft(table[row]) * roles, length).sum(0)
            answers.append(torch.argmax(table @ torch.fft.irfft(torch.fft.rfft(record) * asked, length)))

    taken = median_microseconds(window, 100)
    assert torch.equal(torch.stack(answers), picks[:, 0])
    return taken


def kmeans():
    """The quicker of two ways to sum the clusters, with no test for convergence."""
    points, start, numbers = torch.rand(100_000, 16), torch.rand(32, 16), torch.arange(32)
    weighed = torch.cat([points, torch.ones(100_000, 1)], 1)

    def lloyd(add_up):
        centroids = start
        for _ in range(35):
            sums = add_up(torch.addmm(centroids.square().sum(1), points, centroids.T, alpha=-2).argmin(1))
            centroids = torch.where(sums[:, 16:] > 0, sums[:, :16] / sums[:, 16:], centroids)

    ways = (
        lambda labels: torch.zeros(32, 17).index_add_(0, labels, weighed),
        lambda labels: (labels == numbers[:, None]).float() @ weighed,
    )
    return min(median_microseconds(lambda way=way: lloyd(way), 1) for way in ways)


def ours(name):
    result = json.loads(subprocess.check_output([RANVIER, "bench", name, "--device", "cuda", "--json"]))
    assert result["valid"]
    return result["us_per_step"]


peers = {f"symbols-{n}": lambda n=n: symbols(n) for n in (1024, 8191, 8192)} | {"kmeans": kmeans}
for name, peer in peers.items():
    own, other = map(statistics.median, zip(*[(ours(name), peer()) for _ in range(3)], strict=True))
    print(
        f"{name}: {own:.1f} us a step, and the peer {other:.1f}: {other / own:.2f} times as fast", flush=True
    )
