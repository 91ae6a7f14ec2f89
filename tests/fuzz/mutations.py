"""Right inputs with a few wrong edits, which reach much further into a parser than random text does."""

import os
import re

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "40"))

_AWKWARD = [
    *" \t\n\r\0\x0b\x1c\x85\xa0\u2028\ufeff\udce9\\/#;%$=:@?*!~^&|+-.,_'\"`()[]{}<>",
    # Digits that `int` reads, digits that it does not, and letters whose other case is longer or is ASCII.
    *"\u0663\uff15\xb2\u2460\u0130\u017f\u212a\xdf\xe9\u65e5\U0001f600",
    *["0", "00", "-1", "24", "31", "60", "0001", "9999", "2147483648", "9" * 20, "9" * 5000, "1e999", "nan", "inf"],
    *["null", "true", "[]", "{}", '""', "\\u0000", "\\ud800", "%00", "%ff", "..", "[" * 1200, "(" * 400, "a" * 300],
]
_WORD = re.compile(r"\w+|\W")


def _edited(sample, edits):
    words = _WORD.findall(sample)
    for place, cut, word in edits:
        place %= len(words) + 1
        words[place : place + cut] = [word]
    return "".join(words)


def fuzzed(*samples, also=()):
    """Calls the test with `text`: a sample in which up to four words are replaced, added or removed."""
    own = sorted({"", *also, *(word for sample in samples for word in _WORD.findall(sample))})
    word = st.sampled_from(own) | st.sampled_from(_AWKWARD)
    place = st.sampled_from(range(max(len(_WORD.findall(sample)) for sample in samples) + 1))
    edits = st.lists(st.tuples(place, st.sampled_from([1, 0, 1, 3]), word), min_size=1, max_size=4)
    seeded = settings(
        max_examples=EXAMPLES, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    return lambda test: seeded(given(text=st.builds(_edited, st.sampled_from(samples), edits))(test))


def as_bytes(text):
    return text.encode(errors="surrogateescape")
