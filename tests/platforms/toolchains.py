"""Builds the tree with another compiler or other libraries, with warnings as errors, and runs the demo."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77
JOBS = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or os.cpu_count() or 1)
ACCURACY = "Accuracy on 596 test images: 580 best"


@dataclass(frozen=True)
class Toolchain:
    compiler: str
    in_debian13: bool = False
    libraries: tuple[str, ...] = ()  # from conda-forge, in place of the system's
    flags: str = ""
    link_flags: str = ""


TOOLCHAINS = {
    "debian13": Toolchain("g++", in_debian13=True),
    # Ubuntu 24.04's compiler, fmt and hardening. Its spdlog is 1.12, which conda-forge links to a later fmt.
    "like-ubuntu24.04": Toolchain(
        "g++-13",
        in_debian13=True,
        libraries=("fmt=9.1", "spdlog=1.11"),
        flags="-D_FORTIFY_SOURCE=3 -Wformat-security -fstack-protector-strong",
        # Debian 13's toml++ needs a later libstdc++ than its g++ 13 links with, and gets it at run time.
        link_flags="-Wl,--allow-shlib-undefined",
    ),
    "clang": Toolchain("clang++-22"),
    "newest-libraries": Toolchain(
        "g++",
        libraries=(
            "fmt>=12.2",
            "spdlog>=1.17",
            "eigen>=5",
            "libboost-devel",
            "cli11",
            "nlohmann_json",
            "doctest",
        ),
    ),
}


def run(*command: object, cwd: Path = ROOT) -> None:
    subprocess.run([str(word) for word in command], cwd=cwd, check=True)


def install_libraries(libraries: tuple[str, ...], prefix: Path) -> None:
    if not libraries or prefix.exists():
        return
    options = "--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge"
    fmt, *others = libraries
    run("micromamba", "create", *options, *others)
    # spdlog's package holds fmt to one minor version, though it works with the next.
    run("micromamba", "install", *options, "--no-deps", fmt)


def check_syntax(build: Path) -> None:
    def passes(entry: dict[str, str]) -> bool:
        command = entry["command"].replace(" -c ", " -fsyntax-only ")
        return subprocess.run(command, shell=True, cwd=entry["directory"], check=False).returncode == 0

    entries = json.loads((build / "compile_commands.json").read_text())
    with ThreadPoolExecutor(JOBS) as pool:
        failed = [
            entry["file"] for entry, ok in zip(entries, pool.map(passes, entries), strict=True) if not ok
        ]
    if failed or not entries:
        sys.exit(f"of {len(entries)} files, these do not compile: {' '.join(failed)}")
    print(f"{len(entries)} files compile with no warning")


def check_demo(*command: object) -> None:
    done = subprocess.run(
        [str(word) for word in command], cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    print(done.stdout)
    if done.returncode != 0 or ACCURACY not in done.stdout or "interpreting" in done.stdout:
        sys.exit("the demo failed")


def check(toolchain: Toolchain, folder: Path, syntax_only: bool) -> None:
    build = folder / "build"
    options = [f"-DCMAKE_CXX_COMPILER={toolchain.compiler}", f"-DCMAKE_CXX_FLAGS={toolchain.flags}"]
    options += [f"-DCMAKE_PREFIX_PATH={folder / 'libraries'}", "-DRANVIER_WERROR=ON", "--log-level=NOTICE"]
    options += [f"-DCMAKE_EXE_LINKER_FLAGS={toolchain.link_flags}"]
    # Without precompiled headers, this also shows that every unit includes what it uses.
    options += ["-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"]
    run("cmake", "-S", ROOT, "-B", build, "-G", "Ninja", *options)
    if syntax_only:
        return check_syntax(build)
    run("cmake", "--build", build, "--parallel", JOBS, "--", "-k", 0)
    os.environ["RANVIER_CXX"] = toolchain.compiler
    check_demo(build / "bin/clp-demo", "examples/clp", folder / "prototypes.png", "cpu")


def prepare_debian13(root: Path) -> list[object]:
    """Makes a minimal root with a copy of the tree in /ranvier. Returns the command that enters it."""
    if not (root / "usr/bin/apt-get").exists():
        root.mkdir(mode=0o755, parents=True, exist_ok=True)
        run("debootstrap", "--variant=minbase", "trixie", root)
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "-z"]
    names = {Path(name) for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")}
    copy = root / "ranvier"
    for name in names:
        source, target = ROOT / name, copy / name
        # An unchanged file keeps its time, so a second run compiles only what has changed.
        if source.is_file() and not (target.exists() and target.read_bytes() == source.read_bytes()):
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
    # The mount belongs to a namespace that ends with the command.
    enter = ["unshare", "--mount-proc=" + str(root / "proc"), "chroot", root]
    return [
        *enter,
        "env",
        "-i",
        "HOME=/root",
        "PATH=/usr/sbin:/usr/bin",
        f"CMAKE_BUILD_PARALLEL_LEVEL={JOBS}",
    ]


def check_in_debian13(name: str, root: Path, syntax_only: bool) -> None:
    toolchain = TOOLCHAINS[name]
    inside = prepare_debian13(root)
    if name == "debian13" and not syntax_only:  # as a new user would
        check_demo(*inside, "CXXFLAGS=-Werror", "/ranvier/dev", "demo")
        return run(*inside, "/ranvier/dev", "build")
    run(*inside, "/ranvier/dev", "packages", toolchain.compiler)
    install_libraries(toolchain.libraries, root / "opt" / name / "libraries")
    again = "python3", "/ranvier/tests/platforms/toolchains.py", name, "--inside", "--keep", f"/opt/{name}"
    run(*inside, *again, *(["--syntax-only"] if syntax_only else []))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=TOOLCHAINS)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the build, or the Debian root, here")
    parser.add_argument("--syntax-only", action="store_true", help="stop after the compiler's front end")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    toolchain = TOOLCHAINS[arguments.name]
    os.environ["PATH"] += ":/usr/sbin:/sbin"

    makes_root = toolchain.in_debian13 and not arguments.inside
    needed = ["debootstrap" if makes_root else toolchain.compiler]
    needed += ["micromamba"] if toolchain.libraries and not arguments.inside else []
    if not all(map(shutil.which, needed)) or (makes_root and os.geteuid() != 0):
        print(f"skipped: this needs {' and '.join(needed)}" + (", as root" if makes_root else ""))
        return SKIPPED

    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = (arguments.keep or Path(scratch, arguments.name)).resolve()
        if makes_root:
            check_in_debian13(arguments.name, folder, arguments.syntax_only)
        else:
            install_libraries(toolchain.libraries, folder / "libraries")
            check(toolchain, folder, arguments.syntax_only)
    return 0


if __name__ == "__main__":
    sys.exit(main())
