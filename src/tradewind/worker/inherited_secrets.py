"""The secrets in a worker's environment, which a task can print without having asked for any."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from urllib.parse import unquote, unquote_plus

from tradewind.authoring.masking import secret_texts, should_hide_value_for_key
from tradewind.model.errors import ConfigError

# By the name's end. A sensitive word elsewhere in it, as in TOKENIZERS_PARALLELISM, says too little.
_SECRET_NAME = re.compile(r"(PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|(API|ACCESS|SECRET|PRIVATE|FERNET)_?KEY)$")
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/\s]+)@")
_OPTION_IN_URL = re.compile(r"[?&]([^=&\s]+)=([^&\s]+)")
# Such as `postgres` or `False`. Stars in its place would garble the log of every task.
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,11}")


def secrets_of(environment: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    # A wrong setting is reported by the task that needs it.
    with suppress(ConfigError):
        for name, value in environment.items():
            found.update(each for each in _secrets_in(name, value) if not _PLAIN_WORD.fullmatch(each))
    return found


def _secrets_in(name: str, value: str) -> Iterator[str]:
    variable = name.removeprefix("AIRFLOW_VAR_")
    if _SECRET_NAME.search(name) or (variable != name and should_hide_value_for_key(variable)):
        yield from value.replace(",", " ").split() if name.endswith("FERNET_KEY") else [value]
    if "://" in value:
        for password in _PASSWORD_IN_URL.findall(value):
            yield from [f":{password}@"] if _PLAIN_WORD.fullmatch(password) else [password, unquote(password)]
        for option, text in _OPTION_IN_URL.findall(value):
            if should_hide_value_for_key(option):
                yield from (text, unquote_plus(text))
            elif option == "__extra__":
                yield from _secrets_in_json(unquote_plus(text))
    if name.startswith(("AIRFLOW_", "TRADEWIND_")):
        yield from _secrets_in_json(value)


def _secrets_in_json(text: object) -> Iterator[str]:
    if isinstance(text, str) and text.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            fields = json.loads(text)
            yield from secret_texts(fields, False)
            # A connection's may be JSON within JSON.
            yield from _secrets_in_json(fields.get("extra"))
