"""Writes the training digits as the inputs pixels.npy and label.npy, into the folder that is given."""

import sys
from pathlib import Path

import numpy as np

digits = Path(__file__).parent / "digits"
order = np.load(digits / "train_order.npy")
np.save(Path(sys.argv[1]) / "pixels.npy", np.load(digits / "digits_x.npy")[order])
np.save(Path(sys.argv[1]) / "label.npy", np.load(digits / "digits_y.npy")[order] + 1)
