"""Copies the logs that this home's own processes write to the remote storage, from threads beside the event loop.

Nobody tells it what to ship. `worker.logs.open_log` leaves a link to each log that it opens, be it for an attempt, a
trigger, a callback or the leader. The link stays until all is shipped and no process has the log open, so it outlasts
an outage and a scheduler. Wrap the whole of scheduling in `shipping_logs`, standing by included: the tasks of a leader
that was deposed go on writing.
"""

import contextlib
import fcntl
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from tradewind.config.logs import remote_logs
from tradewind.config.settings import Settings
from tradewind.model.errors import TradewindError
from tradewind.store.logs.log_store import LogStore
from tradewind.store.store import Store
from tradewind.worker.logs import unshipped_folder

_ROUND_SECONDS = 0.5
# Each piece costs requests, so a log that is still being written waits this long between them.
_LIVE_SECONDS = 2
_RETRY_SECONDS = 2
_LAST_ROUND_SECONDS = 10
_THREADS = 8
_PIECES_PER_TURN = 16

log = logging.getLogger(__name__)


@contextlib.contextmanager
def shipping_logs(settings: Settings, store: Store) -> Iterator[None]:
    """Does nothing without `[logging] remote_base_log_folder`. Leaving waits some seconds for a last round."""
    if not remote_logs(settings):
        yield
        return
    shipper, stopping = LogShipper(LogStore(settings, store), unshipped_folder(settings.home)), threading.Event()
    thread = threading.Thread(target=shipper.run, args=(stopping,), name="log shipper", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_LAST_ROUND_SECONDS)


class LogShipper:
    def __init__(self, logs: LogStore, folder: Path) -> None:
        self._logs, self._folder = logs, folder
        # By link, how much of its log was shipped, and when the next piece is due.
        self._progress: dict[str, tuple[int, float]] = {}

    def run(self, stopping: threading.Event) -> None:
        complaint = None
        while True:
            is_last_round = stopping.is_set()
            error = self.ship_round(hurry=is_last_round)
            if error and is_last_round:
                log.warning("Some logs are only on this machine, until a scheduler runs here again. %s", error)
            elif error and error != complaint:
                log.error("%s Logs are kept on this machine meanwhile.", error)
            elif complaint and not error:
                log.info("Logs are being shipped again")
            if is_last_round:
                return
            complaint = error
            stopping.wait(_RETRY_SECONDS if error else _ROUND_SECONDS)

    def ship_round(self, *, hurry: bool = False) -> str | None:
        """Gives what went wrong, if anything did."""
        try:
            links = deque(os.listdir(self._folder))
        except FileNotFoundError:
            return None
        except OSError as error:
            return f"{error}."
        self._progress = {link: self._progress[link] for link in links if link in self._progress}
        errors: list[str] = []

        def work() -> None:
            # In an outage there is no use in trying them all.
            while len(errors) < _THREADS:
                try:
                    link = links.popleft()
                except IndexError:
                    return
                try:
                    self._ship(link, hurry)
                except (TradewindError, OSError) as error:
                    errors.append(str(error))
                    failed.add(link)

        # Those that failed go last, so that a few that cannot be shipped never hold up the rest.
        links = deque(sorted(links, key=lambda link: self._progress.get(link, (0, 0.0))[1]))
        failed: set[str] = set()
        # Not a pool, whose threads the interpreter would wait for as it exits.
        threads = [threading.Thread(target=work, daemon=True) for _ in range(min(len(links), _THREADS))]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self._progress |= dict.fromkeys(failed, (0, time.monotonic()))
        return min(errors, default=None)

    def _ship(self, link: str, hurry: bool) -> None:
        path = self._folder / link
        try:
            name = os.readlink(path).removeprefix("../")
            file = path.open("rb")
        except FileNotFoundError:
            # The log was removed, or another scheduler in this home has seen to it.
            path.unlink(missing_ok=True)
            return
        with file:
            descriptor = file.fileno()
            with _if_unwritten(descriptor) as is_closed:
                size = os.fstat(descriptor).st_size
            shipped, due = self._progress.get(link, (0, 0.0))
            if not is_closed and (size == shipped or (time.monotonic() < due and not hurry)):
                return
            shipped = self._logs.ship(name, is_last=is_closed, most_pieces=1 << 30 if hurry else _PIECES_PER_TURN)
            self._progress[link] = (shipped, time.monotonic() + (_LIVE_SECONDS if shipped >= size else 0))
            with _if_unwritten(descriptor) as is_still_closed:
                if is_closed and is_still_closed and shipped >= os.fstat(descriptor).st_size:
                    path.unlink(missing_ok=True)


@contextlib.contextmanager
def _if_unwritten(descriptor: int) -> Iterator[bool]:
    """Whether no process has the log open to write. If so, one that opens it waits until the block ends."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        yield False
    else:
        try:
            yield True
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
