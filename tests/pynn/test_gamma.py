"""SpikeSourceInhGamma has the intervals of its present bin."""

import math

import numpy as np
from numpy.testing import assert_allclose
from simulation import Simulation, begin, connect, meters, signal, spikes

import ranvier.pynn as sim


def sources(size, a, b, tbins=(0.0,), **window):
    sequences = {"a": sim.Sequence(a), "b": sim.Sequence(b), "tbins": sim.Sequence(tbins)}
    cells = sim.Population(size, sim.SpikeSourceInhGamma(**sequences, **window))
    cells.record("spikes")
    return cells


def intervals(cells, begins, ends):
    """Those that start within a time."""
    trains = map(np.array, spikes(cells))
    return np.concatenate([np.diff(each)[(each[:-1] >= begins) & (each[:-1] < ends)] for each in trains])


class Gamma(Simulation):
    def test_each_bin_has_its_mean_and_variance(self):
        cells = sources(300, [0.5, 6.5], [0.02, 0.001], [0, 500])
        sim.run(900)
        for window, mean, variance in (((0, 300), 10, 200), ((500, 850), 6.5, 6.5)):
            found = intervals(cells, *window)
            assert_allclose([found.mean(), found.var()], [mean, variance], rtol=0.08)

    def test_equal_bins_are_as_one(self):
        for shape in (0.4, 3.3):
            begin()
            cells = sources(1500, [shape] * 300, [0.01 / shape] * 300, np.arange(300.0))
            sim.run(400)
            found = intervals(cells, 0, 200)
            assert_allclose([found.mean(), found.var()], [10, 100 / shape], rtol=0.1)

    def test_a_new_bin_goes_on_from_the_time_since_the_last_spike(self):
        """After a long silence, the hazard is at its limit of 1 / b at once."""
        cells = sources(2000, [5, 5], [1e6, 0.002], [0, 50])
        sim.run(51)
        assert_allclose(np.mean([bool(train) for train in spikes(cells)]), 1 - math.exp(-0.5), atol=0.04)

    def test_the_rate_is_steady_from_start_to_stop_and_each_spike_arrives(self):
        cells, counters = sources(500, [8], [0.001], start=10, duration=20), meters(500)
        connect(cells, counters, sim.OneToOneConnector(), weight=1)
        sim.run(40)
        counts = np.histogram(np.concatenate(spikes(cells)), [0, 10.05, 14.05, 18.05, 30.05, 40])[0]
        assert_allclose(counts, [0, 250, 250, 750, 0], rtol=0.15)
        assert_allclose(signal(counters)[-1], list(map(len, spikes(cells))), rtol=1e-5)

    def test_runs_divide_freely_and_parameters_change_between_them(self):
        def trains(*times):
            begin()
            cells = sources(3, [2], [0.004])
            for time in times:
                sim.run(time)
            return cells

        whole = spikes(trains(500))
        cells = trains(3, 406.6, 90.4)
        self.assertEqual(spikes(cells), whole)
        cells[1:].set(b=sim.Sequence([1e9]))
        sim.run(100)
        self.assertGreater(len(spikes(cells)[0]), len(whole[0]))
        self.assertEqual(spikes(cells)[1:], whole[1:])
        sim.reset()
        sim.run(100)
        self.assertGreater(len(spikes(cells)[0]), 5)

    def test_bad_bins_are_refused(self):
        for cause, *bins in (
            ("the same length", [1, 2], [1], [0]),
            ("must increase", [1, 1], [1, 1], [5, 5]),
            ("a must lie", [0], [1], [0]),
            ("must give a rate", [1], [0], [0]),
        ):
            begin()
            sources(1, *bins)
            self.assertRaisesRegex(sim.errors.InvalidParameterValueError, cause, sim.run, 1)
