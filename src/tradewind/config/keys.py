"""The key with which secrets are encrypted at rest."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Self

from tradewind.config.secret_queries import setting_from_backend
from tradewind.config.secret_settings import secret_setting
from tradewind.config.settings import Settings
from tradewind.config.whole_files import PRIVATE, drafting
from tradewind.model.errors import ConfigError, TradewindError

if TYPE_CHECKING:
    from cryptography.fernet import MultiFernet


class Cipher:
    """Uses `[core] fernet_key`, whose first key encrypts, and a key file that is made on first use if none is set."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path = settings.home.state / "secret.key"

    def ready(self) -> Self:
        """Fetch or make the key now, which may be slow, rather than inside a write."""
        if not self._configured and not self._path.exists():
            self._make_key_file()
        return self

    def check(self, warn: Callable[[str], object]) -> None:
        """Refuse a key that is malformed. One that cannot be fetched may be there by the time that it is needed."""
        try:
            has_key = bool(self._configured) or self._path.exists()
        except TradewindError as error:
            warn(f"Stored secrets cannot be read for now. {error}")
            return
        if has_key:
            _ = self._fernet

    def seal(self, text: str) -> str:
        return self.ready()._fernet.encrypt(text.encode()).decode()

    def unseal(self, token: str) -> str:
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(token).decode()
        except InvalidToken:
            raise self._wrong_key() from None

    @cached_property
    def _configured(self) -> list[str]:
        text = secret_setting(self._settings.sources, "core", "fernet_key", setting_from_backend)
        return (text or "").replace(",", " ").split()

    @cached_property
    def _fernet(self) -> "MultiFernet":
        from cryptography.fernet import Fernet, MultiFernet

        keys = self._configured + (self._path.read_text().split() if self._path.exists() else [])
        if not keys:
            raise self._wrong_key()
        try:
            return MultiFernet([Fernet(key) for key in keys])
        except ValueError:
            raise ConfigError(
                f"[core] fernet_key or {self._path} does not hold a Fernet key, which is 32 bytes in URL-safe base64. "
                "If no secret is stored yet, make one with `openssl rand -base64 32 | tr +/ -_`."
            ) from None

    def _wrong_key(self) -> ConfigError:
        return ConfigError(
            f"A stored secret was encrypted with a key that is not here. Restore {self._path}, add that key to "
            "[core] fernet_key, or set the secret again."
        )

    def _make_key_file(self) -> None:
        from cryptography.fernet import Fernet

        # The key must reach the disk before anything that it encrypts does.
        with drafting(self._path, mode=PRIVATE, replaces=False) as draft:
            draft.write_bytes(Fernet.generate_key() + b"\n")
