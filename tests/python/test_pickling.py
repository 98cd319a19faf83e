"""What pickles, what is refused, and worker processes."""

import copy
import multiprocessing
import pickle
import runpy
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from program import ROOT
from test_package import SUMS, InScratch

import ranvier


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def resume(source, checkpoint):
    with ranvier.open(source, "ref") as session:
        session.restore(checkpoint)
        return session.step(2), session.checkpoint(), session.image


def overflow():
    network = ranvier.Network()
    network.add_population("p", "lif", 1, bias_mant=4000, bias_exp=7, vth=131071)
    with ranvier.open(network, "ref") as session:
        session.step(100)


class Pickles(InScratch):
    def test_records_of_every_format_keep_their_values_and_save_the_same_files(self):
        network = ranvier.Network(dt=0.5)
        network.add_population("drive", "poisson_source", 6, rate=400)
        network.add_population("cells", "if_curr_exp", (2, 2))
        network.connect("c", "pair_stdp", "drive", "cells", probability=0.7, weights=0.9)
        session = self.opened(network)
        targets = {"spikes": ("array", "events"), "v": ("array", "changes")}
        for member, formats in targets.items():
            for format in formats:
                session.attach(f"{member} {format}", f"cells.{member}", format=format, rows=1)
        session.attach("w", "c.weights", format="synapses", every=7)
        session.attach("never", "cells.v", start=1000)
        session.step(3)
        found = session.step(60)
        for other in copied(found), copy.deepcopy(found):
            self.assertEqual(list(other), list(found))
            for name, array in found.items():
                assert_array_equal(other[name], array, strict=True)
                self.assertEqual((other.steps(name), other.unit(name)), (found.steps(name), found.unit(name)))
                assert_array_equal(other.times(name), found.times(name))
        self.assertGreater(len(found["spikes events"]), 0)
        found.save("a")
        other.save("b")
        for file in Path("a").iterdir():
            self.assertEqual(Path("b", file.name).read_bytes(), file.read_bytes())

    def test_records_do_not_carry_their_network(self):
        network = ranvier.Network()
        network.add_population("p", "lif", 1000)
        network.connect("c", "dense", "p", "p", weights=np.eye(1000))
        network.add_probe("v", "p.v", rows=range(1))
        self.assertLess(len(pickle.dumps(self.opened(network).step(10))), 1000)

    def test_an_image_keeps_its_bytes_its_whole_profile_and_its_step_length(self):
        network = ranvier.Network.load("net.toml")
        network.dt = 2
        Path("own.toml").write_text(
            (ROOT / "boards/stm32f405.toml").read_text().replace('"stm32f405"', '"own"')
        )
        image = ranvier.compile(network, "own.toml")
        other = copied(image)
        image.save("a")
        other.save("b")
        self.assertEqual(Path("a").read_bytes(), Path("b").read_bytes())
        self.assertIn("flash slot", str(other.map))
        self.assertEqual({str(other.map), str(copied(image.map))}, {str(image.map)})
        self.assertEqual([each.target for each in copied(image.probes)], ["p.spikes", "x.spikes"])
        session = self.opened(other)
        stored = copied(session.checkpoint()).stored_in(other)
        self.assertEqual((session.dt, self.opened(stored).dt), (2, 2))

    def test_damage_is_refused(self):
        session = self.opened()
        session.checkpoint().save("checkpoint")
        session.image.save("image")
        for thing, name in (session.checkpoint(), "checkpoint"), (session.image, "image"):
            whole, content = bytearray(pickle.dumps(thing)), Path(name).read_bytes()
            whole[whole.index(content) + len(content) - 12] ^= 1
            with self.refused(f"{name} is damaged"):
                pickle.loads(whole)

    def test_a_network_that_rewires_goes_on_from_a_pickled_checkpoint(self):
        image = ranvier.compile(runpy.run_path(str(ROOT / "examples/python/rewiring.py"))["build"]())
        first, second = self.opened(image), self.opened(copied(image))
        wired = first.get_synapses("feed.weights")[:, :2]
        first.step(450)
        second.restore(copied(first.checkpoint()))
        for session in first, second:
            session.step(400)
        assert_array_equal(second.get_synapses("feed.weights"), first.get_synapses("feed.weights"))
        self.assertFalse(np.array_equal(first.get_synapses("feed.weights")[:, :2], wired))

    def test_a_batchs_records_pickle_and_what_holds_a_device_is_refused_by_name(self):
        batch = self.enterContext(ranvier.open_batch("net.toml", 2, "ref"))
        assert_array_equal(copied(batch.step(3, x=[[[1, 1, 0]], [[0, 0, 0]]]))["p"], [SUMS, np.zeros((3, 2))])
        for thing in batch, self.opened(), self.enterContext(ranvier.Board(self.board())):
            with self.assertRaisesRegex(TypeError, f"a {type(thing).__name__} holds .* cannot be pickled; "):
                pickle.dumps(thing)


class Workers(InScratch):
    def test_workers_take_and_return_everything(self):
        session = self.opened(device="cpu", threads=2)  # whose threads a forked worker lacks
        session.step(1, x=[1, 1, 0])
        sources = ranvier.Network.load("net.toml"), session.image
        for method in "spawn", "fork":
            with self.subTest(method), multiprocessing.get_context(method).Pool(1) as pool:
                jobs = [(source, session.checkpoint()) for source in sources]
                for found, checkpoint, image in pool.starmap_async(resume, jobs).get(120):
                    assert_array_equal(found["p"], SUMS[1:])
                    self.assertEqual((checkpoint.steps_done, image.map.hash), (3, session.image.map.hash))
                with self.assertRaises(ranvier.Overflow) as caught:
                    pool.apply_async(overflow).get(120)
                self.assertEqual(caught.exception.object, "p")

    def test_a_forked_process_leaves_its_parents_session_alone_and_opens_its_own(self):
        session = self.opened(device="cpu", threads=2)
        session.inspect()
        session.step(1, x=[1, 1, 0])

        def work():
            with self.refused("opened before this process was forked"):
                session.step()
            session.close()
            with ranvier.open("net.toml", "cpu", threads=2) as own:
                assert_array_equal(own.step(3, x=[1, 1, 0])["p"], SUMS)

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        self.addCleanup(child.kill)
        child.join(120)
        self.assertEqual(child.exitcode, 0)
        assert_array_equal(session.step(2)["p"], SUMS[1:])
