"""Whether a worker's DAG folder has the code that the scheduler has read."""

import os
import socket
from pathlib import Path

from tradewind.model.assignments import Order
from tradewind.worker.digests import digest_of_file


def local_path(order: Order, dags_folder: Path) -> str:
    return os.path.join(dags_folder, order.fileloc)


def difference(order: Order, dags_folder: Path) -> str | None:
    """A sentence on the first file that is missing or differs."""
    # An empty digest is that of a module which the scheduler looked for and did not find.
    for name, expected in ({order.fileloc: None} | order.sources).items():
        path = os.path.join(dags_folder, name)
        found = digest_of_file(path)
        what = "The DAG file" if name == order.fileloc else "The DAG's module"
        if not found and expected != "":
            return f"{what} {path} is missing on the worker {socket.gethostname()}, or cannot be read."
        if expected not in (None, found):
            return f"{what} {path} on the worker {socket.gethostname()} differs from the scheduler's copy."
    return None
