"""A command gets SQLite's write lock between the steps of a leader that hardly lets go of it."""

import sqlite3
from types import SimpleNamespace

import pytest
from sqlalchemy import event

from tradewind.store.database import Database, StoreError


@pytest.fixture
def rivals(new_world):
    path = new_world().store.database.name
    leader, command = sqlite3.connect(path, isolation_level=None), Database(f"sqlite:///{path}")
    leader.execute("BEGIN IMMEDIATE")
    yield leader, command
    leader.close()
    command.close()


@pytest.mark.parametrize("has_just_written", [False, True])
def test_a_writer_that_finds_the_lock_taken_keeps_trying_and_its_reads_still_wait(rivals, has_just_written):
    (leader, command), tries = rivals, []
    if has_just_written:
        leader.commit()
        with command.writing():
            pass
        leader.execute("BEGIN IMMEDIATE")

    @event.listens_for(command.engine, "before_cursor_execute")
    def let_go_at_the_fifth_try(_, __, statement, *___):
        tries.append(statement)
        if len(tries) == 5:
            leader.commit()

    with command.writing() as connection:
        assert tries == ["BEGIN IMMEDIATE"] * 5
        assert connection.exec_driver_sql("PRAGMA busy_timeout").scalar() == 30_000


@pytest.mark.parametrize(("gap_seconds", "pauses"), [(0.0001, 4), (0.003, 0)])
def test_a_writer_that_leaves_no_gaps_pauses_four_times_a_second(rivals, monkeypatch, gap_seconds, pauses):
    (other, writer), now, slept = rivals, 0, []
    other.commit()

    def sleep(seconds):
        # Another writer gets in meanwhile.
        other.executescript("BEGIN IMMEDIATE; COMMIT")
        slept.append(seconds)

    monkeypatch.setattr("tradewind.store.sqlite.time", SimpleNamespace(monotonic=lambda: now, sleep=sleep))
    for _ in range(110):
        with writer.writing():
            now += 0.01
        now += gap_seconds

    assert slept == [0.005] * pauses


def test_it_gives_up_in_the_end(rivals):
    rivals[1].backend.busy_seconds = 0
    with pytest.raises(StoreError, match="database is locked"), rivals[1].writing():
        pass
