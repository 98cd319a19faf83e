"""Wiring rules and distributions against their closed forms, tables of synapses, and slices."""

import math
import unittest

import numpy as np
from numpy.testing import assert_array_equal
from program import PROGRAM, InFolder

PLUGINS = PROGRAM.parents[1] / "test-plugins"


def lif(name, shape, keys=""):
    return f'populations.{name} = {{model = "lif", shape = {shape}{keys and ", " + keys}}}\n'


def normal_cdf(x):
    return math.erfc(-x / math.sqrt(2)) / 2


class Wired(InFolder):
    def wire(self, groups, *connections, arguments=(), **options):
        """Runs one step of connections c0, c1, ..., each with a probe of its weights and any delays."""
        text = "format = 2\n" + groups
        for i, keys in enumerate(connections):
            for key, value in (("type", "static"), ("from", "p"), ("to", "p")):
                keys += "" if f" {key} = " in f" {keys}" else f', {key} = "{value}"'
            text += f"connections.c{i} = {{{keys}}}\n"
            for field in ("weights", "delays")[: 1 if "stdp" in keys else 2]:
                text += f'probes.{field}{i} = {{target = "c{i}.{field}", format = "synapses"}}\n'
        if text != (self.folder / "net.toml").read_text():
            self.write("net.toml", text)
        return self.call(
            "run", "net.toml", "--steps", 1, "--device", "ref", "--out", "out", *arguments, **options
        )

    def synapses(self, i=0, field="weights"):
        """The columns pre, post and value."""
        return np.load(self.folder / f"out/{field}{i}.npy")[:, [2, 1, 3]].astype(np.int64).T

    def rows(self, i=0, field="weights"):
        return sorted(self.synapses(i, field).T.tolist())

    def refuses(self, groups, keys, *parts):
        message = self.wire(groups, keys, status=2).stderr
        self.assertEqual(len(message.splitlines()), 1, message)
        for part in parts:
            self.assertIn(part, message)

    def assert_counts(self, counts, means, variances):
        """A chi-squared test, at 5 deviations on both sides."""
        squares = (counts - means) ** 2 / variances
        self.assertLess(abs(squares.mean() - 1), 5 * math.sqrt(2 / squares.size))


class Rules(Wired):
    def test_degrees_are_exact_and_the_other_end_is_binomial(self):
        n, k = 400, 30
        ways = ("", ", self_connections = false", ", with_replacement = true, self_connections = false")
        cases = [(end, way) for end in ("outdegree", "indegree") for way in ways]
        self.wire(lif("p", [n]), *(f"weights = 1, {end} = {k}{way}" for end, way in cases))
        for i, (end, way) in enumerate(cases):
            pre, post, _ = self.synapses(i)
            fixed, free = (pre, post) if end == "outdegree" else (post, pre)
            assert_array_equal(np.bincount(fixed, minlength=n), k)
            self.assert_counts(np.bincount(free, minlength=n), k, k * (1 - (1 if "repl" in way else k) / n))
            self.assertEqual((pre == post).any(), not way)
            m = n - 1
            repeats = n * (k - m * (1 - (1 - 1 / m) ** k)) if "repl" in way else 0
            self.assertLessEqual(abs(n * k - len(set(pre * n + post)) - repeats), 5 * math.sqrt(repeats))

    def test_small_rules(self):
        others = [[i, j, 1] for i in range(4) for j in range(4) if i != j]
        cases = {
            "weights = 1": [[i, j, 1] for i in range(4) for j in range(4)],
            "weights = 1, self_connections = false": others,
            "weights = 1, indegree = 3, self_connections = false": others,
            "weights = 1, type = 'random', probability = 1, self_connections = false": others,
            "weights = 1, type = 'stdp', outdegree = 3, self_connections = false": others,
            "weights = 1, outdegree = [0, 4, 0, 0]": [[1, j, 1] for j in range(4)],
            "weights = [5, 6, 7], one_to_one = true, from = 'p[:3]', to = 'p[1:]'": [
                [0, 1, 5],
                [1, 2, 6],
                [2, 3, 7],
            ],
            "weights = [5, 6], pre = 3, post = [1, 1]": [[3, 1, 5], [3, 1, 6]],
            "weights = 1, indegree = 1, self_connections = false, from = 'p[1:3]', to = 'p[2]'": [[1, 2, 1]],
            "weights = 1, radius = 1, self_connections = false, from = 'p[0]', period = 4": [
                [0, 1, 1],
                [0, 3, 1],
            ],
        }
        self.wire(lif("p", [4]), *cases)
        for i, (keys, expected) in enumerate(cases.items()):
            self.assertEqual(self.rows(i), expected, keys)

    def test_the_chance_falls_with_distance(self):
        points = np.random.default_rng(1).uniform(-10, 10, (700, 2))
        np.save(self.folder / "xy.npy", points)
        gaps = abs(points[:, None] - points[None])
        plain, wrapped = (np.hypot(*each.T) for each in (gaps, np.minimum(gaps, 20 - gaps)))
        cases = {
            "radius = 2.5": (plain, plain <= 2.5),
            "radius = 2.5, period = 20, delays = '1 + distance / 0.2'": (wrapped, wrapped <= 2.5),
            "radius = 4, probability = 0.2": (plain, 0.2 * (plain <= 4)),
            "falloff = 'gaussian(1.5)', probability = 0.8, period = [20, 20]": (
                wrapped,
                0.8 * np.exp(-(wrapped**2) / 4.5),
            ),
            "falloff = 'exponential(beta=2)', probability = 0.3": (plain, 0.3 * np.exp(-plain / 2)),
        }
        self.wire(lif("p", [700], "positions = 'xy.npy'"), *(f"weights = 1, {keys}" for keys in cases))
        for i, (distances, chances) in enumerate(cases.values()):
            pre, post, _ = self.synapses(i)
            joined = np.zeros(chances.shape)
            np.add.at(joined, (pre, post), 1)
            self.assertTrue(((joined >= (chances == 1)) & (joined <= (chances > 0))).all())
            rings = (distances * 2).astype(int).ravel()
            found, mean, variance = (
                np.bincount(rings, each.ravel())
                for each in (joined, 1.0 * chances, chances * (1.0 - chances))
            )
            self.assertTrue((abs(found - mean) <= 5 * np.sqrt(variance) + (variance > 0)).all())
        pre, post, delays = self.synapses(1, "delays")
        assert_array_equal(delays, np.rint(1 + wrapped[pre, post] / 0.2))

    def test_distributions_follow_their_cumulative_functions(self):
        low, high = normal_cdf(-0.5), normal_cdf(2)
        cases = {
            "uniform(-1000, 3000)": lambda x: (x + 1000) / 4000,
            "uniform_int(3, 7)": lambda x: (x - 2.5) / 4,
            "normal(mean=500, std=2000)": lambda x: normal_cdf((x - 500) / 2000),
            "lognormal(8, 0.7)": lambda x: normal_cdf((math.log(x) - 8) / 0.7),
            "-1000 * lognormal(0, 0.5) - 7": lambda x: 1 - normal_cdf(math.log(-(x + 7) / 1000) / 0.5),
            "exponential(900)": lambda x: 1 - math.exp(-x / 900),
            "normal_clipped(500, 1000, 0, 2500)": lambda x: (
                (normal_cdf((x - 500) / 1000) - low) / (high - low)
            ),
            "normal_clipped_to_boundary(500, 1000, low=0)": lambda x: normal_cdf((x - 500) / 1000),
        }
        self.wire(lif("p", [120]), *(f"weights = '{text}', delays = 'normal(15, 3)'" for text in cases))
        for i, (text, cdf) in enumerate(cases.items()):
            weights, delays = self.synapses(i)[2], self.synapses(i, "delays")[2]
            values, counts = np.unique(weights, return_counts=True)
            expected = np.clip([cdf(value + 0.5) for value in values], 0, 1)
            gap = abs(np.cumsum(counts) / weights.size - expected).max()
            self.assertLess(
                gap, 2.2 / math.sqrt(weights.size), text
            )  # Kolmogorov and Smirnov's test, at 1e-4
            self.assertLess(abs(np.corrcoef(weights, delays)[0, 1]), 5 / math.sqrt(weights.size))
            self.assertAlmostEqual(delays.mean(), 15, delta=0.12)
            self.assertTrue("clipped" not in text or weights.min() == 0)

    def test_draws_depend_on_neither_the_board_nor_the_host(self):
        """The sums pin what stored networks rely on, so they must never change."""
        rules = ("indegree = 9", "outdegree = 9", "falloff = 'gaussian(1)', to = 'p[3:]'")
        connections = [f"{rule}, weights = 'lognormal(12, 1)', delays = 'uniform(0, 9)'" for rule in rules]
        for board in ("emulator", "loihi-like"):
            self.wire(lif("p", [40, 30]), *connections, arguments=("--board", board))
            sums = [int((self.synapses(i) + 1).prod(axis=0).sum()) for i in range(3)]
            self.assertEqual(sums, [1032466328209843, 1067740262869007, 936918173640674])

    def test_wrong_keys_are_refused(self):
        groups = lif("p", [4]) + lif("q", [2, 3])
        for keys, *parts in (
            ("indegree = 2, probability = 0.5", "c0.probability", "'indegree'"),
            ("indegree = 4, self_connections = false", "c0.indegree", "only 3", "with_replacement"),
            ("with_replacement = true", "needs 'indegree'"),
            ("one_to_one = true, to = 'q'", "has 4", "has 6"),
            ("radius = 1, to = 'q'", "[2, 3]", "'positions'"),
            ("period = 3", "c0.period", "needs 'radius'"),
            ("falloff = 'gauss'", "gaussian(std)"),
            ("delays = 'normal(1, 1)'", "c0.delays", "6.7%", "normal_clipped"),
            ("delays = 'norml(1, 1)'", "did you mean 'normal'"),
            ("delays = 'normal(9)'", "needs 'sigma'"),
            ("delays = 'normal(9, 1) * x'", "not understood"),
            ("delays = 'normal_clipped(9, 1, 30, 40)'", "a millionth"),
            ("type = 'linear', delays = 'normal(9, 1)'", "'static'"),
            ("from = 'p[2:5]'", "c0.from", "outside", "[4]"),
            ("to = 'p[2:2]'", "empty"),
            ("to = 'q[0, 1]'", "no slice"),
        ):
            self.refuses(groups, f"weights = 1, {keys}", *parts)
        self.refuses(lif("p", [2], "names = ['a', 'a']"), "weights = 1", "p.names", "both called 'a'")
        self.refuses(lif("p", [2], "positions = [1, 2, 3]"), "weights = 1", "p.positions", "[3]")


class Tables(Wired):
    EXPECTED = [[0, 2, 7], [2, 1, -4], [2, 1, 3]]

    def test_a_table_as_people_save_it(self):
        texts = (
            "0,2,7\n2,1,3\n2,1,-4\n",
            "My net, from 2020\n\nWeight;Target;Source\n7;2;0\n;;\n3,0;1;2\n-4;1;2\n",
            "Synapses from a to b\na b c\n0 2 7\n2 1 3\n2 1 -4\n",
            "# columns = ['i', 'j', 'weight']\n0.0e+00\t2.0e+00\t7.0\n2\t1\t3\n2\t1\t-4\n",
            "# post pre weight\n2 0 7\n1 2 3\n1 2 -4\n",
            ",0,1,2\n0,0,2,7\n5,2,1,3\n6,2,1,-4\n",
            '"pre" "post" "weight"\n"1" 0 2 7\n"2" 2 1 3\n"3" 2 1 -4\n',
            "\ufeffNeuron 1,Neuron 2,Type,Nbr\r\nADAL,RIM,S,7\r\nRIM,AVA L,S,3\r\nRIM,AVA L,EJ,-4\r\n",
            ",pre_type,bodyId_pre,bodyId_post,syn_count,note\n0,x,9000000000000000001,9000000000000000003,7\n"
            "1,x,9000000000000000003,9000000000000000002,3,\n2,y,9000000000000000003,9000000000000000002,-4,z\n",
        )
        for i, text in enumerate(texts):
            keys = "weights = 'column(c)', " if "a b c" in text else ""
            self.write(f"{i}.csv", text)
            texts = (*texts[:i], f"{keys}table = '{i}.csv'", *texts[i + 1 :])
        np.save(self.folder / "list.npy", [[2, 0, 7], [1, 2, 3], [1, 2, -4]])
        others = (
            "table = 'list.npy', columns = ['post', 'pre', 'w']",
            "table = [[0, 2, 7], [2, 1, 3], [2, 1, -4]]",
        )
        self.assertEqual(self.wire(lif("p", [3]), *texts, *others).stderr.count("warning"), 0)
        for i, keys in enumerate((*texts, *others)):
            self.assertEqual(self.rows(i), self.EXPECTED, keys)

    def test_names_fix_the_order_and_columns_are_scaled(self):
        self.write("cells.csv", "type,name\nx,RIM\nx,idle\ny,AVAL\ny,ADAL\n")
        self.write("edges.csv", "a,b,nA,delay (ms)\nADAL,RIM,0.25,0.1\nAVAL,AVAL,-0.0304,1.5\n")
        keys = (
            "table = 'edges.csv', pre = 'column(b)', post = 'column(1)', weights = '1000 * column(nA)', "
            "delays = 'column(delay) / 0.1 - 1'"
        )
        self.wire(
            lif("p", [4], "names = 'cells.csv'"), keys, keys + ", to = 'p[2:]', self_connections = false"
        )
        self.assertEqual(self.rows(), [[0, 3, 250], [2, 2, -30]])
        self.assertEqual(self.rows(0, "delays"), [[0, 3, 0], [2, 2, 14]])
        self.assertEqual(self.rows(1), [[0, 3, 250]])

    def test_pynn_delays_are_not_taken_for_steps(self):
        self.write("t.txt", '# columns = ["i", "j", "weight", "delay"]\n0 1 5 2\n')
        for kind in ("static", "stdp"):
            self.refuses(lif("p", [2]), f"table = 't.txt', type = '{kind}'", "PyNN's delays are in ms")
        self.wire(lif("p", [2]), "table = 't.txt', delays = 'column(delay) / 0.5 - 1'")
        self.assertEqual((self.rows(0, "delays"), self.rows(0)), ([[0, 1, 3]], [[0, 1, 5]]))

    def test_no_name_is_taken_for_a_heading(self):
        groups = lif("p", [3], "names = ['pre_0', 'pre_1', 'post_0']")
        rows = "pre_0,post_0\npre_1,post_0\n"
        self.write("headed.csv", "pre,post\n" + rows)
        self.write("marked.csv", "# no heading\n" + rows)
        self.wire(groups, "table = 'headed.csv', weights = 1", "table = 'marked.csv', weights = 1")
        self.assertEqual([self.rows(0), self.rows(1)], [[[0, 2, 1], [1, 2, 1]]] * 2)
        self.write("bare.csv", rows)
        self.refuses(groups, "table = 'bare.csv', weights = 1", "'pre_0'", "# no heading")
        self.write("names.txt", "cell_0\ncell_1\ncell_2\n")
        self.refuses(lif("p", [2], "names = 'names.txt'"), "weights = 1", "3 lines for 2 neurons")

    def test_wrong_tables_are_refused(self):
        named = lif("p", [3], "names = ['AVAL', 'AVAR', 'RIM']")
        for groups, text, *parts in (
            (named, "pre,post,w\nAVAL,RIM,1\nAVAL,RIN,1\n", "line 3, column 'post'", "did you mean 'RIM'"),
            (lif("p", [3]), "pre,post,w\nAVAL,RIM,1\n", "2 names", "3 neurons", "'names'"),
            (named, "pre,post,w\n0,3,1\n", "line 2", "3 neurons"),
            (lif("p", [3]), "1,1,1\n1,l,1\n1,2,1\n", "line 2", "'l'"),
            (named, "AVAL,RIM\nRIM,RIM,1\n", "line 2 has 3 cells"),
            (named, "pre,post,w\n0,1,0.5\n", "not an integer", "1000 * column(w)"),
            (named, "pre,post,w\n0,1,\n", "column 'w' is empty"),
            (named, 'pre,post,w\n0,1,"1,000"\n', "thousands"),
            (named, "pre,post\n0,1\n", "no column of 'weights'"),
            (named, "pre,post,w,delay_ms\n0,1,1,2\n", "holds times"),
            (named, "pre,post,w,delay\n0,1,1,-1\n", "outside 0..4095"),
            (named, "pre_a,pre_b,post,w\n0,0,1,1\n", "could both be 'pre'"),
            (named, "0,1,2\n0,1,5\n", "heading or a synapse"),
        ):
            self.write("t.csv", text)
            self.refuses(groups, "table = 't.csv'", "c0.table", *parts)


class Slices(Wired):
    def test_any_type_between_slices_equals_one_between_populations(self):
        rows = np.random.default_rng(2).integers(2, size=(40, 8, 2))
        odometer = "low = 0, high = 63, indexed = false"
        results = []
        for x, p, given in (("x[1::3]", "p[2:7:2]", rows), ("x", "p", rows[:, 1::3])):
            shapes = ([8, 2], [9, 2]) if "[" in x else ([3, 2], [3, 2])
            self.write(
                "x.csv", "# no heading\n" + "\n".join(",".join(map(str, row.ravel())) for row in given)
            )
            ends = f"from = '{x}', to = '{p}'"
            start = np.arange(36).reshape(6, 6).tolist()
            self.write(
                "net.toml",
                f"format = 2\ninputs.x.shape = {shapes[0]}\n"
                + lif("p", shapes[1], "du = 2000, dv = 500, vth = 400")
                + f"""connections.a = {{type = "dense", {ends}, weights = {start}, delays = 2}}
                connections.b = {{type = "static", {ends}, indegree = 2, weights = "normal(30, 9)"}}
                connections.c = {{type = "odometer", {ends}, start = {start}, {odometer}}}
                connections.d = {{type = "drive", to = "{p}", amount = 3}}
                probes = {{v.target = "p.v", count.target = "c.count", spiked.target = "c.spiked"}}
                """,
            )
            for board in ("emulator", "loihi-like"):
                options = ("--plugin-path", PLUGINS, "--board", board, "--input", "x=x.csv", "--out", "out")
                self.call("run", "net.toml", "--steps", 40, "--device", "ref", *options)
            results.append([np.load(self.folder / f"out/{name}.npy") for name in ("v", "count", "spiked")])
        (v, count, spiked), expected = results
        count = count.reshape(40, 9, 2, 8, 2)[:, 2:7:2, :, 1::3].reshape(40, 6, 6)
        for part, alone in zip((v[:, 2:7:2], count, spiked[:, 1::3]), expected, strict=True):
            self.assertTrue(alone.any())
            assert_array_equal(part, alone)
        self.assertEqual(abs(v).sum(), abs(expected[0]).sum())
        self.assertEqual(spiked.sum(), expected[2].sum())

    def test_a_whole_slice_changes_nothing_and_names_may_have_brackets(self):
        maps = []
        for end in ("p[1]", "p[1][:]", "p[1][-4:4]"):
            self.wire(lif('"p[1]"', [4]), f"type = 'dense', weights = 1, from = '{end}', to = '{end}'")
            maps.append(self.call("map", "net.toml", "--json").stdout)
        self.assertEqual(len(set(maps)), 1)

    def test_probes(self):
        groups = lif("p", [5], "bias_mant = [1, 2, 3, 4, 5]")
        self.wire(groups + 'probes.v.target = "p[1:-1].v"\nprobes.one.target = "p[-1].v"\n')
        assert_array_equal(np.load(self.folder / "out/v.npy"), [[2, 3, 4]])
        assert_array_equal(np.load(self.folder / "out/one.npy"), [[5]])
        for keys, part in (
            ('"p[::2].v"', "step"),
            ('"p[:2].v", rows = [0, 1]', "'rows'"),
            ('"p[7].v"', "outside"),
        ):
            self.refuses(groups + f"probes.v = {{target = {keys}}}\n", "weights = 1", "probes.v.target", part)


if __name__ == "__main__":
    unittest.main()
