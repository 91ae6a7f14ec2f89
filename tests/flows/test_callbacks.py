"""Callbacks and triggers in real processes."""

import json
import signal

from tests.support.home import wait_until
from tradewind.model.calls import PullXComs

HEADER = """
    import asyncio, os, signal, time
    from datetime import datetime, timedelta
    from pathlib import Path
    from airflow import DAG
    from airflow.decorators import task
    from airflow.models import BaseOperator, Variable
    from airflow.triggers.base import BaseTrigger, TriggerEvent

    OUT = Path(os.environ["OUT"])
    ONCE = {"schedule_interval": "@once", "start_date": datetime(2024, 1, 1), "is_paused_upon_creation": False}

    def note(line):
        with (OUT / "notes").open("a") as file:
            file.write(f"{line}\\n")
"""
WAITS = """
    class ForFile(BaseTrigger):
        def __init__(self, name):
            self.name = name

        def serialize(self):
            return f"{__name__}.ForFile", {"name": self.name}

        async def run(self):
            note(f"{self.name} waits in {os.getpid()}")
            self.log.info("Looking for %s", self.name)
            if self.name == "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            while not (OUT / self.name).exists():
                await asyncio.sleep(0.05)
            yield TriggerEvent(await asyncio.to_thread(Variable.get, "greeting", "hello"))

    class Waits(BaseOperator):
        def execute(self, context):
            self.defer(trigger=ForFile(self.task_id), method_name="resume")

        def resume(self, context, event):
            note(f"{self.task_id} got {event} in try {context['ti'].try_number}")
"""


def test_a_callback_that_hangs_holds_up_nothing(home):
    home.set(core__parallelism=1)
    home.write(
        "slow.py",
        HEADER
        + """
    def hangs(context):
        note("hanging")
        time.sleep(600)

    with DAG("slow", on_success_callback=hangs, **ONCE):
        task(lambda: None, task_id="a", on_success_callback=hangs)() >> task(lambda: None, task_id="b")()
    """,
    )
    home.start_scheduler()
    assert home.finished_runs("slow")[0].state == "success"
    wait_until(lambda: home.lines("notes") == ["hanging"] * 2)


def test_a_command_that_leads_stays_to_answer_the_callbacks_of_a_killed_task_and_its_run(home):
    home.write(
        "killed.py",
        HEADER
        + """
    def tell(context):
        time.sleep(0.3)
        note(f"{context.get('reason') or context['exception']} {Variable.get('channel', 'to ops')}")

    with DAG("killed", on_failure_callback=tell, **ONCE):
        task(lambda: os.kill(os.getpid(), signal.SIGKILL), task_id="a", on_failure_callback=tell)()
    """,
    )
    home.run("dags", "test", "killed", "2024-01-01", exits=1)
    of_task, of_run = sorted(home.lines("notes"))
    assert (of_task.startswith("The task's process was killed by signal SIGKILL"), of_run) == (
        True,
        "task_failure to ops",
    )
    home.run("dags", "test", "killed", "2024-01-02", exits=1)
    assert len(home.lines("notes")) == 4


def test_a_missed_sla_calls_back_with_airflows_arguments(home):
    home.write(
        "late.py",
        HEADER
        + """
    def missed(dag, task_list, blocking_task_list, slas, blocking_tis):
        note(f"{dag.dag_id} {[sla.task_id for sla in slas]}")
        (OUT / "told").touch()

    ONE_DAY = ONCE | {"schedule_interval": "@daily", "end_date": datetime(2024, 1, 1)}
    with DAG("late", sla_miss_callback=missed, **ONE_DAY):
        @task(sla=timedelta(hours=1))
        def slow():
            while not (OUT / "told").exists():
                time.sleep(0.05)

        slow()
    """,
    )
    home.start_scheduler()
    home.finished_runs("late")
    assert home.lines("notes") == ["late ['slow']"]


def test_deferred_tasks_share_one_process_and_outlive_the_scheduler(home):
    home.write(
        "waits.py",
        HEADER + WAITS + '\n    with DAG("waits", **ONCE):\n        Waits(task_id="a"), Waits(task_id="b")\n',
    )
    scheduler = home.start_scheduler()
    wait_until(lambda: len(home.lines("notes")) == 2)
    assert len({line.split()[-1] for line in home.lines("notes")}) == 1
    scheduler.send_signal(signal.SIGKILL)
    wait_until(lambda: not home.processes(), "every process to end")
    assert home.states("waits") == {"a": "deferred", "b": "deferred"}
    (home.out / "a").touch(), (home.out / "b").touch()
    home.start_scheduler()
    [run] = home.finished_runs("waits")
    assert sorted(line for line in home.lines("notes") if "got" in line) == [
        "a got hello in try 1",
        "b got hello in try 1",
    ]
    assert "Looking for a" in home.log("waits", run.run_id, "a")
    assert "Looking for b" not in home.log("waits", run.run_id, "a")


def test_a_trigger_that_kills_its_process_fails_only_its_own_task(home):
    for name in ("crash", "sound"):
        home.write(
            f"{name}.py", HEADER + WAITS + f'\n    with DAG("{name}", **ONCE):\n        Waits(task_id="{name}")\n'
        )
    home.start_scheduler()
    [crashed] = home.finished_runs("crash")
    assert (crashed.state, "SIGKILL" in home.log("crash", crashed.run_id, "crash")) == ("failed", True)
    (home.out / "sound").touch()
    assert home.finished_runs("sound")[0].state == "success"


PUSHES = """
    def pushes(context):
        time.sleep(0.3)
        context["ti"].xcom_push("state", f"{context['ti'].state} {context['ti'].try_number}")

    def pushes_unseen(context):
        getattr(context["ti"], "xcom_" + "push")("state", "called back")
        note("pushed")
"""


def xcoms(home, dag_id):
    with home.store.read() as transaction:
        found = transaction.xcoms.pull(PullXComs(dag_id, home.runs(dag_id)[0].run_id, "state"))
    return {each.task_id: json.loads(each.json) for each in found}


def test_the_next_task_sees_what_a_callback_pushed(home):
    body = """
    with DAG("d", **ONCE):
        @task(on_retry_callback=pushes, on_failure_callback=pushes, retries=1, retry_delay=0)
        def fails(ti):
            note(f"at first {ti.xcom_pull('fails', key='state')}")
            raise OSError

        @task(trigger_rule="all_done")
        def reads(ti):
            note(list(ti.xcom_pull(["works", "fails", "slow"], key="state")))

        works = task(lambda: None, task_id="works", on_success_callback=[pushes])
        limit = timedelta(seconds=0.1)
        slow = task(lambda: time.sleep(60), task_id="slow", on_failure_callback=pushes, execution_timeout=limit)
        [works(), fails(), slow()] >> reads()
    """
    home.write("d.py", HEADER + PUSHES + body)
    home.start_scheduler()
    home.finished_runs("d")
    assert home.lines("notes") == ["at first None", "at first None", "['success 1', 'failed 2', 'failed 1']"]


def test_a_push_after_the_report_is_stored(home):
    body = """
    with DAG("d", on_failure_callback=pushes, **ONCE):
        unseen = task(lambda ti: ti.xcom_push("state", "ran"), task_id="unseen", on_success_callback=pushes_unseen)
        killed = task(lambda: os._exit(1), task_id="killed", on_failure_callback=pushes)
        last = task(lambda: 1 / 0, task_id="last", trigger_rule="all_done")
        [unseen(), killed()] >> last()
    """
    home.write("d.py", HEADER + PUSHES + body)
    home.start_scheduler()
    home.finished_runs("d")
    wait_until(lambda: xcoms(home, "d") == {"unseen": "called back", "killed": "failed 1", "last": "failed 1"})


def test_a_push_after_the_report_does_not_land_on_the_next_try(home):
    body = """
    def waits(context):
        while not (OUT / "go").exists():
            time.sleep(0.05)
        pushes_unseen(context)

    with DAG("d", **ONCE):
        task(lambda ti: 1 / (ti.try_number - 1), task_id="a", on_retry_callback=waits, retries=1, retry_delay=0)()
    """
    home.write("d.py", HEADER + PUSHES + body)
    home.start_scheduler()
    [run] = home.finished_runs("d")
    (home.out / "go").touch()
    wait_until(lambda: home.lines("notes") == ["pushed"])
    assert xcoms(home, "d") == {} and "'state' is not stored" in home.log("d", run.run_id, "a")


def test_a_term_during_a_callback_that_runs_first_leaves_the_task_its_result(home):
    body = """
    def stopped(context):
        context["ti"].xcom_push("state", "pushed")
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)

    with DAG("d", **ONCE):
        task(lambda: None, task_id="a", on_success_callback=stopped)()
    """
    home.write("d.py", HEADER + body)
    home.start_scheduler()
    assert home.finished_runs("d")[0].state == "success" and xcoms(home, "d") == {"a": "pushed"}
