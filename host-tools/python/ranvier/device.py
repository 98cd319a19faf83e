"""A board itself: its store, and its running on its own."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING, NoReturn

from . import _core
from ._core import BoardProfile, BoardStatus, Checkpoint, DeviceInfo, Image, InputError
from .arrays import PathLike, whole
from .network import PluginPath, Source, as_paths, obtain_image
from .pickling import refuse_to_pickle

if TYPE_CHECKING:
    from typing_extensions import Self


def devices(*, plugin_path: PluginPath = (), driver_path: PluginPath = ()) -> list[DeviceInfo]:
    """The emulators, the boards on USB and the devices of outside drivers.

    `driver_path` adds folders or libraries of drivers, which may also lie on the `plugin_path`.
    """
    return _core.devices(as_paths(plugin_path), as_paths(driver_path))


def open_device(
    name: str,
    threads: int | None,
    key: PathLike | None,
    timeout: float,
    plugin_path: PluginPath = (),
    driver_path: PluginPath = (),
) -> _core.Device:
    if not 0.1 <= timeout <= 86400:
        raise InputError(f"timeout is {timeout}, outside 0.1..86400")
    count = 0 if threads is None else whole("threads", threads, 1, 1024)
    device = _core.Device(name, count, key, timeout, as_paths(plugin_path), as_paths(driver_path))
    info, log = device.info(), logging.getLogger("ranvier")
    if name == "auto":
        log.info("auto chose the device %s: %s", info.name, info.description)
    if threads not in (None, 1) and info.name not in ("cpu", "mpi:cpu"):
        log.warning("threads has no effect on %s", info.name)
    return device


def as_checkpoint(checkpoint: Checkpoint | PathLike) -> Checkpoint:
    return checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint.load(checkpoint)


def microseconds(period: float) -> int:
    if not 0 <= period <= 1e6 or abs(period * 1e6 - round(period * 1e6)) > 1e-3:
        raise InputError(f"the period is {period} s, which is not a whole number of microseconds up to 1e6 s")
    return round(period * 1e6)


class Board:
    """A board on "usb[:SERIAL]", "tcp://HOST:PORT" or "serial:PATH".

    `key` is the key file of a board on TCP, and `timeout` the seconds for which it may fail to answer. A
    cable serves one user, so close this before you `open` a session there.
    """

    def __init__(
        self,
        name: str = "usb",
        *,
        key: PathLike | None = None,
        timeout: float = 10,
        driver_path: PluginPath = (),
    ) -> None:
        self._device = open_device(name, None, key, timeout, driver_path=driver_path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        refuse_to_pickle("a Board holds a link, and", "open it in the process that uses it")

    def close(self) -> None:
        """Gives up the link. The board keeps its state."""
        self._device.close()

    @property
    def info(self) -> DeviceInfo:
        """Its name and description."""
        return self._device.info()

    @property
    def profile(self) -> BoardProfile:
        """What to compile for."""
        return self._device.profile()

    def status(self) -> BoardStatus:
        """Asks what it holds and does."""
        return self._device.status()

    def flash(
        self,
        network: Source,
        *,
        resume: Checkpoint | PathLike | None = None,
        period: float | None = None,
        discard: bool = False,
        plugin_path: PluginPath = (),
    ) -> Image:
        """Stores a network or an image, and returns that image once the board has booted and confirmed it.

        It starts from the checkpoint `resume` after every boot. With a `period`, in seconds, the board runs
        it on its own. A board that is running on its own and has learnt something is refused, unless `resume`
        holds that, or with `discard`.
        """
        image = obtain_image(network, self.profile, plugin_path)
        if resume is not None:
            image = as_checkpoint(resume).stored_in(image)
        self._device.flash(image, None if period is None else microseconds(period), discard)
        return image

    def start(self, period: float = 0.001) -> None:
        """Makes it run on its own, with so many seconds from step to step; 0 is as fast as it can."""
        self._device.start(microseconds(period))

    def stop(self) -> None:
        """Ends its own running. It keeps its state."""
        self._device.stop()
