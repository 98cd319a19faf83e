"""Lava's own tests, unchanged, with their processes on Ranvier. lava-nc installs them as the package `tests`.

    lavas_tests.py [PACKAGE_OR_MODULE...]

Each test is counted by where Lava's library ran in it. The exit status is 1 if a test fails that FAILING does
not explain, or if fewer than 90% of the tests of processes pass.
"""

import collections
import contextlib
import faulthandler
import fnmatch
import importlib
import io
import os
import pkgutil
import sys
import tempfile
import unittest
from collections.abc import Iterator

from sides import remembering_models

import ranvier.lava
from ranvier.lava.placement import is_of_library
from ranvier.lava.runtime import Runtime

PROCESSES = "tests.lava.proc"
OTHERS = [
    "tests.lava.magma.runtime",
    "tests.lava.magma.core.process",
    "tests.lava.utils.test_serialization",
    "tests.lava.lib.dl.netx",  # which lava-dl installs
]
FAILING = {
    "*.TestLearningSimGradedSpikeFloatingPoint.*": "it wants 7 decimals of numbers above 10, in floats",
    "*.Test*STDPSimFloatingPoint.*": "it wants 7 decimals of weights above 10, in floats",
    "*.s4d.test_models.*_original_equations": "it wants a double's bits, or 7 digits",
    "*.s4d.test_models.*_hidden_state": "it wants a double's bits",
    "*.rf_iz.test_models.*.test_float_reset": "it wants the double 0.99999",
}


def cases(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for each in suite:
        yield from cases(each) if isinstance(each, unittest.TestSuite) else [each]


def modules(name: str) -> Iterator[str]:
    """Some of Lava's folders of tests are no packages, so unittest would not discover them."""
    folders = getattr(importlib.import_module(name), "__path__", None)
    if folders is None:
        yield name
        return
    for module in pkgutil.iter_modules(folders):
        if module.name.startswith("test") and not module.ispkg:
            yield f"{name}.{module.name}"
    for entry in sorted(os.scandir([*folders][0]), key=lambda each: each.name):
        if entry.is_dir() and not entry.name.startswith("_"):
            yield from modules(f"{name}.{entry.name}")


def outcome(case: unittest.TestCase, runtimes: list[Runtime]) -> tuple[str, str]:
    runtimes.clear()
    result = unittest.TestResult()
    faulthandler.dump_traceback_later(300, exit=True, file=sys.__stderr__)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        unittest.TestSuite([case]).run(result)
    for runtime in runtimes:
        runtime.stop()
    if not result.wasSuccessful():
        return "fails", (result.errors + result.failures)[0][1][-600:]
    if result.skipped:
        return "is skipped by Lava", ""
    hosted = {type(n.process).__name__ for each in runtimes for n in each.host.nodes if is_of_library(n)}
    if hosted:
        return "passes with a library process on the host", ", ".join(sorted(hosted))
    if any(each.device.nodes for each in runtimes):
        return "passes with all library processes on Ranvier", ""
    return "passes, and runs no library process", ""


def main(names: list[str]) -> int:
    runtimes: list[Runtime] = []
    initialize = Runtime.initialize
    Runtime.initialize = lambda self, *given: (initialize(self, *given), runtimes.append(self))[0]
    ranvier.lava.configure(os.environ.get("RANVIER_TEST_DEVICE"))
    status = 0
    for name in names or [PROCESSES, *OTHERS]:
        counts: collections.Counter[str] = collections.Counter()
        for case in cases(unittest.defaultTestLoader.loadTestsFromNames(modules(name))):
            verdict, detail = outcome(case, runtimes)
            counts[verdict] += 1
            if verdict == "fails":
                known = [why for pattern, why in FAILING.items() if fnmatch.fnmatch(case.id(), pattern)]
                status |= not known
                detail = known[0] if known else f"UNEXPECTED\n{detail}"
            if detail:
                print(f"{case.id()} {verdict}: {detail}", flush=True)
        print(
            f"{name}: {counts.total()} tests",
            *(f"  {n:4} {what}" for what, n in counts.most_common()),
            sep="\n",
            flush=True,
        )
        status |= name == PROCESSES and counts["fails"] > 0.1 * counts.total()
    return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, remembering_models():
        os.chdir(folder)
        sys.exit(main(sys.argv[1:]))
