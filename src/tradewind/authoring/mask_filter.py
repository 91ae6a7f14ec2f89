"""Finds secrets in text, and in a stream whose pieces may end in the middle of one."""

from __future__ import annotations

# The process that filters a task's output loads this file, and `typing` would double its time to start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import AnyStr


def covered_spans(text: AnyStr, secrets: Iterable[AnyStr]) -> list[tuple[int, int]]:
    """In order. Secrets that overlap make one span, as masking either alone would show the rest of the other."""
    found = []
    for secret in secrets:
        start = text.find(secret)
        while start >= 0:
            found.append((start, start + len(secret)))
            start = text.find(secret, start + 1)
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


class StreamMask:
    def __init__(self, secrets: set[bytes]) -> None:
        """`secrets` may grow later."""
        self._secrets = secrets
        self._held = b""

    def feed(self, data: bytes, *, is_last: bool = False) -> bytes:
        """What can be shown now. Only an ending that may be the start of a secret is held back."""
        text = self._held + data
        cut = len(text) if is_last else self._start_of_open_secret(text)
        pieces, position = [], 0
        for start, end in covered_spans(text, self._secrets):
            if end > cut:
                cut = min(cut, start)
                break
            pieces += [text[position:start], b"***"]
            position = end
        self._held = text[cut:]
        return b"".join([*pieces, text[position:cut]])

    def _start_of_open_secret(self, text: bytes) -> int:
        earliest = len(text)
        for secret in self._secrets:
            start = text.find(secret[:1], max(len(text) - len(secret) + 1, 0), earliest)
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[:1], start + 1, earliest)
            earliest = start if start >= 0 else earliest
        return earliest
