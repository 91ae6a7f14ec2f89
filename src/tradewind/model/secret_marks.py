"""How JSON text tells which parts of its strings are secret, and still holds the same value for any reader.

Each character of such a part is written as an escape, which an encoder never does to a letter or a digit. This is a
stored format.
"""

import json
import re
from collections.abc import Callable

_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_PRINTABLE_AS_ESCAPE = re.compile(r"\\u00(?:[2-6][0-9a-f]|7[0-9a-e])")
# The second choice steps over other escapes, so that an escaped backslash is not taken for the start of one.
_ESCAPES = re.compile(r"((?:\\u[0-9a-f]{4})++)|\\.")
# Beside a mark, these were escaped in any case, and may or may not belong to it.
_UNSURE_ENDS = re.compile(r"^[^ -~]+|[^ -~]+$")


def marked(text: str, secret_spans: Callable[[str], list[tuple[int, int]]]) -> str:
    def mark(token: re.Match[str]) -> str:
        string, pieces, position = json.loads(token[0]), [], 0
        for start, end in secret_spans(string):
            units = string[start:end].encode("utf-16-be", "surrogatepass").hex("u", 2).replace("u", "\\u")
            pieces += [json.dumps(string[position:start])[1:-1], f"\\u{units}"]
            position = end
        return f'"{"".join(pieces)}{json.dumps(string[position:])[1:]}' if pieces else token[0]

    return _STRING.sub(mark, text)


def secrets_in(text: str) -> set[str]:
    if not _PRINTABLE_AS_ESCAPE.search(text):
        return set()
    parts = {json.loads(f'"{each}"') for each in _ESCAPES.findall(text) if _PRINTABLE_AS_ESCAPE.search(each)}
    return parts | {_UNSURE_ENDS.sub("", part) for part in parts}


def starred(text: str) -> str:
    """For a person to read. The text may have been cut short."""
    return _ESCAPES.sub(lambda found: "***" if _PRINTABLE_AS_ESCAPE.search(found[0]) else found[0], text)
