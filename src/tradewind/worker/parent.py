"""The warm parent: it imports once what every task needs, and forks a child for each request.

It never runs users' code, and exits when its leader closes the socket of requests, leaving its children be.
"""

import contextlib
import gc
import os
import sys

from tradewind.worker import huge_pages, packing


def _go_first_when_memory_runs_out() -> None:
    """Linux kills the largest process, which among many small tasks would be the scheduler. Children inherit this."""
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "r+b", buffering=0) as file:
        os.pwrite(file.fileno(), b"%d" % min(int(file.read()) + 500, 1000), 0)


if __name__ == "__main__":
    _go_first_when_memory_runs_out()
    # Importing makes many objects and next to no garbage.
    gc.disable()
    packing.pack_names()
    # Its leader may be gone by the time that it reports.
    with contextlib.suppress(ConnectionError):
        with huge_pages.keeping_objects_together():
            from tradewind.worker import forking

            forks = forking.warm_up()
        gc.enable()
        forking.serve(int(sys.argv[1]), int(sys.argv[2]), forks=forks)
    os._exit(0)
