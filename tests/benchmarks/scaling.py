"""scaling.py [JOB]...: processor time and peak memory, at a usual size and at ten times that."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = Path(os.environ.get("RANVIER", Path(__file__).parents[2] / "build/bin/ranvier")).resolve()
RUN = ["run", "net.toml", "--device", "ref", "--out", "out", "--steps"]


def write_network(*lines):
    Path("net.toml").write_text("\n".join(["format = 2", *lines]))


def population(size, name="p"):
    return f'populations.{name} = {{model = "lif", shape = [{size}], bias_mant = 9}}'


def loop(keys, name="p"):
    return f'connections.{name}_loop = {{from = "{name}", to = "{name}", {keys}}}'


def sparse_network(times):
    write_network(
        population(10_000 * times), loop(f'type = "random", weights = [1, 9], probability = {0.02 / times}')
    )


def csv_input(times):
    """2,000 rows of 784 numbers"""
    write_network("inputs.x.shape = [784]")
    with open("x.csv", "w") as file:
        file.writelines("0,1," * 391 + "0,1\n" for _ in range(2000 * times))
    return [*RUN, 2000 * times, "--input", "x=x.csv"]


def npy_input(times):
    """10,000 rows of 784 numbers"""
    write_network("inputs.x.shape = [784]", 'probes.x.target = "x.spikes"')
    subprocess.run([PROGRAM, *RUN, str(10_000 * times)], capture_output=True, check=True)
    write_network("inputs.x.shape = [784]")
    return [*RUN, 10_000 * times, "--input", "x=out/x.npy"]


def events_input(times):
    """200,000 events of 1,000 sources in 40,000 steps"""
    source = 'populations.x = {model = "poisson", shape = [1000], probability = 0.005}'
    write_network(source, 'probes.x = {target = "x.spikes", format = "events"}')
    subprocess.run([PROGRAM, *RUN, str(40_000 * times)], capture_output=True, check=True)
    write_network('inputs.x = {shape = [1000], format = "events"}')
    return [*RUN, 40_000 * times, "--input", "x=out/x.npy"]


def inline_array(times):
    """100,000 weights in the network file"""
    rows = ",\n".join([str([3] * 1000)] * 100 * times)
    write_network(
        "inputs.x.shape = [1000]",
        population(100 * times),
        f'connections.c = {{type = "dense", from = "x", to = "p", weights = [{rows}]}}',
    )
    return ["map", "net.toml"]


def objects(times):
    """400 populations, each with a connection and a probe"""
    names = [f"p{i}" for i in range(400 * times)]
    write_network(
        *(population(10, name) for name in names),
        *(loop('type = "dense", weights = 1', name) for name in names),
        *(f'probes.{name}.target = "{name}.v"' for name in names),
    )
    return [*RUN, 100]


def synapses(times):
    """2 million, compiled to an image"""
    sparse_network(times)
    return ["compile", "net.toml", "-o", "image"]


def wired(size, keys):
    write_network(population(size), loop(f'type = "static", {keys}'))
    return ["compile", "net.toml", "-o", "image"]


def indegree(times):
    """2 million synapses, 200 to each neuron, with normal weights"""
    return wired(10_000 * times, 'indegree = 200, weights = "normal(1000, 100)"')


def distance(times):
    """2 million synapses on a sheet, with a Gaussian falloff"""
    return wired(
        f"100, {100 * times}", 'falloff = "gaussian(8)", probability = 0.5, period = [100, 0], weights = 1'
    )


def edge_list(times):
    """200,000 rows of a table with 10,000 named neurons"""
    size = 10_000 * times
    with open("edges.csv", "w") as file:
        file.write("pre,post,weight\n")
        file.writelines(f"n{i % size},n{i * i % size},{i % 9}\n" for i in range(20 * size))
    return wired(size, 'table = "edges.csv"')


def cores(times):
    """2 million, split over 40 cores of loihi-like"""
    names = [f"p{i}" for i in range(times)]
    keys = 'type = "random", weights = [1, 9], probability = 0.02'
    write_network(*(population(10_000, name) for name in names), *(loop(keys, name) for name in names))
    return ["compile", "net.toml", "-o", "image", "--board", "loihi-like"]


def checkpoint(times):
    """2 million, resumed and saved"""
    sparse_network(times)
    change = ["set", "p_loop.weights", "3", "--network", "net.toml", "--save", "state"]
    subprocess.run([PROGRAM, *change], capture_output=True, check=True)
    return [*RUN, 1, "--resume", "state", "--save", "state"]


def recording(times):
    """10,000 steps of 1,000 voltages"""
    write_network(population(1000), 'probes.v.target = "p.v"')
    return [*RUN, 10_000 * times]


def measure(job, times):
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        # Through `time`, since a child's peak begins as this program's own.
        command = ["/usr/bin/time", "--format=%U %S %M", "--output=used", PROGRAM, *map(str, job(times))]
        subprocess.run(command, capture_output=True, check=True)
        user, system, kib = map(float, Path("used").read_text().split())
        return user + system, kib / 1024


for job in (
    csv_input,
    npy_input,
    events_input,
    inline_array,
    objects,
    synapses,
    indegree,
    distance,
    edge_list,
    cores,
    checkpoint,
    recording,
):
    if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
        (seconds, mib), (more_seconds, more_mib) = measure(job, 1), measure(job, 10)
        used = f"{seconds:.2f} to {more_seconds:.2f} s, {mib:.0f} to {more_mib:.0f} MiB"
        print(f"{job.__name__:12} {used}: {job.__doc__}")
