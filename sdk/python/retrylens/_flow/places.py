"""Tells the user's own code from that of libraries."""

from __future__ import annotations

import functools
import os
from types import CodeType

from .._boot import settings

_STANDARD = os.path.dirname(os.__file__) + os.sep
_HOOKS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_ROOTS = [
    os.path.join(resolve(settings.ROOT), "") for resolve in (os.path.abspath, os.path.realpath)
]


class Function:
    """A function of the user's own."""

    __slots__ = ("file", "line", "name")

    def __init__(self, file: str, code: CodeType) -> None:
        self.file, self.name, self.line = file, code.co_name, code.co_firstlineno


def place_of(code: CodeType, module: object) -> Function | str | None:
    """The user's function, a library's name, or None for the standard library and the hooks."""
    path = code.co_filename
    if path.startswith("<"):  # Generated code, or the program of `python -c`.
        return Function(path, code) if module == "__main__" else None
    if path.startswith(_HOOKS):
        return None
    if library := library_of(path, module if isinstance(module, str) else ""):
        return library
    return None if path.startswith(_STANDARD) else Function(_in_project(path), code)


@functools.lru_cache(4096)
def library_of(path: str, module: str) -> str | None:
    """The top-level name of the installed package that a file belongs to."""
    _, installed, inside = path.rpartition("-packages" + os.sep)
    if installed:
        return inside.partition(os.sep)[0].removesuffix(".py")
    # `pip install --target` puts packages beside the user's code, as Lambda asks for.
    top = module.partition(".")[0]
    folder, found, _ = path.rpartition(os.sep + module.replace(".", os.sep))
    return top if top and found and top in _installed_in(folder) else None


@functools.lru_cache(64)
def _installed_in(folder: str) -> frozenset[str]:
    names: set[str] = set()
    try:
        for entry in os.listdir(folder):
            if entry.endswith(".dist-info"):
                with open(os.path.join(folder, entry, "RECORD"), encoding="utf-8") as record:
                    names.update(line.partition(",")[0].partition("/")[0] for line in record)
    except OSError:
        pass
    return frozenset(name.removesuffix(".py") for name in names)


def _in_project(path: str) -> str:
    path = os.path.abspath(path)
    for root in _ROOTS:
        if path.startswith(root):
            return path.removeprefix(root).replace(os.sep, "/")
    return os.path.basename(path)
