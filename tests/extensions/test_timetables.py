"""Custom timetables in the scheduler and in commands."""

from datetime import UTC, datetime

import pytest

from tests.support.home import error_of, wait_until

DAYS = """
    import os, time, pendulum
    from airflow import DAG, Dataset
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
    from airflow.timetables.datasets import DatasetOrTimeSchedule

    class Days(Timetable):
        def __init__(self, fault=None):
            self.fault = fault

        def infer_manual_data_interval(self, *, run_after):
            return DataInterval(run_after.start_of("day"), run_after.start_of("day").add(days=1))

        def next_dagrun_info(self, *, last_automated_data_interval, restriction):
            with open(os.environ["OUT"] + f"/asked-{self.fault}", "a") as file:
                print(os.getpid(), file=file)
            last = last_automated_data_interval
            if self.fault == "raises":
                raise OSError("no calendar")
            if self.fault == "hangs":
                time.sleep(600)
            start = last.end if last and self.fault != "stuck" else restriction.earliest
            return None if start > restriction.latest else DagRunInfo.interval(start, start.add(days=1))

        def generate_run_id(self, *, run_type, logical_date, **extra):
            return f"{run_type.value} {logical_date:%b %d}"

    def make(dag_id, schedule):
        dates = {"start_date": pendulum.datetime(2024, 1, 1), "end_date": pendulum.datetime(2024, 2, 9)}
        with DAG(dag_id, schedule=schedule, **dates) as dag:
            EmptyOperator(task_id="nothing")
        return dag
"""


@pytest.fixture(autouse=True)
def settings(home):
    home.set(core__airflow_version=2, core__dags_are_paused_at_creation=False)


def day(number):
    return datetime(2024, 1, number, tzinfo=UTC)


def fault_of(home, dag_id):
    with home.store.read() as transaction:
        record = transaction.dags.record(dag_id)
    return record and record.timetable_fault


def test_a_faulty_timetable_holds_up_only_its_dag_until_it_is_mended(home):
    home.set(core__dagbag_import_timeout=3)
    home.write("good.py", DAYS + "    make('good', DatasetOrTimeSchedule(timetable=Days(), datasets=[Dataset('x')]))")
    home.write("bad.py", DAYS + "    for name in ('raises', 'hangs', 'stuck'): make(name, Days(name))")
    home.start_scheduler()
    runs = home.finished_runs("good", 40)
    assert (len(runs), runs[0].run_id, runs[-1].run_id) == (40, "scheduled Jan 01", "scheduled Feb 09")
    # One process for the whole catch-up, and one to hear that there is no more.
    assert len(set(home.lines("asked-None"))) <= 2
    assert "OSError: no calendar" in wait_until(lambda: fault_of(home, "raises"))
    assert "does not advance" in wait_until(lambda: fault_of(home, "stuck"))
    assert "no answer in 3 s" in wait_until(lambda: fault_of(home, "hangs"))
    assert len(home.runs("stuck")) == 1
    assert "no calendar" in error_of(home.run("dags", "next-execution", "raises", exits=1))
    home.write("bad.py", DAYS + "    make('raises', Days())")
    home.finished_runs("raises", 40)
    assert fault_of(home, "raises") is None


def test_commands_and_tasks_ask_the_timetable(home):
    caller = """
    make("days", Days())
    with DAG("caller", schedule=None):
        TriggerDagRunOperator(task_id="call", trigger_dag_id="days", logical_date="2024-01-20T05:00:00+00:00")
    """
    home.write("days.py", DAYS + caller)
    assert home.run("dags", "next-execution", "days", "-n", 2).stdout.split() == [
        day(1).isoformat(),
        day(2).isoformat(),
    ]
    home.run("dags", "backfill", "days", "-s", "2024-01-03", "-e", "2024-01-04", "-B")
    home.run("dags", "test", "days", "2024-01-10T05:00:00")
    home.run("dags", "test", "caller")
    assert [(run.run_id, run.interval_start) for run in home.runs("days")] == [
        ("backfill Jan 03", day(3)),
        ("backfill Jan 04", day(4)),
        ("manual__2024-01-10T05:00:00+00:00", day(10)),
        ("manual__2024-01-20T05:00:00+00:00", day(20)),
    ]
