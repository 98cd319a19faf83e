"""Installs the portable wheel of out/ in a clean root that has no compiler, and runs installed.py there.

wheels.py debian12|debian13|glibc2.28 [FOLDER]    FOLDER keeps the root for another run
wheels.py git                                     builds and installs from the tree's git URL instead
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from toolchains import ROOT, SKIPPED, run

MOST_SECONDS = 60  # of processor time, that pip may take with all the wheels at hand
SAMPLES = ("tests/platforms/installed.py", "tests/nir/exports/four-weights.nir")


def debian(release: str, root: Path) -> None:
    run("debootstrap", "--variant=minbase", "--include=python3-venv", release, root)


def conda(prefix: Path, *packages: str) -> Path:
    options = "--quiet", "--yes", "--no-pyc", "--override-channels", "--channel", "conda-forge"
    run("env", "CONDA_OVERRIDE_GLIBC=2.28", "micromamba", "create", *options, "--prefix", prefix, *packages)
    return prefix


def oldest(root: Path) -> None:
    """AlmaLinux 8's glibc, GCC 8's runtime and Python 3.10, from conda-forge."""
    with tempfile.TemporaryDirectory() as folder:
        parts = conda(Path(folder, "parts"), "sysroot_linux-64=2.28", "libstdcxx-ng=8.5", "libgcc-ng=8.5")
        shutil.copytree(parts / "x86_64-conda-linux-gnu/sysroot/lib64", root / "lib64", symlinks=True)
        for name in ("libstdc++.so.6", "libgcc_s.so.1"):
            shutil.copy(parts / "lib" / name, root / "lib64")
    python = conda(root / "usr", "python=3.10")
    for library in python.glob("lib/libstdc++*"):  # a later one, which this Python's ICU brings
        library.unlink()
    shutil.copy(python / "lib/libz.so.1", root / "lib64")  # which NumPy's wheel expects of a system
    for name in ("dev", "proc", "tmp"):
        (root / name).mkdir()
    run("cp", "--archive", "/dev/null", "/dev/urandom", root / "dev")


# How each root is made, and its versions of Python and glibc.
ROOTS = {
    "debian12": (lambda root: debian("bookworm", root), "3.11", "2.36"),
    "debian13": (lambda root: debian("trixie", root), "3.13", "2.41"),
    "glibc2.28": (oldest, "3.10", "2.28"),
}


def check_in_root(name: str, wheel: Path, root: Path) -> None:
    make, python, glibc = ROOTS[name]
    if not root.exists():
        make(root)
    work = root / "trial"
    shutil.rmtree(work, ignore_errors=True)
    tags = [f"--platform=manylinux_2_{minor}_x86_64" for minor in (17, 27, 28)]
    options = "--quiet", "--only-binary=:all:", "--python-version", python, "--dest", work
    run(ROOT / "build-python/bin/pip", "download", *options, *tags, wheel)
    for sample in SAMPLES:
        shutil.copy(ROOT / sample, work)
    # The mount and the network, which has only a loopback device, end with the command.
    apart = "unshare", "--net", f"--mount-proc={root}/proc", "sh", "-c", 'ip link set lo up && exec "$@"', "-"
    inside = *apart, "env", "-i", "HOME=/trial", "PATH=/trial/env/bin:/usr/bin", shutil.which("chroot"), root
    run(*inside, "python3", "-m", "venv", "/trial/env")
    began = sum(os.times()[2:4])
    run(
        *inside,
        "python3",
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-index",
        "--find-links",
        "/trial",
        "ranvier",
    )
    seconds = sum(os.times()[2:4]) - began
    print(
        f"{wheel.name} has {wheel.stat().st_size / 1e6:.1f} MB, and pip took {seconds:.1f} processor-seconds",
        flush=True,
    )
    run(*inside, "python3", "/trial/installed.py", glibc)
    if wheel.stat().st_size > 30e6:
        sys.exit("the wheel has more than 30 MB")
    if seconds > MOST_SECONDS:
        sys.exit(f"the installation took more than {MOST_SECONDS} s")


def check_from_git(folder: Path) -> None:
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", f"git+file://{ROOT}")
    run(folder / "bin/ranvier", "driver", "check", "ref", cwd=folder)
    run(folder / "bin/python", "-c", "import ranvier; print(ranvier.devices())", cwd=folder)


def main(name: str, kept: str | None = None) -> int:
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    wheel = next(ROOT.glob("out/ranvier-*manylinux*.whl"), None)
    tool = "micromamba" if name == "glibc2.28" else "debootstrap"
    if name != "git" and not (wheel and shutil.which(tool) and os.geteuid() == 0):
        print(f"skipped: this needs the portable wheel of `./dev wheel`, {tool} and the user root")
        return SKIPPED
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = Path(kept or Path(scratch, "root")).resolve()
        try:
            check_from_git(folder) if name == "git" else check_in_root(name, wheel, folder)
        except subprocess.CalledProcessError as error:
            sys.exit(str(error))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
