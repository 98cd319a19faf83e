"""Real fields and connections that rewire, as numpy and scipy see them."""

from pathlib import Path

import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal
from test_package import InScratch
from with_rules import PLUGINS, RULES, as_matrix, patterned_pairs, rewired


class RealFields(InScratch):
    def session(self, network=RULES):
        Path("net.toml").write_text(network)
        return self.opened(plugin_path=f"{PLUGINS}/rules.so")

    def test_a_list_is_float64(self):
        session = self.session()
        listed = session.get_synapses("wide.strength")
        self.assertEqual(listed.dtype, np.float64)
        assert_array_equal(listed[:, :2], patterned_pairs())
        listed[:, 2] = np.float32(np.linspace(-1, 1, len(listed)))
        session.set_synapses("wide.strength", listed)
        self.assertEqual(session.get_synapses("wide.strength", rows=0, sources=0).dtype, np.float64)
        session.attach("p", "wide.strength", format="synapses")
        assert_array_equal(session.step(40)["p"][-len(listed) :], np.c_[np.full(len(listed), 40), listed])
        with self.refused(r"wide.strength: .*is 0.5, which is not an integer"):
            session.set_synapses("wide.strength", [[0.5, 3, 1]])

    def test_a_matrix_is_float32(self):
        session = self.session(RULES.replace('to = "b"}', 'to = "b", wiring = "dense"}'))
        matrix = scipy.sparse.random(11, 16, 0.3, dtype=np.float32, random_state=1)
        session.set("wide.strength", matrix)
        session.attach("p", "wide.strength")
        for found in (session.get("wide.strength"), session.step()["p"][0]):
            self.assertEqual(found.dtype, np.float32)
            assert_array_equal(found, matrix.toarray())

    def test_rewiring(self):
        session = self.session()
        session.step(10)
        assert_array_equal(session.get_synapses("moving.weights"), rewired(10))
        assert_array_equal(session.get("moving.weights"), as_matrix(rewired(10)))
