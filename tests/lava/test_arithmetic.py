"""Scripts give on Ranvier what they give in Lava. RANVIER_TEST_SEEDS asks for more random ones."""

import contextlib
import io
import os
import unittest
from functools import partial

from sides import DEVICE, FIXED, REAL, Case, on  # isort: skip  # it skips the file where there is no Lava

import numpy as np
from lava.magma.core.learning.learning_rule import Loihi3FLearningRule
from lava.magma.core.run_conditions import RunSteps
from lava.magma.core.run_configs import Loihi2SimCfg
from lava.proc.atrlif.process import ATRLIF
from lava.proc.bit_check.process import BitCheck
from lava.proc.clp.id_broadcast.process import IdBroadcast
from lava.proc.clp.novelty_detector.process import NoveltyDetector
from lava.proc.clp.nsm.process import Allocator, Readout
from lava.proc.clp.prototype_lif.process import PrototypeLIF
from lava.proc.conv.process import Conv
from lava.proc.conv_in_time.process import ConvInTime
from lava.proc.dense.process import DelayDense, Dense, LearningDense
from lava.proc.graded.process import InvSqrt
from lava.proc.io import reset, sink, source
from lava.proc.io.encoder import DeltaEncoder, PyDeltaEncoderModelDense
from lava.proc.learning_rules.stdp_learning_rule import STDPLoihi
from lava.proc.lif.process import LIF
from lava.proc.receiver.process import Receiver
from lava.proc.resfire.process import RFZero
from lava.proc.s4d.process import S4d
from lava.proc.sdn.process import Sigma
from lava.proc.sparse.process import Sparse
from own.processes import Function, Meddler, Narrow
from scipy.sparse import csr_matrix
from scripts import Script

import ranvier
import ranvier.lava

SEEDS = int(os.environ.get("RANVIER_TEST_SEEDS", 0))
PAST_32_BITS = "does not fit 32 bits"


class Random(Case):
    def check(self, seeds, reference, is_fixed):
        stopped = 0
        for seed in seeds:
            with self.subTest(seed=seed):
                with on(reference):
                    theirs = Script(seed, is_fixed).run()
                try:
                    self.assert_same(Script(seed, is_fixed).run(), theirs, is_fixed)
                except ranvier.InputError as error:  # a loop of graded spikes can grow without bound
                    self.assertIn(PAST_32_BITS, str(error))
                    self.assertGreater(max(abs(each).max() for each in theirs.values()), 2**22)
                    stopped += 1
        print(f"{stopped} of {len(seeds)} scripts stop at a number past 32 bits")
        self.assertLessEqual(stopped, len(seeds) / 3)

    def test_fixed_point_beside_lavas_models(self):
        self.check(range(100, 106 + 10 * SEEDS), "models", True)

    def test_floats_beside_lavas_models(self):
        self.check(range(100, 103 + SEEDS), "models", False)

    def test_fixed_point_beside_lavas_simulator(self):
        self.check(range(1 + SEEDS), "lava", True)

    @unittest.skipUnless(SEEDS, "only with RANVIER_TEST_SEEDS")
    def test_floats_beside_lavas_simulator(self):
        self.check(range(SEEDS // 2), "lava", False)


def driven(process, inputs, outputs, configuration=FIXED, states=()):
    """Gives what a process sends for [size, steps] at each of some ports, and some Vars at the end."""
    steps = max(data.shape[-1] for data in inputs.values())
    for port, data in inputs.items():
        source.RingBuffer(data=data).s_out.connect(getattr(process, port))
    sinks = {port: sink.RingBuffer(shape=getattr(process, port).shape, buffer=steps) for port in outputs}
    for port, each in sinks.items():
        getattr(process, port).connect(each.a_in)
    with process:
        process.run(RunSteps(steps), configuration)
        read = {port: each.data.get() for port, each in sinks.items()}
        return read | {name: getattr(process, name).get() for name in states}


def noise(seed, low, high, shape, share=1.0):
    rng = np.random.default_rng(seed)
    return rng.integers(low, high, shape) * (rng.random(shape) < share)


def with_encoder(tag):
    return Loihi2SimCfg(select_tag=tag, exception_proc_model_map={DeltaEncoder: PyDeltaEncoderModelDense})


class Single(Case):
    """The processes and the values that the random scripts lack."""

    def check(self, make, inputs, outputs, configuration=FIXED, states=()):
        read = self.compare(
            lambda: driven(make(), inputs, outputs, configuration, states), is_fixed=configuration is not REAL
        )
        for name, values in read.items():
            self.assertTrue(values.any(), name)

    def test_current_wraps_and_voltage_saturates(self):
        edges = np.array([2**23, -(2**23), 2**23 + 1, 1 - 2**23, 3 * 2**23, -3 * 2**23]) // 64
        data = np.concatenate([noise(0, -(2**19), 2**19, (6, 40)), edges[:, None]], axis=1)
        self.check(lambda: LIF(shape=(6,), du=4095, dv=3, vth=2**30), {"a_in": data}, [], states=["u", "v"])

    def test_an_adaptive_current_decays_by_a_double(self):
        for delta in (0.1, 0.3, 0.4, 0.7, 0.85, 1.0):  # multiples of 20,480 decay to almost whole numbers
            start = np.concatenate([np.arange(-409, 410) * 20480, noise(1, -(2**23), 2**23, 181)])
            silence = {"a_in": np.zeros((1000, 1))}
            self.check(lambda: ATRLIF(shape=(1000,), i=start, delta_i=delta), silence, [], states=["i"])  # noqa: B023

    def test_a_narrow_port_wraps(self):
        def script():
            with (cells := LIF(shape=(3,), du=4095, dv=4095, vth=2**16)):
                Narrow(np.array([100, 600, -700])).s_out.connect(cells.a_in)
                cells.run(RunSteps(2), FIXED)
                return {"u": cells.u.get()}

        self.assertEqual(self.compare(script)["u"].tolist(), [6400, 38400 - 65536, 65536 - 44800])

    def test_a_reset_widens_a_resonators_products(self):
        def make():
            cells = RFZero(shape=(2,), freqs=np.array([20, 90]), decay_tau=0.1)
            reset.Reset(interval=50).connect_var(cells.v)
            return cells

        self.check(make, {"u_in": np.array([[9] * 2 + [99_999] * 8] * 2)}, [], states=["u", "v"])

    def test_a_resonators_products_follow_the_width_of_each_state(self):
        def make():
            cells = RFZero(shape=(2,), freqs=np.array([20, 90]), decay_tau=0.1)
            reset.Reset(interval=9, offset=4).connect_var(cells.v)  # of 64 bits, when u is already large
            Meddler(cells.u, lambda x: x, every=7)  # of 32
            return cells

        self.check(make, {"u_in": np.full((2, 20), 99_999)}, ["s_out"], states=["u", "v"])

    def test_a_delta_encoder(self):
        configuration = with_encoder("floating_pt")
        for keys in ({}, {"spike_exp": 3, "num_bits": 5}):
            data = {"a_in": noise(22, -400, 400, (3, 2, 30)) / 7}
            make = partial(DeltaEncoder, shape=(3, 2), vth=25, **keys)
            self.check(make, data, ["s_out"], configuration, ["act", "residue"])

    def test_a_delta_encoder_sends_first_and_so_can_close_a_loop(self):
        def script(has_python):
            encoder, total = DeltaEncoder(shape=(3,), vth=4), Sigma(shape=(3,))
            source.RingBuffer(data=noise(23, -9, 9, (3, 7))).s_out.connect(total.a_in)
            last = Function((3,), lambda x, step: np.roll(x, 1) // -2) if has_python else total
            encoder.s_out.connect(last.a_in)
            last.s_out.connect(encoder.a_in)
            if has_python:
                total.s_out.connect(last.a_in)
            with total:
                total.run(RunSteps(30), with_encoder("fixed_pt"))
                hosted.append(encoder in ranvier.lava.placement(total).on_host)
                return {"act": encoder.act.get(), "residue": encoder.residue.get()}

        for has_python in (False, True):
            hosted = []
            self.assertTrue(self.compare(partial(script, has_python))["act"].any())
            self.assertEqual(hosted, [True, False])

    def test_a_reset_runs_on_the_device_and_can_change(self):
        def script(configuration):
            cells, clearing = (
                LIF(shape=(2,), vth=999, bias_mant=np.array([3, 5])),
                reset.Reset(interval=4, offset=1),
            )
            clearing.connect_var(cells.v)
            with cells:
                cells.run(RunSteps(7), configuration)
                read = {"first": cells.v.get()}
                clearing.reset_value.set(np.array([100]))
                clearing.interval.set(np.array([5]))
                cells.run(RunSteps(7))
                hosted.append(len(ranvier.lava.placement(cells).on_host))
                return read | {"second": cells.v.get()}

        for configuration in (FIXED, REAL):
            hosted = []
            read = self.compare(partial(script, configuration))
            self.assertEqual([each.tolist() for each in read.values()], [[3, 5], [106, 110]])
            self.assertEqual(hosted, [2, 0])

    def test_a_bit_check_reads_a_probe(self):
        def script(debug):
            cells, check = LIF(shape=(1,), vth=999, bias_mant=30), BitCheck(bits=8, debug=debug)
            check.connect_var(cells.v)
            with cells, contextlib.redirect_stdout(printed := io.StringIO()):
                read = {}
                for run, steps in enumerate((4, 1)):
                    cells.run(RunSteps(steps), FIXED)
                    read[run] = check.overflowed
                hosted.append(len(ranvier.lava.placement(cells).on_host))
            return read | {"printed": np.array(printed.getvalue())}

        for debug in (0, 1):
            hosted = []
            read = self.compare(partial(script, debug))
            self.assertEqual([read[0], read[1], "step: 5" in str(read["printed"])], [0, 1, debug])
            self.assertEqual(hosted, [2, 0])

    def test_inverse_square_root(self):
        data = np.concatenate([[0], 2 ** np.arange(24), noise(2, 1, 2**24, 40), noise(3, 1, 999, 40)])
        self.check(lambda: InvSqrt(shape=(1,)), {"a_in": data[None]}, ["s_out"])

    def test_the_parts_of_clp(self):
        rule = Loihi3FLearningRule(dw="y0*x1")
        self.check(
            lambda: PrototypeLIF(shape=(5,), du=900, dv=700, vth=60, learning_rule=rule),
            {
                "a_in": noise(4, -9, 60, (5, 80)),
                "a_third_factor_in": noise(5, -3, 6, (5, 80), 0.2),
                "reset_in": noise(6, -1, 2, (5, 80), 0.3),
            },
            ["s_out", "s_out_bap", "s_out_y1"],
            states=["u", "y1"],
        )
        ports = {
            "input_aval_in": noise(7, 1, 3, (1, 200), 0.2),
            "output_aval_in": noise(8, 1, 3, (1, 200), 0.1),
        }
        self.check(lambda: NoveltyDetector(t_wait=2), ports, ["novelty_detected_out"])
        self.check(lambda: Allocator(n_protos=9), {"trigger_in": noise(9, -1, 2, (1, 20))}, ["allocate_out"])
        self.check(
            lambda: Readout(n_protos=9),
            {"inference_in": noise(10, 1, 3, (9, 150), 0.06), "label_in": noise(11, 1, 4, (1, 150), 0.2)},
            ["user_output", "feedback", "trigger_alloc"],
            states=["proto_labels", "last_winner_id"],
        )

    def test_integer_models_truncate_the_reals_that_lavas_do(self):
        data = {"a_in": noise(12, -99, 99, (4, 9)) / 7}
        self.check(lambda: Receiver(shape=(4,)), data, [], Loihi2SimCfg(), states=["payload"])
        self.check(lambda: IdBroadcast(shape=(4,)), data, ["s_out"], REAL)

    def test_complex_states(self):
        a, b, c = 0.9 * np.exp(1j * noise(13, 0, 60, (3, 4)) / 10)
        self.check(lambda: S4d((4,), a, b, c), {"a_in": noise(14, -9, 9, (4, 30)) / 3}, ["s_out"], REAL)

    def test_convolutions(self):
        keys = {
            "input_shape": (9, 7, 4),
            "stride": (2, 1),
            "padding": (1, 2),
            "dilation": (1, 2),
            "groups": 2,
        }
        for configuration, greatest in ((FIXED, 2**17), (REAL, 9)):  # the first wraps to 24 bits
            self.check(
                lambda: Conv(weight=noise(15, -200, 200, (6, 3, 2, 2)), num_message_bits=24, **keys),
                {"s_in": noise(16, -greatest, greatest, (9, 7, 4, 5), 0.5)},
                ["a_out"],
                configuration,
            )
        taps = noise(17, -999, 999, (4, 3, 5))
        self.check(
            lambda: ConvInTime(weights=taps, num_message_bits=8),
            {"s_in": noise(18, -9, 9, (5, 20))},
            ["a_out"],
        )

    def test_learning_draws_lavas_random_numbers_in_a_long_run(self):
        def make():
            rule = STDPLoihi(0.25, 1, -1, tau_plus=7, tau_minus=9, t_epoch=3, rng_seed=5, y1_impulse=9.2)
            return LearningDense(weights=noise(19, -90, 90, (4, 5)), learning_rule=rule)

        spikes = {"s_in": noise(20, 1, 2, (5, 700), 0.2), "s_in_bap": noise(21, 1, 2, (4, 700), 0.2)}
        self.check(make, spikes, ["a_out"], states=["weights"])

    def test_connections_with_no_synapse_or_no_source(self):
        def script(configuration):
            with (cells := LIF(shape=(2,), bias_mant=3, vth=np.inf if configuration is REAL else 999)):
                empty = Sparse(weights=csr_matrix((2, 2), dtype=int))
                cells.s_out.connect(empty.s_in)
                cells.a_in.connect_from([empty.a_out])
                cells.a_in.connect_from(Dense(weights=np.ones((2, 5))).a_out)
                cells.run(RunSteps(4), configuration)
                return {"v": cells.v.get()}

        for configuration in (FIXED, REAL):
            self.assertEqual(self.compare(lambda: script(configuration))["v"].tolist(), [12, 12])  # noqa: B023

    def test_ten_steps_of_a_tenth_do_not_pass_1(self):
        silence = {"a_in": np.zeros((1, 40))}
        with on(DEVICE):
            spikes = driven(LIF(shape=(1,), vth=1, bias_mant=0.1), silence, ["s_out"], REAL)["s_out"]
        self.assertEqual((np.flatnonzero(spikes) + 1).tolist(), [11, 22, 33])


class Past32Bits(Case):
    """Up to the last number that fits, the bits are Lava's. The next stops the run."""

    def check(self, make, port, output, fitting, value, too_large):
        def script(numbers):
            data = np.array([*numbers, *np.zeros_like(numbers)], int).reshape(
                -1, *getattr(make(), port).shape
            )
            return driven(make(), {port: np.moveaxis(data, 0, -1)}, [output])

        self.assertEqual(self.compare(partial(script, fitting))[output].ravel()[-1], value)
        self.assertRaisesRegex(ranvier.InputError, f"in step [12], .* {PAST_32_BITS}", script, too_large)

    def test_a_sum_before_a_negative_exponent(self):
        keys = {"weights": np.array([[128, 128]]), "weight_exp": -2, "num_message_bits": 24}
        for make in (partial(Dense, **keys), partial(DelayDense, delays=0, **keys)):
            self.check(make, "s_in", "a_out", [2**23, 2**23 - 1], 2**29 - 32, [2**23, 2**23])

    def test_a_convolutions_sum_before_it_wraps_to_24_bits(self):
        make = partial(Conv, weight=np.full((1, 1, 1, 1), 256), input_shape=(1, 1, 1), num_message_bits=24)
        self.check(make, "s_in", "a_out", [2**23 - 1], -256, [2**23 + 1])

    def test_a_learning_connections_sum(self):
        def make():
            rule = Loihi3FLearningRule(dw="y0*x1")
            return LearningDense(weights=np.array([[128, 128]]), learning_rule=rule, num_message_bits=24)

        self.check(make, "s_in", "a_out", [2**23, 2**23 - 1], 2**31 - 128, [2**23, 2**23])
        self.check(make, "s_in", "a_out", [-(2**23), 1 - 2**23], 128 - 2**31, [-(2**24) - 1, 0])

    def test_a_state_that_a_reset_has_widened(self):
        def make():
            cells = Sigma(shape=(1,))
            reset.Reset(interval=99).connect_var(cells.sigma)
            return cells

        def script(last):
            return driven(make(), {"a_in": np.array([[0, 2**30, last]])}, [], states=["sigma"])

        self.assertEqual(self.compare(partial(script, 2**30 - 1))["sigma"], 2**31 - 1)
        self.assertRaisesRegex(ranvier.InputError, f"in step 3, .* {PAST_32_BITS}", script, 2**30)

    def test_the_random_scripts_that_showed_these(self):
        for seed in (134, 159, 169, 186, 196, 210, 215, 232, 240)[: 9 if SEEDS else 2]:
            self.assertRaisesRegex(ranvier.InputError, PAST_32_BITS, Script(seed, True).run)


if __name__ == "__main__":
    unittest.main()
