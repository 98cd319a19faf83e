"""No synapse, row, mask or comment is lost on its way to the runtime, and none is made up."""

from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal
from program import PROGRAM
from test_package import InScratch

import ranvier

PLUGINS = [
    PROGRAM.parents[1] / "examples/plugins/delayed_stdp.so",
    PROGRAM.parents[1] / "test-plugins/matrix.so",
]
EYE = scipy.sparse.eye(3, dtype=int)


def entries(values: list[int], post: list[int], pre: list[int], dtype: type = int) -> Any:
    return scipy.sparse.coo_matrix((values, (post, pre)), shape=(3, 3), dtype=dtype)


def joined(kind: str, **keys: Any) -> ranvier.Network:
    network = ranvier.Network()
    network.add_input("x", 3)
    network.add_population("p", "lif", 3)
    network.connect("c", kind, "x", "p", **keys)
    return network


class Synapses(InScratch):
    def session(self, kind: str, **keys: Any) -> ranvier.Session:
        return self.opened(joined(kind, **keys), plugin_path=PLUGINS)

    def test_the_weights_say_which_synapses_exist(self) -> None:
        full = np.full((3, 3), 7)
        np.save("full.npy", full)
        for kind in ("linear", "sparse", "dense", "delayed_stdp"):
            for weights in (full, full.tolist()) if kind == "delayed_stdp" else (full, "full.npy"):
                session = self.session(kind, weights=weights, delays=EYE * 2)
                assert_array_equal(session.get("c.weights"), full)
                assert_array_equal(session.get("c.delays"), 2 * np.eye(3))
        for kind in ("linear", "sparse", "delayed_stdp"):
            session = self.session(kind, weights=entries([0, 6], [0, 2], [1, 0]), delays=full)
            assert_array_equal(session.get_synapses("c.weights"), [[0, 1, 0], [2, 0, 6]])
            assert_array_equal(session.get_synapses("c.delays")[:, 2], [7, 7])

    def test_repeated_entries_are_separate_synapses(self) -> None:
        weights, delays = (entries(values, [1, 0, 1], [2, 0, 2]) for values in ([2, 9, 4], [3, 1, 4]))
        session = self.session("linear", weights=weights, delays=delays)
        assert_array_equal(session.get_synapses("c.weights"), [[0, 0, 9], [1, 2, 2], [1, 2, 4]])
        assert_array_equal(session.get_synapses("c.delays")[:, 2], [1, 3, 4])
        with self.refused("c.delays: the pair post 1, pre 2 has synapses with 3 and 4"):
            session.get("c.delays")
        with self.refused("c.delays: the pair post 1, pre 2 has 2 synapses"):
            self.session("linear", weights=weights, delays=delays.tocsr())
        for kind, given in (("dense", weights), ("linear", np.ones((3, 3)))):
            with self.refused("c.delays: it has several entries for the pair post 1, pre 2"):
                self.session(kind, weights=given, delays=delays)
        narrow = entries([100, 100], [0, 0], [0, 0], np.int8)
        self.assertEqual(self.session("dense", weights=narrow).get("c.weights")[0, 0], 200)

    def test_a_table_of_synapses_in_each_form(self) -> None:
        pre, post, weights = [2, 0, 2], [1, 0, 1], [2, 9, 4]
        names = ["AVAL", "a;b, c", "RIM"]
        ids = np.array([7, 8, 9]) + 720575940600000000

        def of(labels: Any, indices: list[int]) -> Any:
            return np.asarray(labels)[indices]

        rows = list(zip(pre, post, weights, strict=True))
        for labels, table in (
            (None, rows),
            (None, np.array(rows)),
            (None, np.array(rows, [("source", int), ("target", int), ("w", float)])),
            (None, {"weight": weights, "post": post, "pre": pre}),
            (names, [(names[i], names[j], weight) for i, j, weight in rows]),
            (
                np.array(names),
                {"to": of(names, post), "from": of(names, pre), "w": weights, "note": [None] * 3},
            ),
            (ids, {"pre_root_id": of(ids, pre), "post_root_id": of(ids, post), "syn_count": weights}),
        ):
            network = joined("static", table=table)
            if labels is not None:
                network.inputs["x"]["names"] = network.populations["p"]["names"] = labels
            network.save("saved.toml")
            for source in (network, "saved.toml"):
                listed = self.opened(source).get_synapses("c.weights")
                assert_array_equal(listed, [[0, 0, 9], [1, 2, 2], [1, 2, 4]])
        network = joined("static", table=[(names[i % 3], names[0], i) for i in range(30)])
        network.inputs["x"]["names"] = network.populations["p"]["names"] = names
        network.save("long.toml")
        assert_array_equal(self.opened("long.toml").get("c.weights")[0], [135, 145, 155])
        with self.refused("c.table: it must be a table, whose rows"):
            self.session("static", table=[(0, 1, 2), (0, 1)])
        with self.refused("c.table: line 3, column 'pre' is empty"):
            self.session("static", table={"pre": ["a", None], "post": [0, 1]}, weights=1)

    def test_slices_take_sparse_matrices_and_probes(self) -> None:
        network = joined("static", weights=scipy.sparse.eye(2, dtype=int) * 5)
        network.connections["c"].update({"from": "x[::2]", "to": "p[-2:]"})
        session = self.opened(network)
        assert_array_equal(session.get_synapses("c.weights"), [[1, 0, 5], [2, 2, 5]])
        session.attach("part", "x[1:].spikes")
        assert_array_equal(session.step(1, x=[[1, 1, 0]])["part"], [[1, 0]])

    def test_absent_synapses_never_learn(self) -> None:
        for kind, keys, absent in (
            ("learning_dense", {"dw": "u0*1", "tag_1": entries([1, 1], [0, 1], [1, 2])}, 2),
            ("delayed_stdp", {"delays": entries([1], [0], [1])}, 1),
        ):
            network = joined(kind, weights=EYE * 10, **keys)
            for use in (ranvier.compile, lambda network, **path: network.save("saved.toml", **path)):
                with self.refused(f"connections.c.weights: {absent} pairs .* of '{kind}', which learn"):
                    use(network, plugin_path=PLUGINS)
        self.assertFalse(Path("saved.toml").exists())

    def test_a_sparse_matrix_that_leaves_nothing_to_learn_is_taken(self) -> None:
        for kind, keys, synapses in (
            ("delayed_stdp", {"weights": EYE * 10, "delays": EYE}, 3),
            ("stdp", {"weights": EYE * 10}, 3),
            ("learning_dense", {"weights": EYE * 10, "delays": EYE * 2, "tag_1": EYE, "dw": "u0*1"}, 3),
            ("matrix", {"weights": EYE}, 9),
            ("learning_dense", {"weights": scipy.sparse.csr_array(np.full((3, 3), 2)), "dw": "u0*1"}, 9),
            ("learning_dense", {"weights": 2, "tag_1": EYE, "dw": "u0*1"}, 9),
        ):
            self.assertEqual(self.session(kind, **keys).image.map.connections[0].synapses, synapses, kind)
        network = joined("permanence", potential=EYE, permanences=entries([5], [1], [1]))
        network.populations["p"].update(model="sp_column", winners=1)
        assert_array_equal(
            self.opened(network).get_synapses("c.permanences"), [[0, 0, 0], [1, 1, 5], [2, 2, 0]]
        )


class Arrays(InScratch):
    def test_a_mask_is_never_dropped(self) -> None:
        masked = np.ma.masked_equal([[1, 1, 0], [0, 1, 0], [0, 0, 1]], 0)
        session = self.opened(joined("linear", weights=np.ma.array(masked.data)))
        for use in (
            lambda: ranvier.compile(joined("linear", weights=masked)),
            lambda: ranvier.compile(joined("linear", weights=EYE, delays=masked)),
            lambda: joined("linear", weights=masked.astype("i2")).save("saved.toml"),
            lambda: session.step(3, x=masked),
            lambda: session.step(3, x=list(masked)),
            lambda: session.step(1, x=[1, np.ma.masked, 0]),
            lambda: session.record("out", 3, x=masked),
            lambda: session.set("c.weights", masked),
            lambda: session.set("p.v", masked[0]),
            lambda: session.set_synapses("c.weights", masked),
        ):
            with self.refused("values are masked"):
                use()
        assert_array_equal(session.get("c.weights"), masked.data)

    def test_rows_that_a_call_would_not_emit_are_refused(self) -> None:
        network = joined("linear", weights=1)
        network.add_input("slow", 1, every=2)
        network.add_probe("slow", "slow.spikes")
        session = self.opened(network)
        with self.refused("input 'x': it has 5 rows, and this call of 1 steps would emit only 1"):
            session.step(x=np.ones((5, 3)))
        with self.refused("input 'x': it has 5 rows"):
            session.record("out", 4, x=np.ones((5, 3)))
        self.assertEqual((session.steps_done, Path("out").exists()), (0, False))
        self.assertEqual(session.step(3, slow=[1, 1])["slow"].sum(), 2)
        with self.refused("input 'slow': .* emit only 0, one in every 2"):
            session.step(slow=[1])

    def test_a_loaded_file_keeps_its_comments(self) -> None:
        joined("linear", weights=[[1, 2, 3]] * 3).save("plain.toml")
        text = Path("plain.toml").read_text().replace("[populations.p]", "# é\n[populations.p]\nvth = 5 # mV")
        Path("net.toml").write_text(text)
        network = ranvier.Network.load("net.toml")
        network.populations["p"]["vth"] = 6
        network.save("net.toml")
        self.assertEqual(Path("net.toml").read_text(), text.replace("5 # mV", "6 # mV"))


class EventInputs(InScratch):
    def listener(self) -> ranvier.Session:
        network = ranvier.Network()
        network.add_input("x", 5, format="events", graded=True)
        network.add_probe("events", "x.spikes", format="events")
        network.add_probe("rows", "x.spikes")
        return self.opened(network)

    def test_a_probes_list_is_fed_back_call_by_call(self) -> None:
        sender, receiver = self.listener(), self.listener()
        sender.schedule("x", [[9, 4, -3], [2, 0, 7], [2**40, 1, 1]])
        for expected in ([[2, 0, 7]], [], [[9, 4, -3]]):
            sent = sender.step(4)
            self.assertEqual(sent["events"].tolist(), expected)
            assert_array_equal(receiver.step(4, x=sent["events"])["rows"], sent["rows"])

    def test_a_call_takes_only_events_of_its_own_steps(self) -> None:
        session = self.listener()
        session.step(4, x=[])
        with self.refused("input 'x'.*step 4.*begins with step 5"):
            session.step(4, x=[[4, 0]])
        with self.refused("input 'x'.*step 9.*ends with step 8"):
            session.step(4, x=[[5, 0], [9, 0]])
        with self.refused(r"\[events, 2\]"):
            session.step(4, x=np.full((4, 5), 9))
        Path("x.csv").write_text("neuron,step\n3,6\n")
        session.schedule("x", "x.csv")
        session.record("out", 4)
        self.assertEqual(np.load("out/events.npy").tolist(), [[6, 3, 1]])
