"""Taking, keeping and giving up the lead."""

import fcntl
import os
import socket
import time
import uuid
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from tradewind.config.home import Home
from tradewind.model.lease import Lease
from tradewind.store.backend import BUSY_SECONDS
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction
from tradewind.worker.messages import as_line

# A standby leads within 15 seconds of a crash, also if it has first to wait for a frozen writer's session to end.
LEASE = timedelta(seconds=10)
RENEW_SECONDS = 3
# A standby can wait this long for its turn to write.
_STANDBY_SILENCE_SECONDS = BUSY_SECONDS


def current_leader(transaction: Transaction, home: Home) -> Lease | None:
    """The lease, unless its holder has resigned, gone silent or, on this machine, is seen to be dead."""
    lease = transaction.head.lease()
    if lease.holder is None or lease.expires_at is None:
        return None
    # One that ends too far ahead was last renewed before the clock was set back, and would hold for that much longer.
    if not timedelta(0) <= lease.expires_at - transaction.head.clock() <= 2 * LEASE:
        return None
    try:
        with (home.run / f"{lease.holder}.leader").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        # Alive, or at home elsewhere.
        return lease
    return None


def has_standby(home: Home) -> bool:
    """Whether a scheduler of this home and machine is alive, and has lately found that another leads."""
    try:
        with _standby_path(home).open("rb") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return time.time() - os.fstat(lock.fileno()).st_mtime < _STANDBY_SILENCE_SECONDS
    except FileNotFoundError:
        pass
    return False


def _standby_path(home: Home) -> Path:
    return home.run / f"{socket.gethostname()}.standby"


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
        self._standby_lock: int | None = None
        self.term = 0

    def try_to_lead(self) -> Lease | None:
        """Take the lead if it is free. Otherwise give the lease that stands in the way."""
        rival = self._take_lead()
        if self._is_scheduler:
            self._show_standing_by(rival is not None)
        return rival

    def _show_standing_by(self, stands_by: bool) -> None:
        earlier, self._standby_lock = self._standby_lock, None
        if stands_by:
            # Opened afresh, in case the file was removed.
            self._standby_lock = os.open(_standby_path(self._home), os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._standby_lock, fcntl.LOCK_SH)
            os.utime(self._standby_lock)
        if earlier is not None:
            os.close(earlier)

    def _take_lead(self) -> Lease | None:
        with self._store.read() as transaction:
            if rival := self._rival(transaction):
                return rival
        self._hold_lock()
        with self._store.write() as transaction:
            if rival := self._rival(transaction):
                return rival
            self.term = transaction.head.lease().term + 1
            self._extend(transaction)
        for path in self._home.run.glob("*.leader"):
            if path != self._lock_path:
                path.unlink(missing_ok=True)
        return None

    def _rival(self, transaction: Transaction) -> Lease | None:
        """A command that leads at home elsewhere cannot be asked to step down, so a scheduler deposes it."""
        lease = current_leader(transaction, self._home)
        # On SQLite nothing would tell the next leader of the command's running tasks.
        if lease and self._is_scheduler and not lease.is_scheduler and not self._store.database.is_sqlite:
            return lease if (self._home.run / f"{lease.holder}.leader").exists() else None
        return lease

    def _hold_lock(self) -> None:
        """The kernel drops the lock when we die, so that a restart need not wait out the lease."""
        if self._lock is not None:
            os.close(self._lock)
        self._lock = os.open(self._lock_path, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def renew(self) -> None:
        # Commands import this module, and many need nothing of the engine.
        from tradewind.scheduler.leader import Deposed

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
