"""The synapses that a projection reports are those that its connector means, and those that deliver."""

import itertools
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pyNN.mock
from numpy.testing import assert_allclose, assert_array_equal
from simulation import Simulation, begin, connect, listed, meters, signal, stdp, uniform

import ranvier.pynn as sim

SHAPES = {
    "populations": lambda a, b: a,
    "slices": lambda a, b: a[2:12:2],
    "backwards": lambda a, b: a[9:2:-1],
    "scattered": lambda a, b: a[[0, 1, 4, 9, 10, 11]][1:],
    "assemblies": lambda a, b: b[1:4] + a[6:] + a[:2],
}


def has(projection):
    return ~np.isnan(projection.get("weight", "array"))


def counts(projection):
    found = np.zeros(projection.shape, int)
    for pre, post, _ in projection.get("weight", "list"):
        found[pre, post] += 1
    return found


class Connectors(Simulation):
    def test_what_is_reported_is_what_arrives(self):
        """Source i fires at i + 1 ms, so each synapse's arrival shows in its target's meter."""
        connectors = (
            sim.AllToAllConnector,
            sim.OneToOneConnector,
            lambda: sim.FixedProbabilityConnector(0.5, callback=lambda done: self.assertLessEqual(done, 1)),
            lambda: sim.FixedNumberPreConnector(3),
            lambda: sim.FixedNumberPostConnector(7, with_replacement=True),
            lambda: sim.FixedTotalNumberConnector(20),
            lambda: sim.DistanceDependentProbabilityConnector("d < 3"),
            lambda: sim.FromListConnector([(4, 0), (0, 4), (4, 0), (1, 1)]),
        )
        for native_wiring, (pre, post) in zip(
            itertools.cycle([True, True, False]), itertools.product(SHAPES, SHAPES)
        ):
            with self.subTest(pre=pre, post=post):
                begin(native_wiring=native_wiring)
                times = np.arange(1.0, 25)[:, None]
                sources, cells = (listed(*times[:12]), listed(*times[12:])), (meters(12), meters(12))
                ends = SHAPES[pre](*sources), SHAPES[post](*cells)
                expected = np.zeros((271, 24))
                for i, connector in enumerate(connectors):
                    weight = uniform(0.5, 1) if i % 3 else "1 + d / 10"
                    projection = connect(*ends, connector(), weight=weight, delay=uniform(0.1, 2, seed=2))
                    size = len(projection)
                    rows = projection.get(["weight", "delay"], "list")
                    self.assertEqual(size, len(rows))
                    for source, target, weight, delay in rows:
                        step = round((ends[0].all_cells[source] + 1 + delay) * 10)
                        expected[step:, ends[1].all_cells[target] - 24] += weight
                sim.run(27)
                assert_allclose(np.hstack([signal(each) for each in cells]), expected, rtol=1e-4)

    def test_degrees_and_self_connections(self):
        for native_wiring, shape in itertools.product((True, False), SHAPES.values()):
            begin(native_wiring=native_wiring)
            cells = shape(meters(12), meters(12))
            size, barred = cells.size, {"allow_self_connections": False}
            for connector, axis, expected, most in (
                (sim.AllToAllConnector(**barred), 0, size - 1, 1),
                (sim.FixedProbabilityConnector(1, **barred), 1, size - 1, 1),
                (sim.FixedNumberPreConnector(3, **barred), 0, 3, 1),
                (sim.FixedNumberPreConnector(0), 0, 0, 0),
                (sim.FixedNumberPostConnector(2 * size - 2, **barred), 1, 2 * size - 2, 2),
                (sim.FixedTotalNumberConnector(18, with_replacement=False, **barred), None, 18, 1),
            ):
                found = counts(connect(cells, cells, connector))
                assert_array_equal(found.sum(axis), expected)
                self.assertEqual((found.trace(), found.max()), (0, most))

    def test_a_small_projection_has_the_synapses_of_other_back_ends(self):
        def wire(sim):
            cells = sim.Population(30, sim.IF_cond_exp())
            connector = sim.FixedProbabilityConnector(0.2, rng=sim.NumpyRNG(5))
            synapse = sim.StaticSynapse(weight=uniform(0, 1), delay=1.0)
            return sim.Projection(cells, cells[5:], connector, synapse).get("weight", "array")

        pyNN.mock.setup()
        assert_array_equal(wire(sim), wire(pyNN.mock))

    def test_each_generator_decides_its_own_draws(self):
        def wire(seed, weight_seed, **options):
            begin(native_wiring=True, **options)
            connector = sim.FixedProbabilityConnector(0.2, rng=sim.NumpyRNG(seed))
            return connect(meters(30), meters(30), connector, weight=uniform(1, 2, weight_seed)).get(
                "weight", "array"
            )

        first = wire(1, 1)
        assert_array_equal(wire(1, 1, rng_seed=9), first)
        assert_array_equal(np.isnan(wire(1, 2)), np.isnan(first))
        self.assertNotEqual(np.nansum(wire(1, 2)), np.nansum(first))
        self.assertFalse(np.array_equal(np.isnan(wire(2, 1)), np.isnan(first)))

    def test_distributions(self):
        for name, parameters in (
            ("normal", (1, 0.1)),
            ("normal_clipped", (1, 1, 0, np.inf)),
            ("normal_clipped_to_boundary", (1, 1, 0.5, 2)),
            ("lognormal", (0, 0.5)),
            ("exponential", (2,)),
            ("gamma", (2, 0.5)),
            ("uniform_int", (1, 4)),
        ):
            begin(native_wiring=True)
            distribution = sim.RandomDistribution(name, parameters, rng=sim.NumpyRNG(1))
            cells = meters(100)
            found = connect(listed(*[[0.1]] * 100), cells, weight=distribution).get("weight", "array")
            drawn = distribution.next(10_000)
            assert_allclose([found.mean(), found.std()], [drawn.mean(), drawn.std()], rtol=0.06)
            sim.run(0.2)
            assert_allclose(signal(cells)[-1], found.sum(axis=0), rtol=1e-4)

    def test_a_large_network_does_not_pass_through_python(self):
        cells = sim.Population(9000, sim.IF_cond_exp())
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        drawn = {"weight": uniform(0, 1), "delay": uniform(1, 2)}
        projections = [
            connect(cells[:6000], cells, sim.FixedProbabilityConnector(0.02), **drawn),
            connect(cells, cells[:3000] + cells[7000:], sim.FixedNumberPreConnector(200)),
            sim.Projection(cells, cells, sim.FixedTotalNumberConnector(10**6), stdp()),
        ]
        sim.run(0.1)
        assert_allclose(list(map(len, projections)), [1.08e6, 1e6, 1e6], rtol=0.01)
        self.assertLess(tracemalloc.get_traced_memory()[1], 3 * 10**6)  # bytes

    def test_files_clones_arrays_and_small_worlds(self):
        cells = meters(20)
        first = connect(
            cells, cells, sim.FixedProbabilityConnector(0.3), weight=uniform(0, 1), delay=uniform(1, 2)
        )
        with tempfile.TemporaryDirectory() as folder:
            first.save("all", file := str(Path(folder, "synapses")))
            second = connect(cells, cells, sim.FromFileConnector(file))
        self.assertEqual(second.get(["weight", "delay"], "list"), first.get(["weight", "delay"], "list"))
        for connector in (sim.CloneConnector(first), sim.ArrayConnector(has(first))):
            assert_array_equal(has(connect(cells, cells, connector)), has(first))
        near, rewired = (
            counts(connect(cells, cells, sim.SmallWorldConnector(2.5, p, False))) for p in (0, 0.5)
        )
        assert_array_equal(near, np.isin(abs(np.subtract.outer(range(20), range(20))), [1, 2]))
        assert_array_equal(rewired.sum(axis=1), near.sum(axis=1))
        self.assertTrue(15 < (rewired > near).sum() < 45 and rewired.trace() == 0 and rewired.max() == 1)


class Sizes(Simulation):
    WEIGHTS = np.array([1e-15, 3e-9, 7e-4, 2.0, 5e6])

    def test_tiny_and_huge_weights_keep_their_digits(self):
        sources, apart, together = listed(*np.arange(1.0, 6)[:, None]), meters(1), meters(1)
        for i, weight in enumerate(self.WEIGHTS):
            connect(sources[i : i + 1], apart, weight=weight)
        connect(sources, together, weight=self.WEIGHTS[:, None])
        sim.run(6)
        for cells in (apart, together):
            assert_allclose(signal(cells)[15::10, 0], np.cumsum(self.WEIGHTS), rtol=1e-3)

    def test_a_weight_can_be_set_to_any_size(self):
        cells = meters(1)
        feed = connect(listed([0.1]), cells, weight=0)
        for weight in (*self.WEIGHTS, *self.WEIGHTS[::-1]):
            feed.set(weight=weight)
            sim.run(0.2)
            assert_allclose(signal(cells)[-1], weight, rtol=1e-3)
            sim.reset()

    def test_a_volley_does_not_overflow(self):
        cells = meters(1)
        sources = sim.Population(70_000, sim.SpikeSourceArray(spike_times=[0.1]))
        connect(sources, cells, weight=1.5)
        connect(listed([0.1]), cells, weight=1e-6)
        sim.run(0.2)
        assert_allclose(signal(cells)[-1], 105_000, rtol=1e-4)


class Refusals(Simulation):
    def test_what_cannot_run_is_named(self):
        for name in ("MultiCompartmentNeuron", "ElectricalSynapse"):
            with self.assertRaisesRegex(NotImplementedError, f"^{name} is not available"):
                getattr(sim, name)()
        with self.assertRaisesRegex(sim.errors.InvalidModelError, "pyNN.mock.*IF_cond_exp"):
            sim.Population(1, pyNN.mock.IF_cond_exp())

    def test_a_bad_projection_is_refused_and_leaves_nothing(self):
        cells = meters(2)
        for message, connector, parameters in (
            ("0.04 ms, outside 0.1..409.6", None, {"delay": 0.04}),
            ("500 ms, outside", None, {"delay": 500}),
            ("must be positive", None, {"weight": -1}),
            ("the weight nan", None, {"weight": np.array([[1, np.nan], [1, 1]])}),
            ("target index 2", sim.FromListConnector([(0, 2)]), {}),
            ("must not be negative", sim.FromListConnector([(0, 1, -1, 1)]), {}),
        ):
            with self.assertRaisesRegex(sim.errors.ConnectionError, message):
                connect(cells, cells, connector, **parameters)
        self.assertEqual(sim.get_network().connections, {})
        begin()
        with self.assertRaisesRegex(sim.errors.ConnectionError, "before the last call of setup"):
            connect(cells, meters(1))
