"""Checking passwords, and the sessions and tokens that a right one earns."""

import hashlib
import hmac
import math
import secrets
import threading
import time
from collections import Counter, deque
from datetime import UTC, datetime, timedelta

from tradewind.model.access import User
from tradewind.model.errors import TradewindError
from tradewind.services.access import audit
from tradewind.services.access.passwords import as_bytes, matches
from tradewind.services.installation import Installation

WINDOW_SECONDS = 60
# Failures within the window. One address cannot lock a user out everywhere, and many cannot guess without end.
_LIMITS = {"user at address": 5, "user": 20, "address": 30}
_LONGEST_NAME = 250

_Key = tuple[str, ...]


class WrongLogin(TradewindError):
    def __init__(self) -> None:
        super().__init__("The user name or the password is wrong.")


class TooManyLogins(TradewindError):
    def __init__(self, wait_seconds: int) -> None:
        super().__init__(f"Too many logins have failed. Try again in {wait_seconds} seconds.")
        self.wait_seconds = wait_seconds


class Throttle:
    """Counts the failures of the last minute."""

    def __init__(self) -> None:
        self._failures: deque[tuple[float, list[_Key]]] = deque()
        self._counts: Counter[_Key] = Counter()

    def check(self, username: str, address: str, now: float) -> None:
        while self._failures and self._failures[0][0] + WINDOW_SECONDS <= now:
            self._counts -= Counter(self._failures.popleft()[1])
        for key in _keys(username, address):
            if self._counts[key] >= _LIMITS[key[0]]:
                oldest = next(at for at, keys in self._failures if key in keys)
                raise TooManyLogins(math.ceil(oldest + WINDOW_SECONDS - now))

    def count_failure(self, username: str, address: str, now: float) -> None:
        keys = _keys(username, address)
        self._failures.append((now, keys))
        self._counts.update(keys)


def _keys(username: str, address: str) -> list[_Key]:
    name = username[:_LONGEST_NAME].lower()
    return [("user at address", name, address), ("user", name), ("address", address)]


class Logins:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._store = installation.store
        self._throttle = Throttle()
        # One check at a time: guesses sent together are all counted, and hashes cannot use up the memory.
        self._turn = threading.Lock()
        # By user id, a keyed digest of the hash and the password that matched it. Basic auth sends it with each call.
        self._proven: dict[int, bytes] = {}
        self._key = secrets.token_bytes()

    def check_password(self, username: str, password: str, address: str) -> User:
        with self._store.read() as transaction:
            user = transaction.accounts.user(username) if username.isprintable() else None
        password_hash = user.password_hash if user else None
        proof = hmac.digest(self._key, as_bytes(f"{password_hash} {password}"), "sha256")
        with self._turn:
            # Before the remembered proof too, or that would answer guesses at full speed.
            self._throttle.check(username, address, time.monotonic())
            is_proven = user and hmac.compare_digest(self._proven.get(user.id, b""), proof)
            if (is_proven or matches(password_hash, password)) and user:
                self._proven[user.id] = proof
                return user
            self._throttle.count_failure(username, address, time.monotonic())
        # What was typed for an unknown user is left out, as it is often a password.
        failure = audit.entry(user.username if user else "", "login failed", status=401, address=address)
        audit.record(self._installation, failure)
        raise WrongLogin

    def begin_session(self, user: User, lifetime: timedelta, event: str, address: str) -> str:
        """Gives its token. `user` is what `check_password` gave."""
        token, now = secrets.token_urlsafe(32), datetime.now(UTC)
        with self._store.write() as transaction:
            current = transaction.accounts.user(user.username)
            # The password may have been changed since it was checked.
            if current is None or current.password_hash != user.password_hash:
                raise WrongLogin
            transaction.accounts.forget_expired_sessions(now)
            transaction.accounts.add_session(_digest(token), current, now + lifetime)
            transaction.audit.add(audit.entry(user.username, event, address=address))
        return token

    def user_of(self, token: str) -> User | None:
        with self._store.read() as transaction:
            return transaction.accounts.user_of_session(_digest(token), datetime.now(UTC))

    def end_session(self, token: str) -> None:
        with self._store.write() as transaction:
            transaction.accounts.end_session(_digest(token))

    def current(self, user: User) -> User | None:
        """The user as stored now, unless deleted or given a new password since."""
        with self._store.read() as transaction:
            found = transaction.accounts.user(user.username)
        return found if found and found.password_hash == user.password_hash else None


def _digest(token: str) -> str:
    return hashlib.sha256(as_bytes(token)).hexdigest()
