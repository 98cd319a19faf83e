"""The package, as pip installs it from the wheel."""

import gc
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from contextlib import chdir
from pathlib import Path

import numpy as np
import scipy.sparse
from numpy.testing import assert_array_equal
from program import NETWORK, PROGRAM, ROOT
from program import ranvier as command
from rigs import daemon
from surface import surface

import ranvier

SUMS = [[0, 0], [3, 9], [0, 0]]


class InScratch(unittest.TestCase):
    def setUp(self):
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))
        Path("net.toml").write_text(NETWORK)

    def opened(self, network="net.toml", device="ref", **options):
        return self.enterContext(ranvier.open(network, device, **options))

    def refused(self, pattern):
        return self.assertRaisesRegex(ranvier.InputError, pattern)

    def board(self):
        board = daemon("--store", "store")
        self.addCleanup(board.kill)
        return board.device


class Networks(InScratch):
    def test_every_case_keeps_its_map_when_loaded_and_saved_elsewhere(self):
        cases = sorted((ROOT / "tests/conformance").glob("*/network.toml"))
        self.assertGreater(len(cases), 25)
        ranvier_log = self.enterContext(self.assertLogs("ranvier", "WARNING"))
        for file in cases:
            network = ranvier.Network.load(file)
            network.save("copy.toml")
            hashes = {ranvier.compile(source).map.hash for source in (file, network, "copy.toml")}
            self.assertEqual(len(hashes), 1, file)
        self.assertTrue(any("lose low bits" in line for line in ranvier_log.output))

    def test_names_stay_text_in_a_saved_file(self):
        network, name = ranvier.Network(), 'a"b\\ /ü]'
        network.add_population(name, "lif", (5, 6), bias_mant=np.arange(30).reshape(5, 6))
        network.save("odd.toml")
        self.assertEqual(self.opened("odd.toml").get(f"{name}.bias_mant")[4, 5], 29)

    def test_sparse_matrices_of_every_format(self):
        weights = np.array([[0, 4, 0], [6, 0, 2]])
        for form in ("csr_matrix", "csc_array", "coo_matrix", "lil_matrix", "dok_array"):
            for kind in ("sparse", "dense"):
                network = ranvier.Network.load("net.toml")
                matrix = getattr(scipy.sparse, form)(weights)
                network.connections["c"].update(type=kind, weights=matrix, delays=weights // 2)
                session = self.opened(network)
                assert_array_equal(session.get("c.weights"), weights)
                assert_array_equal(session.get("c.delays"), weights // 2)
                self.assertEqual(len(session.get_synapses("c.weights")), 3 if kind == "sparse" else 6)
        network.connections["c"].update(type="sparse", weights=matrix.T)
        with self.refused(r"connections.c.weights: its shape is \[3, 2\], but \[post, pre\] is \[2, 3\]"):
            ranvier.compile(network)

    def test_a_sparse_matrix_is_never_filled_in(self):
        network = ranvier.Network()
        network.add_population("p", "lif", 300_000)
        network.connect("c", "sparse", "p", "p", weights=scipy.sparse.eye(300_000, k=1))
        self.assertEqual(ranvier.compile(network).map.connections[0].synapses, 299_999)

    def test_messages_are_the_commands(self):
        Path("net.toml").write_text(NETWORK.replace("num_message_bits = 8", "num_message_bits = 99"))
        file = Path("net.toml").absolute()
        for source in (file, ranvier.Network.load(file)):
            with self.assertRaises(ValueError) as caught:
                ranvier.compile(source)
            self.assertEqual(f"error: {caught.exception}\n", command("map", file).stderr)

    def test_values_that_are_not_numbers(self):
        for value in (None, {}, 1j, ["a"], [[1], [1, 2]], b"ab", np.nan):
            network = ranvier.Network.load("net.toml")
            network.connections["c"]["weights"] = value
            with self.refused("connections.c.weights: "):
                ranvier.compile(network)
        with self.refused("inputs.x: it is already declared"):
            network.add_input("x", 1)

    def test_the_map_and_the_image_are_the_commands(self):
        image = ranvier.compile("net.toml", "loihi-like")
        self.assertEqual(str(image.map), command("map", "net.toml", "--board", "loihi-like").stdout)
        self.assertEqual(image.map.locate("p", 1).use["neurons"], 2)
        image.save("image")
        assert_array_equal(self.opened("image").step(3, x=[1, 1, 0])["p"], SUMS)
        with self.refused("loihi-like"):
            self.opened("image", board="emulator")

    def test_an_explanation_is_the_commands(self):
        found = ranvier.explain(ranvier.Network.load("net.toml"), "cuda", after="tile", source=True)
        words = ("explain", "net.toml", "--device", "cuda")
        self.assertEqual(found, json.loads(command(*words, "--after", "tile", "--source", "--json").stdout))
        self.assertEqual(str(found), command(*words).stdout)
        with self.refused("no pass 'tiles'"):
            ranvier.explain("net.toml", "cpu", after="tiles")

    def test_an_export_is_the_commands(self):
        rows = np.array([[1, 1, 0], [0, 5, 2]])
        np.save("x.npy", rows)
        session = self.opened("net.toml")
        session.step(2, x=rows)
        session.checkpoint().save("saved")
        options = {"resume": "saved", "self_test": 3, "inputs": {"x": rows}}
        found = ranvier.export(ranvier.Network.load("net.toml"), "adder", "c", **options)
        texts = found.source.read_text(), found.header.read_text()
        words = ("--resume", "saved", "--self-test", "3", "--input", "x=x.npy")
        printed = command("export", "net.toml", "--name", "adder", "--out", "c", *words).stdout
        self.assertEqual(texts, (Path("c/adder.c").read_text(), Path("c/adder.h").read_text()))
        self.assertEqual(str(found), printed)
        self.assertEqual((found.input_bytes, found.output_bytes, found.inputs), (12, 20, {"x": "x"}))
        with self.refused("the name 'a b'"):
            ranvier.export("net.toml", "a b", "c")
        with self.refused("only for a self-test"):
            ranvier.export("net.toml", "adder", "c", inputs={"x": rows})

    def test_a_plugin_is_loaded_afresh_for_each_compilation(self):
        network = ranvier.Network.load("net.toml")
        network.populations["p"]["model"] = "izhikevich"
        Path("mine.so").write_bytes((PROGRAM.parents[1] / "examples/plugins/izhikevich.so").read_bytes())
        ranvier.compile(network, plugin_path="mine.so")
        Path("mine.so").write_bytes((PROGRAM.parents[1] / "examples/plugins/depression.so").read_bytes())
        with self.refused("no neuron plugin is called 'izhikevich'"):
            ranvier.compile(network, plugin_path=["mine.so"])


class Sessions(InScratch):
    def test_inputs_count_by_their_values(self):
        session, row = self.opened(), np.array([1, 1, 0])
        dtypes = ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "g", ">i4"]
        given = [row.astype(dtype) for dtype in dtypes]
        given += [
            [1, 1, 0],
            row[None],
            row.repeat(2)[::2],
            np.asfortranarray([row, 0 * row]),
            scipy.sparse.csr_array([row]),
        ]
        for rows in given:
            assert_array_equal(session.step(3, {"x": rows})["p"], SUMS)
        for rows, cause in [
            ([0.5, 0, 0], "not an integer"),
            ([2**40, 0, 0], "32 bits"),
            ([1], "shape"),
            ("a", "numbers"),
        ]:
            with self.refused(f"input 'x': .*{cause}"):
                session.step(x=rows)
        with self.refused("steps is -1"):
            session.step(-1)
        self.assertEqual(session.steps_done, 3 * len(given))

    def test_get_set_and_checkpoints(self):
        session = self.opened()
        session.step(x=[1, 1, 0])
        session.checkpoint().save("state")
        session.set("c.weights", [[7, 8, 9]], rows=1)
        session.set_synapses("c.weights", [[0, 2, 30]])
        with self.refused("c.weights"):
            session.set("c.weights", 999)
        step, values = session.read("c.weights", "p.v")
        self.assertEqual((step, values["c.weights"].tolist()), (1, [[1, 2, 30], [7, 8, 9]]))
        self.assertEqual(session.synmem("c")[0], 1 + (7 << 8))
        other = self.opened(device="cpu")
        other.restore("state")
        assert_array_equal(other.step(2)["p"], SUMS[1:])

    def test_records_outlive_their_session_and_equal_the_commands_files(self):
        Path("net.toml").write_text(
            NETWORK + 'format = "events"\n[probes.w]\ntarget = "c.weights"\nevery = 2'
        )
        np.save("x.npy", np.eye(3))
        command("run", "net.toml", "--steps", 5, "--input", "x=x.npy", "--out", "command")
        self.opened().record("streamed", 5, x=np.eye(3))
        with ranvier.open("net.toml", "ref") as session:
            found = session.step(5, x=np.eye(3))
        found.save("saved")
        self.assertEqual(list(found.steps("w")), [2, 4])
        self.assertEqual(found.plot("p").png, ranvier.plot("command", "p").png)
        arrays = dict(found)
        del found
        gc.collect()
        for file in Path("command").iterdir():
            for folder in ("saved", "streamed"):
                self.assertEqual(Path(folder, file.name).read_bytes(), file.read_bytes())
        for name in "pwx":
            assert_array_equal(arrays[name], np.load(f"command/{name}.npy"))
        with self.refused("the session is closed"):
            session.step()

    def test_probes_come_and_go(self):
        session = self.opened()
        before = session.step()
        session.detach("x")
        session.attach("w", "c.weights", format="synapses", rows=range(1, 2), start=3, stop=3)
        after = session.step(4)
        self.assertEqual((list(before), list(after), "x" in after), (["p", "x"], ["p", "w"], False))
        assert_array_equal(after["w"], [[3, 1, 0, 4], [3, 1, 1, 5], [3, 1, 2, 6]])

    def test_other_threads_read_during_a_run_and_ctrl_c_ends_it(self):
        session, seen = self.opened(), []
        for name in "xp":
            session.detach(name)
        session.attach("rare", "p.v", every=1000)

        def meddle():
            try:
                while session.steps_done < 2000:
                    time.sleep(0.001)
                seen.append(session.read("p.v").step)
                session.step()
            except ranvier.InputError as error:
                seen.append(str(error))
            finally:
                os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=meddle).start()
        with self.assertRaises(KeyboardInterrupt):
            session.step(10**15)
        self.assertIn("in the middle of a run", seen[1])
        self.assertGreaterEqual(session.steps_done, seen[0])
        self.assertEqual(len(session.interrupted["rare"]), session.steps_done // 1000)
        session.step()
        self.assertIsNone(session.interrupted)

    def test_cycles_leave_no_descriptor_thread_or_mapping(self):
        def held():
            maps = {
                line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines() if "/" in line
            }
            return len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task")), len(maps)

        def cycle(device):
            with ranvier.open("net.toml", device) as session:
                assert_array_equal(session.step(3, x=[1, 1, 0])["p"], SUMS)

        for device in ("ref", "cpu", self.board()):
            cycle(device)
            before = held()
            for _ in range(20):
                cycle(device)
            self.assertEqual(held(), before)

    def test_a_board_is_flashed_run_and_observed(self):
        address = self.board()
        with ranvier.Board(address) as board:
            image = board.flash("net.toml", period=0.001)
            self.assertEqual(
                (board.status().flashed.hash, board.status().loaded.period), (image.map.hash, 0.001)
            )
            observer = self.opened(None, address, observe=True)
            self.assertEqual(observer.get("c.weights")[1, 2], 6)
            with self.assertRaises(ranvier.Error):
                observer.set("c.weights", 0)
            with self.refused("running on its own"):
                ranvier.open("net.toml", address)
            with ranvier.open(device=address) as controller:
                controller.set("c.weights", 2)
            with self.refused("would discard what 'c' has learnt"):
                board.flash("net.toml")
            board.flash("net.toml", period=0.001, discard=True)
            board.stop()
            self.assertIsNone(board.status().loaded.period)
        with self.refused("is an emulator"), ranvier.Board("ref") as emulator:
            emulator.flash("net.toml")
        with self.assertRaisesRegex(ranvier.DeviceError, "not available"):
            ranvier.open("net.toml", "serial:absent")


@unittest.skipUnless((PROGRAM.parent / "drivers/mpi.so").exists(), "no MPI")
class Ranks(InScratch):
    RUN = """
import ranvier
with ranvier.open("net.toml", "mpi:ref") as session:
    print(session.step(3, x=[[1, 1, 0]])["p"].tolist(), len(session.image.map.cores))
"""

    def printed(self, script):
        command = [ROOT / "tests/ranks/mpirun", "-n", "2", sys.executable, "-c", script]
        return subprocess.check_output(command, text=True, timeout=100)

    def test_each_rank_wires_its_share_and_only_the_first_goes_on(self):
        self.assertEqual(self.printed(self.RUN), f"{SUMS} 2\n")

    def test_the_program_may_start_and_end_mpi_itself(self):
        start = "import ctypes; mpi = ctypes.CDLL('libmpi.so', ctypes.RTLD_GLOBAL); mpi.MPI_Init(None, None)"
        self.assertEqual(self.printed(start + self.RUN + "mpi.MPI_Finalize()"), f"{SUMS} 2\n")


class OutsideDrivers(InScratch):
    def test_the_driver_path(self):
        frozen = ROOT / "tests/golden/drivers/2"
        Path("own").mkdir()
        subprocess.run(
            ["cc", "-shared", "-fPIC", f"-I{frozen}", *frozen.glob("*.c"), "-oown/tiny.so"], check=True
        )
        self.assertNotIn("tiny", [info.name for info in ranvier.devices()])
        for path in ({"driver_path": "own"}, {"plugin_path": [Path("own/tiny.so")]}):
            self.assertIn("tiny", [info.name for info in ranvier.devices(**path) if info.available])
            found = self.opened(device="tiny", **path).step(3, {"x": np.array([[1, 1, 0]])})
            assert_array_equal(found["p"], SUMS)
        with self.refused("is an emulator"), ranvier.Board("tiny", driver_path="own") as board:
            board.status()
        with self.refused("this driver path does not exist"):
            ranvier.devices(driver_path="absent")


class Whole(InScratch):
    def test_every_released_name_takes_the_same_arguments(self):
        found = surface(ranvier)
        for name, released in json.loads((ROOT / "tests/golden/1/python.json").read_text()).items():
            # An argument that was required may have gained a default.
            found[name] = [
                each if each.split("=")[0] not in released else each.split("=")[0] for each in found[name]
            ]
            in_order = [each for each in released if not each.endswith("!")]
            self.assertEqual(found[name][: len(in_order)], in_order, name)
            self.assertLessEqual(set(released), set(found[name]), name)
            self.assertTrue(all("=" in each for each in set(found[name]) - set(released)), name)

    def test_pytorch_is_not_imported(self):
        program = (
            "import sys; sys.modules['torch'] = None; import ranvier; print(ranvier.from_torch.__name__)"
        )
        self.assertEqual(subprocess.check_output([sys.executable, "-c", program], text=True), "from_torch\n")

    def test_the_manuals_page(self):
        names = {"address": self.board()}
        for block in re.findall(
            r"```python\n(.*?)```", (ROOT / "docs/reference/python.md").read_text(), re.S
        ):
            exec(block, names)
        self.assertGreater(names["found"]["spikes"].sum(), 0)
        self.assertTrue(Path("spikes.png").read_bytes().startswith(b"\x89PNG"))

    def test_the_manual_lists_each_member_of_the_extensions_classes(self):
        section = (ROOT / "docs/reference/python.md").read_text().split("\n## Images, maps and devices\n")[1]
        listed = {}
        for name, members in re.findall(r"^\| `([\w.]+)` \|.*\|(.*)\|$", section.split("\n## ")[0], re.M):
            listed[name] = set(re.findall(r"`(\w+)", members))
        exported = {name: getattr(ranvier, name) for name in ranvier.__all__}
        classes = {name: each for name, each in exported.items() if type(each) is type(ranvier.Image)}
        found = {}
        while classes:
            name, each = classes.popitem()
            members = {key: value for key, value in vars(each).items() if not key.startswith("_")}
            inner = {key for key, value in members.items() if isinstance(value, type)}
            classes |= {f"{name}.{key}": members[key] for key in inner}
            found[name] = members.keys() - inner
        self.assertEqual(listed, found)

    @unittest.skipUnless(shutil.which("arm-none-eabi-g++"), "nothing here builds the firmware")
    def test_the_firmware_that_the_package_holds(self):
        found = (Path(ranvier.__file__).parent / "lib/ranvier/firmware").glob("*.bin")
        self.assertEqual(sorted(file.name for file in found), ["nucleo-f446re.bin", "stm32f405.bin"])

    def test_the_study_that_the_package_holds(self):
        study = Path(ranvier.__file__).parent / "share/ranvier/examples/clp/study.py"
        said = subprocess.check_output(
            [sys.executable, study, "--device", "cpu", "--picture", "c.png"], text=True
        )
        self.assertEqual(said.splitlines()[-1].split(), ["9", "111", "97.3%", "97.3%"])
        self.assertTrue(Path("c.png").exists())

    def example(self, name, *arguments):
        script = Path(ranvier.__file__).parent / f"share/ranvier/examples/operators/{name}.py"
        return subprocess.check_output([sys.executable, script, *arguments], text=True).splitlines()

    def test_the_poolers_code_is_read_out_better_than_the_pixels(self):
        lines = self.example("pooler", "--device", "cpu", "--picture", "c.png")
        code, pixels = (float(re.search(r"([\d.]+)%", line)[1]) for line in lines[1:3])
        self.assertGreater(code, max(pixels, 96))
        self.assertTrue(Path("c.png").exists())

    def test_records_are_recalled_and_objects_followed(self):
        self.assertEqual(self.example("records", "ref")[0], "100 of 100 labels are recalled")
        self.assertEqual(
            sorted(line.split()[2] for line in self.example("scene", "ref")[1:]), ["[0]", "[1]", "[4]"]
        )

    def test_an_operators_fields_are_float32(self):
        network = ranvier.Network()
        network.add_input("x", (2, 2), real=True)
        network.add_operator("means", "kmeans", "x", data="points", centroids=[[0, 0]])
        network.add_probe("means", "means.out", every=2)
        network.save("saved.toml")
        session = self.opened(ranvier.Network.load("saved.toml"))
        self.assertEqual(session.step(1, x=np.eye(2))["means"].dtype, np.float32)
        assert_array_equal(session.get("means.out"), [[0.5, 0.5]])
        session.set("means.out", [[0.25, np.inf]])
        assert_array_equal(session.get("means.out"), [[0.25, np.inf]])

    def test_the_command_is_the_packages_own(self):
        said = subprocess.check_output([Path(sys.executable).parent / "ranvier", "plugins", "lif"], text=True)
        self.assertIn(str(Path(ranvier.__file__).resolve().parent), said)

    def test_all_that_is_public_has_a_docstring(self):
        for name in ranvier.__all__:
            thing = getattr(ranvier, name)
            self.assertTrue(thing.__doc__, name)
            methods = (
                [m for key, m in vars(thing).items() if callable(m) and key[0] != "_"]
                if isinstance(thing, type)
                else []
            )
            self.assertTrue(all(method.__doc__ for method in methods), name)
