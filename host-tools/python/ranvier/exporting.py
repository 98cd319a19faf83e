"""A network as plain C, for a program that has no Ranvier."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from . import _core
from ._core import Checkpoint, InputError
from .arrays import Numbers, PathLike, whole
from .device import as_checkpoint
from .network import PluginPath, Source, obtain_image


@dataclass(frozen=True)
class Exported:
    """What `export` wrote, which prints as the command's summary.

    The bytes of code are estimates, for a Cortex-M4 at -O2. `inputs` and `outputs` give the member of the C
    struct for each input and each probe.
    """

    source: Path
    header: Path
    table_bytes: int
    code_bytes: int
    self_test_bytes: int
    state_bytes: int
    input_bytes: int
    output_bytes: int
    inputs: dict[str, str]
    outputs: dict[str, str]
    summary: str

    def __repr__(self) -> str:
        return self.summary


def export(
    network: Source,
    name: str,
    out: PathLike,
    *,
    resume: Checkpoint | PathLike | None = None,
    packed: bool = False,
    self_test: int = 0,
    inputs: Mapping[str, Numbers] | None = None,
    overwrite: bool = False,
    plugin_path: PluginPath = (),
) -> Exported:
    """Writes a network as C99, to NAME.c and NAME.h in the folder `out`.

    It starts from the checkpoint `resume`, if there is one. With `packed`, spikes without payloads take one
    bit each in the inputs and outputs. `self_test` adds a function that replays so many steps of `inputs`,
    which are as `Session.step` takes them. Files that no export wrote are replaced only with `overwrite`.
    """
    if inputs and not self_test:
        raise InputError("inputs are only for a self-test; give its steps as self_test")
    image = obtain_image(network, "emulator", plugin_path)
    if resume is not None:
        image = as_checkpoint(resume).stored_in(image)
    source, header, sizes, input_members, output_members, summary = _core.export(
        image, name, out, packed, overwrite, whole("self_test", self_test), dict(inputs or {})
    )
    return Exported(source, header, *sizes, input_members, output_members, summary)
