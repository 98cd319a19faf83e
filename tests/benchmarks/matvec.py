#!/usr/bin/env python3
"""The peer of `clp-1280` on a CPU: a float32 matrix of 1000 x 1280 times a vector, on one thread."""

import os
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"
import numpy as np

CALLS = 2000
dice = np.random.default_rng(1)
matrix = dice.random((1000, 1280), dtype=np.float32)
vector = dice.random(1280, dtype=np.float32)
windows = []
for _ in range(6):
    start = time.thread_time()
    for _ in range(CALLS):
        matrix @ vector
    windows.append((time.thread_time() - start) / CALLS * 1e6)
print(f"{np.median(windows[1:]):.1f} us a product, with numpy {np.__version__}")
