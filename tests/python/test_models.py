"""Neurons and connections as Python classes."""

import gc
import inspect
import traceback
import unittest
import weakref

import numpy as np
import twins
from numpy.testing import assert_allclose, assert_array_equal
from program import PROGRAM

import ranvier
from ranvier import models as rm

BUILD = PROGRAM.parents[1]
CPP = [
    BUILD / "test-plugins/rules.so",
    BUILD / "test-plugins/floats.so",
    BUILD / "examples/plugins/depression.so",
]


class Sink(rm.Neuron):
    v, input = rm.State(), rm.Dendrite()

    def step(self, s):
        self.v = self.input
        s.spike(s.clock(3) == 0)


def alone(model, size=4, dt=None, **keys):
    net = ranvier.Network(dt=dt)
    net.add_population("n", model, size, **keys)
    return net


def joined(model, sources=3, targets=4, **keys):
    net = alone(Sink, targets)
    net.add_input("x", sources)
    net.connect("c", model, "x", "n", **keys)
    return net


def after(net, steps, *names, **inputs):
    with ranvier.open(net, "ref") as session:
        session.step(steps, **inputs)
        return [session.get(name) for name in names]


class Twins(unittest.TestCase):
    def assert_same_image(self, neuron, connection, shapes=(17, 19), neuron_keys=None, **keys):
        hashes = []
        for name in (lambda cls: cls), (lambda cls: cls.model_name):
            net = ranvier.Network(seed=5)
            net.add_population("a", name(twins.Listener), shapes[0])
            net.add_population("b", name(neuron), shapes[1], **(neuron_keys or {}))
            net.connect("c", name(connection), "a", "b", **keys)
            hashes.append(ranvier.compile(net, plugin_path=CPP if hashes else ()).map.hash)
        self.assertEqual(*hashes, f"{connection.model_name} with {keys}")

    def test_rules_give_the_image_of_their_cpp_twins(self):
        for wiring in ("indexed", "dense", "slots"):
            self.assert_same_image(twins.Listener, twins.Reducer, wiring=wiring, scale=3)
            for learns in (False, True):
                self.assert_same_image(twins.Listener, twins.Arrivals, wiring=wiring, most=40, learns=learns)
        self.assert_same_image(twins.Listener, twins.Rewirer, capacity=20)
        self.assert_same_image(twins.Listener, twins.KernelLearner, ((2, 5, 4), (3, 3, 3)))

    def test_floats_and_fixed_point_do_too(self):
        for use in ("discard", "round"):
            self.assert_same_image(twins.Growth, twins.Follower, neuron_keys={"use": use, "x": np.arange(19)})
        weights = np.arange(19 * 17).reshape(19, 17) - 99
        self.assert_same_image(twins.Listener, twins.Depression, weights=weights, tau=30)


class Values(unittest.TestCase):
    def computed(self, function, a, b, dtype, result):
        class Computer(rm.Neuron):
            x, y, z = rm.State(dtype=dtype), rm.State(dtype=dtype), rm.State(dtype=result)

            def step(self, s):
                self.z = function(self.x, self.y)

        return after(alone(Computer, len(a), x=a, y=b), 1, "n.z")[0]

    def test_integers_compute_as_numpys(self):
        a, b = np.array([[7, -7, 7, -7, 0, 6, -6], [2, 2, -2, -2, 5, 3, 3]])
        for function in (
            lambda x, y: x // y * 100 + x % y,
            lambda x, y: -9 // y + 9 % y + x**3 - y**0 + abs(x) * -y,
            lambda x, y: (x << 3 | y & 5) ^ ~x >> 1,
            lambda x, y: ((x < y) & ~(x == -7) | (y >= 3) ^ (x != 6)) * 1,
            lambda x, y: np.where(x > y, np.sign(x), np.clip(x, -3, np.int64(2) * y + 4)),
        ):
            assert_array_equal(self.computed(function, a, b, int, int), function(a, b))
        assert_allclose(self.computed(lambda x, y: x / y + 0.5 * x, a, b, int, float), a / b + 0.5 * a, 1e-6)

    def test_reals_compute_as_numpys(self):
        a, b = np.array([[0.5, -1.25, 3, 0], [2, 0.75, 0.125, 4]])
        for function in (
            lambda x, y: np.exp(x) - np.log(y) * np.sqrt(y) + np.tanh(x) / np.expm1(y),
            lambda x, y: x**3 + y**-2 + y**x + 2**x + y**0.5,
            lambda x, y: np.float64(2) * np.maximum(x, 1) - np.minimum(y, x) + np.sign(x) + (x > 0) * y,
            lambda x, y: np.sin(7 * x) + 3 * np.cos(y) + np.log1p(y) * np.cosh(x) + np.sinh(x),
            lambda x, y: np.floor(x) + 10 * np.ceil(x) + 100 * (x // y) + x % y + 1000 * (y % -1.5),
        ):
            assert_allclose(self.computed(function, a, b, float, float), function(a, b), 2e-6)

    def test_a_read_keeps_the_value_of_its_moment(self):
        class Swapper(rm.Neuron):
            a, b, ring = rm.State(1), rm.State(2), rm.State(5, width=3)
            seen = rm.State(False)

            def step(self, s):
                self.a, self.b = self.b, self.a
                self.ring[s.clock(3)] += self.a
                self.seen |= sum(self.ring) > 18

        a, b, ring, seen = after(alone(Swapper, 1), 3, "n.a", "n.b", "n.ring", "n.seen")
        self.assertEqual([a[0], b[0], seen[0], *ring.ravel()], [2, 1, 1, 7, 7, 6])

    def test_collectives_tables_and_graded_spikes(self):
        class Ranked(rm.Neuron):
            squares = rm.Table(dtype=int)
            key, total = rm.State(dtype=int), rm.State(dtype=int, kept="counter")

            def prepare(self):
                self.squares = np.arange(self.population.size) ** 2

            def step(self, s):
                self.total = s.sum_of(self.key, block=2) + 100 * s.max_of(self.key) - s.min_of(self.key)
                s.emit(rm.where(s.top(2, self.key, ties="to_last"), self.squares[s.index], 0))

        total, spikes = after(alone(Ranked, key=[3, 9, 3, 1]), 1, "n.total", "n.spikes")
        self.assertEqual([total.tolist(), spikes.tolist()], [[911, 911, 903, 903], [0, 1, 4, 0]])


class Integrators(unittest.TestCase):
    class Pair(rm.Neuron):
        method, tau = rm.Text(), rm.Parameter(4)
        v, g = rm.State(1), rm.State(2)

        def step(self, s):
            s.integrate(self.method, v=(self.g - self.v) / self.tau, g=-self.g / 2)

    def test_each_method_takes_its_textbook_step(self):
        taus = np.array([4, 3, 2.5, 9])
        for method, order in {"euler": 1, "rk2": 2, "rk4": 4, "exact": 30, "exponential_euler": None}.items():
            found = after(alone(self.Pair, dt=0.5, method=method, tau=taus), 1, "n.v", "n.g")
            for tau, *state in zip(taus, *found, strict=True):
                expected = term = np.array([1.0, 2])
                for k in range(1, 1 + (order or 0)):
                    term = np.array([[-1 / tau, 1 / tau], [0, -0.5]]) @ term * 0.5 / k
                    expected = expected + term
                assert_allclose(
                    state, expected if order else [2 - np.exp(-0.5 / tau), 2 * np.exp(-0.25)], 1e-6
                )

    def test_a_refractory_period(self):
        class Eager(rm.Neuron):
            period, refractory = rm.Parameter(), rm.Refractory()

            def step(self, s):
                s.spike(self.refractory.fire(True, self.period))

        net = alone(Eager, 3, dt=0.5, period=[0, 1, 2])
        net.add_probe("spikes", "n.spikes")
        with ranvier.open(net, "ref") as session:
            self.assertEqual(session.step(30)["spikes"].sum(0).tolist(), [30, 10, 6])


class Members(unittest.TestCase):
    def test_live_keys_change_in_a_run_and_gate_a_pass(self):
        class Growing(rm.Connection):
            weights, rate, learning = rm.Field(min=0, max=100), rm.Live(1), rm.Live(True)
            every = rm.Constant(2, dtype=int)

            @rm.for_synapses(gate=learning, period=every)
            def grow(self, s):
                self.weights += self.rate

        for rate in (3, np.array([1, 2, 3, 4])):
            with ranvier.open(joined(Growing, weights=0.5, rate=np.ones_like(rate)), "ref") as session:
                session.step(4)
                session.set("c.rate", rate)
                session.step(2)
                session.set("c.learning", 0)
                session.step(2)
                assert_array_equal(session.get("c.weights").T, np.broadcast_to(2.5 + rate, (3, 4)))

    def test_weight_finish_views_and_a_row_on_top_of_the_wiring_rules(self):
        class Doubled(rm.Connection):
            graded, connectivity = True, rm.Connectivity()
            halves = rm.PerSynapse(dtype=int)
            weights, spare = rm.Field(dtype=int), rm.Field()

            def prepare(self):
                self.weights.set_bounds(*(2 * bound for bound in self.halves.bounds), dropped_bits=1)
                self.spare.omit()

            def row(self, source):
                return rm.Row(self.connectivity.targets(source), weights=2 * self.halves.of(source))

            def weight(self):
                return self.weights * 0.25

            def finish(self, total):
                return rm.minimum(total, 5)

            @rm.view
            def negated(self):
                return -self.weights

        net = joined(Doubled, 3, 3, one_to_one=True, halves=np.diag([1, 2, 30]))
        net.inputs["x"] |= {"graded": True, "limit": 3}
        v, negated = after(net, 2, "n.v", "c.negated", x=[[3, 1, 1]])
        self.assertEqual([v.tolist(), np.diag(negated).tolist()], [[1.5, 1, 5], [-2, -4, -60]])

    def test_delays_in_ms(self):
        class Delayed(rm.Connection):
            steps, weights = rm.Delay(in_ms="delays"), rm.Field(1, min=0, max=1)

        net = joined(Delayed, 1, 3, delays=[[0.1], [0.3], [0.44]])
        net.add_probe("v", "n.v")
        with ranvier.open(net, "ref") as session:
            self.assertEqual(session.step(6, x=[[1]])["v"].argmax(0).tolist(), [1, 3, 4])
        self.assertEqual(after(joined(Delayed, 1, 1), 2, "n.v", x=[[1]])[0], 1)
        with self.assertRaisesRegex(ranvier.InputError, r"c.delays: it spans 0.01..0.01 ms, outside 0.1.."):
            ranvier.compile(joined(Delayed, delays=0.01))

    def test_a_table_gives_weights_and_delays_or_is_refused(self):
        class Listed(rm.Connection):
            trace, w, steps = rm.Field(0, kept="hidden"), rm.Field(1, min=0, max=1), rm.Delay(in_ms="delays")

        table = [(0, 0, 0.5, 0.1), (0, 1, 0.25, 0.4)]
        with self.assertRaisesRegex(ranvier.InputError, r'no key takes .* w = "column\(weight\)"'):
            ranvier.compile(joined(Listed, 1, 2, table=table))
        prompt = type("Prompt", (Listed,), {"steps": None})
        with self.assertRaisesRegex(ranvier.InputError, "it has delays, and this type has none"):
            ranvier.compile(joined(prompt, 1, 2, table=table, w=1))
        net = joined(Listed, 1, 2, table=table, w="column(weight)")
        net.add_probe("v", "n.v")
        with ranvier.open(net, "ref") as session:
            v = session.step(6, x=[[1]])["v"]
        self.assertEqual([v.argmax(0).tolist(), v.max(0).tolist()], [[1, 4], [0.5, 0.25]])

    def test_weights_that_grow_from_zero_are_delivered_while_small(self):
        class Growing(rm.Connection):
            weights = rm.Field(0, min=0, max=1e4)

            @rm.for_synapses
            def grow(self, s):
                self.weights = 0.001

        assert_allclose(after(joined(Growing, 1, 1), 3, "n.v", x=[[0], [1]])[0], 0.001, 0.005)

    def test_a_sum_is_delayed_by_a_ring_of_the_sources_past(self):
        class Rates(rm.Connection):
            delays, past, total = rm.Delay(max=7), rm.SourceState(width=8), rm.TargetState()

            def weight(self):
                return 0

            @rm.for_sources
            def remember(self, s):
                self.past[s.clock(8)] = s.step

            @rm.sum_into(total)
            def add_up(self, s):
                return self.past[(s.clock(8) - self.delays) % 8]

        assert_array_equal(after(joined(Rates, 1, 3, delays=[[0], [2], [7]]), 20, "c.total")[0], [20, 18, 13])

    def test_a_kernel_between_shapes_is_a_cross_correlation(self):
        class Convolution(rm.Connection):
            taps, weights = rm.Array(rank=4), rm.Field(min=-99, max=99)

            def prepare(self):
                self.kernel = rm.Kernel.between(
                    self.pre.shape, self.post.shape, self.taps.shape[1:3], stride=[2, 1]
                )

            def row(self, row):
                return rm.Row(weights=self.kernel.row(self.taps, row))

        taps, x = np.arange(36).reshape(3, 3, 2, 2) - 9, np.random.default_rng(1).integers(2, size=(5, 4, 2))
        windows = np.lib.stride_tricks.sliding_window_view(x, (3, 2), (0, 1))[::2]
        found = after(joined(Convolution, (5, 4, 2), (2, 3, 3), taps=taps), 2, "n.v", x=x[None])[0]
        assert_array_equal(found, np.einsum("ijcxy,oxyc->ijo", windows, taps))

    def test_rows_are_drawn_alike_on_many_threads_and_the_model_is_then_freed(self):
        instances = weakref.WeakSet()

        class Drawn(rm.Connection):
            weights = rm.Field(dtype=int, min=1, max=9)

            def row(self, source):
                instances.add(self)
                targets = self.draw_subset(source, 0, 0.25, self.post.size)
                return rm.Row(targets, weights=self.draw_uniform(source, 1, 1, 9, len(targets)))

        first, second = (after(joined(Drawn, 600, 300), 0, "c.weights")[0] for _ in range(2))
        assert_array_equal(first, second)
        self.assertAlmostEqual((first != 0).mean(), 0.25, delta=0.01)
        self.assertEqual(set(first.ravel()), set(range(10)))
        gc.collect()
        self.assertEqual(len(instances), 0)

    def test_a_subclass_replaces_a_pass_in_its_place_and_passes_may_be_chosen(self):
        class Base(rm.Connection):
            rows, x, doubles = "none", rm.State(1), rm.Constant(True)

            @rm.for_targets
            def add(self, s):
                self.x += 1

            @rm.for_targets
            def double(self, s):
                self.x *= 2

            def passes(self):
                return super().passes()[: 1 + self.doubles]

        class Derived(Base):
            @rm.for_targets
            def add(self, s):
                super().add(s)
                self.x += 10

        for doubles, expected in (True, 24), (False, 12):
            net = alone(Sink, 1)
            net.connect("c", Derived, None, "n", doubles=doubles)
            self.assertEqual(after(net, 1, "c.x")[0], expected)


class Mistakes(rm.Connection):
    """Makes the mistake that its key names. The comment is the start of what it is told."""

    mistake = rm.Text()
    w, count = rm.Field(0.5, min=0, max=1), rm.Field(0, dtype=int)
    tau, x, y, v = rm.Parameter(3), rm.SourceState(), rm.State(), rm.TargetVariable("v")

    @rm.for_targets
    def first(self, s):
        if self.mistake == "field":
            self.y = self.w  # its target pass of line \d+ reads 'w', which has a value for each synapse
        if self.mistake == "source":
            self.y = self.x  # its target pass of line \d+ reads 'x', which has a value for each of 3 sources
        if self.mistake == "store field":
            self.count = 1  # its target pass of line \d+ sets 'count', which only a synapse pass may do
        if self.mistake == "both":
            s.add_to_dendrite(1)  # in its target pass 'first': it adds to the DA, .* also deliver 'w'
        self.__dict__["kept"] = self.y + 1

    @rm.for_synapses
    def learn(self, s):
        if self.mistake == "if":
            max(self.w, 0)  # in its synapse pass 'learn': a value is .* `if`.* Choose with where
        if self.mistake == "shared":
            self.y += self.w  # its synapse pass of line \d+ sets 'y', which all synapses of a target share
        if self.mistake == "typo":
            self.ww = 0  # in its synapse pass 'learn': it sets self.ww, which is no variable
        if self.mistake == "key":
            self.tau = 4  # in its synapse pass 'learn': it sets 'tau', which a model only reads
        if self.mistake == "neuron":
            self.v = 0  # in its synapse pass 'learn': 'v' belongs to a neuron
        if self.mistake == "real":
            self.count = self.w  # in its synapse pass 'learn': 'count' takes an integer, .* to_integer
        if self.mistake == "precedence":
            s.remove(self.w > 0 & self.x)  # in its synapse pass 'learn': & takes two conditions
        if self.mistake == "float":
            self.w = float(self.x)  # in its synapse pass 'learn': .* cannot become a Python number
        if self.mistake == "array":
            self.w = self.w * np.ones(3)  # in its synapse pass 'learn': a hook .* takes no array
        if self.mistake == "stale":
            self.w = self.kept  # in its synapse pass 'learn': it uses a value outside the hook that made it
        if self.mistake == "capacity":
            s.remove(True)  # it removes synapses, and so must state a capacity
        if self.mistake == "nonlinear":
            s.integrate("exact", w=self.w**2)  # the derivative of 'w' is not linear
        if self.mistake == "near":
            self.cuont = 0  # in its synapse pass 'learn': it sets self.cuont, .* Did you mean 'count'
        if self.mistake == "old":
            old, self.w = self.w, self.w + 1
            s.integrate("exact", w=-old)  # in its synapse pass 'learn': .* uses 'w' from before
        if self.mistake == "python":
            self.w = 1 / 0  # in its synapse pass 'learn': ZeroDivisionError: division by zero


class Refusals(unittest.TestCase):
    def refusal(self, net, pattern):
        with self.assertRaisesRegex(ranvier.InputError, pattern) as caught:
            ranvier.compile(net)
        return caught.exception

    def test_each_mistake_is_told_its_line_its_pass_and_its_cause(self):
        lines, first = inspect.getsourcelines(Mistakes)
        told = 0
        for number, line in enumerate(lines, first):
            if "self.mistake ==" in line:
                mistake = line.split('"')[1]
            if "  # " in line:
                cause = line.split("  # ")[1].strip()
                self.refusal(
                    joined(Mistakes, mistake=mistake), rf"plugin 'Mistakes': test_models.py:{number}: {cause}"
                )
                told += 1
        self.assertEqual(told, 19)

    def test_an_exception_keeps_its_traceback_even_from_a_row(self):
        class Broken(rm.Connection):
            weights = rm.Field(min=0, max=1)

            def row(self, source):
                return rm.Row([0], weights=[1, 1][source])

        for net, kind, function in (
            (joined(Mistakes, mistake="python"), ZeroDivisionError, "learn"),
            (joined(Broken), IndexError, "row"),
        ):
            cause = self.refusal(net, kind.__name__).__cause__
            self.assertIsInstance(cause, kind)
            self.assertEqual(traceback.extract_tb(cause.__traceback__)[-1].name, function)

    def test_ctrl_c_in_a_hook_stays_ctrl_c(self):
        class Interrupted(rm.Neuron):
            def step(self, s):
                raise KeyboardInterrupt

        self.assertRaises(KeyboardInterrupt, ranvier.compile, alone(Interrupted))

    def test_bad_rows(self):
        for given, cause in (
            (rm.Row([4], weights=1), "it names target 4"),
            (rm.Row([-1], weights=1), "its row names target -1"),
            (rm.Row([0.5]), "'targets' gets 0.5"),
            (rm.Row([0, 1], weights=[1, 1, 1]), r"its row has 2 synapses, and 'weights' has the shape \[3\]"),
            (rm.Row([0], weight=1), "its row gives 'weight', and its fields are: weights"),
            (rm.Row([0], weights=np.nan), "'weights' gets nan"),
            (rm.Row([0], weights=2), "weights"),
            (rm.Row(weights=1), "a row names its targets"),
            ([0, 1], "must return a Row"),
        ):
            members = {"weights": rm.Field(min=0, max=1), "row": lambda self, source, given=given: given}
            self.refusal(joined(type("Rows", (rm.Connection,), members)), cause)

    def test_bad_keys_and_declarations(self):
        class Checked(rm.Neuron):
            tau = rm.Parameter(5, min=1)

            def prepare(self):
                if np.any(self.tau < self.dt):
                    self.fail("it is shorter than a step", "tau")

            def step(self, s):
                pass

        class Lonely(rm.Connection):
            weights, absent = rm.Field(min=0, max=1), rm.TargetVariable("u")

        self.refusal(alone(Checked, tau=0), r"populations.n.tau: the value is 0")
        self.refusal(alone(Checked, tau=[1, 2]), r"populations.n.tau: .*shape")
        self.refusal(alone(Checked, tua=2), r"populations.n.tua: .*'tau'")
        self.refusal(alone(Checked, dt=10), r"populations.n.tau: it is shorter than a step")
        self.refusal(alone(Checked, dt=-1), r"dt")
        self.refusal(joined(Lonely, weights=1), "it reads 'u' of its target, which has no such variable")
        self.refusal(alone(Lonely), "no neuron plugin is called 'Lonely'")
        self.refusal(alone(type("lif", (Sink,), {})), "its model 'lif' is already defined by")
        self.refusal(
            alone(type("Fielded", (Sink,), {"w": rm.Field()})), "'w' is a Field, which only a connection"
        )
        self.assertRaisesRegex(TypeError, "hides the SDK's own", type, "Timed", (Sink,), {"dt": rm.State()})

    def test_what_would_silently_do_nothing_or_something_else(self):
        def rule(**members):
            return type("Rule", (rm.Connection,), {"weights": rm.Field(1, min=0, max=1), **members})

        def neuron(step, **members):
            return alone(type("Cell", (Sink,), {"step": step, **members}))

        def idle(self, s):
            pass

        def noisy(self, s):
            self.v = np.random.normal()  # noqa: NPY002

        def twice(self, s):
            s.spike(True)
            s.spike(False)

        for name in ("pre", "post", "dt", "weight"):
            self.assertRaisesRegex(TypeError, f"Rule.{name} hides", rule, **{name: rm.on_pre(idle)})
        self.assertRaisesRegex(TypeError, "Rule.dt hides", rule, dt=0.1)
        self.refusal(joined(rule(on_pre=idle)), "nothing runs its method 'on_pre'. Give it a decorator")
        self.refusal(neuron(idle, reset=idle), "nothing runs its method 'reset'. Call it from step")
        self.refusal(neuron(idle, reset=rm.on_post(idle)), "'reset' is a pass, which only a connection has")
        ranvier.compile(neuron(lambda self, s: self.reset(s), reset=idle))
        self.refusal(neuron(noisy), r"test_models.py:\d+: in its step 'noisy': it draws a random number")
        self.refusal(neuron(twice), r"test_models.py:\d+: in its step 'twice': it spikes a second time")
        self.refusal(joined(rule(), delays=2), "the type has no delays")
        self.refusal(joined(rule(delays=rm.Delay(), weight=lambda self: 0), delays=2), "delays only spikes")
        self.refusal(alone(Sink, v="10*ms"), "'10\\*ms' is neither. Leave out quotes")
        self.refusal(joined(rule(weights=rm.Field(0, min=0, max=1e9))), "start at 0.* narrow the bounds")

    def test_integers_do_not_wrap_unless_the_network_asks(self):
        class Timed(rm.Neuron):
            v = rm.State()

            def step(self, s):
                self.v = (s.step * 1000) ** 2 * self.dt

        class Counting(rm.Connection):
            weights = rm.Field(0, dtype=int, min=0, max=7)

            @rm.for_synapses
            def count(self, s):
                self.weights += 1

        self.assertRaisesRegex(ranvier.Overflow, "step 47: a product for 'v'", after, alone(Timed), 50)
        self.assertRaisesRegex(
            ranvier.Overflow, "step 8: .*'weights' is outside 0..7", after, joined(Counting), 9
        )
        assert_array_equal(after(joined(Counting, overflow="wrap"), 9, "c.weights")[0], 1)

    def test_a_nan_stops_the_run_and_names_its_variable(self):
        class Diverging(rm.Neuron):
            v = rm.State(2)

            def step(self, s):
                self.v = rm.log(self.v)

        self.assertRaisesRegex(ranvier.Overflow, r"step 3.*'v'|'v'.*step 3", after, alone(Diverging), 5)
