"""Real threads and locks, taken before gevent can swap them for its own."""

import _thread

start_thread = _thread.start_new_thread
new_lock = _thread.allocate_lock
