"""Reading what Airflow stores, without running or changing any of it."""

import json
import pickle
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tradewind.config.airflow_home import open_read_only
from tradewind.migrate.airflow.sqlite_copy import copy_database
from tradewind.migrate.airflow.values import json_text

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner))
WRITER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=60)
database.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = 1")
print(flush=True)
while True:
    database.executescript("BEGIN IMMEDIATE; UPDATE pair SET n = n + 1; COMMIT")
    __import__("time").sleep(0.002)
"""


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(VALUES, st.integers(2, 5))
def test_a_pickle_of_plain_values_gives_their_json(value, protocol):
    assert json_text(pickle.dumps([value, value], protocol)) == json.dumps([value, value])


def test_any_other_pickle_is_refused():
    endless, doubling = [], ["x"]
    endless.append(endless)
    for _ in range(60):
        doubling = [doubling, doubling]
    for value in (endless, doubling, date(2024, 1, 1), b"bytes", {(1, 2): 3}):
        assert json_text(pickle.dumps(value)) is None
    assert json_text(pickle.dumps({"cut": "short"})[:-4]) is None


def make_database(path, mode):
    path.parent.mkdir()
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA cache_size = 1; CREATE TABLE pair (n, filler)")
    database.executemany("INSERT INTO pair VALUES (0, ?)", [["x" * 3000]] * 40)
    return database


def numbers_in_copy(path, folder):
    folder.mkdir(exist_ok=True)
    with closing(sqlite3.connect(copy_database(path, folder))) as copy:
        return copy.execute("SELECT n, count(*) FROM pair GROUP BY n").fetchall()


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_what_a_crash_left_is_read_as_committed_and_not_touched(tmp_path, mode):
    with closing(make_database(tmp_path / "live/airflow.db", mode)) as database:
        database.executescript("UPDATE pair SET n = 1; BEGIN; UPDATE pair SET n = 2")
        crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert len(before) > 1
    assert numbers_in_copy(crashed / "airflow.db", tmp_path / "copy") == [(1, 40)]
    if mode == "WAL":
        with closing(open_read_only(crashed / "airflow.db")) as reader:
            assert reader.execute("SELECT DISTINCT n FROM pair").fetchall() == [(1,)]
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before


@pytest.mark.parametrize("mode", ["WAL", "DELETE"])
def test_a_copy_is_of_one_moment_while_airflow_writes(tmp_path, mode):
    path = tmp_path / "live/airflow.db"
    make_database(path, mode).close()
    with subprocess.Popen([sys.executable, "-c", WRITER, path], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            seen = set()
            while len(seen) < 15:
                [(number, count)] = numbers_in_copy(path, tmp_path / "copy")
                assert count == 40 and writer.poll() is None
                seen.add(number)
        finally:
            writer.kill()
