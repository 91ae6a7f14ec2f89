"""connection_forms.jsonl holds what Airflow 3.3 made of each text."""

import json
from pathlib import Path

import pytest

from tradewind.authoring.connections import Connection
from tradewind.model.connection_forms import InvalidConnection, from_fields, from_text, to_uri

CASES = [json.loads(line) for line in Path(__file__).with_name("connection_forms.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
def test_a_connection_is_read_and_written_as_in_airflow(case):
    connection = Connection.from_record(from_text("c", case["text"]))
    assert {name: getattr(connection, name) for name in case["fields"]} == case["fields"]
    assert (connection.get_uri(), connection.as_json()) == (case["uri"], case["json"])


@pytest.mark.parametrize(
    ("uri", "conn_type", "host", "extra"),
    [
        ("http://http://api.invalid", "http", "http://api.invalid", None),
        ("aws://?endpoint_url=http://store.invalid:9000", "aws", "", '{"endpoint_url": "http://store.invalid:9000"}'),
        ("google_cloud_platform://", "google_cloud_platform", "", None),
    ],
)
def test_uris_that_airflow_misreads(uri, conn_type, host, extra):
    record = from_text("c", uri)
    assert (record.conn_type, record.host, record.extra) == (conn_type, host, extra)
    assert from_text("c", to_uri(record)) == record


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("postgres://etl:hunter2/x@db.invalid", "Percent-encode"),
        ("http://api.invalid?token=hunter2#x", "%23"),
        ("etl:hunter2@db.invalid", "type://login"),
        ('{"password": "hunter2",}', "not valid JSON"),
        ('{"pasword": "hunter2"}', "Did you mean 'password'"),
        ('{"password": "hunter2", "port": "x"}', "`port` must be a whole number"),
    ],
)
def test_a_bad_connection_is_refused_without_showing_its_password(text, remedy):
    with pytest.raises(InvalidConnection, match=remedy) as refusal:
        from_text("c", text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("given", "conn_type"),
    [("Postgres", "postgres"), (" postgres ", "postgres"), ("PostgreSQL", "postgres"), (" MyOwn", "MyOwn")],
)
def test_a_type_and_a_port_as_people_and_spreadsheets_write_them(given, conn_type):
    for port in (5432.0, "5432.0"):
        record = from_fields("c", {"conn_type": given, "port": port})
        assert (record.conn_type, record.port) == (conn_type, 5432)
    with pytest.raises(InvalidConnection, match="whole number"):
        from_fields("c", {"conn_type": given, "port": 5432.5})
