"""Runs a script on Ranvier, on Lava's simulator, or with all of Lava's own models on the host."""

import contextlib
import dataclasses
import functools
import importlib.util
import logging
import os
import sys
import unittest
from unittest import mock

import numpy as np

if importlib.util.find_spec("lava") is None:
    sys.exit(77)
# From Python 3.11 on, a dataclass's default must be hashable. Only that keeps Lava from CI's interpreter.
with mock.patch("dataclasses.dataclass", functools.partial(dataclasses.dataclass, unsafe_hash=True)):
    import lava.magma.compiler.var_model  # noqa: F401

from lava.magma.compiler.compiler_graphs import ProcGroupDiGraphs
from lava.magma.core.run_configs import Loihi2SimCfg

import ranvier.lava

DEVICE = os.environ.get("RANVIER_TEST_DEVICE", "ref")
FIXED, REAL = Loihi2SimCfg(select_tag="fixed_pt"), Loihi2SimCfg(select_tag="floating_pt")


@contextlib.contextmanager
def on(device):
    """With "models", no process leaves the host. That gives Lava's results without its many programs."""
    ranvier.lava.configure(None if device == "models" else device)
    try:
        with mock.patch("ranvier.lava.runtime.place") if device == "models" else contextlib.nullcontext():
            yield
    finally:
        ranvier.lava.configure(DEVICE)


def remembering_models():
    """A patch. Lava's compiler searches for models anew for each process, which takes most of the time."""
    found, search = {}, ProcGroupDiGraphs._find_proc_models

    def remembered(proc):
        return found.get(type(proc)) or found.setdefault(type(proc), search(proc))

    return mock.patch.object(ProcGroupDiGraphs, "_find_proc_models", staticmethod(remembered))


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        for patch in (
            remembering_models(),
            mock.patch("lava.proc.conv.utils.TORCH_IS_AVAILABLE", False),  # with it, Conv adds in float32
            mock.patch.object(logging.getLogger("ranvier"), "handlers", []),
        ):
            patch.start()
            cls.addClassCleanup(patch.stop)
        ranvier.lava.configure(DEVICE)

    def assert_same(self, ours, theirs, is_fixed=True):
        """Of two dicts of arrays."""
        self.assertEqual(list(ours), list(theirs))
        for name, expected in theirs.items():
            if is_fixed:
                np.testing.assert_array_equal(ours[name], expected, name)
            else:
                np.testing.assert_allclose(
                    ours[name], expected, 1e-3, 1e-3 + 1e-5 * abs(expected).max(), err_msg=name
                )

    def compare(self, script, reference="models", is_fixed=True, device=DEVICE):
        """Runs a function on both sides, and gives what it returned."""
        with on(reference):
            theirs = script()
        with on(device):
            self.assert_same(script(), theirs, is_fixed)
        return theirs
