"""Calls a function once a module has been imported."""

from __future__ import annotations

import _thread
import sys

from .tracebacks import hide_frame

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

    Imported = Callable[[str, ModuleType], None]


class _Loader:
    """Stands in for a module's loader until the module runs, and leaves no trace on it."""

    def __init__(self, spec: ModuleSpec, imported: Imported) -> None:
        self._spec, self._imported = spec, imported
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: ModuleType) -> None:
        if self._spec.loader is self:  # type: ignore[comparison-overlap]
            self._spec.loader = self._loader
        if getattr(module, "__loader__", None) is self:
            module.__loader__ = self._loader
        try:
            self._loader.exec_module(module)
        except BaseException as error:
            hide_frame(error)
            raise
        self._imported(self._spec.name, module)


class _Finder:
    def __init__(self, names: Collection[str], imported: Imported) -> None:
        self._names, self._imported = names, imported
        # Other tools' finders work the same way, and ask every finder again.
        self._searching: set[tuple[int, str]] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._names or (search := (_thread.get_ident(), name)) in self._searching:
            return None
        self._searching.add(search)
        try:
            for finder in list(sys.meta_path):
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = _Loader(spec, self._imported)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self._searching.discard(search)


def watch(names: Collection[str], imported: Imported) -> None:
    sys.meta_path.insert(0, _Finder(names, imported))
    for name in [name for name in names if sys.modules.get(name)]:
        imported(name, sys.modules[name])
