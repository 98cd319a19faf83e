"""A spatial pooler learns the digits. A linear read-out of its code is compared with one of the pixels."""

import argparse
from pathlib import Path

import numpy as np
from digits import images, labels, testing, training
from numpy.typing import NDArray

import ranvier

Rows = NDArray[np.float64]
LEVELS = np.array([2, 6, 10, 14])  # a pixel sets one bit for each level that it is above
NOISE = np.array([0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4])


def network() -> ranvier.Network:
    net = ranvier.Network(seed=1)
    net.add_input("pixels", 64, real=True)
    net.add_operator("places", "constant", values=np.repeat(np.arange(64), len(LEVELS)))
    net.add_operator("levels", "constant", values=np.tile(LEVELS, 64))
    net.add_operator("copies", "gather", "pixels", "places")
    net.add_operator("excess", "combine", "copies", "levels", mode="sub")
    net.add_operator("bits", "quantize", "excess", mode="threshold")
    net.add_population("columns", "sp_column", 1024, density=0.1, boost_strength=3 * 32768)
    net.connect("feed", "permanence", "bits", "columns", pool_size=128, connected=16384, inc=500, dec=500)
    net.add_probe("code", "columns.spikes")
    return net


def encode(session: ranvier.Session, pixels: Rows) -> Rows:
    """An image's code comes in the step after it."""
    return session.step(len(pixels) + 1, pixels=pixels)["code"][1:].astype(float)


def accuracies(taught: Rows, tests: list[Rows]) -> list[float]:
    """Of a ridge regression, whose penalty is the best on the last fifth of the training images."""
    mean, targets, cut = taught.mean(axis=0), np.eye(10)[labels[training]], len(taught) * 4 // 5
    rows = taught - mean
    products = rows @ rows.T

    def fit(count: int, penalty: float) -> Rows:
        dual = np.linalg.solve(products[:count, :count] + penalty * np.eye(count), targets[:count] - 0.1)
        return np.asarray(rows[:count].T @ dual)

    def held_out(penalty: float) -> int:
        return int(np.sum((rows[cut:] @ fit(cut, penalty)).argmax(axis=1) == labels[training][cut:]))

    weights = fit(len(rows), max(products.diagonal().mean() * np.logspace(1, -2, 4), key=held_out))
    return [float(np.mean(((test - mean) @ weights).argmax(axis=1) == labels[testing])) for test in tests]


def study(device: str) -> dict[str, list[float]]:
    """For each share of the test images' pixels that is replaced at random."""
    random = np.random.default_rng(1)
    clean = images[testing]
    noisy = [
        np.where(random.random(clean.shape) < p, random.integers(17, size=clean.shape), clean) for p in NOISE
    ]
    with ranvier.open(network(), device) as session:
        encode(session, images[training])
        session.set("columns.learn", 0)
        taught = encode(session, images[training])
        codes = [encode(session, pixels) for pixels in noisy]
    return {
        "pooler's code": accuracies(taught, codes),
        "raw pixels": accuracies(images[training].astype(float), noisy),
        "winners kept": [(code * codes[0]).sum() / codes[0].sum() for code in codes],
    }


def draw(curves: dict[str, list[float]], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for (name, curve), style in zip(curves.items(), ("o-", "o-", ".:"), strict=True):
        axes.plot(100 * NOISE, 100 * np.array(curve), style, label=name)
    axes.set(xlabel="pixels replaced by noise, %", ylabel="test accuracy, or winners kept, %", ylim=(0, 104))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower left")
    figure.savefig(file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--picture", type=Path, help="draw the curves there, with matplotlib")
    options = parser.parse_args()
    found = study(options.device)
    for title, shares in {"noise": list(NOISE), **found}.items():
        print(f"{title:14}", *(f"{share:6.1%}" for share in shares))
    if options.picture:
        draw(found, options.picture)
