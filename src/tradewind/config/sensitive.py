"""Which names mark their values as secret."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from tradewind.config.secret_settings import SECRET_SETTINGS
from tradewind.config.settings import Settings, whole_number
from tradewind.model.errors import ConfigError

STARS = "***"
SENSITIVE_WORDS = frozenset(
    """
    access_key access_token api_key apikey auth_header authorization bearer connection_string dsn keyfile_dict
    passphrase passwd password private_key proxies proxy secret service_account service_key token webhook_url
    """.split()  # noqa: SIM905
)
_SECRET_KEY = re.compile(r"(^|_)(key|pass|pwd|conn|credentials?|kwargs|args|cmd)$")
# A URL can hold a password before its host or in its query.
_SECRET_URL = re.compile(r"://.*[@?]", re.DOTALL)
_NO_WORD = re.compile(r"\W+")


class Sensitivity:
    def __init__(self, settings: Settings) -> None:
        def setting(section: str, key: str, default: str) -> str:
            found = settings.sources.find(section, key)
            return found.bare.lower() if found and found.bare else default

        hides = setting("core", "hide_sensitive_var_conn_fields", "true") not in ("false", "f", "0")
        added = {_plain(word) for word in setting("core", "sensitive_var_conn_names", "").split(",")} - {""}
        self._find_word = re.compile("|".join(map(re.escape, SENSITIVE_WORDS | added))).search if hides else None
        shortest = setting("logging", "min_length_masked_secret", "5")
        try:
            length = whole_number(0)(shortest)
        except ValueError as error:
            raise ConfigError(f"[logging] min_length_masked_secret is {shortest!r}. {error}") from None
        # Stars in place of a shorter secret would garble the log, and give the secret away by their position.
        self.shortest_masked = max(length, 1)

    def is_sensitive(self, name: object) -> bool:
        return isinstance(name, str) and self._find_word is not None and bool(self._find_word(_plain(name)))

    def is_secret_setting(self, section: str, key: str, text: str) -> bool:
        # A value with fields of its own, such as JSON, is judged by their names too.
        names = f"{key} {text}".lower() if "=" in text or "{" in text else key
        is_named_so = f"{section}.{key}" in SECRET_SETTINGS or any(word in names for word in SENSITIVE_WORDS)
        return is_named_so or self.is_sensitive(key) or bool(_SECRET_KEY.search(key) or _SECRET_URL.search(text))

    def hidden(self, value: Any, name: object = None, scrub: Callable[[str], str] = str, stars: str = STARS) -> Any:
        """A copy with stars for all under a sensitive name, at any depth. Other text goes through `scrub`."""
        if self.is_sensitive(name):
            return _all_starred(value, stars)
        if isinstance(value, str):
            return scrub(value)
        if isinstance(value, Mapping):
            return {key: self.hidden(each, key, scrub, stars) for key, each in value.items()}
        if isinstance(value, list | tuple | set):
            items = [self.hidden(each, None, scrub, stars) for each in value]
            return items if isinstance(value, list) else tuple(items)
        return value


def _all_starred(value: Any, stars: str) -> Any:
    if isinstance(value, Mapping):
        return {key: _all_starred(each, stars) for key, each in value.items()}
    if isinstance(value, list | tuple | set):
        return (list if isinstance(value, list) else tuple)(_all_starred(each, stars) for each in value)
    return value if value is None or isinstance(value, bool) else stars


def _plain(name: str) -> str:
    return _NO_WORD.sub("_", name.strip().lower())
