"""Python twins of the C++ models of tests/plugins/rules.cpp and floats.cpp, and of examples/plugins."""

import math

import numpy as np

from ranvier import models as rm

SIGNED_16 = {"dtype": int, "min": -32768, "max": 32767}


class _Unchecked:
    checks_overflow = False  # as in C++


class Listener(_Unchecked, rm.Neuron, name="listener"):
    heard, number, level = rm.State(dtype=int), rm.State(dtype=int), rm.State()
    input = rm.Dendrite(dtype=int)

    def step(self, s):
        self.heard, self.number, self.level = self.input, s.random(8), s.uniform() - 0.25
        s.spike(s.random(3) == 0)


class _Patterned(_Unchecked, rm.Connection):
    wiring = rm.Text("indexed", choices=["indexed", "dense", "slots"])

    def prepare(self):
        self.rows = "dense" if self.wiring == "dense" else "indexed"
        self.capacity = self.pre.size + 3 if self.wiring == "slots" else 0

    def row(self, source):
        targets = np.arange(self.post.size)
        if self.rows == "dense":
            return rm.Row(**self.first_values(source, targets))
        targets = np.repeat(targets, np.maximum((source + 2 * targets) % 5 - 2, 0))
        return rm.Row(targets, **self.first_values(source, targets))


class Reducer(_Patterned, name="reducer"):
    scale, offset = rm.Constant(1, dtype=int), rm.Constant(0, dtype=int)
    weights, strength = rm.Field(dtype=int), rm.Field(min=-1000, max=1000)
    visits = rm.Field(dtype=int, min=0, max=2**20 - 1, kept="until_reset")
    in_sum, in_least, echo = rm.State(dtype=int), rm.State(dtype=int), rm.State(dtype=int)
    out_sum, out_most = rm.SourceState(dtype=int), rm.SourceState(dtype=int)
    current, real_most, real_out = rm.State(), rm.State(), rm.SourceState()
    pre_number, pre_level = rm.SourceVariable("number"), rm.SourceVariable("level")
    post_level = rm.TargetVariable("level")

    def first_values(self, source, targets):
        return {"weights": 3 * source - 2 * targets, "strength": 0.25 * source - targets}

    a = rm.sum_into(in_sum)(lambda self, s: self.weights * self.scale + self.pre_number)
    b = rm.min_into(in_least, early=True)(lambda self, s: self.weights - self.pre_number)
    c = rm.sum_into(out_sum)(lambda self, s: (self.weights + self.offset) * self.scale + s.target)
    d = rm.max_into(out_most, period=2)(lambda self, s: self.weights + self.pre_number)
    e = rm.sum_into(current)(lambda self, s: self.strength * (self.pre_level - self.post_level))
    f = rm.max_into(real_most)(lambda self, s: self.strength * self.pre_level)
    g = rm.sum_into("real_out")(lambda self, s: self.strength * self.post_level * 1e-30)

    @rm.for_targets
    def copy(self, s):
        self.echo = self.pre_number.at_source(s.index * 2 - 1)

    @rm.for_synapses
    def count(self, s):
        self.visits += 1


class Arrivals(_Patterned, name="arrivals"):
    least, most, learns = rm.Constant(0, dtype=int), rm.Constant(5, dtype=int), rm.Constant(False)
    weights, delays = rm.Field(1, dtype=int, min=1, max=1), rm.Delay()
    times, total = rm.Field(dtype=int, min=0, max=2**24 - 1), rm.State(dtype=int)

    def prepare(self):
        super().prepare()
        self.delays.set_bounds(self.least, self.most)

    def first_values(self, source, targets):
        return {"delays": self.least + (7 * source + targets) % (self.most - self.least + 1)}

    @rm.on_arrival
    def note(self, s):
        self.times += s.step
        if self.learns:
            self.delays = rm.where((s.step & 3) == 0, self.delays - 9, self.delays + 2)

    @rm.sum_into(total)
    def add_up(self, s):
        return self.times


class Rewirer(_Patterned, name="rewirer"):
    capacity, offset = rm.Constant(dtype=int), rm.Constant(0, dtype=int)
    weights, count = rm.Field(dtype=int, min=0, max=1023), rm.State(dtype=int)

    def prepare(self):
        pass

    def first_values(self, source, targets):
        return {"weights": source + 1}

    @rm.for_synapses(period=3)
    def prune(self, s):
        s.remove(((s.source + s.step) & 3) == 0)

    @rm.for_free_slots(period=3)
    def grow(self, s):
        s.connect(((s.target + s.step) & 1) == 0, ((s.target + s.step) & 15) + self.offset)
        self.weights = s.step

    @rm.sum_into(count)
    def one(self, s):
        return 1


class KernelLearner(_Unchecked, rm.Connection, name="kernel_learner"):
    weights, change, mean = rm.Field(dtype=int), rm.Field(dtype=int, kept="until_reset"), rm.Field()
    pre_fired, post_fired, reach = rm.SourceState(dtype=int), rm.State(dtype=int), rm.State(dtype=int)

    def prepare(self):
        pre, post = self.pre.shape, self.post.shape
        x = rm.KernelAxis(pre[1], post[1], 3, 2, 1, 1, pre[2], post[2])
        y = rm.KernelAxis(pre[2], post[2], 2, 1, 0, 1, 1, 1)
        self.kernel = rm.Kernel(x, y, pre[0], post[0], pre[1] * pre[2], post[1] * post[2])

    def row(self, row):
        return rm.Row(weights=row - np.arange(self.kernel.target_channels))

    @rm.for_sources
    def note_sources(self, s):
        self.pre_fired = s.payload

    @rm.for_targets
    def note_targets(self, s):
        self.post_fired = s.payload

    @rm.sum_into(change, source_flag=pre_fired, target_flag=post_fired)
    def changes(self, s):
        return 3 * self.pre_fired - 2 * self.post_fired

    @rm.sum_into(mean, period=4)
    def means(self, s):
        return (s.source & 7) * 0.01

    @rm.sum_into(reach)
    def reaches(self, s):
        return self.weights

    @rm.for_kernel
    def learn(self, s):
        self.weights += self.change


class Growth(_Unchecked, rm.Neuron, name="growth"):
    use = rm.Text("store")
    x, factor = rm.State(1, min=-1e30, max=1e30), rm.Live(1, min=0.1)
    rounded, input = rm.State(dtype=int, width=3), rm.Dendrite(dtype=int)

    def step(self, s):
        grown = self.x * self.factor + self.input
        if self.use == "discard":
            self.x = rm.where(self.x < 2, grown, self.x)
        for i, rounding in enumerate(["down", "toward_zero", "nearest"] * (self.use == "round")):
            self.rounded[i] = rm.to_integer(grown, rounding)


class Follower(_Unchecked, rm.Connection, name="follower"):
    rows = "dense"
    weights, trace, x = rm.Field(**SIGNED_16), rm.SourceState(), rm.TargetVariable("x")

    def row(self, source):
        return rm.Row()

    @rm.for_sources
    def remember(self, s):
        self.trace = self.trace * 0.9 + s.payload

    @rm.for_synapses
    def learn(self, s):
        change = rm.to_integer(self.trace * np.tanh(self.x) + s.normal())
        self.weights = rm.clip(self.weights + change, *self.weights.bounds)


class Depression(_Unchecked, rm.Connection, name="depression"):
    rows, whole = "dense", 1 << 24
    matrix, use, tau = rm.Array(name="weights", **SIGNED_16), rm.Constant(0.5), rm.Constant(100)
    weights = rm.Field(**SIGNED_16)
    resources = rm.SourceState(whole, dtype=int, min=0, max=whole)
    released = rm.SourceState(dtype=int, kept="hidden")

    def row(self, source):
        return rm.Row(weights=self.matrix[:, source])

    def weight(self):
        return rm.scale(self.weights, self.released, 24, rounding="nearest")

    @rm.for_sources(early=True)
    def release(self, s):
        spent = rm.scale(self.whole - self.resources, math.exp(-1 / self.tau), rounding="toward_zero")
        self.released = rm.where(s.fired, rm.scale(self.whole - spent, self.use, rounding="down"), 0)
        self.resources = self.whole - spent - self.released
