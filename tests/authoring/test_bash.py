import logging
import os
import signal
import time
from contextlib import contextmanager

import psutil
import pytest

from tradewind import BashOperator, task
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import AirflowTaskTimeout

SHOW_ENV = 'echo "$DAY|${TRADEWIND_HOME:+inherited}|$AIRFLOW_CTX_TASK_ID|$TRADEWIND_ATTEMPT_ID"'


def shell(command, **arguments):
    return BashOperator(task_id="t", bash_command=command, dag=DAG("d"), **arguments).dag


@pytest.mark.parametrize(
    ("command", "arguments", "result"),
    [
        ("echo first; echo '  second  '", {}, "  second"),
        ("echo first; echo", {}, ""),
        ("echo out; echo err >&2", {}, "err"),
        ("false; false | cat; printf 42", {"output_processor": int}, 42),
        ("echo hidden", {"do_xcom_push": False}, None),
        ("printf %16800000s end", {"do_xcom_push": False}, None),
        ("echo pushed", {"xcom_push": True}, "pushed"),
        ('echo "[$(ls -A)]"', {}, "[]"),
        ("pwd", {"cwd": "/"}, "/"),
        (r"printf 'a\xffb\xe2'", {}, r"a\xffb\xe2"),
        (r"printf '\xe9'", {"output_encoding": "latin-1"}, "é"),
        (SHOW_ENV, {"env": {"DAY": "{{ ds }}"}}, "2024-03-01||t|attempt"),
        (SHOW_ENV, {"env": {"DAY": "{{ ds }}"}, "append_env": True}, "2024-03-01|inherited|t|attempt"),
    ],
)
def test_the_last_line_is_the_result(runtime, command, arguments, result):
    os.environ["TRADEWIND_ATTEMPT_ID"] = "attempt"
    assert runtime.results(shell(command, **arguments)).get("t") == result


@pytest.mark.parametrize(
    ("command", "arguments", "result", "reason"),
    [
        ("exit 1", {}, "failed", "exit code 1"),
        ("printf %16800000s end", {}, "failed", "do_xcom_push=False"),
        ("exit 99", {}, "skipped", "code 99"),
        ("exit 7", {"skip_on_exit_code": [7, 8]}, "skipped", "code 7"),
        ("exit 99", {"skip_on_exit_code": None}, "failed", "exit code 99"),
        ("kill -9 $$", {}, "failed", "signal 9"),
        ("true", {"cwd": "/absent"}, "failed", "not a folder"),
    ],
)
def test_how_a_command_ends(runtime, command, arguments, result, reason):
    outcome = runtime.execute(shell(command, **arguments), "t")
    assert outcome.result == result
    assert reason in outcome.reason


def test_a_long_script_with_a_long_line_is_logged_in_pieces(runtime, caplog):
    with caplog.at_level(logging.INFO):
        assert runtime.results(shell(f"echo {'서' * 100_000}")) == {"t": "서" * 100_000}
    assert max(len(message.encode()) for message in caplog.messages) < 66_000


def test_a_function_may_return_the_command(runtime):
    with DAG("d") as dag:
        task.bash(lambda number: f"echo {number}-{{{{ ds }}}}", task_id="t")(3)
    assert runtime.results(dag) == {"t": "3-2024-03-01"}


def test_a_timeout_ends_the_shells_children(runtime, tmp_path):
    seen = {}

    def expire(*_):
        child = seen["child"] = psutil.Process(int((tmp_path / "pid").read_text()))
        seen["ids"] = os.getpgid(child.pid) == os.getpgrp(), os.getsid(child.pid) == os.getsid(0)
        raise AirflowTaskTimeout

    @contextmanager
    def until_signalled(seconds):
        previous = signal.signal(signal.SIGUSR1, expire)
        try:
            yield
        finally:
            signal.signal(signal.SIGUSR1, previous)

    # More than a pipe holds is written first, so the signal cannot come before the output is being read.
    command = f"sleep 60 & echo $! > {tmp_path}/pid; head -c 200000 /dev/zero; kill -USR1 $PPID; wait"
    assert runtime.execute(shell(command), "t", time_limit=until_signalled).reason == "AirflowTaskTimeout"
    assert seen["ids"] == (False, True)
    deadline = time.monotonic() + 10
    while is_alive(seen["child"]):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
