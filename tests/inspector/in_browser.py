"""The inspector's page in Chromium. RANVIER_SCREENSHOTS names a folder for pictures of it."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import unittest

import numpy as np
from playwright.sync_api import expect, sync_playwright
from program import ROOT
from rigs import daemon
from served import WithInspector

CHROMIUM = shutil.which("chromium")
PYTHON = ROOT / "build-python/bin/python"  # which has the package
CLP = ROOT / "examples/clp"
expect.set_options(timeout=60_000)


class Page(WithInspector):
    @classmethod
    def setUpClass(cls):
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = playwright.chromium.launch(executable_path=CHROMIUM)
        cls.addClassCleanup(cls.browser.close)

    def open(self, address=None):
        self.page = self.browser.new_page(viewport={"width": 1440, "height": 900})
        troubles = []
        self.addCleanup(lambda: self.assertEqual(troubles, []))
        self.addCleanup(self.page.close)
        self.page.on("pageerror", troubles.append)
        self.page.on("dialog", troubles.append)
        own = f"http://127.0.0.1:{self.port}/"
        self.page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
        self.page.goto(address or self.address)
        return self.page

    def shows(self, element, text):
        expect(self.page.locator(element)).to_contain_text(text)

    def reaches(self, step):
        expect(self.page.locator("#step")).to_have_text(f"{step:,}")

    def photograph(self, name):
        if folder := os.environ.get("RANVIER_SCREENSHOTS"):
            self.page.mouse.move(600, 5)
            self.page.screenshot(path=f"{folder}/{name}.png")

    def place_of(self, post, pre, posts, pres):
        box = self.page.locator("#heat").bounding_box()
        return {
            "x": 48 + (box["width"] - 48) * (pre + 0.5) / pres,
            "y": 16 + (box["height"] - 16) * (post + 0.5) / posts,
        }

    def corner(self):
        return [
            int(number)
            for number in re.findall(r"(\d+)\.\.", self.page.inner_text("#extent").replace(",", ""))
        ]

    def color_at(self, place):
        return self.page.locator("#heat").evaluate(
            "(heat, {x, y}) => [...heat.getContext('2d').getImageData(x, y, 1, 1).data]", place
        )

    def exported(self, panel):
        with self.page.expect_download() as download:
            self.page.click(f"#export-{panel}")
        with open(download.value.path(), newline="") as file:
            return list(csv.reader(file))

    def advance(self, steps, end):
        self.page.fill("#steps", str(steps))
        self.page.click("#advance")
        self.reaches(end)

    def save_digits(self, first, end):
        images, labels, order = (
            np.load(CLP / f"digits/{name}.npy") for name in ("digits_x", "digits_y", "train_order")
        )
        np.save(self.folder / "pixels.npy", images[order[first:end]])
        np.save(self.folder / "label.npy", labels[order[first:end]] + 1)
        return ["--input", "pixels=pixels.npy", "--input", "label=label.npy"]

    def test_an_observer_watches_clp_learn_on_a_board_and_edits_a_synapse(self):
        self.started(daemon("--engine", "ref"))
        self.ask("flash", CLP / "network.toml")
        self.serve("inspect", "--device", self.board.device)
        page = self.open()
        self.reaches(0)
        place = self.place_of(5, 20, 256, 64)
        blank = self.color_at(place)
        for first, end in [(0, 400), (400, 1201)]:
            done = self.ask(
                "run", "--steps", 5 * (end - first), *self.save_digits(first, end), "--out", "out"
            )
            self.reaches(5 * end)
            self.shows("#counters", "allocator.used" + re.search(r"used = (\d+)", done.stdout)[1])
        self.shows("#counters", "allocator.used111")
        self.assertNotEqual(self.color_at(place), blank)

        self.ask("synmem", "get", "prototypes.weights", "-o", "w.npy")
        weights = self.load("w.npy")
        page.click("#heat", position=place)
        expect(page.locator("#value")).to_have_text(str(weights[5][20]))
        self.assertEqual((page.input_value("#post"), page.input_value("#pre")), ("5", "20"))
        address, word, bit = (
            self.ask("synmem", "dump", "prototypes", "--rows", 5, "--pre", 20)
            .stdout.splitlines()[1]
            .split()[2:5]
        )
        self.shows("#address", f"word {address}, bit {bit}")
        self.shows("#word", word)

        page.fill("#written", "128")
        page.press("#written", "Enter")
        self.shows("#notice", "-128..127")
        page.fill("#written", "-99")
        page.press("#written", "Enter")
        expect(page.locator("#value")).to_have_text("-99")
        self.assertEqual("".join(page.locator("#bits .own").all_inner_texts()), f"{256 - 99:08b}")
        self.photograph("observer")
        weights[5][20] = -99
        self.ask("synmem", "get", "prototypes.weights", "-o", "w.npy")
        self.assertEqual(self.load("w.npy"), weights)

        self.ask("flash", "net.toml")
        self.shows("#extent", "6 of 6 synapses")

    def test_the_controls_step_mark_freeze_and_set(self):
        inputs = self.save_digits(0, 1201)
        self.serve(
            "inspect",
            CLP / "network.toml",
            *inputs,
            "--device",
            "ref",
            "--board",
            "loihi-like",
            "--steps",
            5500,
            "--paused",
            "--save",
            "state",
        )
        page = self.open()
        page.fill("#steps", "2000")
        page.click("#advance")
        self.reaches(2000)
        page.click("#heat", position=self.place_of(48, 20, 256, 64))
        page.select_option("#pace", "100")
        page.click("#run")
        self.reaches(5500)
        self.shows("#state", "paused")
        self.photograph("inspector")

        page.click("#mark")
        self.shows("#extent", re.compile(r"mean 0\s+·\s+change since step 5,500"))
        page.click("#freeze")
        expect(page.get_by_label("prototypes.learning")).to_have_value("0")
        page.fill("#steps", "200")
        page.click("#advance")
        self.reaches(5700)
        self.shows("#extent", re.compile(r"mean 0\s"))
        page.click("#freeze")
        page.click("#advance")
        self.reaches(5900)
        expect(page.locator("#extent")).not_to_contain_text(re.compile(r"mean 0\s"))
        self.photograph("change")

        with page.expect_response("**/command"):
            page.get_by_label("proto.threshold").fill("1234")
            page.keyboard.press("Enter")
        self.interrupt()
        self.shows("#state", "ended")
        self.assertEqual(
            self.call(
                "get", "proto.threshold", "--network", CLP / "network.toml", "--resume", "state"
            ).stdout,
            "1234\n",
        )

    def test_the_heat_map_zooms_from_100_million_synapses_to_one(self):
        self.write(
            "net.toml",
            (ROOT / "examples/benchmarks/stdp-dense.toml").read_text().replace("[4096]", "[10000]"),
        )
        self.serve("inspect", "net.toml", "--device", "ref", "--paused")
        page = self.open()
        self.shows("#extent", "of 100,000,000 synapses")
        self.photograph("large")
        page.hover("#heat", position=self.place_of(7000, 3000, 10000, 10000))
        page.mouse.wheel(0, -2302)
        self.shows("#extent", re.compile(r"\s1\d\d of"))
        self.photograph("zoomed")
        zoomed = page.inner_text("#extent")
        np.testing.assert_allclose(self.corner(), [6995, 2995], atol=20)
        post, pre = self.corner()
        page.hover("#heat")
        page.mouse.down()
        page.mouse.move(1400, 800)
        page.mouse.up()
        expect(page.locator("#extent")).not_to_have_text(zoomed)
        self.assertTrue(self.corner()[0] < post and self.corner()[1] < pre)
        page.hover("#heat")
        page.mouse.wheel(0, -3000)
        self.shows("#extent", re.compile(r"\s1 of 100,000,000"))
        page.click("#heat")
        expect(page.locator("#value")).not_to_be_empty()
        self.shows("#extent", f"post {int(page.input_value('#post')):,}")
        page.click("#fit")
        self.shows("#extent", "post 0..9,999")

    def test_a_click_among_sparse_rows_finds_the_nearest_synapse(self):
        self.write(
            "net.toml",
            """format = 1
            populations.p = {model = "lif", shape = [1000]}
            [connections.c]
            type = "sparse"
            from = "p"
            to = "p"
            pre = [498, 499, 500, 501]
            post = 520
            weights = 6""",
        )
        self.serve("inspect", "net.toml", "--device", "ref", "--paused")
        page = self.open()
        self.reaches(0)
        page.click("#heat", position=self.place_of(500, 500, 1000, 1000))
        expect(page.locator("#value")).to_have_text("6")
        self.assertEqual(page.input_value("#post"), "520")

    def test_an_input_ends_and_loops_and_the_panels_export_what_they_show(self):
        self.write(
            "net.toml",
            """format = 2
            dt = 2
            inputs."-x" = {shape = [2]}
            populations.n = {model = "if_curr_delta", shape = [3], tau_refrac = 2}
            probes = {v = {target = "n.v"}, w = {target = "c.weights"}, spikes = {target = "n.spikes"}}
            [connections.c]
            type = "pair_stdp"
            from = "-x"
            to = "n"
            pre = [0, 1, 1]
            post = [0, 0, 2]
            weights = 6
            w_max = 9""",
        )
        rows = [[1, 0], [0, 1], [1, 1]]
        np.save(self.folder / "x.npy", rows)
        np.save(self.folder / "looped.npy", rows + [[0, 0]] * 7 + rows * 200)
        self.call(
            "run", "net.toml", "--device", "ref", "--steps", 610, "--input=-x=looped.npy", "--out", "out"
        )
        v, w, spikes = (np.load(self.folder / f"out/{name}.npy") for name in ("v", "w", "spikes"))
        self.serve("inspect", "net.toml", "--device", "ref", "--input=-x=x.npy", "--paused", "--period", 0)
        page = self.open()
        self.reaches(0)
        page.click("#heat", position=self.place_of(0, 1, 3, 2))
        expect(page.locator("#value")).to_have_text("6")
        expect(page.locator("#ended")).to_be_hidden()
        self.advance(10, 10)
        self.shows("#ended", "silent: -x after step 3. Press Loop inputs")
        self.photograph("ended")
        page.click("#loop")
        expect(page.locator("#ended")).to_be_hidden()
        self.advance(300, 310)
        page.click("#fit")  # a new view, which the curves outlast
        self.advance(300, 610)
        self.photograph("looping")

        for panel, expected in ("trace", v[:, 0]), ("history", w[:, 0, 1]):
            titles, *points = self.exported(panel)
            self.assertEqual(titles, ["step", "value"])
            np.testing.assert_array_equal(np.array(points, float), np.c_[1:611, expected])
        page.select_option("#reach", "200")
        self.assertEqual(len(self.exported("trace")), 1 + 200)
        weights = [[post, pre, w[-1, post, pre]] for post, pre in ((0, 0), (0, 1), (2, 1))]
        self.assertEqual(np.array(self.exported("heat")[1:], float).tolist(), weights)
        steps = int(re.search(r"\d+", page.inner_text("#window"))[0])
        dots = np.argwhere(spikes[-steps:]) + [611 - steps, 0]
        self.assertEqual(np.array(self.exported("raster")[1:], int).tolist(), dots.tolist())
        _, source, cells, connection = self.exported("rates")
        self.assertEqual((source[0], connection[5]), ("'-x", "0.5"))
        np.testing.assert_allclose(np.array(cells[2:4], float), [500 * spikes[-steps:].mean(), 1 / 3])
        self.assertAlmostEqual(float(connection[4]), 2, delta=0.02)
        self.shows("#rates", re.compile(r"Hz.*n[\d.]+33.3%.*c2(\.0\d)?50%"))

    @unittest.skipUnless(PYTHON.exists(), "./dev python installs the package")
    def test_a_notebooks_frame_shows_a_batch_that_rewires(self):
        program = f"""
import runpy, sys, ranvier
network = runpy.run_path({str(ROOT / "examples/python/rewiring.py")!r})["build"]()
batch = ranvier.open_batch(network, device="ref", seeds=[1, 2])
print(batch.inspect()._repr_html_(), flush=True)
for line in sys.stdin:
    print(eval(line), flush=True)
"""
        kernel = subprocess.Popen(
            [PYTHON, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.addCleanup(kernel.communicate)
        self.addCleanup(kernel.kill)

        def cell(code):
            print(code, file=kernel.stdin, flush=True)
            return kernel.stdout.readline()

        self.write("notebook.html", frame := kernel.stdout.readline())
        notebook = self.browser.new_page(viewport={"width": 1000, "height": 860})
        self.addCleanup(notebook.close)
        notebook.goto((self.folder / "notebook.html").as_uri())
        self.page = notebook.frames[1]
        self.reaches(0)
        self.page.fill("#member", "1")
        with notebook.expect_response("**/command"):
            self.page.press("#member", "Enter")
        cell("batch.step(1000)")
        self.reaches(1000)
        self.shows("#state", "paused")
        self.advance(5, 1005)
        self.assertEqual(cell("batch.steps_done"), "1005\n")
        with notebook.expect_download() as download:
            self.page.click("#export-heat")
        post, pre, value = np.loadtxt(download.value.path(), delimiter=",", skiprows=1).T
        shown = np.zeros((8, 60))
        shown[post.astype(int), pre.astype(int)] = value
        first, second = json.loads(cell("batch.get('feed.weights').tolist()"))
        np.testing.assert_allclose(shown, second, rtol=1e-6)
        self.assertNotEqual(first, second)
        if folder := os.environ.get("RANVIER_SCREENSHOTS"):
            notebook.screenshot(path=f"{folder}/notebook.png")

        self.write("notebook.html", re.sub(r"#token=\w+", "", frame))
        notebook.reload()
        expect(notebook.frames[1].locator("#state")).to_contain_text("no token")

    def test_names_stay_text_and_a_page_without_the_token_shows_nothing(self):
        name = '<img src=x onerror="alert(1)"><i>'
        key, other = json.dumps(name), json.dumps("</select>" + name)
        self.write(
            "<i>net.toml",
            f"""format = 1
            populations.{key} = {{model = "lif", shape = [4]}}
            connections.{other} = {{type = "dense", from = {key}, to = {key}, weights = 3}}""",
        )
        self.serve("inspect", "<i>net.toml", "--device", "ref", "--steps", 7)
        page = self.open()
        self.reaches(7)
        page.click("#heat")
        page.hover("#cores", position={"x": 9, "y": 9})
        for element in ("#group", "#connection", "#variable", "#parameters", "#graph", "#tip", "#rates"):
            self.shows(element, name)
        self.shows("#title", "<i>net.toml")
        expect(page.locator("i, img[src=x]")).to_have_count(0)

        page = self.open(self.address.split("#")[0])
        self.shows("#state", "open the inspector's whole address")
        expect(page.locator("body")).not_to_contain_text("net.toml")
        expect(page.locator("#run")).to_be_disabled()
        expect(page.locator("#written")).to_be_disabled()
        self.assertEqual(
            page.evaluate(
                """fetch("/command", {method: "POST", body: '{"do": "run"}'}).then((a) => a.status)"""
            ),
            403,
        )


if __name__ == "__main__":
    if not CHROMIUM:
        sys.exit(77)
    unittest.main()
