"""Passwords, which are kept only as hashes: argon2's, or for a user imported from Airflow, Werkzeug's."""

import secrets

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from tradewind.model.errors import UsageError

MAX_PASSWORD_LENGTH = 1024

_hasher = PasswordHasher()


def random_password() -> str:
    """Without the letters and digits that are taken for each other."""
    return "".join(secrets.choice("abcdefghkmnpqrstuvwxyzABCDEFGHKMNPQRSTUVWXYZ23456789") for _ in range(20))


def as_bytes(text: str) -> bytes:
    """Also for text with half of a surrogate pair, which JSON can carry."""
    return text.encode(errors="surrogatepass")


def hash_password(password: str) -> str:
    if not 0 < len(password) <= MAX_PASSWORD_LENGTH:
        raise UsageError(f"A password must have 1 to {MAX_PASSWORD_LENGTH} characters.")
    return _hasher.hash(as_bytes(password))


def is_from_werkzeug(password_hash: str) -> bool:
    return password_hash.startswith(("scrypt:", "pbkdf2:"))


def matches(password_hash: str | None, password: str) -> bool:
    """It takes as long with no hash, so that the time does not tell which users exist."""
    if password_hash is None:
        _hasher.hash(as_bytes(password))
        return False
    if is_from_werkzeug(password_hash):
        from werkzeug.security import check_password_hash

        try:
            return check_password_hash(password_hash, password)
        except ValueError:
            return False
    try:
        return _hasher.verify(password_hash, as_bytes(password))
    except (VerificationError, InvalidHashError):
        return False
