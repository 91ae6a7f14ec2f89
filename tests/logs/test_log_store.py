import json
import random
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.logs.building import NAME, SECRET, Place, content
from tradewind.config.logs import remote_logs
from tradewind.config.settings import Settings
from tradewind.model.errors import LogStorageError, UsageError
from tradewind.scheduler.remote import log_follower
from tradewind.scheduler.remote.log_follower import LogFollower
from tradewind.store.logs import pieces, plain_files
from tradewind.store.logs.storage import Storage

everywhere = pytest.mark.parametrize("place", ["home", "folder", "s3"], indirect=True)
remotely = pytest.mark.parametrize("place", ["folder", "s3"], indirect=True)


def write_locally(logs, data, name=NAME):
    path = Path(logs.local_path(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(data)


@everywhere
def test_a_piece_counts_once_and_leaves_no_gap(place):
    logs = place.store()
    assert content(logs) == b""
    assert logs.append(NAME, "a", 0, b"one\n") == 4
    assert logs.append(NAME, "a", 0, b"one\n") == 4
    assert logs.append(NAME, "b", 0, b"other\n") == 6
    assert logs.append(NAME, "a", 8, b"three\n") == 4
    assert logs.append(NAME, "a", 0, b"one\ntwo\n", is_last=True) == 8
    assert place.store().append(NAME, "b", 0, b"other\n", is_last=True) == 6
    assert content(place.store()) == b"one\nother\ntwo\n"


def test_a_finished_log_is_one_plain_object(place):
    logs = place.store()
    for number in range(5):
        logs.append(NAME, "a", number * 2, b"%d\n" % number)
    logs.append(NAME, "a", 10, b"", is_last=True)
    assert [each.read_bytes() for each in place.objects()] == [b"0\n1\n2\n3\n4\n"]


def test_with_many_writers_and_failures_a_log_only_grows_and_its_objects_stay_few(place, monkeypatch):
    monkeypatch.setattr(pieces, "FULL_BYTES", 4000)
    monkeypatch.setattr(pieces, "_CHEAP_BYTES", 50)
    chance, logs, expected, written = random.Random(7), place.store(), b"", {}

    def flaky(method):
        def call(*arguments):
            if (luck := chance.random()) > 0.01:
                method(*arguments)
            if luck < 0.02:
                raise LogStorageError("lost")

        return call

    for name in ("write", "remove"):
        monkeypatch.setattr(Storage, name, flaky(getattr(Storage, name)))
    for number in range(600):
        writer = chance.choice(["steady", f"poke{number // 10}"])
        line, before = b"%d of %s\n" % (number, writer.encode()), written.get(writer, b"")
        written[writer], expected = before + line, expected + line
        start, is_last = chance.randint(0, len(before)), chance.random() < 0.02
        while True:
            try:
                assert logs.append(NAME, writer, start, written[writer][start:], is_last=is_last) == len(before + line)
                break
            except LogStorageError:
                assert content(logs) in (expected, expected.removesuffix(line))
    assert content(place.store()) == expected
    assert len([each for each in place.objects() if each.suffix == ".log"]) <= len(expected) // 2000 + 17


@pytest.mark.parametrize("place", ["home", "folder"], indirect=True)
def test_several_servers_may_take_the_same_pieces_at_once(place):
    def send(writer):
        logs, follows = place.store(), 0
        whole = b"".join(b"%s %03d\n" % (writer.encode(), number) for number in range(60))
        while follows < len(whole):
            follows = logs.append(NAME, writer, follows, whole[follows : follows + 6])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, "aabb"))
    lines = content(place.store()).decode().splitlines()
    for writer in "ab":
        assert [line for line in lines if line[0] == writer] == [f"{writer} {number:03}" for number in range(60)]


@pytest.mark.parametrize("place", ["home"], indirect=True)
@pytest.mark.parametrize("kept", [0, 2, 4])
def test_a_crash_in_the_middle_of_an_append_doubles_nothing(place, monkeypatch, kept):
    logs, save = place.store(), plain_files._save_ledger
    logs.append(NAME, "a", 0, b"one\n")

    def crash(path, ledger):
        save(path, ledger)
        write_locally(logs, b"two\n"[:kept])
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(LogStorageError, match="No space left"):
        patch.setattr(plain_files, "_save_ledger", crash)
        logs.append(NAME, "a", 4, b"two\n")
    assert logs.append(NAME, "a", 4, b"two\nthree\n") == 14
    assert Path(logs.local_path(NAME)).read_bytes() == b"one\ntwo\nthree\n"


def test_the_local_file_is_shown_before_it_is_shipped_and_keeps_its_place(place):
    here, elsewhere = place.store(), place.store("elsewhere")
    write_locally(here, b"before the setting\n")
    assert (content(here), content(elsewhere)) == (b"before the setting\n", b"")
    here.append(NAME, "worker", 0, b"deferring\n")
    write_locally(here, b"fired\n")
    assert content(here) == b"before the setting\ndeferring\nfired\n"
    here.append(NAME, "resumed", 0, b"done\n")
    write_locally(elsewhere, b"callback\n")
    elsewhere.ship(NAME, is_last=True)
    assert content(here) == content(elsewhere) == b"before the setting\ndeferring\nfired\ndone\ncallback\n"


def test_a_reader_outlasts_a_join_and_ends_at_a_removal(place):
    logs = place.store()
    logs.append(NAME, "a", 0, b"one\n")
    logs.append(NAME, "b", 0, b"two\n")
    with logs.open(NAME) as first, logs.open(NAME) as second:
        logs.append(NAME, "a", 4, b"three\n", is_last=True)
        assert first.read() == b"one\ntwo\n"
        logs.remove("dag_id=d")
        assert second.read() == b""


def test_what_is_left_of_a_log_whose_start_has_expired_is_shown(place):
    logs = place.store()
    logs.append(NAME, "a", 0, b"one\n")
    logs.append(NAME, "a", 4, b"two\n")
    place.objects()[0].unlink()
    assert logs.append(NAME, "a", 8, b"three\n", is_last=True) == 14
    assert content(logs) == b"two\nthree\n"


def test_a_large_log_is_never_in_memory(place):
    logs = place.store()
    write_locally(logs, b"")
    with open(logs.local_path(NAME), "wb") as file:
        file.truncate(60 << 20)
    logs.check()
    tracemalloc.start()
    try:
        logs.ship(NAME, is_last=True)
        with place.store("elsewhere").open(NAME) as log:
            assert sum(map(len, iter(lambda: log.read(1 << 20), b""))) == 60 << 20
        assert tracemalloc.get_traced_memory()[1] < 30 << 20
    finally:
        tracemalloc.stop()
    assert len(place.objects()) == 8
    shutil.rmtree(place.root)


@remotely
def test_removing_takes_a_name_as_text(place):
    logs = place.store()
    names = {run: f"dag_id=d/run_id={run}/task_id=t/attempt=1.log" for run in ("*", "a", "ab", "[a]?#%20 한")}
    for name in names.values():
        logs.append(name, "a", 0, b"x")
    logs.remove("dag_id=d/run_id=*")
    logs.remove("dag_id=d/run_id=a")
    logs.remove("dag_id=d/run_id=never")
    assert [run for run, name in names.items() if content(logs, name)] == ["ab", "[a]?#%20 한"]
    logs.remove("dag_id=d")
    assert not any(content(logs, name) for name in names.values())


def test_removing_spares_airflows_logs_in_the_same_place(place):
    logs, airflows = place.store(), place.root / "shared" / NAME
    logs.append(NAME, "a", 0, b"ours")
    airflows.write_text("theirs")
    logs.remove("dag_id=d")
    assert list(airflows.parent.iterdir()) == place.objects() == [airflows]


@pytest.mark.parametrize(
    "piece",
    [("../x", "a", 0, b"x"), ("/x", "a", 0, b"x"), (NAME, "a/b", 0, b"x"), (NAME, "a", -1, b"x")],
)
def test_a_bad_piece_is_refused(place, piece):
    with pytest.raises(UsageError):
        place.store().append(*piece)


def test_what_is_wrong_with_the_storage_is_said_without_the_secret(tmp_path, monkeypatch, s3_server):
    def complaint(address, **extra):
        connection = json.loads(s3_server.connection)
        monkeypatch.setenv("AIRFLOW_CONN_LOGS", json.dumps(connection | {"extra": connection["extra"] | extra}))
        with pytest.raises(LogStorageError) as caught:
            Place(tmp_path, address).store().append(NAME, "a", 0, b"x")
        assert SECRET not in str(caught.value)
        return str(caught.value)

    assert "bucket does not exist" in complaint("s3://missing/logs")
    assert "role_arn" in complaint("s3://bucket/logs", role_arn="arn:aws:iam::1:role/x")
    assert "s4://host/logs cannot be used: fsspec knows no s4://" in complaint(f"s4://me:{SECRET}@host/logs")


def test_airflows_own_folder_is_not_taken_from_its_file(tmp_path):
    (tmp_path / "airflow.cfg").write_text("[logging]\nremote_base_log_folder = s3://theirs\n")
    assert remote_logs(Settings({"AIRFLOW_HOME": str(tmp_path)})) is None
    (tmp_path / "tradewind.cfg").write_text("[logging]\nremote_base_log_folder = '/ours'  # shared\n")
    assert remote_logs(Settings({"AIRFLOW_HOME": str(tmp_path)})) == ("/ours", "")


def test_a_follower_sends_whole_lines_and_goes_on_from_what_the_receiver_has(place, tmp_path, monkeypatch):
    monkeypatch.setattr(log_follower, "PIECE_BYTES", 10)
    logs, path = place.store(), tmp_path / "spool"

    def send(follower, **options):
        sent = []
        for piece in follower.unsent(**options):
            sent.append(piece)
            follower.confirm(logs.append(NAME, "a", piece.offset, piece.data, is_last=piece.is_last))
        return sent

    follower = LogFollower(str(path))
    assert send(follower) == send(follower, has_ended=True) == []
    path.write_bytes(b"one\ntwo\nthree\nfour")
    assert send(follower) == [(0, b"one\ntwo\n", False), (8, b"three\n", False), (14, b"four", False)]
    assert send(follower) == []
    assert send(LogFollower(str(path)), has_ended=True) == [(0, b"one\ntwo\n", False), (18, b"", True)]
    logs.remove("dag_id=d")
    send(follower, has_ended=True)
    assert content(logs) == path.read_bytes()
