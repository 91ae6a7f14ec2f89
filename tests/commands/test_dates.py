"""Dates as people type them."""

import pytest

from tradewind.model.errors import UsageError
from tradewind.services.dates import parse_instant

SPELLINGS = {
    "10-01T15:00": [
        "2024-10-02",
        " 2024-10-2 ",
        "2024/10/02",
        "2024.10.2",
        "20241002",
        "2 Oct 2024",
        "October 2, 2024",
        "2024-Oct-02",
        "2024\u201110\u201102",
        "\uff12\uff10\uff12\uff14/10/02",
        "2024-10-02 12:00 AM",
    ],
    "09-30T15:00": ["2024-10"],
    "10-12T15:00": ["13/10/2024", "10/13/2024", "13.10.2024"],
    "10-02T00:30": ["2024-10-02T09:30", "2024-10-02 9:30", "20241002T093000", "2024-10-02_0930", "Oct 2 2024 9:30 am"],
    "10-02T09:30": ["2024-10-02t09:30z", "2024-10-02 09:30:00 UTC", "2024-10-02T09:30:00.000Z", "2 Oct 2024 09:30 GMT"],
    "10-02T07:30": [
        "2024-10-02 09:30:00+02",
        "2024-10-02 09:30:00.000000 +0200",
        "2024-10-02 09:30 UTC+2",
        "Wed Oct 02 2024 09:30:00 GMT+0200 (Central European Summer Time)",
    ],
    "10-02T12:30": ["2024-10-02 9:30 PM", "2024-10-02\xa09:30\u202fpm"],
    "10-02T05:00": ["2024-10-02-05:00"],
    "10-01T22:00": ["2024-10-02+02:00"],
    "10-02T00:00": ["2024-10-02Z", "2024-10-02 UTC", "2024-10-02T09"],
}


@pytest.mark.parametrize(("text", "utc"), [(text, utc) for utc, texts in SPELLINGS.items() for text in texts])
def test_a_spelling_is_read_in_tokyo(text, utc):
    assert parse_instant(text, "Asia/Tokyo").isoformat() == f"2024-{utc}:00+00:00"


@pytest.mark.parametrize(
    "text",
    [
        *("", "today", "2024", "10/02/24", "Oct 2024", "2024-13-01", "2024-10-02T25:00", "2024-10-02-09", "1727827200"),
        *("2024-10-05:00", "2024-10-02 09:30 CST", "2 Oct 2024 09:30 CST", "2 Oct 2024 +02:00", "0001-01-01"),
        *("2 Oct 2024 -05:00", "2024-Oct-02-05:00", "2024-10-02 13:00 PM"),
        "2024-10-02" + " " * 80 + "09:30",
    ],
)
def test_what_is_not_a_date_is_refused(text):
    with pytest.raises(UsageError, match="is not a date"):
        parse_instant(text, "Asia/Tokyo")


def test_a_date_with_two_readings_is_refused():
    with pytest.raises(UsageError, match="may be 2024-01-02 or 2024-02-01"):
        parse_instant("01/02/2024", "UTC")
