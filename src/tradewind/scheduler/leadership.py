"""Taking, keeping and giving up the lead."""

import fcntl
import os
import socket
import uuid
from datetime import timedelta

from msgspec import Struct

from tradewind.config.home import Home
from tradewind.model.lease import Lease
from tradewind.scheduler.leader import Deposed
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction
from tradewind.worker.messages import as_line

LEASE = timedelta(seconds=15)
RENEW_SECONDS = 5


def current_leader(transaction: Transaction, home: Home) -> Lease | None:
    """The lease, unless its holder has resigned, gone silent or, on this machine, is seen to be dead."""
    lease = transaction.head.lease()
    if lease.holder is None or lease.expires_at is None or lease.expires_at < transaction.head.clock():
        return None
    try:
        with (home.run / f"{lease.holder}.leader").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        # Alive, or at home elsewhere.
        return lease
    return None


def tell_leader(home: Home, message: Struct) -> None:
    """A hint that is lost if no leader listens."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.setblocking(False)
        if connection.connect_ex(str(home.socket_path())) == 0:
            try:
                connection.send(as_line(message))
            except OSError:
                return


class Leadership:
    def __init__(self, store: Store, home: Home, *, is_scheduler: bool) -> None:
        self._store = store
        self._home = home
        self._is_scheduler = is_scheduler
        self._holder = uuid.uuid4().hex
        self._lock_path = home.run / f"{self._holder}.leader"
        self._lock: int | None = None
        self.term = 0

    def try_to_lead(self) -> Lease | None:
        """Take the lead if it is free. Otherwise give the lease that stands in the way."""
        with self._store.read() as transaction:
            if rival := current_leader(transaction, self._home):
                return rival
        self._hold_lock()
        with self._store.write() as transaction:
            if rival := current_leader(transaction, self._home):
                return rival
            self.term = transaction.head.lease().term + 1
            self._extend(transaction)
        for path in self._home.run.glob("*.leader"):
            if path != self._lock_path:
                path.unlink(missing_ok=True)
        return None

    def _hold_lock(self) -> None:
        """The kernel drops the lock when we die, so that a restart need not wait out the lease."""
        if self._lock is not None:
            os.close(self._lock)
        self._lock = os.open(self._lock_path, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def renew(self) -> None:
        with self._store.write() as transaction:
            if transaction.head.lease().term != self.term:
                raise Deposed
            self._extend(transaction)

    def _extend(self, transaction: Transaction) -> None:
        expires_at = transaction.head.clock() + LEASE
        transaction.head.save_lease(
            Lease(self.term, self._holder, socket.gethostname(), self._is_scheduler, expires_at)
        )

    def resign(self) -> None:
        try:
            with self._store.write() as transaction:
                if transaction.head.lease().holder == self._holder:
                    transaction.head.save_lease(Lease(self.term, None, None, False, None))
            self._lock_path.unlink(missing_ok=True)
        finally:
            if self._lock is not None:
                os.close(self._lock)
                self._lock = None
