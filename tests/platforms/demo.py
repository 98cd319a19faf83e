"""Runs the demo with only the files that the target `demo` builds, which are the arguments."""

import shutil
import sys
import tempfile
from pathlib import Path

from toolchains import check_demo


def main(program: Path, *libraries: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        for file in (program, *libraries):
            copy = home / file.relative_to(program.parent)
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(file, copy)
        check_demo(home / program.name, "examples/clp", home / "prototypes.png", "cpu")
        if not (home / "prototypes.png").read_bytes().startswith(b"\x89PNG"):
            sys.exit("the demo drew no picture")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
