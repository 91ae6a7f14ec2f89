"""Tasks that misbehave, each beside one that must not notice. See test_tasks.py for the everyday kinds."""

import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.processes.building import log_of, noted_pid, release, write_dag
from tests.support.home import is_alive, wait_until
from tradewind.worker import identities
from tradewind.worker.attempt_files import AttemptFiles

UNRULY = """
@task
def bystander():
    note("bystander", os.getpid())
    wait_for("over")
    return 7

@task
def floods():
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while True:
        os.write(1, b"flood\\n" * 20_000)
        time.sleep(0.002)

@task
def leaves_children():
    note("left", subprocess.Popen(["sleep", "999"]).pid)
    if not os.fork():
        time.sleep(999)

@task
def leaves_a_flood():
    script = "until [ -e $OUT/over ]; do sleep 0.1; done; yes | head -c 20000000; sleep 999"
    note("flooding", subprocess.Popen(["sh", "-c", script]).pid)

@task
def forks_and_both_return():
    os.waitpid(pid, 0) if (pid := os.fork()) else None
    return bool(pid)

@task
def leaves_a_loop_running():
    import asyncio, threading
    async def echo():
        await (await asyncio.create_subprocess_exec("true")).wait()
    asyncio.run(echo())
    threading.Thread(target=asyncio.new_event_loop().run_forever).start()

@task
def eats_memory():
    import resource
    if sys.platform == "linux":
        note("oom", Path("/proc/self/oom_score_adj").read_text())
    resource.setrlimit(resource.RLIMIT_DATA, (300 << 20, 300 << 20))
    hoard = [bytes(50 << 20) for _ in range(10)]

@task
def asks_for_input():
    input()

@task
def returns_a_socket():
    import socket
    return socket.socket()

@task
def returns_itself():
    nest = []
    nest.append(nest)
    return nest

@task
def returns_too_much():
    return "x" * (65 << 20)

@task
def kills_its_group():
    os.killpg(0, signal.SIGKILL)

@task
def stops_its_parent():
    os.kill(os.getppid(), signal.SIGSTOP)

@task(trigger_rule="all_done")
def interrupts_its_parent():
    os.kill(os.getppid(), signal.SIGINT)

@task
def last():
    note("over")

bystander()
stops_its_parent() >> [
    floods(), leaves_children(), forks_and_both_return(), leaves_a_loop_running(), eats_memory(), asks_for_input(),
    returns_a_socket(), returns_itself(), returns_too_much(), kills_its_group(), leaves_a_flood(),
] >> interrupts_its_parent() >> last()
"""
REASONS = {
    "floods": "The task's log passed 8 MiB",
    "eats_memory": "MemoryError",
    "asks_for_input": "EOFError",
    "returns_a_socket": "socket",
    "returns_itself": "XCom",
    "returns_too_much": "the limit is 64 MiB",
    "kills_its_group": "SIGKILL",
}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not limit a process's memory")
def test_none_harms_another_task_or_the_scheduler(home):
    home.set(logging__max_task_log_mib=8, core__killed_task_cleanup_time=0.5)
    write_dag(home, "unruly", UNRULY)
    scheduler = home.start_scheduler()
    home.finished_runs("unruly")

    instances = home.instances("unruly")
    failed = {name: each.reason for name, each in instances.items() if each.state != "success"}
    assert failed.keys() == REASONS.keys() and all(REASONS[name] in failed[name] for name in failed), failed
    assert {each.try_number for each in instances.values()} == {1}
    flood = log_of(home, "unruly", "floods")
    assert len(flood) < 5 << 20 and "Starting floods" in flood[:100] and REASONS["floods"] in flood[-200:]
    wait_until(lambda: "left behind were killed" in log_of(home, "unruly", "leaves_a_flood"))
    wait_until(lambda: not is_alive(noted_pid(home, "flooding")))
    assert is_alive(noted_pid(home, "left"))
    assert scheduler.poll() is None and "Traceback" not in scheduler.output.read_text()
    # So the system, out of memory, kills a task before the scheduler.
    assert int(home.lines("oom")[0]) > int(Path(f"/proc/{scheduler.pid}/oom_score_adj").read_text())


INTERRUPTING = """
@task
def interrupts():
    note("parents", os.getppid())
    os.kill(os.getppid(), signal.SIGINT)

@task
def can_be_interrupted():
    note("parents", os.getppid())
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        note("interrupted", "yes")

interrupts() >> interrupts() >> can_be_interrupted()
"""


@pytest.mark.parametrize("spawns", [False, True])
def test_a_parent_is_deaf_to_an_interrupt_and_its_children_are_not(home, spawns):
    home.set(core__execute_tasks_new_python_interpreter=spawns)
    write_dag(home, "interrupting", INTERRUPTING)
    home.start_scheduler()
    home.finished_runs("interrupting")
    first, *later = home.lines("parents")
    assert later == [first, first]
    assert home.lines("interrupted") == ["yes"]


CLOSING = """
@task(retries=1, execution_timeout=timedelta(hours=1))
def closes(ti):
    from airflow.utils.log.secrets_masker import mask_secret
    mask_secret("earlier-secret")
    os.closerange(3, 1000)
    note("closed", os.getpid())
    # These take the numbers of the descriptors that were closed, and stay open.
    for number in range(20):
        os.write(os.open(Path(os.environ["OUT"], f"own-{number}"), os.O_CREAT | os.O_RDWR), b"mine")
    mask_secret("later-secret")
    print("has earlier-secret and later-secret")
    wait_for("adopted")
    return ti.xcom_pull("closes")

@task(retries=1)
def execs():
    os.execlp("sh", "sh", "-c", "echo $$ >>$OUT/execs; until [ -e $OUT/adopted ]; do sleep 0.05; done")

closes(), execs()
"""


def test_a_task_that_closes_its_descriptors_is_adopted_and_keeps_its_files_to_itself(home):
    write_dag(home, "closing", CLOSING)
    first = home.start_scheduler()
    pids = noted_pid(home, "closed"), noted_pid(home, "execs")
    first.kill()
    home.start_scheduler()
    # Once a later run has ended, the new leader has looked at the tasks that it found.
    write_dag(home, "later", "task(lambda: None, task_id='one')()")
    home.finished_runs("later")
    assert all(map(is_alive, pids))
    release(home, "adopted")

    wait_until(lambda: home.states("closing")["closes"] == "success")
    assert len(home.lines("closed")) == 1
    assert {path.read_bytes() for path in home.out.glob("own-*")} == {b"mine"}
    wait_until(lambda: "has *** and ***" in log_of(home, "closing", "closes"))


def test_a_claim_without_its_lock_is_alive_only_while_its_own_process_is(tmp_path):
    files = AttemptFiles(tmp_path)
    files.offer("a")
    files.claim("a").set_deadline(100)
    claim = (tmp_path / "a").read_bytes()
    # One's own lock does not show.
    assert files.status("a") == (os.getpid(), pytest.approx(time.time() + 100, abs=60), True)

    # As if the number had since been given to another. The system dates a start to a hundredth of a second.
    wait_until(lambda: identities.now() > struct.unpack_from("<d", claim, 24)[0] + 0.02)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (tmp_path / "a").write_bytes(struct.pack("<q", stranger.pid) + claim[8:])
        assert not files.status("a").is_alive
    # As if it were of another boot or container.
    (tmp_path / "a").write_bytes(claim[:-8] + struct.pack("<q", identities.REALM + 1))
    assert not files.status("a").is_alive


def test_a_claim_of_version_0_2_is_judged_by_its_lock(tmp_path):
    (tmp_path / "a").write_bytes(struct.pack("<qd", os.getpid(), 1234.5))
    hold = "import fcntl, sys; fcntl.lockf(file := open(sys.argv[1], 'r+'), fcntl.LOCK_EX); print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", hold, tmp_path / "a"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        assert AttemptFiles(tmp_path).status("a") == (os.getpid(), 1234.5, True)
        holder.communicate(b"\n")
    assert AttemptFiles(tmp_path).status("a") == (os.getpid(), 1234.5, False)


# Root is exempt from the limit on processes, so the refusal is played.
REFUSING_FORK = """
import errno, os
fork = os.fork
def refusing_fork():
    if not os.path.exists(os.environ["OUT"] + "/room") and os.path.exists(os.environ["OUT"] + "/full"):
        raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))
    return fork()
os.fork = refusing_fork
"""


@pytest.mark.skipif(sys.platform == "darwin", reason="tasks are not forked there")
def test_tasks_wait_while_one_has_used_up_the_processes(home):
    (home.out / "sitecustomize.py").write_text(REFUSING_FORK)
    home.env["PYTHONPATH"] = str(home.out)
    body = "task(lambda: note('full'), task_id='a')() >> [task(lambda: None, task_id=name)() for name in 'bc']"
    write_dag(home, "crowded", body)
    scheduler = home.start_scheduler()
    wait_until(lambda: "ulimit -u" in scheduler.output.read_text())
    release(home, "room")

    home.finished_runs("crowded")
    assert {(each.state, each.try_number) for each in home.instances("crowded").values()} == {("success", 1)}
    assert "Traceback" not in scheduler.output.read_text()
