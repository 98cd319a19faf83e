"""Outside drivers: how they are found, tables of other releases, capabilities, and `ranvier driver check`.

Faulty drivers are made by editing the frozen driver's source, which never changes.
"""

import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from program import PROGRAM, ROOT, InFolder
from rigs import daemon

FIRST = ROOT / "tests/golden/drivers/1"
FROZEN = ROOT / "tests/golden/drivers/2"
REF = PROGRAM.parent / "drivers/ref.so"
CASES = len(list((ROOT / "tests/conformance").iterdir()))
SIZE = ".size = sizeof(ranvier_driver)"
ALL_OPCODES = "++op) ranvier_add_opcode"
# Its current has a check of overflow, so its image has version 2.
CHECKED = """format = 2
inputs.x = {shape = [3], graded = true}
populations.p = {model = "lif", shape = [2], du = 0}
connections.c = {type = "linear", from = "x", to = "p", weights = [[1, 2, 3], [4, 5, 6]]}
probes.u = {target = "p.u"}
"""
NOISY = 'format = 2\npopulations.noise = {model = "poisson", shape = [2], probability = 0.5}\n'
FEATURE_CHECKS = 8  # the frozen driver claims neither features nor reductions
RULES = "update", "delivery", "finish", "passes", "random", "carries", "overflow"
FINISH_TERM = "at.target, delay, run_program(m, c->finish, &at)"
PASS_TERM = "at.target, 0, run_program(m, pass->code, &at)"
WITHOUT_CARRIES = "(void)(*ring_word(m, c->accumulator, at.target, {}) += run_program(m, {}, &at))"
WRITE_FIELD = "ranvier_write_field(field_of(m, imm, at), words_of(m, at->connection), at->synapse, {})"
# The check that must be the first to fail, an expression of the driver, and a mistake for it. Text before
# an @ only tells which occurrence is meant.
MISTAKES = [
    ("update-binary", "payload != 0", "payload"),
    ("update-emit", "emitted = a", "emitted = at->hook == RANVIER_UPDATE ? *element_of(m, 0, 0, at) = a : a"),
    ("delivery-binary", "c->graded ? payload : 1", "payload"),
    ("delivery-graded", "c->graded ? payload : 1", "1"),
    ("delivery-delays", "m->step + 1 + (uint32_t)delay", "(uint32_t)(m->step + 1 + delay)"),
    ("finish-sums", "*sum = 0", "0"),
    ("finish-zero", "at.sum != 0", "1"),
    ("passes-lanes", "at.source = row.source", "at.source = r"),
    ("passes-fields", WRITE_FIELD.format("a"), WRITE_FIELD.format("a + field_of(m, imm, at)->shift")),
    ("passes-gate", "!is_set(m, pass->gate, 0)", "0"),
    ("passes-gate", "!is_set(m, pass->gate, 0)", "!m->image.variables[pass->gate].fill"),
    ("passes-period", "m->step % pass->period", "(uint32_t)m->step % pass->period"),
    ("passes-repeat", "(int32_t)at->iter", "at->iter + 1"),
    ("passes-flags", "is_set(m, pass->target_flag, target)", "0"),
    ("passes-order", "pass->early != 0", "0"),
    ("passes-emit", "add_to_da(m, c, at.target, @0", "delay_field(m, c)->max"),
    ("random-passes", "c->stream", "m->image.groups[c->target].stream"),
    ("random-rounds", "at->ordinal, @at->iter", "0"),
    ("random-ordinal", "at.ordinal + 1", "0"),
    ("carries-delivery", "ranvier_carry(*sum, term)", "ranvier_carry(*sum, wrap(term))"),
    ("carries-factor", "ranvier_finish_carry_factor(c)", "1"),
    ("carries-finish", f"add_to_da(m, c, {FINISH_TERM})", WITHOUT_CARRIES.format("delay", "c->finish")),
    ("carries-pass", f"add_to_da(m, c, {PASS_TERM})", WITHOUT_CARRIES.format(0, "pass->code")),
    ("overflow-bounds", "a > c", "a >= c"),
    *(
        (f"overflow-exact-{op.lower()}", "b != 0", f"b && program[program[i].a].op != RANVIER_OP_{op}")
        for op in ("ADD", "SUB", "MUL", "SHL")
    ),
    ("overflow-earliest", "m->overflow.step == 0", "1"),
    ("overflow-lowest", "found.check < first->check", "0"),
    ("overflow-stages", "run_passes(m, 0)", "m->overflow.step ? (void)0 : run_passes(m, 0)"),
    ("overflow-neuron", "at->hook == RANVIER_SOURCE_PASS ? at->source : at->target", "at->target"),
]


def compile_driver(library: Path, folder: Path, *options: str | Path) -> None:
    library.parent.mkdir(exist_ok=True)
    flags = ["-std=c11", "-Wall", "-Wextra", "-shared", "-fPIC", f"-I{folder}"]
    subprocess.run(["cc", *flags, *options, *sorted(folder.glob("*.c")), "-o", library], check=True)


class WithDrivers(InFolder):
    @classmethod
    def setUpClass(cls) -> None:
        cls.built = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        compile_driver(cls.built / "tiny.so", FROZEN, "-O1", "-Werror")

    def setUp(self) -> None:
        super().setUp()
        self.write("x.csv", "1,0,0\n0,1,1\n")

    def load(self, name: str) -> list[list[int]]:
        return np.load(self.folder / name).tolist()

    def copy(self, *names: str) -> None:
        for name in names:
            (self.folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(self.built / "tiny.so", self.folder / name)

    def edit(self, *changes: tuple[str, str], name: str = "tiny") -> None:
        """Builds the frozen driver into own/, with each text replaced in the one source that has it."""
        sources = self.folder / "sources"
        shutil.copytree(FROZEN, sources, dirs_exist_ok=True)
        for old, new in changes:
            (file,) = (path for path in sources.glob("*.c") if old in path.read_text())
            file.write_text(file.read_text().replace(old, new))
        compile_driver(self.folder / f"own/{name}.so", sources, "-w", "-include", "stdlib.h")

    def run_on(self, device: str, *arguments: str, network: str = "net.toml", **options) -> str:
        inputs = () if network == "noisy.toml" else ("--input", "x=x.csv")
        command = "run", network, "--steps", 3, "--out", "out", "--device", device
        return self.call(*command, *inputs, *arguments, **options).stderr

    def assert_runs(self, device: str, *arguments: str, **options) -> None:
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.run_on(device, *arguments, **options)
        self.assertEqual(self.load("out/p.npy"), [[0, 0], [0, 4], [5, 11]])

    def listed(self, *arguments: str, **options) -> list[str]:
        return [
            " ".join(line.split()) for line in self.call("devices", *arguments, **options).stdout.splitlines()
        ]

    def board(self, *options: str | Path) -> str:
        board = daemon(*options)
        self.addCleanup(board.kill)
        return board.device


class Search(WithDrivers):
    LINE = "tiny emulator the example driver's interpreter"

    def test_each_path_finds_a_folder_or_a_library(self) -> None:
        self.copy("own/tiny.so")
        for path in ("own", "own/tiny.so"):
            for option in ("--driver-path", "--plugin-path"):
                self.assert_runs("tiny", option, path)
                self.assertIn(self.LINE, self.listed(option, path))
            for variable in ("RANVIER_DRIVER_PATH", "RANVIER_PLUGIN_PATH"):
                self.assert_runs("tiny", env={variable: f"absent:{path}"})

    def test_the_working_folder_is_searched_only_if_it_is_named(self) -> None:
        self.copy("tiny.so")
        said = self.run_on("tiny", status=2, env={"RANVIER_DRIVER_PATH": ":"})
        self.assertIn("there is no such device", said)
        self.assert_runs("tiny", "--plugin-path", ".")
        self.assertIn("did you mean 'tiny'", self.run_on("tini", "--driver-path", ".", status=2))

    def test_a_scheme_never_names_a_path(self) -> None:
        self.copy("tiny.so", "own/tiny.so")
        (self.folder / "empty").mkdir()
        for name in ("./tiny", "../tiny", "../own/tiny", "tiny.so", f"{self.folder}/tiny", "../drivers/ref"):
            self.assertIn("--driver-path", self.run_on(name, "--driver-path", "empty", status=2))

    def test_plugins_and_drivers_share_a_folder(self) -> None:
        self.copy("own/tiny.so")
        shutil.copy(PROGRAM.parents[1] / "test-plugins/matrix.so", self.folder / "own")
        self.assertRegex(self.call("plugins", "--plugin-path", "own").stdout, r"tiny\.so: .*it is a driver")
        self.assertNotIn("matrix", "".join(self.listed("--plugin-path", "own")))
        self.assertIn("there is no such device", self.run_on("matrix", "--plugin-path", "own", status=2))
        self.assertIn("does not export", "".join(self.listed("--driver-path", "own")))

    def test_the_first_of_a_name_wins_and_the_others_are_listed(self) -> None:
        self.copy("a/tiny.so", "b/tiny.so", "b/ref.so", "b/auto.so")
        paths = "--driver-path", "a", "--driver-path", "./a/", "--plugin-path", "b"
        lines = self.listed(*paths)
        self.assertEqual(lines.count(self.LINE), 1)
        for name, cause in (("tiny", "hidden by a/tiny.so"), ("ref", f"hidden by {REF}"), ("auto", "'auto'")):
            (line,) = (each for each in lines if each.startswith(f"{name} - not available"))
            self.assertIn(cause, line)
            self.assertIn(f"b/{name}.so", line)
        self.assertIn("the reference interpreter", self.listed("ref", *paths)[1])

    def test_auto_takes_no_outside_device(self) -> None:
        self.copy("own/aaa.so")
        self.assertRegex(self.listed("auto", "--driver-path", "own")[1], r"^(cpu|cuda|usb)")

    def test_mpi_says_that_it_takes_none(self) -> None:
        if not (REF.parent / "mpi.so").exists():
            self.skipTest("no mpi driver")
        self.copy("own/tiny.so")
        mpirun = ROOT / "tests/ranks/mpirun", "-n", "1"
        self.assertIn(
            "no other driver", self.run_on("mpi:tiny", "--driver-path", "own", status=2, under=mpirun)
        )

    def test_missing_paths(self) -> None:
        self.assert_refused(lambda status: self.call("devices", "--driver-path", "no", status=status), "no: ")
        line = "no - not available: RANVIER_DRIVER_PATH names it, but it does not exist"
        self.assertIn(line, self.listed(env={"RANVIER_DRIVER_PATH": "no"}))

    def test_a_refused_driver_gives_its_cause_and_harms_no_other(self) -> None:
        self.edit((".abi = RANVIER_DRIVER_ABI", ".abi = 99"), name="future")
        self.edit((SIZE, ".size = 8"), name="stub")
        self.edit((".list = tiny_list", ".list = 0"), name="mute")
        crash = "__attribute__((constructor)) static void crash(void) { abort(); }\n"
        self.edit(("/* Running */", crash), name="crashes")
        self.write("own/text.so", "not a library")
        causes = {
            "future": "ABI version 99",
            "stub": "has 8 bytes",
            "mute": "lacks 'list'",
            "crashes": "crashed while it was being loaded",
            "text": "cannot be loaded",
        }
        lines = self.listed("--driver-path", "own")
        for name, cause in causes.items():
            (line,) = (each for each in lines if each.startswith(f"{name} - not available"))
            for said in (line, self.run_on(name, "--driver-path", "own", status=3)):
                self.assertIn(cause, said)
                self.assertIn(f"own/{name}.so", said)
        self.assert_runs("ref", "--driver-path", "own")

    def test_the_daemon_serves_an_outside_driver(self) -> None:
        device = self.board("--driver-path", self.built, "--engine", "tiny")
        self.assertIn("ranvier-board on tiny", self.listed(device)[1])
        self.assert_runs(device)


class Tables(WithDrivers):
    def cut_before(self, slot: str) -> None:
        self.edit((SIZE, f".size = offsetof(ranvier_driver, {slot})"))

    def test_a_table_that_ends_after_read_is_enough_to_run(self) -> None:
        self.cut_before("seek")
        self.assert_runs("tiny", "--driver-path", "own")
        said = self.run_on("tiny", "--driver-path", "own", "--reset-every", "2", status=3)
        self.assertRegex(said, "its driver lacks '(seek|write_variable)'")

    def test_a_table_without_a_required_slot_is_listed_but_not_opened(self) -> None:
        self.cut_before("load")
        self.assertIn(Search.LINE, self.listed("--driver-path", "own"))
        self.assertIn("lacks 'load', 'run'", self.run_on("tiny", "--driver-path", "own", status=3))

    def test_a_longer_table(self) -> None:
        longer = "const struct { ranvier_driver known; uint64_t later[9]; } ranvier_driver_entry = {{"
        self.edit(
            ("const ranvier_driver ranvier_driver_entry = {", longer),
            (SIZE, SIZE + " + 72"),
            ("= tiny_get_extension,", "= tiny_get_extension}, {1, 2, 3}"),
        )
        self.assert_runs("tiny", "--driver-path", "own")

    def test_an_extension_that_is_too_short_is_not_called(self) -> None:
        self.edit(("{sizeof capabilities, tiny_capabilities}", "{4, (void*)abort}"))
        self.assert_runs("tiny", "--driver-path", "own")

    def test_a_failure_without_a_message(self) -> None:
        self.edit(("const clock_t began = clock();", "const clock_t began = 0; return 3;"))
        self.assertIn("gives no cause", self.run_on("tiny", "--driver-path", "own", status=3))


class Capabilities(WithDrivers):
    def setUp(self) -> None:
        super().setUp()
        self.write("checked.toml", CHECKED)
        self.write("wraps.toml", CHECKED.replace("\n", '\noverflow = "wrap"\n', 1))
        self.write("noisy.toml", NOISY)

    def assert_needs_wrap(self, device: str, *options: str) -> None:
        said = self.run_on(device, *options, network="checked.toml", status=2)
        self.assertRegex(said, r"the opcode (CHECK|ASSUME)_\w+, which the population 'p' uses")
        self.assertIn('set overflow = "wrap"', said)
        self.run_on(device, *options, network="wraps.toml")
        self.assertEqual(self.load("out/u.npy"), [[0, 0], [64, 256], [383, 959]])

    def test_a_missing_opcode_is_named_with_its_object(self) -> None:
        self.edit((ALL_OPCODES, "++op) if (op != RANVIER_OP_RANDOM) ranvier_add_opcode"))
        board = self.board("--driver-path", self.folder / "own", "--engine", "tiny")
        cause = "lacks the opcode RANDOM, which the population 'noise' uses"
        for device in ("tiny", board):
            self.assertIn(cause, self.run_on(device, "--driver-path", "own", network="noisy.toml", status=2))
            self.assert_runs(device, "--driver-path", "own")
        self.assertIn(cause, self.call("flash", "noisy.toml", "--device", board, status=2).stderr)
        said = self.call("driver", "check", "tiny", "opcodes", "steps", "--driver-path", "own").stdout
        self.assertIn("skipped steps-plastic: the device lacks the opcode RANDOM", said)
        self.assertIn("2 passed, 0 failed, 1 skipped", said)

    def test_a_missing_feature_is_named_with_its_connection(self) -> None:
        compile_driver(self.folder / "own/relay.so", FIRST, "-DIGNORES_VERSION")
        shutil.copy(self.built / "tiny.so", self.folder / "own")
        board = self.board("--driver-path", self.built, "--engine", "tiny")
        needs = {
            'type = "reducer"': "synapses wider than 64 bits",
            'type = "arrivals", learns = true': "learnt delays",
            'type = "rewirer", capacity = 16': "rewiring",
        }
        options = "--driver-path", "own", "--plugin-path", PROGRAM.parents[1] / "test-plugins/rules.so"
        for keys, feature in needs.items():
            ends = 'format = 2\ninputs.x.shape = [3]\npopulations.p = {model = "listener", shape = [16]}\n'
            self.write("rule.toml", f'{ends}connections.c = {{from = "p", to = "p", {keys}}}')
            for device in ("tiny", board, f"relay:{REF}"):
                said = self.run_on(device, *options, network="rule.toml", status=2)
                self.assertIn(f"lacks {feature}, which the connection 'c' uses; update", said)
                self.assertNotIn("wrap", said)

    def test_a_device_of_version_1(self) -> None:
        self.edit(("image_version = 2", "image_version = 1"))
        said = self.run_on("tiny", "--driver-path", "own", network="checked.toml", status=2)
        self.assertIn("lacks version 2 of the image format; set overflow", said)

    def test_a_driver_of_the_first_release(self) -> None:
        for options in ((), ("-DIGNORES_VERSION",)):
            compile_driver(self.folder / "own/relay.so", FIRST, "-Werror", *options)
            self.assert_runs(f"relay:{REF}", "--driver-path", "own")
            self.assert_needs_wrap(f"relay:{REF}", "--driver-path", "own")

    def test_a_board_that_cannot_tell(self) -> None:
        compile_driver(self.folder / "own/relay.so", FIRST)
        self.assert_needs_wrap(self.board("--driver-path", self.folder / "own", "--engine", f"relay:{REF}"))

    def test_a_driver_without_the_extension_that_knows_version_2(self) -> None:
        self.edit((".get_extension = tiny_get_extension", ".get_extension = 0"))
        self.write("x.csv", "1000000,0,0\n")
        said = self.run_on("tiny", "--driver-path", "own", network="checked.toml", status=2)
        self.assertIn("overflow in population 'p', neuron 0, at step 2", said)


class Check(WithDrivers):
    def check(self, device: str, *arguments: str | Path, **options) -> str:
        return self.call("driver", "check", device, *arguments, **options).stdout

    def test_the_frozen_driver_passes(self) -> None:
        said = self.check("tiny", "--driver-path", self.built)
        self.assertEqual(said.count(" values in "), CASES)
        self.assertEqual(said.count("skipped "), said.count("skipped partial-writes") + FEATURE_CHECKS)
        self.assertEqual(said.count("skipped features-"), FEATURE_CHECKS)

    def test_the_first_releases_driver_passes_what_it_can_run(self) -> None:
        compile_driver(self.folder / "own/relay.so", FIRST)
        checks = "opcodes", "writes", "overflow", "struct-sizes", "bad", "lava-lif-basic"
        said = self.check(f"relay:{REF}", *checks, "--driver-path", "own")
        self.assertIn("7 passed, 0 failed, 13 skipped", said)
        self.assertIn("skipped overflow-range: the device runs only version 1", said)

    def test_each_kind_of_fault_is_found(self) -> None:
        faults = [
            (
                "opcodes",
                "b == 0 ? 0 :",
                "b == 0 ? -1 :",
                "(opcodes.DIV) is -1, and ref has 0 (a = -2147483648, b = 0)",
            ),
            ("opcodes", "m->step % (uint32_t)imm", "(uint32_t)m->step % (uint32_t)imm", "CLOCK_7"),
            ("lava-lif-basic", "emitted = a;", "emitted = m->step > 9 ? 0 : a;", "of the probe"),
            ("slices-static", "(start + input->every - 1)", "(start)", "levels"),
            ("reads-static", " + piece->first, 8", ", 8", "differs from ref's"),
            ("writes-static", "device->machine.step = steps_done;", "", "after a seek"),
            ("checkpoint-plastic", "  restore_checkpoint(m);", "", "0 steps are done, and not 17"),
            ("overflow-range", "found.neuron < first->neuron", "found.neuron > first->neuron", "neuron 4"),
            ("overflow-carry", "carries != RANVIER_NONE", "0", "it reports no overflow"),
            ("overflow-finish", "ranvier_finish_carry_factor(c)", "1", "(the carries of cells.a_in) is 1"),
            (
                "bad-arguments",
                "i != c->delay_field && ",
                "",
                "accepts a write that changes a synapse's delay",
            ),
            ("bad-arguments", "variable->side == RANVIER_UNIFORM || ", "", "accepts a tap of a uniform"),
            ("struct-sizes", "RANVIER_HAS_MEMBER(run, ranvier_run, overflow)", "1", "writes past"),
            ("bad-arguments", "return changed == 0;", "return 1;", "accepts a write that changes"),
            ("bad-arguments", "listener->log(", "if (0) listener->log(", "without a message"),
        ]
        for check, old, new, cause in faults:
            with self.subTest(old):
                self.edit((old, new))
                said = self.check("tiny", check, "--driver-path", "own", status=3)
                self.assertIn(f"FAILED  {check}: ", said)
                self.assertIn(cause, said)

    def test_a_broken_rule_is_the_first_to_fail(self) -> None:
        # One library holds all mistakes. The last goes in first, so that an earlier one may lie within it.
        changes = []
        for number, (_, text, wrong) in enumerate(MISTAKES):
            before, _, right = text.rpartition("@")
            either = f'{before}(atoi(getenv("MISTAKE")) == {number} ? ({wrong}) : ({right}))'
            changes.append((before + right, either))
        self.edit(*reversed(changes))
        arguments = "tiny", "opcodes", *RULES, "--driver-path", "own"
        self.check(*arguments, env={"MISTAKE": "-1"})
        for number, (check, _, wrong) in enumerate(MISTAKES):
            with self.subTest(check, wrong=wrong):
                said = self.check(*arguments, status=3, env={"MISTAKE": str(number)})
                self.assertEqual(
                    re.findall(r"FAILED  (\S+): (the rule is )?", said)[0], (check, "the rule is ")
                )

    def test_operands_are_given_only_where_they_matter(self) -> None:
        self.edit(("(uint32_t)imm);\n        break;", "0);\n        break;"))
        said = self.check("tiny", "opcodes", "--driver-path", "own", status=3)
        self.assertRegex(said, r"\(opcodes.RANDOM_6\) is -?\d+, and ref has -?\d+\n")

    def test_a_small_chip_gets_every_pair_of_operands(self) -> None:
        last_pair = "return a ^ b;", "return a == INT32_MAX && b == INT32_MAX ? 1 : a ^ b;"
        self.edit(('"emulator"', f'"{self.folder}/chip.toml"'), last_pair)
        profile = (ROOT / "boards/loihi-like.toml").read_text()
        for neurons, cores in ((16, 9), (16, 1), (5, 2)):
            for key, value in (("chips", 1), ("cores_per_chip", cores), ("neurons", neurons)):
                profile = re.sub(rf"(?m)^{key} = \d+", f"{key} = {value}", profile)
            self.write("chip.toml", profile)
            said = self.check("tiny", "opcodes", "passes", "--driver-path", "own", status=3)
            self.assertIn("(opcodes.XOR) is 1, and ref has 0 (a = 2147483647, b = 2147483647)", said)
            self.assertIn("8 passed, 1 failed, 0 skipped", said)

    def test_cases_of_ones_own(self) -> None:
        shutil.copytree(ROOT / "tests/conformance/lava-lif-basic", self.folder / "cases/mine")
        for folder in ("cases", "cases/mine"):
            self.assertIn("ok      mine: ", self.check("ref", "mine", "--cases", folder))
        self.write("cases/mine/case.json", "{}")
        self.assertIn("case.json", self.check("ref", "mine", "--cases", "cases", status=3))
        for arguments, cause in ((("--cases", "."), "no conformance case"), (("opcode",), "'opcodes'")):
            self.assertIn(cause, self.call("driver", "check", "ref", *arguments, status=2).stderr)

    def test_a_board_passes_unless_it_runs_on_its_own(self) -> None:
        device = self.board("--engine", "ref")
        checks = "opcodes", "steps", "slices", "reads", "writes", "partial", "checkpoint", "bad"
        said = self.check(device, *checks, *RULES, "features", "struct-sizes", "lava-conv")
        self.assertEqual(said.count("skipped "), said.count("skipped partial-writes"))
        self.call("flash", "net.toml", "--device", device, "--period", "10ms")
        self.assertIn("running on its own", self.call("driver", "check", device, status=2).stderr)


if __name__ == "__main__":
    unittest.main()
