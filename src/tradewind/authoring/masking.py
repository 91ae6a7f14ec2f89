"""The secrets that this process has met, and their removal from text."""

import json
import shlex
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Set, ValuesView
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any
from urllib.parse import quote, quote_plus

from tradewind.authoring.mask_filter import StreamMask, covered_spans
from tradewind.config.sensitive import STARS, Sensitivity
from tradewind.config.settings import current_settings

# The stock password of Airflow's Docker setups, and part of every other path in a log.
_NEVER_MASKED = "airflow"
_ENCODINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda text: quote(text, errors="replace"),
    lambda text: quote(text, safe="", errors="replace"),
    lambda text: quote_plus(text, errors="replace"),
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
    lambda text: repr(text)[1:-1],
    # Inside a longer string that has both kinds of quote.
    lambda text: repr(f'"{text}')[2:-1],
    lambda text: repr(text.encode(errors="replace"))[2:-1],
    lambda text: " ".join(text.split()),
    lambda text: shlex.quote(f" {text}")[2:-1],
)

_secrets: set[str] = set()
# Replaced, never changed, so that other threads may read it.
_forms: frozenset[str] = frozenset()
# Of the secrets that the process was started with. Few tasks ever write one, so no listener is told of them.
_inherited_forms: frozenset[str] = frozenset()
_listeners: list[Callable[[Iterable[str]], None]] = []
_lock = threading.RLock()


@cache
def _sensitivity() -> Sensitivity:
    return Sensitivity(current_settings())


def should_hide_value_for_key(name: object) -> bool:
    return _sensitivity().is_sensitive(name)


def mask_secret(secret: Any, name: str | None = None) -> None:
    """Keep this out of logs from now on. With a name, or inside a dict, only if that name is a sensitive one."""
    for text in secret_texts(secret, is_secret=should_hide_value_for_key(name) if name else None):
        _remember(text)


def mask_inherited(secrets: Iterable[str]) -> frozenset[str]:
    """Gives their forms."""
    global _inherited_forms
    _inherited_forms = frozenset(form for secret in secrets for form in _forms_of(secret))
    return _inherited_forms


def known_forms() -> Iterator[str]:
    return chain(_forms, _inherited_forms)


def forms_in_json(text: str) -> list[str]:
    """The known secrets in what `json.dumps` wrote."""
    return [form for form in known_forms() if json.dumps(form)[1:-1] in text]


def redact(value: Any, name: str | None = None, max_depth: int | None = None, replacement: str = STARS) -> Any:
    """A copy with stars for known secrets and for whatever has a sensitive name. No depth is left in the clear."""
    return _sensitivity().hidden(value, name, lambda text: redact_text(text, replacement), replacement)


def redact_text(text: str, replacement: str = STARS) -> str:
    for start, end in reversed(covered_spans(text, known_forms())):
        text = text[:start] + replacement + text[end:]
    return text


def redact_line(text: str) -> str:
    """For a line that may have been shortened to end in "...", in the middle of a secret."""
    if not text.endswith("..."):
        return redact_text(text)
    kept = text.removesuffix("...")
    shown = StreamMask({each.encode(errors="replace") for each in known_forms()}).feed(kept.encode(errors="replace"))
    return shown.decode(errors="ignore") + "..."


def tell_of_secrets(listener: Callable[[Iterable[str]], None]) -> None:
    """The listener gets every form of each secret before the code that asked for that secret does."""
    with _lock:
        _listeners[:] = [listener]
        if _forms:
            listener(_forms)


def secret_texts(value: Any, is_secret: bool | None) -> Iterator[str]:
    """`is_secret` is None where no name has said either way."""
    if isinstance(value, str):
        if is_secret is not False:
            yield value
    elif isinstance(value, Mapping):
        for key, each in value.items():
            yield from secret_texts(each, is_secret or should_hide_value_for_key(key))
    elif isinstance(value, bytes):
        yield from secret_texts(value.decode(errors="replace"), is_secret)
    elif isinstance(value, list | tuple | Set | ValuesView):
        for each in value:
            yield from secret_texts(each, is_secret)
    elif is_secret and type(value) is int:
        yield str(value)


def mask_stored_text(text: str, name: str) -> None:
    """Mask a variable or an `extra`, and the secrets inside it if it is JSON, whoever goes on to parse it."""
    mask_secret(text, name)
    if text.lstrip().startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            mask_secret(json.loads(text), name)


def _remember(secret: str) -> None:
    global _forms
    with _lock:
        if secret in _secrets:
            return
        if new := _forms_of(secret) - _forms:
            for listener in _listeners:
                listener(new)
            _forms |= new
        _secrets.add(secret)


def _forms_of(secret: str) -> set[str]:
    # Output is often logged line by line, each with a prefix of its own.
    lines = {line.strip() for line in secret.splitlines()}
    once = {encode(secret) for encode in _ENCODINGS} if _is_worth_masking(secret) else set()
    # Twice, as for a password in the JSON of an `extra` in a URI.
    return {encode(form) for form in once for encode in _ENCODINGS} | set(filter(_is_worth_masking, lines))


def _is_worth_masking(text: str) -> bool:
    return len(text.strip()) >= _sensitivity().shortest_masked and text.lower() != _NEVER_MASKED
