"""All that runs as a program starts.

It imports only what Python has loaded by then. Any other module would cost time, could hide a
module of the program's own, and would come before gevent's patches.
"""

from . import native as native
