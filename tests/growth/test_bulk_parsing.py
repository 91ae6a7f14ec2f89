"""Many files at once: what their parses share, and what they must not."""

import asyncio
import contextlib
import os
import socket
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.processes.building import files, plain_dag
from tradewind.config.settings import Settings
from tradewind.scheduler import folder_watch
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.scheduler.folder_watch import FolderWatch
from tradewind.scheduler.parents import Parents
from tradewind.scheduler.stack_files import StackFiles
from tradewind.worker.link import Link


def test_each_file_that_crashes_among_many_is_given_its_own_line(home):
    crashes = {f"d{number}.py": 3 + number for number in (2, 3, 7)}
    for number in range(12):
        crash = "\n" * number + "import ctypes; ctypes.string_at(0)" if f"d{number}.py" in crashes else ""
        home.write(f"d{number}.py", plain_dag(f"d{number}", crash))

    assert len(home.rows("dags", "list")) == 9

    places = {name: file.error.splitlines()[:-1] for name, file in files(home).items() if file.error}
    assert places == {
        name: [f'  File "{home.dags}/{name}", line {line}, in <module>'] for name, line in crashes.items()
    }
    assert list(home.root.glob("run/*.stack")) == []


def test_the_first_runs_do_not_wait_out_the_time_of_a_batch(home, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", str(home.root))
    monkeypatch.setattr(folder_watch, "_FIRST_BATCH_SECONDS", 3600)
    monkeypatch.setattr(folder_watch, "SLOW_PARSE_SECONDS", 3600)
    settings, commits = Settings(os.environ), []
    settings.home.create()
    for name in "abc":
        home.write(f"{name}.py", plain_dag(name))

    async def watch_until_current():
        with contextlib.closing(Parents(settings)) as parents:
            watch = FolderWatch(DagFolder(settings, home.store), parents, lambda: commits.append(set(files(home))))
            running = asyncio.create_task(watch.run())
            await asyncio.wait_for(watch.is_current.wait(), 30)
            running.cancel()

    asyncio.run(watch_until_current())
    assert commits == [{"a.py", "b.py", "c.py"}]


def lent(stack_files, *, is_answered=True):
    with stack_files.lend(lambda: is_answered) as file:
        assert os.path.exists(file.name)
        return file.name


def test_one_stack_file_serves_all_the_files_that_wait(tmp_path):
    stack_files = StackFiles(tmp_path)

    with stack_files.keeping():
        names = {lent(stack_files) for _ in range(10)}

    assert (len(names), os.listdir(tmp_path)) == (1, [])


@pytest.mark.parametrize("spoil", [os.unlink, lambda name: Path(name).write_text("Timeout")])
def test_a_stack_file_that_was_removed_or_written_to_does_not_serve_again(tmp_path, spoil):
    stack_files = StackFiles(tmp_path)

    with stack_files.keeping():
        spoil(first := lent(stack_files))
        assert lent(stack_files) != first


def test_a_worker_that_was_given_up_finds_no_stack_file(tmp_path):
    stack_files = StackFiles(tmp_path)

    with stack_files.keeping():
        assert not os.path.exists(lent(stack_files, is_answered=False))


def test_parses_that_are_cancelled_leave_no_stack_file(home, monkeypatch):
    monkeypatch.setenv("TRADEWIND_HOME", str(home.root))
    monkeypatch.setenv("TRADEWIND__SCHEDULER__PARSING_PROCESSES", "1")
    settings = Settings(os.environ)
    settings.home.create()
    folder, paths = DagFolder(settings, home.store), [home.write(f"{name}.py", plain_dag(name)) for name in "abc"]

    async def cancel_after_the_first():
        with contextlib.closing(Parents(settings)) as parents:
            first, *others = (asyncio.create_task(folder.parse(str(path), parents)) for path in paths)
            await first
            assert len(list(settings.home.run.glob("*.stack"))) == 1
            for each in others:
                each.cancel()
            await asyncio.wait(others)

    asyncio.run(cancel_after_the_first())
    assert list(settings.home.run.glob("*.stack")) == []


@pytest.mark.parametrize("in_bulk", [False, True])
def test_a_child_is_forked_ahead_and_rehearses_only_if_no_jobs_queue(home, monkeypatch, in_bulk):
    settings, (requests, parents_end), reports = Settings(home.env), socket.socketpair(), os.pipe()
    process = SimpleNamespace(pid=os.getpid(), requests=requests, reports=reports[0], end=lambda: None)
    monkeypatch.setattr("tradewind.scheduler.parents.ParentProcess", lambda _: process)

    def next_child_would_rehearse():
        with socket.socket(fileno=socket.recv_fds(parents_end, 100, 1)[1][0]) as connected:
            return not Link(connected, settings.home).has_job_begun()

    async def take():
        parents = Parents(settings)
        parents.take(in_bulk=in_bulk)
        await asyncio.sleep(0)
        rehearsing = [next_child_would_rehearse(), next_child_would_rehearse()]
        parents.close()
        return rehearsing

    with requests, parents_end, open(reports[0]), open(reports[1], "w"):
        parents_end.settimeout(10)
        assert asyncio.run(take()) == [False, not in_bulk]
