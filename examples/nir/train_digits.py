"""Trains a spiking network on the digits in snnTorch.

It writes digits.nir, with the test images and their labels, into the folder that is given.
"""

# These libraries have few annotations, and the linter may not have them at all.
# mypy: disable-error-code="import-not-found, import-untyped, no-any-return, no-untyped-call"

import sys
from pathlib import Path

import nir
import numpy as np
import snntorch
import torch
from snntorch import utils
from snntorch.export_nir import export_to_nir

DIGITS = Path(__file__).parent.parent / "clp/digits"
STEPS = 16
EPOCHS = 15


def leaky(size: int) -> torch.nn.Module:
    # The exporter takes a layer's size from its parameters, so each neuron has its own.
    beta, threshold = torch.full((size,), 0.9), torch.ones(size)
    return snntorch.Leaky(beta, threshold, init_hidden=True)


def count_spikes(network: torch.nn.Module, images: torch.Tensor) -> torch.Tensor:
    """Each image is the input of every step."""
    utils.reset(network)
    return torch.stack([network(images) for _ in range(STEPS)]).sum(dim=0)


def train(network: torch.nn.Module, images: torch.Tensor, labels: torch.Tensor) -> None:
    optimizer = torch.optim.Adam(network.parameters(), lr=5e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images)).split(64):
            loss = torch.nn.functional.cross_entropy(count_spikes(network, images[batch]), labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()


def main(folder: Path) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    images = torch.tensor(np.load(DIGITS / "digits_x.npy") / 16, dtype=torch.float32)
    labels = torch.tensor(np.load(DIGITS / "digits_y.npy"), dtype=torch.int64)
    training, test = (np.load(DIGITS / f"{name}.npy") for name in ("train_order", "test_index"))

    network = torch.nn.Sequential(torch.nn.Linear(64, 64), leaky(64), torch.nn.Linear(64, 10), leaky(10))
    train(network, images[training], labels[training])
    answers = count_spikes(network, images[test]).argmax(dim=1)
    print(f"snnTorch: {int((answers == labels[test]).sum())} of {len(test)} right")

    folder.mkdir(parents=True, exist_ok=True)
    utils.reset(network)
    nir.write(folder / "digits.nir", export_to_nir(network, images[:1], ignore_dims=[0]))
    np.save(folder / "images.npy", images[test].numpy())
    np.save(folder / "labels.npy", labels[test].numpy())
    np.save(folder / "snntorch_answers.npy", answers.numpy())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
