"""Results as a notebook uses them: times, units, data frames, plots, summaries and progress."""

import contextlib
import html.parser
import io
import re
import subprocess
import sys
import time
import types
from pathlib import Path
from unittest import mock

import numpy as np
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from program import ROOT
from test_package import InScratch

import ranvier
from ranvier import models as rm

FORMATS = {
    "cells.spikes": ("array", "events", "changes"),
    "cells.v": ("array", "changes"),
    "c.weights": ("array", "changes", "synapses"),
}


def cells(dt=0.5):
    network = ranvier.Network(seed=3, dt=dt)
    network.add_population("drive", "poisson_source", 6, rate=300)
    network.add_population("cells", "if_cond_exp", (6, 2))
    network.connect("c", "pair_stdp", "drive", "cells", probability=0.7, weights="uniform(0.1, 0.9)")
    return network


class WithRecords(InScratch):
    def recorded(self, **options):
        """Each target in each of its formats, under names such as "v changes"."""
        session = self.opened(cells())
        session.step(2)
        for target, formats in FORMATS.items():
            for format in formats:
                session.attach(f"{target.split('.')[1]} {format}", target, format=format, **options)
        return session.step(80)


class TimesAndUnits(WithRecords):
    def test_times_rates_and_units_of_built_in_models(self):
        found = self.recorded(every=2)
        assert_array_equal(found.times("v array"), np.arange(2, 42))
        assert_array_equal(found.times("spikes events"), found["spikes events"][:, 0] / 2)
        self.assertEqual(
            [found.unit(f"{name} array") for name in ("v", "weights", "spikes")], ["mV", "µS", ""]
        )
        self.assertGreater(found["spikes array"].sum(), 20)
        for format in FORMATS["cells.spikes"]:
            assert_allclose(found.rates(f"spikes {format}"), found["spikes array"].mean(axis=0) * 2000)
        with self.refused("records cells.v, and not spikes"):
            found.rates("v array")

    def test_the_length_of_a_step_is_never_guessed(self):
        def dt_of(network_dt, model, **keys):
            network = ranvier.Network(dt=network_dt)
            network.add_population("p", model, 2, **keys)
            return self.opened(network).dt

        cuba = {"tau_m": 20, "threshold": -50}
        self.assertEqual(
            [dt_of(None, "if_curr_exp"), dt_of(2, "lif"), dt_of(None, "cuba_lif", dt=1, **cuba)], [0.1, 2, 1]
        )
        for unknown in (
            dt_of(None, "lif"),
            dt_of(2, "cuba_lif", dt=1, **cuba),
            dt_of(None, "cuba_lif", dt=[1, 2], **cuba),
        ):
            self.assertIsNone(unknown)

        ranvier.compile(cells()).save("image")
        session = self.opened("image")
        session.attach("v", "cells.v")
        earlier = session.step(3)
        with self.refused("length of a step is not known"):
            earlier.times("v")
        with self.refused("dt is 0"):
            session.dt = 0
        session.dt, session.units["cells.v"] = 0.1, "mV"
        found = session.step(3)
        self.assertEqual(
            (found.times("v").tolist(), found.unit("v"), earlier.dt), ([0.4, 0.5, 0.6], "mV", None)
        )

    def test_a_model_in_python_states_its_units(self):
        class Cell(rm.Neuron):
            charge = rm.State(unit="pC", name="q")

            def step(self, s):
                self.charge += 1
                s.spike(self.charge > 2)

        network = ranvier.Network()
        network.add_population("p", Cell, 1)
        network.add_probe("q", "p.q")
        with ranvier.open_batch(network, 2, "ref") as batch:
            batch.set("p.q", 10, member=1)
            found = batch.step(2)
        self.assertEqual((found.unit("q"), found.times("q").tolist()), ("pC", [0.1, 0.2]))
        self.assertEqual(
            found.to_pandas("q")[0].to_dict(), {(0, 0.1): 1, (0, 0.2): 2, (1, 0.1): 11, (1, 0.2): 12}
        )

    def test_data_frames_number_neurons_within_the_whole_population(self):
        found = self.recorded(rows=range(1, 3))
        v = found.to_pandas("v array")
        self.assertEqual((v.index.name, list(v.columns), v.attrs["unit"]), ("time_ms", [2, 3, 4, 5], "mV"))
        self.assertEqual(v.loc[2.5, 4], found["v array"][2, 1, 0])
        for format in FORMATS["cells.spikes"]:
            spikes = found.to_pandas(f"spikes {format}")
            assert_array_equal(spikes[["step", "neuron"]], found["spikes events"])
            assert_array_equal(spikes.time_ms, found.times("spikes events"))
        assert_array_equal(found.to_pandas("weights array")[2, 5], found["weights array"][:, 1, 5])
        assert_array_equal(
            found.to_pandas("weights synapses").drop(columns="time_ms"), found["weights synapses"]
        )
        with (
            mock.patch.dict(sys.modules, pandas=None),
            self.assertRaisesRegex(ImportError, "pip install pandas"),
        ):
            found.to_pandas("v array")


class Plots(WithRecords):
    def test_every_format_draws_the_recorded_values_from_memory_and_from_a_folder(self):
        found = self.recorded(rows=range(1, 6))
        found.save("out")
        v, weights = found["v array"].reshape(80, 10), found["weights array"]
        self.assertTrue((weights[0] != weights[-1]).any())
        for draw in found.plot, lambda probe, **options: ranvier.plot("out", probe, dt=0.5, **options):
            for format in FORMATS["cells.spikes"]:
                marks = draw(f"spikes {format}").ax.lines[0].get_xydata()
                assert_array_equal(marks, found["spikes events"] * [0.5, 1])
            for format in FORMATS["cells.v"]:
                assert_allclose(draw(f"v {format}").ax.images[0].get_array(), v.T, rtol=1e-9)
                (line,) = draw(f"v {format}", neurons=[7]).ax.lines
                assert_allclose(line.get_xydata(), np.c_[found.times("v array"), v[:, 5]], rtol=1e-9)
            for format in FORMATS["c.weights"]:
                last, change = (ax.images[0].get_array() for ax in draw(f"weights {format}").axes)
                assert_allclose(last, weights[-1], atol=1e-6)
                assert_allclose(change, weights[-1] - weights[0], atol=1e-6)
        rates = found.plot_rates("spikes events", bins=4).ax.patches[0].get_data()
        assert_allclose(rates.values, found["spikes array"].reshape(4, -1).mean(axis=1) * 2000)
        assert_allclose(rates.edges, [1, 11, 21, 31, 41])
        with self.refused("a neuron is 0, outside 2..11"):
            found.plot("v array", neurons=[0])

    def test_large_records_become_means(self):
        found = self.recorded()
        with (
            mock.patch.multiple(ranvier.plots, _SIDE=4, _RASTER_SIDE=4, _MOST_MARKS=10),
            mock.patch("ranvier.records._CHUNK", 50),
        ):
            for member, factor in ("v", 1), ("spikes", 2000):
                means = (
                    factor * found[f"{member} array"].reshape(8, 10, 4, 3).mean(axis=(1, 3), dtype=float).T
                )
                for format in FORMATS[f"cells.{member}"]:
                    assert_allclose(
                        found.plot(f"{member} {format}").ax.images[0].get_array(), means, rtol=1e-9
                    )

    def test_a_picture_follows_its_axes_and_draws_on_the_users(self):
        session = self.opened(cells())
        session.attach("v", "cells.v", rows=0)
        found = session.step(5)
        picture = found.plot("v")
        self.assertEqual((picture.ax.get_xlabel(), picture.ax.get_ylabel()), ("time (ms)", "v (mV)"))
        before = picture.png
        picture.ax.set_ylim(-100, 0)
        for name, start in ("a.png", b"\x89PNG"), ("a", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF"):
            picture.save(name)
            self.assertTrue(Path(name).read_bytes().startswith(start))
        self.assertNotEqual(Path("a.png").read_bytes(), before)

        left, right = Figure().subplots(1, 2)
        self.assertIs(session.plot("c.weights", ax=left).ax, left)
        assert_array_equal(left.images[0].get_array(), session.get("c.weights"))
        ranvier.plot_map(session.image, ax=right)
        self.assertEqual(len(right.collections[0].get_paths()), len(session.image.map.cores))
        self.assertEqual(session.step(0).plot("v").ax.texts[0].get_text(), "no records")

    def test_a_file_that_is_not_its_indexs_is_refused(self):
        self.recorded().save("out")
        np.save("out/v array.npy", np.zeros(3))
        np.save("out/spikes events.npy", [[5, 12]])
        Path("out/v changes.npy").write_text("cut")
        for name in "v array", "spikes events", "v changes":
            with self.refused(f"out/{name}.npy: it "):
                ranvier.plot("out", name)

    def test_importing_the_package_loads_neither_matplotlib_nor_pandas(self):
        program = "import sys, ranvier; print({'matplotlib', 'pandas'} & set(sys.modules))"
        self.assertEqual(subprocess.check_output([sys.executable, "-c", program], text=True), "set()\n")


class Parsed(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


class Summaries(InScratch):
    def test_names_stay_text_in_summaries_and_plots(self):
        name = "_<img src=x>$^$&lt;"
        network = ranvier.Network()
        network.add_population(name, "lif", 2)
        network.connect(name + "c", "dense", name, name, weights=np.eye(2))
        network.add_probe(name, f"{name}.v")
        session = self.opened(network)
        session.units[f"{name}.v"] = name
        found = session.step(3)
        with ranvier.open_batch(network, 2, "ref") as batch:
            of_batch = batch.step(3)
        for thing in network, session, session.image, session.image.map, found, of_batch:
            page = Parsed(thing._repr_html_())
            self.assertIn(name, page.text, thing)
            self.assertNotIn("img", page.tags, thing)
        core_map = ranvier.plot_map(session.image)
        self.assertEqual(core_map.ax.get_legend().get_texts()[0].get_text(), name)
        for picture in found.plot(name), session.plot(f"{name}c.weights"), core_map:
            self.assertTrue(picture.png)  # as a formula, the name would be refused

    def test_summaries_are_short_and_outlast_their_session(self):
        network = ranvier.Network()
        for number in range(500):
            network.add_population(f"p{number}", "lif", 10_000, bias_mant=np.zeros(10_000))
        self.assertLess(len(network._repr_html_()), 6000)
        self.assertEqual(repr(network), "<Network of 500 populations>")
        with ranvier.open(cells(), "ref") as session:
            session.step(3)
            self.assertEqual(repr(session), "<Session on ref, after step 3, at 1.5 ms>")
            self.assertEqual(repr(session.checkpoint()), "<Checkpoint after step 3>")
        self.assertEqual((repr(session), session._repr_html_()), ("<Session: the session is closed>", None))


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Progress(InScratch):
    def run_slowly(self):
        """A run that the inspector's pace makes long, without work."""
        session = self.opened()
        session.inspect(period=0.01)
        began = time.monotonic()
        session.step(140)
        self.assertGreater(time.monotonic() - began, 1.25)

    def test_a_terminal_shows_only_long_work_and_is_left_clean(self):
        with contextlib.redirect_stderr(Terminal()) as terminal:
            self.opened().step(100)
            self.assertEqual(terminal.getvalue(), "")
            self.run_slowly()
        self.assertRegex(terminal.getvalue(), r"^\rstep \d+ of 140: \d+%(?s:.*)\r\x1b\[K$")

    def test_a_notebook_gets_one_bar_and_a_log_or_an_unwilling_user_gets_none(self):
        display = mock.Mock()
        ipython = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=None))
        with mock.patch.dict(sys.modules, {"IPython": ipython, "IPython.display": display}):
            bar = ranvier.progress.Bar()
        bar.show("<b>", 0.25)
        bar.show("<b>", 0.5)
        bar.close()
        (first,), updates = display.display.call_args_list, display.display.return_value.update.call_args_list
        self.assertEqual(Parsed(first.args[0]["text/html"]).tags, {"progress"})
        self.assertEqual([each.args[0]["text/plain"][:8] for each in updates], ["<b>: 50%", ""])

        self.addCleanup(ranvier.show_progress)
        for stream, is_wanted in (io.StringIO(), True), (Terminal(), False):
            ranvier.show_progress(is_wanted)
            with contextlib.redirect_stderr(stream):
                ranvier.progress.Bar().show("step", 0.5)
            self.assertEqual(stream.getvalue(), "")


class Manual(InScratch):
    def test_the_guides_run_as_a_script(self):
        network = re.search(r"```toml\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
        Path("net.toml").write_text(network)
        pages = "".join((ROOT / f"docs/guides/{name}.md").read_text() for name in ("notebooks", "inspector"))
        script = "".join(re.findall(r"```python\n(.*?)```", pages, re.S))
        script += "print(*(round(each.rates('spikes').mean()) for each in results))"
        url, rates = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
        self.assertRegex(url, r"^http://127\.0\.0\.1:")
        low, middle, high = map(int, rates.split())
        self.assertTrue(low < middle < high, rates)
