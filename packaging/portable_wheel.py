"""Builds one wheel for Python 3.10 and later, which runs on any x86-64 Linux with glibc 2.28 or later.

    portable_wheel.py WORK_FOLDER OUTPUT_FOLDER TOOL...

The tools are the Python packages that build it. All else comes from conda-forge, through micromamba, and
stays in the work folder, so that a second build compiles only what has changed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PLATFORM = "manylinux_2_28_x86_64"
COMPILER = "bin/x86_64-conda-linux-gnu-g++"
PYTHONS = ("3.10", "3.11", "3.12")  # the last gets the stable ABI, which serves all later ones
USERS_LIBRARIES = ("libcuda.so.*", "libnvrtc.so.*", "libcublas*.so.*", "libcufft.so.*", "libmpi.so.*")
HEADER_PACKAGES = (
    "cli11",
    "eigen",
    "libboost-headers",
    "nlohmann_json",
    "tomlplusplus",
    "xxhash",
)
DEBIANS_HEADERS = {
    "gemmi": "gemmi-dev",
    "stb": "libstb-dev",
}  # conda-forge has these in no package of their own
# CMake leaves these out if it misses what they need.
OPTIONAL_PARTS = (
    "drivers/cuda.so",
    "drivers/mpi.so",
    "factories/cuda.so",
    "firmware/stm32f405.bin",
    "readers/hdf5.so",
)
FORGET_PYTHON = ("-U_Python*", "-UNB_*")  # what CMake has found out about the last one


def run(*command: object, **variables: object) -> str:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    words = [str(word) for word in command]
    done = subprocess.run(words, env=environment, stdout=subprocess.PIPE, text=True)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{' '.join(words[:4])} ... ended with the status {done.returncode}")
    return done.stdout


def conda_environment(prefix: Path, *packages: str) -> Path:
    """Makes it anew unless it has just these packages."""
    stamp, wanted = prefix / "packages.txt", "\n".join(packages)
    if not stamp.exists() or stamp.read_text() != wanted:
        shutil.rmtree(prefix, ignore_errors=True)
        options = "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"
        run("micromamba", "create", *options, "--prefix", prefix, *packages, CONDA_OVERRIDE_GLIBC="2.28")
        stamp.write_text(wanted)
    return prefix


def prepare_toolchain(work: Path) -> Path:
    lines = (ROOT / "packaging/toolchain.txt").read_text().splitlines()
    toolchain = conda_environment(work / "toolchain", *(line for line in lines if not line.startswith("#")))
    for name in DEBIANS_HEADERS:
        if not (link := toolchain / "include" / name).exists():
            link.symlink_to(Path("/usr/include", name))
    hdf5 = f"Name: hdf5\nDescription:\nVersion:\nLibs: -L{toolchain}/lib -lhdf5\n"  # its package lacks this
    (toolchain / "lib/pkgconfig/hdf5.pc").write_text(hdf5)
    bulky = (toolchain / "lib/libp11-kit.so.0").resolve()  # its debugging information would take 1.5 MB
    run("strip", "--strip-debug", "-o", work / "stripped", bulky)
    (work / "stripped").replace(bulky)
    return toolchain


def link_flags(work: Path, toolchain: Path) -> str:
    """The system's libstdc++ gives all that GCC 8's has, and only the rest is static.

    A second libstdc++ in a process, shared or static, would have locales and exceptions of its own.
    """
    oldest = conda_environment(work / "libstdcxx", "libstdcxx-ng=8.5") / "lib/libstdc++.so.6"
    script, archive = work / "runtime/libstdc++.so", work / "runtime/newer.a"
    script.parent.mkdir(exist_ok=True)
    # The archive's exception_ptr brings these along, and a process must have only one handler.
    hidden = [
        f"--localize-symbol=_ZSt{name}"
        for name in ("9terminatev", "13get_terminatev", "13set_terminatePFvvE")
    ]
    whole = run(toolchain / COMPILER, "-print-file-name=libstdc++.a").strip()
    run(toolchain / COMPILER.replace("g++", "objcopy"), "--strip-debug", *hidden, whole, archive)
    script.write_text(f'INPUT("{oldest}" "{archive}")\n')
    options = f"--exclude-libs={archive.name},--gc-sections,--as-needed,-rpath={toolchain}/lib"
    options += f",-rpath-link={toolchain}/lib"  # the linker would look for the other under its sysroot
    return f"-L{script.parent} -pthread -Wl,{options}"


def replace_spdlog(toolchain: Path, flags: str) -> None:
    source, library = ROOT / "packaging/spdlog.cpp", (toolchain / "lib/libspdlog.so").resolve()
    stamp = toolchain / source.name
    if stamp.exists() and stamp.read_text() == source.read_text():
        return
    soname = library.with_suffix("").name
    library.unlink(missing_ok=True)  # it is a hard link into micromamba's cache
    options = f"-std=c++20 -O2 -shared -fPIC -DSPDLOG_COMPILED_LIB -Wl,-soname,{soname} {flags}".split()
    folders = f"-I{toolchain}/include", f"-L{toolchain}/lib"
    run(toolchain / COMPILER, source, *options, *folders, "-lfmt", "-o", library)
    shutil.copy(source, stamp)


def build(work: Path, toolchain: Path, flags: str, python: Path, folder: Path) -> Path:
    """Gives the unpacked wheel for the Python that runs the tools."""
    defines = {
        "CMAKE_CXX_FLAGS": f"-isystem {toolchain}/include",
        **{f"CMAKE_{kind}_LINKER_FLAGS": flags for kind in ("EXE", "MODULE", "SHARED")},
        "CUDAToolkit_ROOT": toolchain,
        "MPI_HOME": toolchain,
    }
    settings = {"build-dir": work / "cmake", "cmake.args": ";".join(FORGET_PYTHON)}
    settings |= {f"cmake.define.{name}": value for name, value in defines.items()}
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", folder]
    options += [f"--config-settings={name}={value}" for name, value in settings.items()]
    variables = {"CXX": toolchain / COMPILER, "CMAKE_PREFIX_PATH": toolchain}
    run(
        python,
        "-m",
        "pip",
        "wheel",
        *options,
        ROOT,
        **variables,
        PKG_CONFIG_LIBDIR=toolchain / "lib/pkgconfig",
    )
    return unpack(python, folder)


def add_bindings(work: Path, version: str, tools: Path, tree: Path) -> None:
    """Python prefers a module for its own version to one for the stable ABI, so one package can hold all.

    They share the library's build tree, which scikit-build-core would empty for another Python.
    """
    prefix, folder = conda_environment(work / f"python{version}", f"python={version}", "pip"), work / "cmake"
    is_stable = version == PYTHONS[-1]
    options = [
        *FORGET_PYTHON,
        "-UPython*",
        "-UPYTHON*",
        "-USKBUILD_SOABI",
        f"-DPython_EXECUTABLE={prefix}/bin/python",
    ]
    options += [f"-DSKBUILD_SABI_COMPONENT={'Development.SABIModule' if is_stable else ''}"]
    run("cmake", *options, folder)
    run("cmake", "--build", folder, "--target", "_core", "_sdk")
    for module in folder.glob(
        f"host-tools/python/*.{'abi3' if is_stable else 'cpython-' + version.replace('.', '')}*.so"
    ):
        copy = shutil.copy(module, tree / "ranvier")
        run("strip", copy)
        run(tools / "patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/lib/ranvier", copy)


def unpack(python: Path, folder: Path) -> Path:
    (wheel,) = folder.glob("*.whl")
    run(python, "-m", "wheel", "unpack", "--dest", folder, wheel)
    return next(each for each in folder.iterdir() if each.is_dir())


def pack(python: Path, tree: Path, folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    run(python, "-m", "wheel", "pack", "--dest-dir", folder, tree)
    (wheel,) = folder.glob("*.whl")
    return wheel


def drop_build_paths(patchelf: Path, tree: Path) -> None:
    """Takes the toolchain's folders off each file's search path."""
    for file in filter(Path.is_file, tree.rglob("*")):
        if file.read_bytes()[:5] == b"\x7fELF\x02":  # of 64 bits, which no firmware is
            folders = run(patchelf, "--print-rpath", file).strip().split(":")
            kept = ":".join(each for each in folders if each.startswith("$ORIGIN"))
            run(patchelf, *(["--force-rpath", "--set-rpath", kept] if kept else ["--remove-rpath"]), file)


def need_the_driver_first(patchelf: Path, tree: Path) -> None:
    """So that a machine with no GPU is said to lack that, and not the extra `cuda`."""
    for option in ("--remove-needed", "--add-needed"):
        run(patchelf, option, "libcuda.so.1", tree / "ranvier/lib/ranvier/drivers/cuda.so")


def add_licences(toolchain: Path, tree: Path) -> None:
    """Those of the libraries that the wheel carries, and of those compiled into it."""
    (licences,) = tree.glob("*.dist-info/licenses")
    carried = {file.name.rpartition("-")[0] for file in tree.glob("ranvier.libs/*")}  # without their hashes
    for record in toolchain.glob("conda-meta/*.json"):
        package = json.loads(record.read_text())
        libraries = {Path(name).name.partition(".")[0] for name in package["files"] if ".so" in name}
        if package["name"] in HEADER_PACKAGES or libraries & {name.partition(".")[0] for name in carried}:
            folder = licences / f"{package['name']}-{package['version']}"
            folder.mkdir()
            (folder / "SPDX").write_text(f"{package['license']}\n")
            for text in Path(package["extracted_package_dir"]).glob("info/licenses/**/*"):
                if text.is_file():
                    shutil.copy(text, folder)
    for package in DEBIANS_HEADERS.values():
        shutil.copy(Path("/usr/share/doc", package, "copyright"), licences / package)


def main(work: Path, output: Path, tools: list[str]) -> None:
    toolchain = prepare_toolchain(work)
    flags = link_flags(work, toolchain)
    replace_spdlog(toolchain, flags)
    with tempfile.TemporaryDirectory(dir=work) as name:
        scratch = Path(name)
        python = conda_environment(work / f"python{PYTHONS[0]}", f"python={PYTHONS[0]}", "pip") / "bin/python"
        run(python, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", *tools)
        tree = build(work, toolchain, flags, python, scratch / "first")
        if missing := [each for each in OPTIONAL_PARTS if not (tree / "ranvier/lib/ranvier" / each).exists()]:
            sys.exit(f"the wheel lacks {', '.join(missing)}")
        for version in PYTHONS[1:]:
            add_bindings(work, version, python.parent, tree)
        (tags,) = tree.glob("*.dist-info/WHEEL")
        tags.write_text(tags.read_text().replace("Tag: cp310-cp310-", "Tag: cp310-abi3-"))

        options = ["--plat", PLATFORM, "--only-plat", "--wheel-dir", scratch / "repaired"]
        options += [f"--exclude={each}" for each in USERS_LIBRARIES]
        joined = pack(python, tree, scratch / "joined")
        variables = {"PATH": f"{python.parent}:{os.defpath}", "AUDITWHEEL_LD_LIBRARY_PATH": toolchain / "lib"}
        run(python, "-m", "auditwheel", "repair", *options, joined, **variables)
        tree = unpack(python, scratch / "repaired")
        drop_build_paths(python.with_name("patchelf"), tree)
        need_the_driver_first(python.with_name("patchelf"), tree)
        add_licences(toolchain, tree)
        wheel = pack(python, tree, scratch / "whole")
        output.mkdir(exist_ok=True)
        print(shutil.move(wheel, output / wheel.name))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), sys.argv[3:])
