import random
from io import BytesIO

import pytest

from tradewind.services.views import log_windows
from tradewind.services.views.log_windows import WINDOW_BYTES, search, window_before, window_from


@pytest.mark.parametrize("longest_line", [20, 3 * WINDOW_BYTES])
def test_windows_join_up_to_the_whole_text_in_either_direction(longest_line):
    chance, text = random.Random(1), ""
    while len(text) < 4 * WINDOW_BYTES:
        text += "".join(chance.choices("a한😀é", k=chance.randrange(longest_line))) + "\n"
    log = BytesIO(text.encode())
    forwards, backwards = [window_from(log, 0)], [window_before(log, None)]
    while forwards[-1].end < forwards[-1].size:
        forwards.append(window_from(log, forwards[-1].end))
    while backwards[0].start:
        backwards.insert(0, window_before(log, backwards[0].start))
    for windows in (forwards, backwards):
        assert "".join(each.text for each in windows) == text
        assert max(each.end - each.start for each in windows) <= WINDOW_BYTES


def test_a_character_that_is_half_written_is_held_back():
    log = BytesIO("ok 한".encode()[:-1])
    first = window_before(log, None)
    log = BytesIO("ok 한".encode())
    assert (first.text, window_from(log, first.end).text) == ("ok ", "한")


def test_colour_codes_go_and_bad_bytes_show_as_such():
    log = BytesIO(b"\x1b[31mred\x1b[0m \xff\n")
    assert window_from(log, 0).text == "red �\n"


def test_an_empty_log():
    log = BytesIO()
    assert window_before(log, None) == window_from(log, 9) == ("", 0, 0, 0)
    assert search(log, "x", 0) == ([], None)


def test_search_takes_text_as_text_also_across_two_chunks():
    log = BytesIO(b"-" * ((1 << 20) - 3) + b"\nA.*b here\naxxb\n")
    assert search(log, "a.*B", 0) == ([((1 << 20) - 2, "A.*b here")], None)


def test_search_goes_on_from_where_it_stopped():
    lines = [f"hit {number} hit" for number in range(log_windows.MOST_MATCHES + 5)]
    log = BytesIO("\n".join(lines).encode())
    first = search(log, "hit", 0)
    rest = search(log, "hit", first.go_on_at)
    assert [each.text for each in first.matches + rest.matches] == lines
    assert (len(rest.matches), rest.go_on_at) == (5, None)
