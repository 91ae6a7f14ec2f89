"""Whatever a parser is given, it gives a value that can be used, or an error of ours that names the cause."""

import asyncio
import io
import json
import pickle
from contextlib import suppress
from datetime import UTC, datetime
from unittest.mock import AsyncMock, Mock

import msgspec
import pytest
from hypothesis import example

from tests.fuzz.mutations import as_bytes, fuzzed
from tradewind.authoring import xcom_json
from tradewind.authoring.arguments import as_datetime, as_duration
from tradewind.authoring.assets import Asset
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.cli.common import json_object
from tradewind.config import secret_files
from tradewind.config.discovery import python_files
from tradewind.config.sensitive import Sensitivity
from tradewind.config.settings import Settings
from tradewind.config.web import WebSettings
from tradewind.engine.retries import retry_delay
from tradewind.migrate.airflow import plain_pickles
from tradewind.migrate.crontab.reading import Job, read_jobs
from tradewind.migrate.crontab.sources import sources_at
from tradewind.model import connection_forms
from tradewind.model.dag_spec import RetryPolicy
from tradewind.model.errors import TradewindError
from tradewind.model.patterns import Pattern
from tradewind.model.schedule_spec import TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timing import after
from tradewind.scheduler.conversation import converse
from tradewind.schedules import business_days, cron, crontab, every
from tradewind.schedules.timing import Timing
from tradewind.schedules.validity import check_can_fire
from tradewind.services.backfill_ranges import parse_days
from tradewind.services.dates import parse_instant
from tradewind.services.explain import explain_expression
from tradewind.services.pools import read_pools
from tradewind.services.views import log_windows
from tradewind.store.logs.pieces import PiecedLogs
from tradewind.store.urls import name_of, parse_url
from tradewind.worker.messages import Answer

# `re` warns of sets that a later Python may read in another way.
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

NOW = datetime(2026, 3, 7, tzinfo=UTC)
CRONS = "30 2 * * 1-5", "*/15 0-6/2 1,15 JAN-MAR SUN", "0 0 L * *", "0 6 * * 1#2", "0 0 15W * *", "@daily"
DATES = "2026-03-08T02:30:00.5+09:00", "20260308", "8 March 2026 2:30 pm", "03/31/2026 GMT+9", "9999-12-31 23:59"


def saved(folder, name, text):
    (folder / name).write_bytes(as_bytes(text))
    return str(folder / name)


def use(calendar):
    """As the loading of a DAG file does."""
    spec = TimingSpec(calendar.spec(NOW))
    check_can_fire(spec, Dialect.NATIVE, NOW)
    assert calendar.description
    Timing(spec, Dialect.NATIVE).next_run(None, NOW)


@fuzzed(*CRONS, "0 0 1 1 * 30 2030", "0 0 * * L5", also="HR?")
def test_cron(text):
    with suppress(TradewindError):
        explain_expression(text, "America/New_York", Dialect.AIRFLOW_2, NOW.isoformat(), 2)
        use(cron(text))


@fuzzed(*CRONS[:2], "0 0 29 february monday", "@weekly")
def test_crontab_times(text):
    with suppress(TradewindError):
        use(crontab(text))


@fuzzed("09:30|Asia/Tokyo|JP|Saturday|2026-01-05", "23:59:59|+09:00|2026-12-25|fri|2026-01-05T09:30+01:00")
def test_calendars(text):
    at, zone, holidays, weekend, start = [*text.split("|"), *[None] * 4][:5]
    with suppress(TradewindError):
        use(business_days(at=at, tz=zone, holidays=holidays, weekend=weekend))
    with suppress(TradewindError):
        use(every(hours=5, tz=zone, counted_from=start))


@fuzzed(*DATES)
@example(text=f"8 March 2026 2:{'9' * 40}pm")
def test_typed_dates(text):
    with suppress(TradewindError):
        assert parse_instant(text, "America/New_York").tzinfo is UTC


@fuzzed("2026-03-01..2026-03-08", "1 March 2026")
def test_ranges_of_days(text):
    with suppress(TradewindError):
        first, last = parse_days(text)
        assert first <= last


@fuzzed(*DATES)
@example(text="30:")
@example(text="3020260308")
def test_dates_in_dag_files(text):
    with suppress(InvalidArgument):
        assert isinstance(as_datetime(text, "start_date"), datetime)


@fuzzed("300", "0.5", "1e9")
def test_durations(text):
    value = text
    with suppress(ValueError):
        value = float(text)
    with suppress(InvalidArgument):
        seconds = max(as_duration(value, "retry_delay").total_seconds(), 0)
        tried = Mock(key=("d", "r", "t", -1), try_number=3)
        assert retry_delay(RetryPolicy(5, seconds, 2), tried, 86400).total_seconds() >= 0
        assert after(NOW, seconds) >= NOW


@fuzzed('# Nightly\nMAILTO="a@b.c"\n30 2 * * 1-5 root date +\\%F > x%in%put\n@reboot x\n@daily y\n')
def test_crontab_files(tmp_path, text):
    with suppress(TradewindError):
        [source] = sources_at(saved(tmp_path, "crontab", text), print)
        for each in (*read_jobs(source, is_system=False), *read_jobs(source, is_system=True)):
            assert 1 <= each.line <= len(source.lines)
            assert msgspec.json.encode(each) if isinstance(each, Job) else each.reason


@fuzzed(
    "postgres://etl:hunter2%40@db:5432/sales?sslmode=require&__extra__=%7B%7D",
    "spark://k8s://[::1]:7077",
    '{"conn_type": "http", "host": "h", "port": 80, "password": "hunter2", "extra": {"a": [1]}}',
)
@example(text="http://h?a=\udce9")
def test_connections(text):
    with suppress(connection_forms.InvalidConnection):
        record = connection_forms.from_text("c", text)
        assert connection_forms.to_uri(record)
        connection_forms.extra_of(record)


@fuzzed("postgresql+psycopg://u:p%40@db:5432/t?sslmode=require", "sqlite:////var/t.db", "mysql://u@[::1]/t")
def test_database_urls(text):
    with suppress(TradewindError):
        assert name_of(parse_url(text, "The URL"))


@fuzzed("s3://u:p@bucket/key/?b=2&a=1#x", "file:///[a]", "x-name://a", "postgres://[::1]:5432/a/b/c")
def test_asset_uris(text):
    with suppress(InvalidArgument):
        assert Asset(text).uri


@fuzzed(
    "[core]\nparallelism = 8 # all\ndefault_timezone = 'Asia/Tokyo'\ndags_folder = ~/$USER\ndagbag_import_timeout: 1.5",
    "[DEFAULT]\na = 1\n[api]\nport = 80\nbase_url = https://a.b/c\n[logging]\nmin_length_masked_secret = 5\n",
    "[webserver]\nsession_lifetime_minutes = 5\n[worker]\nwarm_libraries = a,\n  b\n[core]\nairflow_version = 2.1",
)
def test_settings(tmp_path, text):
    saved(tmp_path, "tradewind.cfg", text)
    with suppress(TradewindError):
        settings = Settings({"TRADEWIND_HOME": str(tmp_path)})
        settings.misspelt_keys()
        assert "\0" not in str(settings.dags_folder)
        WebSettings.read(settings)
        Sensitivity(settings)


def read_every_way(path):
    with suppress(TradewindError):
        assert json.dumps(secret_files.read_entries(path))
    with suppress(TradewindError):
        secret_files.read_connections(path)
    with suppress(TradewindError):
        read_pools(path)


@fuzzed('# a\na=1\ndb=\'postgres://u:p@h/s\' # b\r\nj={"conn_type": "x"}\n')
def test_env_files(tmp_path, text):
    read_every_way(saved(tmp_path, "a.env", text))


@fuzzed('{"etl": {"slots": 4, "description": "a"}}', '{"db": {"conn_type": "x", "port": 1.0, "extra": {"a": []}}}')
@example(text=r'{"etl": {"\ud800": 4}}')
def test_json_files(tmp_path, text):
    read_every_way(saved(tmp_path, "a.json", text))


_TAGS = [
    f" !!{name} "
    for name in [
        "int",
        "float",
        "bool",
        "null",
        "set",
        "omap",
        "pairs",
        "binary",
        "timestamp",
        "map",
        "seq",
        "str",
        "merge",
    ]
]


@fuzzed(
    "a: &a {conn_type: x, port: 012}\nb:\n  <<: *a\n  extra: [1.5, 2026-01-01, yes, ~]\n",
    "etl:\n  slots: 0x1F\n  description: |\n    text\n? k\n: 1:30\n",
    also=_TAGS,
)
@example(text="a: !!bool maybe")
def test_yaml_files(tmp_path, text):
    read_every_way(saved(tmp_path, "a.yaml", text))


@fuzzed("# old\n^(a|b)+_[0-9]{2}\\.py$\n(?i)tmp\n", "**/test_*.py\n!keep/\n/top\n[a-c]?.py\n")
def test_ignore_files(tmp_path, text):
    saved(tmp_path, ".airflowignore", text)
    path = saved(tmp_path, "a_01.py", "")
    with suppress(TradewindError):
        assert [*python_files(tmp_path, Settings({"TRADEWIND_HOME": str(tmp_path)}), None)] in ([], [path])


@fuzzed(r"^(?P<a>load|x)+_[^0-9]{1,2}\b(?!\.)\1$", r"(?ix) \N{DASH} \x41 (?<=a)(?(1)b|c)", also="aLu")
def test_patterns(text):
    with suppress(TradewindError):
        Pattern(text).search("load_ab")


@fuzzed('{"day": "2026-03-08", "n": [1, 2.5e3, null, {"a": true}]}')
def test_conf(text):
    with suppress(TradewindError):
        assert msgspec.json.encode(json_object(text, "--conf")).startswith(b"{")


_XCOMS = [(1, {2}), NOW, NOW.date(), NOW - NOW, NOW.tzinfo, Asset("s3://a/b")]


@fuzzed(*(xcom_json.to_json(each, Dialect.NATIVE) for each in _XCOMS), also=["decimal", "Decimal", "numpy", "uuid"])
@example(text='{"__classname__": "datetime.date"}')
def test_stored_xcoms(text):
    """The API stores any JSON, so a task may be handed any."""
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return
    try:
        xcom_json.from_json(text)
    except TypeError as error:
        assert str(error).startswith("An XCom holds")


@fuzzed(*(pickle.dumps({"a": [1, 2.5, ("b", None)], "c": "a"}, protocol).decode("latin-1") for protocol in (2, 4)))
def test_airflows_pickles(text):
    with suppress(plain_pickles.NotPlain):
        plain_pickles.plain_value(text.encode("latin-1", "replace"))


@fuzzed('1-1.w.0-3.log 2-3.~ab.0-5.log|[["w", 3, 6], ["v", 0, 2]]')
def test_log_pieces(text):
    names, _, index = text.partition("|")
    storage = Mock(shown="here", names_in=lambda _: [name for name in names.split(" ") if len(name) < 256])
    storage.read = lambda path, start=None, end=None: as_bytes(index) if path.endswith("index") else b"abcde"[start:end]
    logs = PiecedLogs(storage)
    with suppress(TradewindError):
        assert all(logs.read("log", span) for span in logs.layout("log").spans)
        logs.append("log", "w", 6, b"more", is_last=True)


@fuzzed("[2026-03-08T00:00:00.000+00:00] INFO - \x1b[31mred\x1b[0m \u65e5\u672c\nlast")
def test_log_windows(text):
    data = as_bytes(text)
    for place in (0, len(data) // 2, len(data) + 1):
        for read in (log_windows.window_from, log_windows.window_before):
            window = read(io.BytesIO(data), place)
            assert 0 <= window.start <= window.end <= len(data)
    log_windows.search(io.BytesIO(data), text[-2:] or "a", 0)


@fuzzed(
    '{"type":"Question","call":{"type":"GetVariable","key":"a"},"attempt_id":null}',
    '{"type":"XComsPushed","attempt_id":"a","values":{"k":"1"},"more":[1]}',
    '{"type":"AttemptEnded","attempt_id":"a","outcome":{"result":"success","ended_at":"2026-03-08T00:00:00Z"}}',
)
def test_messages_to_the_leader(text):
    async def talk():
        reader, writer = asyncio.StreamReader(), Mock()
        reader.feed_data(as_bytes(text) + b"\n")
        reader.feed_eof()
        await converse(reader, writer, AsyncMock(return_value=Answer()), Mock())
        writer.close.assert_called_once()

    asyncio.run(talk())
