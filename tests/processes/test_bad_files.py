import signal

import pytest

from tests.processes.building import files, plain_dag, present, wait_for_dags, write_dag
from tests.support.home import wait_until

_TASKS = "from airflow.operators.empty import EmptyOperator as E\n"
# Each follows the two lines of a plain DAG. Name: the code, the line that is blamed, the cause.
BAD = {
    "raises": ("1 / 0", 3, "ZeroDivisionError"),
    "interrupts": ("raise KeyboardInterrupt", 3, "KeyboardInterrupt"),
    "syntax": ("def f(:", 3, "SyntaxError"),
    "exits": ("import sys; sys.exit(0)", 3, "exits while it is loaded"),
    "exits_at_once": ("import os; os._exit(0)", 3, "exits while it is loaded"),
    "segfaults": ("import ctypes; ctypes.string_at(0)", 3, "SIGSEGV"),
    "aborts": ("import os; os.abort()", 3, "SIGABRT"),
    "forks": ("import os; os.fork()", 3, "forks"),
    "recurses": ("def f(): f()\nf()", 3, "RecursionError"),
    "reads_stdin": ("input()", 3, "EOFError"),
    "hangs": ("import time; time.sleep(999)", 3, "dagbag_import_timeout"),
    "swallows": (
        "import time\nwhile True:\n  try: time.sleep(999)\n  except BaseException: pass",
        5,
        "dagbag_import_timeout",
    ),
    "hangs_in_c": ("import stuck", 3, "dagbag_import_timeout"),
    "cycle": (_TASKS + "a, b = E(task_id='a', dag=dag), E(task_id='b', dag=dag)\na >> b >> a", 2, "cycle"),
    "task_twice": (_TASKS + "E(task_id='a', dag=dag)\nE(task_id='a', dag=dag)", 5, "'a'"),
    "cron": ("import datetime\ndag = DAG('c', schedule='61 * * * *', start_date=datetime.datetime.min)", 4, "61 * *"),
}
# Holds the interpreter's lock, and takes no notice of signals.
STUCK_IN_C = """\
import ctypes
libc, mutex = ctypes.PyDLL(None), ctypes.create_string_buffer(128)
libc.pthread_mutex_lock(mutex); libc.pthread_mutex_lock(mutex)
"""


@pytest.mark.parametrize("scheduling", [False, True], ids=["alone", "with a scheduler"])
def test_each_bad_file_is_reported_and_comes_back_when_mended(home, scheduling):
    home.set(core__dagbag_import_timeout=2)
    for name, (code, _, _) in BAD.items():
        home.write(f"{name}.py", plain_dag(name, code))
    home.write("stuck.py", STUCK_IN_C)
    home.write("good.py", plain_dag("good"))
    home.write("good_copy.py", plain_dag("good"))
    if scheduling:
        scheduler = home.start_scheduler()
        wait_until(lambda: len(files(home)) == len(BAD) + 2)

    errors = {row["filepath"]: row["error"] for row in home.rows("dags", "list-import-errors", exits=1)}

    for name, (_, line, cause) in BAD.items():
        error = errors.pop(f"{home.dags}/{name}.py")
        assert f'{name}.py", line {line}' in error and cause in error, error
    [(loser, error)] = errors.items()
    assert "line 2" in error and present(home)["good"].fileloc in error and loser != present(home)["good"].fileloc
    assert set(present(home)) == {"good"}

    for name in BAD.keys() - {"hangs_in_c"}:
        home.write(f"{name}.py", plain_dag(name))
    home.write("stuck.py", "")
    (home.dags / "good.py").unlink()
    if scheduling:
        wait_for_dags(home, "good", *BAD)
        scheduler.send_signal(signal.SIGTERM)
        assert scheduler.wait() == 0
    assert home.rows("dags", "list-import-errors") == []
    assert set(present(home)) == {"good", *BAD}
    wait_until(lambda: not home.processes(), "the workers to exit")


def test_a_run_waits_while_its_file_is_broken_and_history_is_kept(home):
    path = write_dag(
        home,
        "daily",
        """
        @task
        def first():
            note("ran", "first")
            wait_for("go")
        first() >> task(lambda: note("ran", "second"), task_id="second")()
        """,
    )
    source = path.read_text()
    home.start_scheduler()
    wait_until(lambda: home.lines("ran"))
    home.write("daily.py", source + "\n1 / 0")
    wait_for_dags(home)
    (home.out / "go").touch()
    wait_until(lambda: home.states("daily")["first"] == "success")

    home.write("renamed.py", source)

    assert [run.state for run in home.finished_runs("daily")] == ["success"]
    assert home.lines("ran") == ["first", "second"]
