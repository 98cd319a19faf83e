"""Lava's tutorials, unchanged, on Ranvier. lava-nc's source package has their folder.

    lavas_tutorials.py [--compare] FOLDER [PATTERN...]

With --compare, each also runs on Lava's simulator, and all that it reads with Var.get is compared. Nothing is
downloaded: the pictures are blank, scikit-learn's digits stand in for MNIST, and no Loihi is looked for.
"""

import argparse
import contextlib
import io
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
import types
from pathlib import Path
from unittest import mock

import numpy as np

import ranvier.lava

NEEDS_LOIHI = "Tutorial02-Fixed_point_elementwise_product.ipynb"  # it imports lava.proc.embedded_io


def blank_picture(*_):
    from PIL import Image

    Image.new("L", (2, 2)).save(picture := io.BytesIO(), "png")
    return picture


def take_digits(dataset):
    from sklearn.datasets import load_digits

    digits = load_digits()
    images = np.pad(np.kron(digits.images[:100], np.ones((1, 3, 3))), [(0, 0), (2, 2), (2, 2)]) * 255 // 16
    dataset.data = [
        (np.resize(images.astype(np.uint8), (count, 784)), np.resize(digits.target[:100], count))
        for count in (60_000, 10_000)
    ]


def execute(notebook: Path, device: str | None, result: Path) -> None:
    """As a notebook's kernel does, in a `__main__` that has no file."""
    from lava.magma.core.process.variable import Var

    read, get = [], Var.get

    def noted(var, idx=None):
        value = get(var, idx)
        if var.aliased_var is None and not isinstance(value, str | None):
            read.append((var.name, np.array(value.toarray() if hasattr(value, "toarray") else value)))
        return value

    os.chdir(notebook.parent)
    sys.path[0] = str(notebook.parent)
    own, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    ranvier.lava.configure(device)
    np.random.seed(0)
    with (
        mock.patch.object(Var, "get", noted),
        mock.patch("urllib.request.urlopen", blank_picture),
        mock.patch("lava.utils.dataloader.mnist.MnistDataset.__init__", take_digits),
        mock.patch("lava.utils.loihi.use_slurm_host"),
    ):
        for number, cell in enumerate(json.loads(notebook.read_text())["cells"]):
            if cell["cell_type"] == "code":
                code = re.sub(r"^(%.*|\w+\?)$", "", "".join(cell["source"]), flags=re.M)  # IPython's own
                exec(compile(code, result.with_name(f"cell {number}"), "exec"), vars(sys.modules["__main__"]))
    sys.modules["__main__"] = own
    result.write_bytes(pickle.dumps(read))


def run(notebook: Path, device: str) -> tuple[list | None, str]:
    """What it read, or None if it failed, and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "read")
        done = subprocess.run(
            [sys.executable, __file__, "--execute", notebook, device, result],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | {"MPLBACKEND": "Agg"},
            timeout=3000,
        )
        return pickle.loads(result.read_bytes()) if result.exists() else None, done.stdout


def compared(ours: list, theirs: list) -> str:
    verdicts = {"equal": [], "equal to float32's precision": [], "different": []}
    for (name, a), (_, b) in zip(ours, theirs, strict=True):
        is_close = a.shape == b.shape and np.allclose(a, b, 1e-4, 1e-5 * abs(b).max(initial=0))
        verdicts[[*verdicts][0 if np.array_equal(a, b) else 1 if is_close else 2]].append(name)
    differing = ", ".join(sorted(set(verdicts["different"])))
    return "; ".join(f"{len(names)} {verdict}" for verdict, names in verdicts.items() if names) + (
        f" ({differing})" if differing else ""
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--compare", action="store_true")
    given = parser.parse_args()
    folder = given.folder.resolve()
    notebooks = sorted({each for pattern in given.patterns for each in folder.rglob(f"{pattern}.ipynb")})
    failures = 0
    for notebook in notebooks:
        if notebook.name == NEEDS_LOIHI:
            print(f"{notebook.relative_to(folder)} is skipped, since it needs Loihi")
            continue
        read, printed = run(notebook, os.environ.get("RANVIER_TEST_DEVICE", ""))
        print(f"{notebook.relative_to(folder)} {'FAILS' if read is None else 'runs'}")
        failures += read is None
        for line in dict.fromkeys(printed.splitlines()[-15:] if read is None else printed.splitlines()):
            if read is None or line.startswith("ranvier.lava") or "ccuracy" in line:
                print(f"    {line}")
        if given.compare and read:
            with contextlib.suppress(subprocess.TimeoutExpired):
                theirs, _ = run(notebook, "lava")
                print(f"    Beside Lava: {compared(read, theirs) if theirs else 'it fails there'}")
        sys.stdout.flush()
    return int(failures > 0 or not notebooks)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--execute"]:
        execute(Path(sys.argv[2]), sys.argv[3] or None, Path(sys.argv[4]))
    else:
        sys.exit(main())
