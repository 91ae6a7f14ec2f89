"""What Kombu makes of a broker's URL."""

import ssl

import pytest
from kombu import Connection

from tradewind.config.celery import BrokerAddress
from tradewind.scheduler.remote.broker import url_for_kombu


def as_kombu_reads(url):
    return Connection(url_for_kombu(BrokerAddress(url, "", ())))


def test_a_semicolon_stays_in_the_password():
    read = as_kombu_reads("redis://:pa;ss@127.0.0.1:1/0")
    assert (read.password, read.hostname, read.alt) == ("pa;ss", "127.0.0.1", [])


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("", {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}),
        ("?ssl_check_hostname=false", {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": False}),
        ("?ssl_cert_reqs=CERT_NONE", {"ssl_cert_reqs": ssl.CERT_NONE}),
    ],
)
def test_a_certificate_and_its_host_are_checked_unless_the_url_says_otherwise(query, options):
    assert as_kombu_reads(f"rediss://127.0.0.1:1/0{query}").ssl == options
