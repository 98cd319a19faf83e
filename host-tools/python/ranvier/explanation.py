"""How a device would run a network."""

import json
from typing import Any

from . import _core
from .arrays import whole
from .network import PluginPath, Source, as_paths, obtain_image


class Explanation(dict[str, Any]):
    """The JSON of `ranvier explain` as a dictionary, which prints as the command's summary."""

    summary: str

    def __repr__(self) -> str:
        return self.summary


def explain(
    network: Source,
    device: str = "auto",
    *,
    threads: int | None = None,
    after: str | None = None,
    source: bool = False,
    plugin_path: PluginPath = (),
    driver_path: PluginPath = (),
) -> Explanation:
    """Gives each connection's format and the reason, the stages and barriers of a step, and the memory.

    It runs nothing, and needs no GPU to explain "cuda". `after` names a pass, or "all", and adds the IR
    after it under the key "ir". `source` adds the generated code under "source".
    """
    count = 0 if threads is None else whole("threads", threads, 1, 1024)
    image = obtain_image(network, "emulator", plugin_path)
    text, summary = _core.explain(
        image, device, count, after or "", source, as_paths(plugin_path), as_paths(driver_path)
    )
    found = Explanation(json.loads(text))
    found.summary = summary
    return found
