"""Offers classes, and those of a .py file, to the runtime as the models of a plugin."""

import inspect
import sys
import types
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeGuard

from .. import _core, _sdk
from .build import Build
from .failures import described
from .model import Connection, Model, Neuron

_files: dict[Path, tuple[bytes, list[type[Model]]]] = {}  # so that a file runs again only if it has changed
# The class that was last offered under each name. Every compilation offers its own again.
registered: weakref.WeakValueDictionary[str, type[Model]] = weakref.WeakValueDictionary()


def is_model(thing: object) -> TypeGuard[type[Model]]:
    return isinstance(thing, type) and issubclass(thing, Neuron | Connection)


def _registration(cls: type[Model]) -> _sdk.Registration:
    def build(request: _sdk.Request) -> Build | None:
        built = Build(cls)
        return built if built.run(request) else None

    blank = Build(cls)
    registered[cls.model_name] = cls
    doc = (
        inspect.cleandoc(vars(cls).get("__doc__") or "").split("\n\n")[0].replace("\n", " ").removesuffix(".")
    )
    return _sdk.Registration(blank.is_connection, cls.model_name, doc, blank, build)


def add_classes(plugins: _core.Plugins, classes: Iterable[type[Model]]) -> None:
    for cls in dict.fromkeys(classes):
        origin = f"{cls.__module__}.{cls.__qualname__}"
        try:
            _sdk.add_models(plugins, [_registration(cls)], origin)
        except _core.InputError as error:
            raise _core.InputError(f"{origin}: {error}") from None
        except Exception as error:
            raise _core.InputError(f"{origin}: {described(error)[1]}") from error


def _run(file: Path, source: bytes) -> list[type[Model]]:
    module = types.ModuleType(f"ranvier_plugin_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(file.parent))  # as for a script, so that it can import its neighbours
    try:
        exec(compile(source, file, "exec"), vars(module))
    finally:
        sys.path.remove(str(file.parent))
    public: list[Any] = [thing for name, thing in vars(module).items() if not name.startswith("_")]
    classes = [cls for cls in public if is_model(cls) and cls.__module__ == module.__name__]
    return [cls for cls in dict.fromkeys(classes) if getattr(cls, "step", None) is not Neuron.step]


def load_file(path: Path) -> list[_sdk.Registration] | str:
    """The runtime calls this for each .py file of a plugin path. Returns its models, or why it is refused."""
    try:
        file, source = path.resolve(), path.read_bytes()
        if file not in _files or _files[file][0] != source:
            _files[file] = source, _run(file, source)
        models = [_registration(cls) for cls in _files[file][1]]
    except BaseException as error:
        return described(error)[1]
    return models or "it defines no class that derives from Neuron or Connection"
