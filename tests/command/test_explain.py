import json

from program import InFolder

MIXED = """format = 2
seed = {seed}
populations.a = {{model = "poisson", shape = [600], probability = 0.1}}
populations.b = {{model = "cuba_lif", shape = [500], tau_m = {tau}}}
connections.fixed = {{type = "random", from = "a", to = "b", probability = 0.05, weights = [0, {weight}]}}
connections.full = {{type = "stdp", from = "a", to = "b", weights = [0, {weight}]}}
connections.thin = {{type = "stdp", from = "a", to = "b", probability = 0.05, weights = [0, {weight}]}}
"""
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Explain(InFolder):
    def setUp(self):
        super().setUp()
        self.write("net.toml", MIXED.format(seed=1, tau=20, weight=900))

    def explain(self, device, *arguments, network="net.toml", **options):
        return self.call("explain", network, "--device", device, *arguments, **options)

    def report(self, device, *arguments, **options):
        return json.loads(self.explain(device, "--json", *arguments, **options).stdout)

    def formats(self, device, **options):
        return {name: own["format"] for name, own in self.report(device, **options)["connections"].items()}

    def test_formats_reasons_stages_and_memory(self):
        for device in ("cpu", "cuda"):
            report = self.report(device, env=NO_GPU)
            expected = {"fixed": "merged_csr", "full": "dense", "thin": "csc" if device == "cuda" else "csr"}
            self.assertEqual(self.formats(device, env=NO_GPU), expected)
            self.assertIn("not merged_csr, because it learns", report["connections"]["thin"]["reason"])
            self.assertEqual(report["connections"]["full"]["stored_synapses"], 300_000)
            self.assertGreater(report["memory"]["global_bytes"], 600_000)
            summary = self.explain(device, env=NO_GPU).stdout
            for stage in report["stages"]:
                self.assertIn(stage["title"], summary)

    def test_cuda_needs_no_gpu_and_says_what_it_assumed(self):
        self.assertIn("H100", self.explain("cuda", env=NO_GPU).stdout)
        self.assertIn("__global__", self.explain("cuda", "--source", env=NO_GPU).stdout)

    def test_an_image_is_explained_as_its_network(self):
        self.call("compile", "net.toml", "--out", "net.rvi")
        self.assertEqual(self.report("cpu", network="net.rvi"), self.report("cpu"))

    def test_the_ir_after_each_pass(self):
        whole = self.report("cuda", "--after", "all")
        for name in whole["passes"]:
            self.assertIn(f"== after {name} ==\n{self.explain('cuda', '--after', name).stdout}", whole["ir"])
        self.assertNotIn("block barrier", self.explain("cuda", "--after", "tile").stdout)
        self.assertIn("block barrier", self.explain("cuda", "--after", "schedule").stdout)

    def test_the_cpus_source_outlasts_a_seed_weights_and_a_time_constant(self):
        first = self.explain("cpu", "--source").stdout
        self.write("net.toml", MIXED.format(seed=2, tau=17, weight=950))
        self.assertEqual(self.explain("cpu", "--source").stdout, first)

    def test_an_optimisation_that_is_off_is_named(self):
        off = {"RANVIER_DISABLE": "merged_csr"}
        self.assertEqual(self.formats("cpu", env=off)["fixed"], "csr")
        self.assertIn("switched off: merged_csr", self.explain("cpu", env=off).stdout)

    def test_ref_reads_the_images_own_rows(self):
        expected = {"fixed": "indexed_rows", "full": "dense_rows", "thin": "indexed_rows"}
        self.assertEqual(self.formats("ref"), expected)

    def test_refusals(self):
        for words, env, part in (
            (("cpu", "--after", "tiles"), {}, "no pass 'tiles'"),
            (("ref", "--source"), {}, "no source"),
            (("mpi",), {"ASAN_OPTIONS": "detect_leaks=0"}, "each rank"),  # Open MPI leaks
            (("cpu",), {"RANVIER_DISABLE": "overlapp"}, "overlapp"),
        ):
            self.assert_refused(lambda status, w=words, e=env: self.explain(*w, env=e, status=status), part)
