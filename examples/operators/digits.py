"""The handwritten digits of the CLP example, as rows of 64 pixels from 0 to 16."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[1] / "clp" / "digits"
images, labels, training, testing = (
    np.load(FOLDER / f"{name}.npy") for name in ("digits_x", "digits_y", "train_order", "test_index")
)
