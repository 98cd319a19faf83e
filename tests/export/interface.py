"""What `ranvier export` promises beside the bits of a step: its interface, its refusals and its examples."""

import json
import re
import shutil
import unittest
from subprocess import CompletedProcess

import numpy as np
from exported import (
    BAD_INPUT,
    INIT,
    OK,
    OVERFLOW,
    PLUGINS,
    RESET,
    Comparing,
    Exported,
    input_options,
    run_on_ref,
)
from processors import PROCESSORS, STRICT, checked
from program import PROGRAM, ROOT, InFolder, ranvier

LEARNER = """
    seed = 4
    inputs.x = {shape = [40], every = 3}
    populations.p = {model = 'lif', shape = [9], du = 2000, dv = 300, vth = 1500}
    populations.a = {model = 'listener', shape = [5]}
    populations.b = {model = 'listener', shape = [6]}
    connections.arriving = {type = 'arrivals', from = 'a', to = 'b', learns = true, most = 9}
    probes.v = {target = 'p.v'}
    probes.heard = {target = 'b.heard'}
    probes.total = {target = 'arriving.total'}
    probes.weights = {target = 'c.weights', every = 4}
    probes.window = {target = 'p.spikes', rows = [2, 7], start = 5, stop = 44}
    [connections.c]
    type = 'stdp'
    from = 'x'
    to = 'p'
    probability = 0.6
    weights = 'uniform(0, 900)'
    delays = 'uniform(0, 4)'
    """
SPIKES = {"x": np.random.default_rng(1).integers(0, 2, (20, 40))}
ADDER = """
    inputs.x = {shape = [2], graded = true, limit = 2000000000}
    inputs.bit = {shape = [1]}
    populations.p = {model = 'graded_vec', shape = [3]}
    connections.c = {type = 'linear', from = 'x', to = 'p', weights = [[0, 0], [1, 0], [1, 1]]}
    probes.p = {target = 'p.spikes'}
    """


class Running(Comparing):
    def test_it_starts_from_a_checkpoint_and_resets_as_a_session_does(self) -> None:
        network = self.network(LEARNER)
        run_on_ref(self.folder, network, SPIKES, 17, "--save", "saved")
        np.save(self.folder / "v.npy", np.arange(9))
        done = ranvier(
            "set",
            "p.v",
            "v.npy",
            "--network",
            network,
            "--resume",
            "saved",
            "--save",
            "changed",
            *PLUGINS,
            cwd=self.folder,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        later = {"x": 1 - SPIKES["x"]}
        exported = Exported(self.folder, network, "--resume", "changed", "--packed")
        rows = exported.rows(later, 30, steps_done=17)
        statuses, outputs = exported.drive(self.processor, [*rows, INIT, RESET, *rows])
        for half, options in enumerate([[], ["--reset"]]):
            reference = run_on_ref(self.folder, network, later, 30, "--resume", "changed", *options)
            own = slice(30 * half, 30 * half + 30)
            self.assert_same(
                statuses[own], {name: each[own] for name, each in outputs.items()}, reference, 17
            )
        self.assertFalse(np.array_equal(outputs["v"][:30], outputs["v"][30:]))
        self.assertFalse(np.array_equal(outputs["weights"][2], outputs["weights"][26]))

    def test_weights_whose_learning_is_off_leave_the_state(self) -> None:
        network = self.network(LEARNER)
        run_on_ref(self.folder, network, SPIKES, 17, "--save", "saved")
        words = ("--network", network, "--resume", "saved", "--save", "frozen", *PLUGINS)
        self.assertEqual(ranvier("set", "c.learning", 0, *words, cwd=self.folder).returncode, 0)
        for checkpoint in ("saved", "frozen"):
            exported = Exported(self.folder, network, "--resume", checkpoint)
            self.assertEqual("state->c.weights" in (self.folder / "net.c").read_text(), checkpoint == "saved")
        reference = run_on_ref(self.folder, network, {}, 9, "--resume", "frozen")
        self.assert_same(*exported.drive(self.processor, exported.rows({}, 9, 17)), reference, 17)

    def test_an_overflow_lasts_until_a_reset_and_a_bad_input_changes_nothing(self) -> None:
        def row(bit: int, *x: int) -> np.ndarray:
            return np.array([bit, *x], np.int32)

        quiet, large = row(0, 0, 0), 2000000000
        requests = [row(1, 5, 6), row(2, 0, 0), row(0, large + 1, 0), row(0, large, large), quiet, quiet]
        exported = Exported(self.folder, self.network(ADDER))
        statuses, outputs = exported.drive(self.processor, [*requests, RESET, row(0, 7, 1), quiet])
        self.assertEqual(statuses, [OK, BAD_INPUT, BAD_INPUT, OK, OVERFLOW, OVERFLOW, OK, OK])
        self.assertEqual(outputs["p"][[3, 7]].tolist(), [[0, 5, 11], [0, 7, 8]])

    def test_a_reset_after_an_overflow_keeps_what_was_learnt_and_goes_on_as_ref_does(self) -> None:
        adder = (
            "inputs.y = {shape = [2], graded = true}\npopulations.sum = {model = 'graded_vec', shape = [1]}\n"
        )
        adder += "connections.add = {type = 'linear', from = 'y', to = 'sum', weights = [[1, 1]]}\n"
        network = self.network(adder + LEARNER)
        inputs = {**SPIKES, "y": np.outer(np.arange(20) == 15, [2000000000, 2000000000])}
        stopped = run_on_ref(self.folder, network, inputs, 20, "--save", "stopped")
        self.assertEqual(stopped.overflow, 17)
        self.assertFalse(np.array_equal(stopped.records["weights"][4], stopped.records["weights"][16]))
        reference = run_on_ref(self.folder, network, SPIKES, 12, "--resume", "stopped", "--reset")
        exported = Exported(self.folder, network)
        requests = [*exported.rows(inputs, 20), RESET, *exported.rows(SPIKES, 12, steps_done=16)]
        statuses, outputs = exported.drive(self.processor, requests)
        self.assertEqual(statuses[:20], [OK] * 16 + [OVERFLOW] * 4)
        self.assert_same(statuses[20:], {name: each[20:] for name, each in outputs.items()}, reference, 16)

    def test_networks_without_inputs_probes_or_populations(self) -> None:
        self.compare(
            self.network("inputs.x = {shape = [2]}\nprobes.x = {target = 'x.spikes'}"), {"x": np.eye(2)}, 3
        )
        exported = Exported(self.folder, self.network("populations.p = {model = 'lif', shape = [1]}"))
        self.assertEqual(exported.drive(self.processor, exported.rows({}, 2)), ([OK, OK], {}))

    def test_lists_of_events_and_of_changes_become_arrays(self) -> None:
        text = "inputs.x = {shape = [3], format = 'events', graded = true}\n"
        text += "probes.a = {target = 'x.spikes', format = 'events'}\n"
        text += "probes.b = {target = 'x.spikes', format = 'changes'}"
        np.save(self.folder / "events.npy", [[2, 1, -7], [3, 0, 9]])
        exported = Exported(self.folder, self.network(text), "--self-test", 4, "--input", "x=events.npy")
        rows = np.array([[0, 4, 0], [0, 4, -1]])
        _, outputs = exported.drive(self.processor, exported.rows({"x": rows}, 2))
        np.testing.assert_array_equal([outputs["a"], outputs["b"]], [rows, rows])
        self.assertIn("0, 0, 0, 0, -7, 0, 9, 0, 0, 0, 0, 0,", (self.folder / "net.c").read_text())
        self.assertEqual(self.self_test(), 0)

    def self_test(self) -> int:
        (self.folder / "main.c").write_text("""
            #include <stdio.h>
            #include "net.h"
            int main(void) {
              static net_state state;
              net_inputs inputs;
              net_outputs outputs;
              return printf("%d", (int)net_self_test(&state, &inputs, &outputs)) < 0;
            }\n""")
        self.processor.build(self.folder, "net.c", "main.c")
        return int(self.processor.run(self.folder))

    def test_the_self_test_finds_the_step_in_which_a_wrong_constant_shows(self) -> None:
        text = LEARNER.replace(
            "[connections.c]", "probes.list = {target = 'c.delays', format = 'synapses'}\n[connections.c]"
        )
        for options in ([], ["--packed"]):
            Exported(
                self.folder,
                self.network(text),
                "--self-test",
                50,
                *input_options(self.folder, SPIKES),
                *options,
            )
            self.assertEqual(self.self_test(), 0)
        source = self.folder / "net.c"
        source.write_text(re.sub(r"(_first_c_weights\[\d+\] = \{\s+)", r"\g<1>1 ^ ", source.read_text()))
        self.assertIn(self.self_test(), range(2, 5))  # the weights are recorded in step 4


class Names(Comparing):
    def test_no_name_becomes_code(self) -> None:
        names = ["a_b", "a-b", "a b", "int", "class", "class_", "7", "__LINE__", "_Bool", "INT32_MAX"]
        names += ["int32_t", "linux", "net_FLASH", "net_step", "init", "steps_done", "source", "unused"]
        names += ["x */ oops /*", "??)", "é\u202e", "{", "{0}", '"', "%s", "x\\"]
        text, inputs = "", {}
        for i, name in enumerate(names):
            key, cells = json.dumps(name), json.dumps(name + "!")
            joint = json.dumps(name + "?")
            text += f"inputs.{key} = {{shape = [{i + 1}]}}\n"
            text += f"populations.{cells} = {{model = 'lif', shape = [2]}}\n"
            text += f"connections.{joint} = {{type = 'dense', from = {key}, to = {cells}, weights = 2}}\n"
            probe = json.dumps(name.replace("/", "").replace("\\", ""))
            text += f"probes.{probe} = {{target = {json.dumps(name + '!.v')}}}\n"
            inputs[name] = np.ones((1, i + 1))
        exported = Exported(
            self.folder, self.network(text), "--self-test", 4, *input_options(self.folder, inputs)
        )
        self.assertIn("The input 'a-b' is called a_b_3 in C", exported.summary)
        self.assertNotIn("'a_b'", exported.summary)
        self.assertTrue(all((self.folder / file).read_bytes().isascii() for file in ("net.c", "net.h")))
        for language, member in (("c", "class"), ("cpp", "class_2")):
            (self.folder / f"main.{language}").write_text(f"""
                #include "net.h"
                static net_state state;
                static net_inputs in;
                static net_outputs out;
                int main(void) {{
                  if (sizeof in.a_b != 4 || sizeof in.{member} != 20) return 1;
                  return net_self_test(&state, &in, &out) != 0;
                }}\n""")
        for standard in ("-std=c99", "-std=gnu17"):
            checked(["gcc", *STRICT.split(), standard, "-c", "net.c"], self.folder)
        for compiler, source in (("gcc", "main.c"), ("g++", "main.cpp")):
            checked([compiler, "-Wall", "-Wextra", "-Werror", source, "net.o", "-o", "program"], self.folder)
            checked(["./program"], self.folder)

    def test_a_name_that_a_program_has_as_a_macro_changes_only_there(self) -> None:
        text = ""
        for name, cells in (("I", "E"), ("xor", "complex"), ("INPUT", "EDOM"), ("noreturn", "and")):
            text += f"inputs.{name} = {{shape = [2]}}\nprobes.{name} = {{target = '{cells}.v'}}\n"
            text += f"populations.{cells} = {{model = 'lif', shape = [3], bias_mant = 7}}\n"
        Exported(self.folder, self.network(text))
        checked(["gcc", *STRICT.split(), "-c", "net.c"], self.folder)
        headers = "".join(f"#include <{each}.h>\n" for each in ("complex", "errno", "iso646", "stdnoreturn"))
        for file, compiler, start, members in (
            ("plain.c", "gcc", "", "I xor INPUT complex EDOM"),
            ("macros.c", "gcc", headers + "#define INPUT 0\n", "I_ xor_ INPUT_ complex_ EDOM_"),
            ("plain.cpp", "g++", "", "I xor_ INPUT complex EDOM"),
        ):
            *probes, first, second = members.split()
            values = [f"out.{each}[2]" for each in probes] + [
                f"state.{each}.v[2]" for each in (first, second)
            ]
            (self.folder / file).write_text(f"""{start}
                #include "net.h"
                static net_state state;
                static net_inputs in;
                static net_outputs out;
                int main(void) {{
                  net_init(&state);
                  return net_step(&state, &in, &out) != 0 || {" + ".join(values)} != 35;
                }}\n""")
            checked([compiler, "-Wall", "-Werror", "-pedantic", file, "net.o", "-o", "program"], self.folder)
            checked(["./program"], self.folder)

    def test_a_name_in_another_script_does_not_depend_on_the_other_names(self) -> None:
        for others in ([], ["上", "右"]):
            text = "".join(f"inputs.'{name}' = {{shape = [1]}}\n" for name in ["左", "Größe", *others])
            summary = Exported(self.folder, self.network(text)).summary
            self.assertIn("'左' is called u5de6 in C", summary)
            self.assertIn("'Größe' is called Gr_u00f6_u00df_e in C", summary)

    def test_comments_give_the_values_of_floats_and_what_a_pass_changes(self) -> None:
        cells = "populations.real = {model = 'if_curr_exp', shape = [1], i_offset = 1, v_thresh = -47.5}\n"
        Exported(self.folder, self.network(cells + LEARNER))
        source = (self.folder / "net.c").read_text()
        self.assertIn(f"{np.float32(-47.5).view(np.int32)} /* -47.5 */", source)
        self.assertIn("A pass of 'c' over its synapses, which changes weights.", source)

    def test_two_networks_and_two_states_share_a_program_that_has_no_global_state(self) -> None:
        for name, text in (("one", LEARNER), ("update", ADDER)):
            done = ranvier(
                "export", self.network(text), "--name", name, "--out", ".", *PLUGINS, cwd=self.folder
            )
            self.assertEqual(done.returncode, 0, done.stderr)
            checked(["gcc", *STRICT.split(), "-fno-pic", "-c", f"{name}.c"], self.folder)
            symbols = re.findall(r" (\w) (\w+)$", checked(["nm", f"{name}.o"], self.folder), re.M)
            others = [
                symbol for kind, symbol in symbols if kind not in "tr"
            ]  # which are private code and constants
            self.assertCountEqual(others, [f"{name}_init", f"{name}_reset", f"{name}_step"])
        (self.folder / "main.c").write_text("""
            #include "one.c"
            #include "update.c"
            int main(void) {
              static one_state learner;
              static one_inputs silence;
              update_state a, b;
              update_inputs five = {{0}, {5, 0}}, six = {{0}, {6, 0}};
              update_outputs from_a, from_b;
              one_init(&learner), update_init(&a), update_init(&b);
              for (int i = 0; i < 2; ++i) {
                if (update_step(&a, &five, &from_a) || one_step(&learner, &silence, 0)) return 1;
                if (update_step(&b, &six, &from_b)) return 1;
              }
              return from_a.p[1] != 5 || from_b.p[1] != 6;
            }\n""")
        self.processor.build(self.folder, "main.c")
        self.processor.run(self.folder)


class Command(InFolder):
    def export(
        self, *options: object, network: object = "net.toml", name: str = "net", status: int = 0
    ) -> CompletedProcess[str]:
        return self.call("export", network, "--name", name, "--out", "c", *options, status=status)

    def test_the_guide_shows_what_the_command_prints_and_its_c_compiles(self) -> None:
        guide = (ROOT / "docs/guides/export.md").read_text()
        words, printed = re.search(r"```console\n\$ ranvier (.*?)\n(.*?)```", guide, re.S).groups()
        (self.folder / "examples").symlink_to(ROOT / "examples")
        self.assertEqual(self.call(*words.split()).stdout, printed)
        self.write("guide.c", re.search(r"```c\n(.*?)```", guide, re.S)[1])
        checked(["gcc", *STRICT.split(), "-Iout", "-c", "guide.c"], self.folder)

    def test_operators_are_refused_by_name(self) -> None:
        network = ROOT / "tests/conformance/op-quantize/network.toml"
        operators = [f"'{name}'" for name in re.findall(r"\[operators\.(\w+)\]", network.read_text())]
        self.assertTrue(operators)
        self.assert_refused(
            lambda **k: self.export(network=network, **k), str(network), "'quantize'", *operators
        )

    def test_a_name_must_begin_identifiers(self) -> None:
        for name in ("", "2fast", "a-b", "../up", "_x", "a;b", "stdint", "features", "Math"):
            self.assert_refused(lambda name=name, **k: self.export(name=name, **k), f"the name '{name}'")

    def test_it_replaces_only_its_own_files(self) -> None:
        self.export()
        first = self.contents()
        self.export()
        self.assertEqual(self.contents(), first)
        self.write("c/main.c", "int main(void) { return 0; }\n")
        self.assert_refused(lambda **k: self.export(name="main", **k), "c/main.c", "--overwrite")
        self.export("--overwrite", name="main")

    def test_a_self_test_must_compare_something(self) -> None:
        self.write(
            "net.toml", "format = 2\ninputs.x = {shape = [1]}\nprobes.x = {target = 'x.spikes', every = 9}"
        )
        self.assert_refused(
            lambda **k: self.export("--self-test", 8, **k), "net.toml", "self-test", "nothing"
        )
        self.assert_refused(lambda **k: self.export("--input", "x=x.npy", **k), "--self-test")

    def test_a_probe_that_c_cannot_hold_is_refused(self) -> None:
        text = "format = 2\ninputs.x = {shape = [50000]}\npopulations.p = {model = 'lif', shape = [50000]}\n"
        text += (
            "connections.c = {type = 'linear', from = 'x', to = 'p', pre = [0], post = [0], weights = 1}\n"
        )
        self.write("net.toml", text + "probes.w = {target = 'c.weights', format = 'changes'}")
        self.assert_refused(self.export, "net.toml", "'w'", "10000000000 bytes")


@unittest.skipUnless(PROCESSORS["cortex-m4"].is_present() and shutil.which("make"), "it needs the Arm tools")
class OnCortexM(InFolder):
    def test_the_bare_metal_example(self) -> None:
        shutil.copytree(ROOT / "examples/export", self.folder / "export")
        printed = checked(["make", "-s", "run", f"RANVIER={PROGRAM}"], self.folder / "export/bare-metal")
        self.assertIn("the self-test passed\nto the left\n", printed)
        self.assertNotIn("to the right", printed)

    def test_the_reported_flash_is_near_the_compilers_and_dsp_instructions_are_used(self) -> None:
        network = ROOT / "tests/conformance/lava-weight-formats/network.toml"
        summary = self.call("export", network, "--name", "net", "--out", ".").stdout
        tables, code = map(int, re.findall(r"(\d+) are", summary))
        checked(["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-O2", "-c", "net.c"], self.folder)
        sections = dict(
            re.findall(r"^\.(\w+) +(\d+)", checked(["arm-none-eabi-size", "-A", "net.o"], self.folder), re.M)
        )
        self.assertAlmostEqual(tables, int(sections["rodata"]), delta=64)
        self.assertAlmostEqual(code, int(sections["text"]), delta=code / 2)
        self.assertIn("smlad", checked(["arm-none-eabi-objdump", "-d", "net.o"], self.folder))


if __name__ == "__main__":
    unittest.main()
