"""Callbacks and triggers in real processes."""

import signal

from tests.support.home import wait_until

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
