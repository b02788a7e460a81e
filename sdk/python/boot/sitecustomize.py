"""`retrylens run` puts this folder on PYTHONPATH, so that Python runs this file as it starts."""

import os
import sys

_here = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _here]

if sys.version_info >= (3, 10):
    sys.path.insert(0, os.path.dirname(_here))
    try:
        __import__("retrylens")
    except Exception:
        pass  # The program runs without the hooks.
    finally:
        del sys.path[0]

# The sitecustomize that this one hides takes its place, and fails as it would have.
_this = sys.modules.pop("sitecustomize")
try:
    __import__("sitecustomize")
except ImportError as _error:
    if getattr(_error, "name", "sitecustomize") != "sitecustomize":
        raise
    sys.modules["sitecustomize"] = _this
