"""AWS Lambda freezes the process when it asks for the next invocation, so the hooks send first.

The caller has its answer by then.
"""

from __future__ import annotations

from typing import Any

from .._boot import exits
from .patch import After, Patches


def _post(*_: Any, **_given: Any) -> After:
    return lambda _result, _error: exits.flush(final=False)


def install(module: Any, patches: Patches) -> None:
    client = getattr(module, "BaseLambdaRuntimeClient", module.LambdaRuntimeClient)
    for name in ("post_invocation_result", "post_invocation_error"):
        patches.around(client, name, _post)
