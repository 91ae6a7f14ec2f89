"""How JSON text tells which parts of it are secret, and still holds the same value for any reader.

Each mark is something that the encoder of XComs never writes. This is a stored format.

- A part of a string that has a printable ASCII character: each of its characters is written as an escape.
- Any other part, whose characters would be escaped anyway: they are written as they are, and a tab precedes the string.
- A number: a tab precedes it.
"""

import json
import re
from collections.abc import Callable

TAB = "\t"

_NUMBER = r"-?\d[\d.eE+-]*+"
_TOKEN = re.compile(rf'"(?:[^"\\]++|\\.)*+"|{_NUMBER}')
# The string may lack its end.
_AFTER_TAB = re.compile(rf'\t(?:("(?:[^"\\]++|\\.)*+)|({_NUMBER}))')
_PRINTABLE = re.compile(r"[ -~]")
# UTF-8 has no lone surrogates.
_NOT_ASCII = re.compile(r"([^\x00-\x7f\ud800-\udfff]+)")
_PRINTABLE_AS_ESCAPE = re.compile(r"\\u00(?:[2-6][0-9a-f]|7[0-9a-e])")
# The second choice steps over other escapes, so that an escaped backslash is not taken for the start of one.
_ESCAPES = re.compile(r"((?:\\u[0-9a-f]{4})++)|\\.")
# Beside a mark, these were escaped in any case, and may or may not belong to it.
_UNSURE_ENDS = re.compile(r"^[^ -~]+|[^ -~]+$")


def marked(text: str, secret_spans: Callable[[str], list[tuple[int, int]]]) -> str:
    """`text` is as `json.dumps` writes it by default."""

    def mark(token: re.Match[str]) -> str:
        if not token[0].startswith('"'):
            return TAB + token[0] if secret_spans(token[0]) else token[0]
        string, pieces, position = json.loads(token[0]), [], 0
        for start, end in secret_spans(string):
            pieces += [json.dumps(string[position:start])[1:-1], _spelled(string[start:end])]
            position = end
        whole = f'"{"".join(pieces)}{json.dumps(string[position:])[1:]}' if pieces else token[0]
        return whole if whole.isascii() else TAB + whole

    return _TOKEN.sub(mark, text)


def _spelled(secret: str) -> str:
    if _PRINTABLE.search(secret):
        return "\\u" + secret.encode("utf-16-be", "surrogatepass").hex("u", 2).replace("u", "\\u")
    return "".join(part if place % 2 else json.dumps(part)[1:-1] for place, part in enumerate(_NOT_ASCII.split(secret)))


def secrets_in(text: str) -> set[str]:
    found: set[str] = set()
    if TAB in text:
        for string, number in _AFTER_TAB.findall(text):
            found.update([number] if number else _NOT_ASCII.findall(string))
    if not _PRINTABLE_AS_ESCAPE.search(text):
        return found
    parts = {json.loads(f'"{each}"') for each in _ESCAPES.findall(text) if _PRINTABLE_AS_ESCAPE.search(each)}
    return found | parts | {_UNSURE_ENDS.sub("", part) for part in parts}


def starred(text: str) -> str:
    """For a person to read. The text may have been cut short."""
    text = _AFTER_TAB.sub(lambda found: _NOT_ASCII.sub("***", found[1]) if found[1] else "***", text)
    return _ESCAPES.sub(lambda found: "***" if _PRINTABLE_AS_ESCAPE.search(found[0]) else found[0], text)
