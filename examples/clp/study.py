"""Teaches CLP one digit after another, and tests it on all ten as it goes: it learns without forgetting."""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import ranvier

EXAMPLE = Path(__file__).parent
STEPS_PER_SAMPLE = 5
ANSWER_DELAY = 2

images, digits, training, testing = (
    np.load(EXAMPLE / "digits" / f"{name}.npy")
    for name in ("digits_x", "digits_y", "train_order", "test_index")
)


def answers_right(session: ranvier.Session) -> NDArray[np.bool_]:
    """For each test image, whether the nearest prototype has its class. Without labels nothing is learnt."""
    spikes = session.step(len(testing) * STEPS_PER_SAMPLE, pixels=images[testing])["answer"]
    answers = abs(spikes[ANSWER_DELAY::STEPS_PER_SAMPLE].sum(axis=1))
    return np.asarray(answers == digits[testing] + 1)


def study(device: str) -> list[tuple[int, float, float]]:
    """After each digit: the images taught, and the accuracy on all ten digits and on those taught."""
    curve = []
    with ranvier.open(EXAMPLE / "network.toml", device) as session:
        print(f"On {session.device.name}\ndigit  prototypes  all digits  those taught")
        for digit in range(10):
            lesson = training[digits[training] == digit]
            session.step(len(lesson) * STEPS_PER_SAMPLE, pixels=images[lesson], label=digits[lesson] + 1)
            right = answers_right(session)
            overall, known = right.mean(), right[digits[testing] <= digit].mean()
            curve.append((int((digits[training] <= digit).sum()), overall, known))
            print(f"{digit:5}  {session.counters()['allocator.used']:10}  {overall:10.1%}  {known:12.1%}")
    return curve


def draw(curve: list[tuple[int, float, float]], file: Path) -> None:
    from matplotlib.figure import Figure

    taught, overall, known = np.transpose(curve)
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(taught, 100 * known, "o-", label="digits taught so far")
    axes.plot(taught, 100 * overall, "o-", label="all ten digits")
    axes.set(xlabel="training images, each seen once", ylabel="test accuracy, %", ylim=(0, 104))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(file)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--picture", type=Path, help="draw the accuracy curve there, with matplotlib")
    options = parser.parse_args()
    found = study(options.device)
    if options.picture:
        draw(found, options.picture)
