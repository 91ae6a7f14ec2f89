import os
import signal

import pytest

from tests.processes.building import log_of, noted_pid, release, write_dag
from tests.support.home import is_alive, wait_until

EVERYDAY = """
@task
def is_on_its_own():
    assert sys.stdin.read() == ""
    assert os.getpgid(0) == os.getpid()
    assert signal.getsignal(signal.SIGCHLD) is signal.SIG_DFL
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    assert signal.set_wakeup_fd(-1) == -1 and not signal.pthread_sigmask(signal.SIG_BLOCK, [])
    assert not {"sqlalchemy", "alembic", "tradewind.store"} & set(sys.modules)
    assert "rehearsal" not in os.environ.values()
    return 7

@task
def uses_processes_and_threads(seven, ti):
    import multiprocessing, threading
    from concurrent.futures import ThreadPoolExecutor
    def pull(_=None):
        assert ti.xcom_pull("is_on_its_own") == 7
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.map(abs, [-1, -2]) == [1, 2]
    forks = [multiprocessing.get_context("fork").Process(target=pull) for _ in range(3)]
    [fork.start() for fork in forks]
    list(ThreadPoolExecutor(4).map(pull, range(20)))
    [fork.join() for fork in forks]
    assert [fork.exitcode for fork in forks] == [0, 0, 0]
    threading.Thread(target=time.sleep, args=[999]).start()

@task
def writes_bad_text():
    os.write(1, b"raw \\xff\\n")
    print("lone \\udc80 and 한글")
    raise ValueError("nul \\0 and \\udc80")

@task
def leaves_work_for_the_exit():
    import atexit, ctypes
    atexit.register(note, "at-exit", "flushed")
    ctypes.CDLL(None).printf(b"from C")

@task
def calls_airflow():
    subprocess.run([sys.executable, "-c", "from airflow import DAG; assert 'tradewind' in DAG.__module__"], check=True)

uses_processes_and_threads(is_on_its_own()), writes_bad_text(), leaves_work_for_the_exit(), calls_airflow()
BashOperator(task_id="lists", bash_command="airflow dags list -o plain | grep everyday")
"""


@pytest.mark.parametrize("spawns", [False, True], ids=["forked", "spawned"])
def test_what_a_task_finds(home, spawns):
    home.set(core__execute_tasks_new_python_interpreter=spawns)
    home.env.pop("PYTHONUNBUFFERED", None)
    write_dag(home, "everyday", EVERYDAY)
    scheduler = home.start_scheduler()
    home.finished_runs("everyday")

    failed = {name: each.reason for name, each in home.instances("everyday").items() if each.state != "success"}
    assert failed == {"writes_bad_text": "ValueError: nul and \\udc80"}
    assert "raw \ufffd\nlone \\udc80 and 한글" in log_of(home, "everyday", "writes_bad_text")
    assert home.lines("at-exit") == ["flushed"]
    assert "from C" in log_of(home, "everyday", "leaves_work_for_the_exit")
    scheduler.terminate()
    wait_until(lambda: not home.processes(), "every process to exit")


def test_a_task_that_dies_fails_with_the_reason_and_is_retried(home):
    write_dag(
        home,
        "dying",
        """
        import ctypes
        ways = {
            "SIGSEGV": lambda: ctypes.string_at(0),
            "SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
            "SIGTERM": lambda: os.kill(os.getpid(), signal.SIGTERM),
            "code-3": lambda: os._exit(3),
        }
        for name in ways:
            task(lambda ti: ways[ti.task_id](), task_id=name, retries=1)()
        """,
    )
    home.start_scheduler()
    home.finished_runs("dying")

    for name, instance in home.instances("dying").items():
        cause = name.replace("-", " ")
        assert (instance.state, instance.try_number) == ("failed", 2) and cause in instance.reason
        assert cause in log_of(home, "dying", name).partition("\n")[2]
    assert 'dying.py", line' in log_of(home, "dying", "SIGSEGV")


def test_a_timeout_ends_a_task_that_ignores_it_and_all_that_it_started(home):
    home.set(core__killed_task_cleanup_time=0.5)
    write_dag(
        home,
        "late",
        """
        ESCAPE = '''(env -i OUT="$OUT" {python} -c "{code}" >/dev/null 2>&1 &); sleep 999'''.format(
            python=sys.executable,
            code="import os, signal, time; os.setsid(); signal.signal(15, signal.SIG_IGN); "
            "print(os.getpid(), file=open(os.environ['OUT'] + '/pids', 'a'), flush=True); time.sleep(999)",
        )
        @task(execution_timeout=timedelta(seconds=2))
        def deaf():
            note("pids", os.getpid())
            subprocess.Popen(ESCAPE, shell=True, start_new_session=True)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM, signal.SIGTERM])
            time.sleep(999)
        deaf()
        BashOperator(task_id="bash", bash_command=ESCAPE, execution_timeout=timedelta(seconds=2))
        """,
    )
    home.start_scheduler()
    home.finished_runs("late")

    assert [(each.state, "timeout" in each.reason) for each in home.instances("late").values()] == [
        ("failed", True)
    ] * 2
    assert [is_alive(int(pid)) for pid in home.lines("pids")] == [False] * 3


# Notes "doubled" if an earlier copy of itself is still alive, and takes KILL to end.
ONE_AT_A_TIME = """
BashOperator(task_id="long", retries=1, bash_command='''
    trap "" TERM
    for pid in $(cat $OUT/pids); do ps -o stat= -p $pid | grep -qv Z && echo $pid >> $OUT/doubled; done
    echo $$ >> $OUT/pids; echo $PPID >> $OUT/workers
    until [ -e $OUT/go ]; do sleep 0.05; done''')
"""


@pytest.mark.parametrize("event", ["cleared", "cleared with no scheduler", "killed", "killed with its scheduler"])
def test_a_task_starts_again_only_once_its_command_is_dead(home, event):
    home.set(core__killed_task_cleanup_time=1)
    write_dag(home, "single", ONE_AT_A_TIME)
    scheduler = home.start_scheduler()
    worker = noted_pid(home, "workers")
    if "scheduler" in event:
        scheduler.kill()
        scheduler.wait()
    if "cleared" in event:
        home.run("tasks", "clear", "single", "--yes")
    else:
        os.kill(worker, signal.SIGKILL)
    if "scheduler" in event:
        home.start_scheduler()
    noted_pid(home, "workers", 1)
    release(home, "go")

    assert [run.state for run in home.finished_runs("single")] == ["success"]
    assert (len(home.lines("pids")), home.lines("doubled")) == (2, [])
