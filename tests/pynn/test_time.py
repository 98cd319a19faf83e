"""When spikes and currents take effect, and what is recorded of them."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from simulation import DT, Simulation, begin, connect, jumps, listed, meters, signal, spikes

import ranvier.pynn as sim


def integrators(size):
    """Cells whose v is the charge that they have taken, in pC."""
    cells = sim.Population(size, sim.IF_curr_exp(tau_m=1e9, v_thresh=1e9), initial_values={"v": 0})
    cells.record("v")
    return cells


def currents(cells):
    return np.diff(signal(cells, "v"), axis=0) / DT


class Spikes(Simulation):
    def test_a_spike_arrives_after_its_delay(self):
        sources, cells = listed([0, 0.1, 0.3, 1.01, 2, 2]), meters(2)
        sources.record("spikes")
        connect(sources, cells, weight=1, delay=np.array([[0.1, 40.26]]))
        for _ in range(2):
            sim.run(50)
            self.assertEqual(jumps(cells), {0.1: 1, 0.2: 1, 0.4: 1, 1.2: 1, 2.1: 2})
            self.assertEqual(jumps(cells, 1), {40.3: 1, 40.4: 1, 40.6: 1, 41.4: 1, 42.3: 2})
            self.assertEqual(spikes(sources), [[0, 0.1, 0.3, 1.01, 2, 2]])
            sim.reset()

    def test_a_spike_at_time_0_leaves_other_cells_alone(self):
        def run(times):
            begin()
            listed(times)
            kinds = sim.IF_curr_exp, sim.Izhikevich, sim.EIF_cond_exp_isfa_ista, sim.HH_cond_exp
            cells = sim.Assembly(
                *(sim.Population(1, kind(i_offset=0.5), initial_values={"v": -20}) for kind in kinds)
            )
            meter = meters(1)
            connect(cells, meter, weight=1)
            sim.DCSource(amplitude=0.1).inject_into(cells)
            cells.record("v")
            sim.run(3)
            return np.hstack([signal(cells, "v"), signal(meter)])

        assert_array_equal(run([0]), run([]))

    def test_new_times_between_runs(self):
        sources, cells = listed([1, 5, 7]), meters(1)
        connect(sources, cells, weight=1, delay=1)
        sim.run(5)
        sources.set(spike_times=[1, 5, 8, 8])  # what is past is not sent again
        sim.run(5)
        sources.set(spike_times=[10, 11])  # what is due just now comes a step late
        sim.run(5)
        self.assertEqual(jumps(cells), {2: 1, 6: 1, 9: 2, 11.1: 1, 12: 1})

    def test_poisson_counts_have_their_mean_and_variance(self):
        for rate in (200, 20_000, 300_000):
            begin()
            sources, cells = (
                sim.Population(200, sim.SpikeSourcePoisson(rate=rate, start=2, duration=10)),
                meters(200),
            )
            sources.record("spikes")
            connect(sources, cells, sim.OneToOneConnector(), weight=1)
            sim.run(15)
            counts = np.diff(signal(cells), axis=0)
            self.assertEqual(np.flatnonzero(counts.any(axis=1))[[0, -1]].tolist(), [21, 120])
            assert_allclose([counts[21:121].mean(), counts[21:121].var()], rate * DT / 1000, rtol=0.15)
            assert_allclose(list(sources.get_spike_counts().values()), counts.sum(axis=0), rtol=1e-5)

    def test_a_seed_decides_the_spikes_and_a_reset_draws_new_ones(self):
        def run(seed):
            begin(rng_seed=seed)
            sources = sim.Population(2, sim.SpikeSourcePoisson(rate=1000))
            sources.record("spikes")
            sim.run(20)
            sim.reset()
            sim.run(20)
            return spikes(sources, 0), spikes(sources, 1)

        self.assertEqual(run(1), run(1))
        self.assertNotEqual(run(1), run(2))
        self.assertNotEqual(*run(1))

    def test_callbacks_change_a_rate(self):
        sources, times = sim.Population(100, sim.SpikeSourcePoisson(rate=0)), []
        sources.record("spikes")

        def alternate(time):
            sources[50:].set(rate=5000 * (len(times) % 2))
            times.append(time)
            return time + 2.5

        self.assertEqual(sim.run(9.97, [alternate]), 10)
        self.assertEqual(times, [0, 2.5, 5, 7.5, 10])
        self.assertEqual(spikes(sources[:50]), [[]] * 50)
        counts = np.histogram(np.concatenate(spikes(sources)) - DT / 2, times)[0]
        assert_allclose(counts, [0, 625, 0, 625], rtol=0.2)

    def test_a_hodgkin_huxley_cell_keeps_its_rate_at_any_timestep(self):
        def last_spike(timestep):
            begin(timestep=timestep)
            cell = sim.Population(1, sim.HH_cond_exp(i_offset=0.5))
            cell.record("spikes")
            sim.run(60)
            return spikes(cell)[0][4]

        assert_allclose([last_spike(timestep) for timestep in (0.1, 0.25, 1)], last_spike(0.025), atol=1.5)


class Currents(Simulation):
    def test_currents_flow_from_their_start_and_change_at_once(self):
        cells = integrators(4)
        steady, steps = (
            sim.DCSource(amplitude=1),
            sim.StepCurrentSource(times=[0, 0.5, 1.5], amplitudes=[2, 0, -1]),
        )
        wave = sim.ACSource(amplitude=2, offset=1, frequency=250, phase=30, start=0.3, stop=1.7)
        steady.inject_into(cells[[0, 3]])
        cells[1].inject(steps)
        wave.inject_into([cells[2], cells[3]])
        wave.record()
        sim.run(1)
        steady.amplitude = 3
        sim.run(1)
        time = np.arange(20) * DT
        sine = np.where(
            (time > 0.25) & (time < 1.65), 1 + 2 * np.sin(np.pi * (time - 0.3) / 2 + np.pi / 6), 0
        )
        first = np.repeat([1, 3], 10)
        expected = [first, np.repeat([2, 0, 0, -1], 5), sine, first + sine]
        assert_allclose(currents(cells).T, expected, atol=1e-4)
        assert_allclose(wave.get_data().magnitude[:-1, 0], sine, atol=1e-12)
        sim.reset()
        sim.run(2)
        assert_allclose(currents(cells).T[:3], [np.full(20, 3), *expected[1:3]], atol=1e-4)

    def test_noise_is_each_cells_own(self):
        cells = integrators(300)
        noise = sim.NoisyCurrentSource(mean=1, stdev=0.5, dt=0.5, stop=4)
        noise.inject_into(cells)
        noise.record()
        sim.run(1.2)
        sim.run(3.8)
        found = currents(cells)
        assert_allclose(found[:40], found[:40:5].repeat(5, axis=0), atol=1e-4)
        assert_allclose(found[40:], 0, atol=1e-4)
        assert_allclose([found[:40].mean(axis=1), 2 * found[:40].std(axis=1)], 1, atol=0.2)
        assert_allclose(noise.get_data().magnitude[:-1, 0], found[:, 0], atol=1e-4)


class Records(Simulation):
    def ramps(self, size, **options):
        """Cell i has v = (i + 1) t."""
        kind = sim.IF_curr_exp(tau_m=1e9, v_thresh=1e9, i_offset=np.arange(size) + 1.0)
        return sim.Population(size, kind, initial_values={"v": 0}, **options)

    def assert_ramps(self, segment, times, slopes):
        (found,) = segment.analogsignals
        assert_allclose(found.times.magnitude, times)
        assert_allclose(found.magnitude, np.outer(times, slopes), rtol=1e-5)

    def test_samples_keep_their_times_through_runs_clears_and_resets(self):
        cells = self.ramps(300)
        cells[[0, 1, 150, 299]].record("v", sampling_interval=0.4)
        for duration in (0.3, 0.6, 0.1):
            sim.run(duration)
        self.assert_ramps(cells.get_data(clear=True).segments[0], [0, 0.4, 0.8], [1, 2, 151, 300])
        sim.run(0.9)
        sim.reset()
        sim.run(0.8)
        first, second = cells[100:].get_data("v").segments
        self.assert_ramps(first, [1, 1.4, 1.8], [151, 300])
        self.assert_ramps(second, [0, 0.4, 0.8], [151, 300])

    def test_recording_that_begins_late(self):
        cells = self.ramps(2)
        sim.run(0.2)
        cells[:1].record("v")
        sim.run(0.1)
        cells.record("v")
        sim.run(0.1)
        self.assertEqual(cells.get_data().segments[0].analogsignals[0].t_start.item(), 0.2)
        assert_allclose(signal(cells, "v"), [[0.2, np.nan], [0.3, 0.6], [0.4, 0.8]], rtol=1e-5)

    def test_an_assembly_gives_its_data_again_and_again(self):
        cells = self.ramps(2) + self.ramps(3)[1:]
        cells.record(["v", "spikes"])
        sim.run(0.2)
        sim.reset()
        for _ in range(2):
            (segment,) = cells.get_data().segments
            self.assert_ramps(segment, [0, 0.1, 0.2], [1, 2, 2, 3])
            self.assertEqual(len(segment.spiketrains), 4)


class Vogels(Simulation):
    def test_pairs_add_in_either_order_and_each_spike_of_the_source_takes_off(self):
        pre, learnt = np.array([5, 30, 31]), []
        cells = sim.Population(1, sim.IF_curr_delta(v_thresh=-40))
        cells.record("spikes")
        connect(listed([9, 19]), cells, weight=50, delay=1)
        rule = sim.Vogels2011Rule(tau=20, eta=0.01, rho=5)
        for sign, receptor in ((1, "excitatory"), (-1, "inhibitory")):
            synapse = sim.STDPMechanism(rule, sim.AdditiveWeightDependence(0, sign), None, 1, sign / 2, 1)
            learnt.append(
                sim.Projection(listed(pre), cells, sim.AllToAllConnector(), synapse, None, receptor)
            )
        sim.run(40)
        (post,) = spikes(cells)
        self.assertEqual(post, [10, 20])
        pairs = np.exp(-abs(np.subtract.outer(pre, np.add(post, 1))) / 20).sum()
        weight = 0.5 + 0.01 * (pairs - 3 * 0.2)
        assert_allclose([each.get("weight", "array").item() for each in learnt], [weight, -weight], rtol=1e-5)
