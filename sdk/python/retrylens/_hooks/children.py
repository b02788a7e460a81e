"""Keeps the Node hooks from a child that could not read them: Node dies of such a --require."""

from __future__ import annotations

import os

from .._boot import settings
from .._boot.tracebacks import hide_frame
from .patch import step_aside

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .patch import Patches

# These are the rule of internal/capture/environment.go.
_OPTION = r'--require "((?:[^"\\]|\\.)*retrylens-hooks-(?:[^"\\]|\\.)*)"'
_SANDBOX = r"--allow-fs-read|node(\s+-\S+)*\s+--(experimental-)?permission\b"
_ALLOWED = r"retrylens-hooks-|--allow-fs-read=\*"
# Its place among the arguments of Popen._execute_child, which begin with `self` and the command.
_ENV = 7


def _safer(given: tuple[Any, ...]) -> tuple[Any, ...] | None:
    import re

    command, env = given[1], os.environ if given[_ENV] is None else given[_ENV]
    options = env.get("NODE_OPTIONS", "")
    option = re.search(_OPTION, str(options))
    if option is None:
        return None
    others = options.replace(option[0], "").strip()
    words = command if isinstance(command, list | tuple) else [command]
    line = " ".join([*map(str, words), "node", others])
    if re.search(_SANDBOX, line) and not re.search(_ALLOWED, line):
        step_aside("node --permission")
    elif os.path.exists(re.sub(r"\\(.)", r"\1", option[1])):
        return None
    return (*given[:_ENV], {**env, "NODE_OPTIONS": others}, *given[_ENV + 1 :])


def install(subprocess: Any, patches: Patches) -> None:
    def wrap(execute: Any) -> Any:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            try:
                return execute(*(patches.attempt(_safer, args) or args), **kwargs)
            except BaseException as error:
                hide_frame(error)
                raise

        return guarded

    if settings.RELAY:
        patches.replace(subprocess.Popen, "_execute_child", wrap)
