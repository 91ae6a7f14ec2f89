"""The instants at which a task could slip past its guard."""

import signal
import socket
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from tests.celery.writing import let_go, reaches, started, write
from tests.support.home import is_alive, wait_until
from tradewind.config.settings import Settings
from tradewind.model.changes import StartAttempt
from tradewind.scheduler.local_executor import LocalExecutor
from tradewind.scheduler.remote.dispatcher import Dispatcher
from tradewind.scheduler.remote.guard_duty import GuardDuty
from tradewind.worker import permits
from tradewind.worker.attempt_files import AttemptFiles

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux kills tasks with their guard")


@pytest.fixture
def settings(tmp_path):
    settings = Settings({"TRADEWIND_HOME": str(tmp_path)})
    settings.home.create()
    return settings


@linux_only
def test_a_group_that_the_guard_never_saw_dies_with_it(shared):
    before = """
        from airflow.hooks.subprocess import SubprocessHook

        def spawn(ti):
            work(ti)
            shell = ["sh", "-c", "echo $$ >> $OUT/groups; exec sleep 600"]
            subprocess.Popen(shell, start_new_session=True), subprocess.Popen(shell, preexec_fn=os.setsid)
            SubprocessHook().run_command(shell)
    """
    worker = shared.start_worker("-q", "unseen")
    write(shared, "unseen", "task(spawn, queue='unseen')", before, held=True)
    started(shared, "unseen")
    [guard] = [each for each in worker.processes() if "tradewind.worker.guard" in each.cmdline()]
    guard.send_signal(signal.SIGSTOP)
    worker.process.kill()
    let_go(shared, "unseen")
    wait_until(lambda: len(shared.lines("groups")) == 3)
    guard.kill()
    wait_until(lambda: not any(is_alive(int(pid)) for pid in shared.lines("groups")), "the shells to die")


def test_a_daemon_that_a_task_starts_outlives_it_and_the_guard(shared):
    before = "def spawn(): note('start 1', subprocess.Popen(['sleep', '600'], start_new_session=True).pid)"
    worker = shared.start_worker("-q", "daemon")
    write(shared, "daemon", "task(spawn, queue='daemon')", before)
    pid = started(shared, "daemon")
    reaches(shared, "daemon", "success")
    worker.process.terminate()
    wait_until(lambda: {each.pid for each in worker.processes()} <= {pid})
    assert is_alive(pid)


def test_no_task_starts_under_a_guard_that_is_still_starting(settings):
    program = """if True:
        import os
        from tradewind.config.settings import Settings
        from tradewind.worker import permits
        home = Settings(os.environ).home
        permits.Permits(home).grant("attempt", permits.now() - 1000 * permits.STARTS_UNTIL + 0.3, 1000)
        print(permits.enlist(home, "attempt"))
    """
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as inbox:
        inbox.bind(str(permits.guard_address(settings.home)))
        env = {"TRADEWIND_HOME": str(settings.home.root)}
        assert subprocess.check_output([sys.executable, "-c", program], env=env, process_group=0) == b"False\n"


def test_an_attempt_that_a_keeper_revokes_in_the_middle_of_a_step_never_starts(settings, monkeypatch):
    monkeypatch.setattr(GuardDuty, "ensure", Mock())
    dispatcher = Dispatcher(LocalExecutor(settings, Mock(), Mock()), is_shared=True)
    files = AttemptFiles(settings.home.attempts)
    dispatcher.assign(SimpleNamespace(head=Mock(), assignments=Mock()), [StartAttempt("attempt", None, None, "a.py")])
    [found] = permits.Permits(settings.home).of_this_machine()
    assert files.revoke(found)
    dispatcher.offer("attempt")
    assert files.claim("attempt") is None
