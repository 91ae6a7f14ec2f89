"""Questions for a secrets backend or a hook. Those are users' code, so a process of their own answers them."""

import sys
from typing import Any, Literal

import msgspec
from msgspec import Struct

from tradewind.config.settings import Settings
from tradewind.model.errors import TradewindError
from tradewind.model.secrets import ConnectionRecord, VariableRecord

_ANSWER_SECONDS = 120


class SecretQuery(Struct, frozen=True):
    kind: Literal["setting", "variable", "connection", "test"]
    name: str
    # What the store holds, as that process cannot open it.
    variables: list[VariableRecord] = []
    connections: list[ConnectionRecord] = []


class SecretAnswer(Struct, frozen=True):
    value: Any = None
    refusal: str | None = None


def has_secrets_backend(settings: Settings) -> bool:
    found = (settings.sources.find("secrets", "backend"), settings.sources.find("workers", "secrets_backend"))
    return any(each and each.text for each in found)


def ask_in_worker(query: SecretQuery) -> Any:
    import subprocess

    command = [sys.executable, "-P", "-m", "tradewind.worker.secret_queries"]
    try:
        done = subprocess.run(
            command, input=msgspec.json.encode(query), stdout=subprocess.PIPE, timeout=_ANSWER_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise TradewindError(f"There was no answer about {query.name!r} in {_ANSWER_SECONDS} s.") from None
    if not done.stdout:
        raise TradewindError(f"The process that looked up {query.name!r} exited with code {done.returncode}.")
    answer = msgspec.json.decode(done.stdout, type=SecretAnswer)
    if answer.refusal:
        raise TradewindError(answer.refusal)
    return answer.value


_settings_found: dict[str, str] = {}


def setting_from_backend(name: str) -> str | None:
    """Asking takes a process, so an answer is kept. An absent one is asked for again."""
    if name not in _settings_found and (value := ask_in_worker(SecretQuery("setting", name))):
        _settings_found[name] = str(value)
    return _settings_found.get(name)
