"""A user's own pytest suite, beside a real installation."""

import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

SUITE = """
    import sys, time
    from datetime import datetime, timedelta
    from unittest import mock

    import pytest
    from airflow import DAG
    from airflow.decorators import task
    from airflow.hooks.base import BaseHook
    from airflow.models import Variable
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.python import PythonSensor
    from airflow.utils.dag_cycle_tester import check_cycle, test_cycle

    def test_secrets_are_read_and_never_written():
        assert BaseHook.get_connection("db").password == "swordfish"
        assert Variable.get("colour") == "teal"
        Variable.set("colour", "red")
        assert Variable.get("colour") == "red"

    @pytest.mark.parametrize("number", [1, 2])
    def test_mocks_reach_a_local_dag_and_a_date_can_be_run_again(number):
        done, poke = mock.Mock(), mock.Mock(side_effect=[False, True])
        with DAG("local", schedule="@daily", start_date=datetime(2024, 1, 1), on_success_callback=done) as dag:
            sensor = PythonSensor(task_id="wait", python_callable=lambda: poke(), mode="reschedule", poke_interval=0.01)
            sensor >> task(lambda: number, task_id="answer", pool="unmade", depends_on_past=True)()
        check_cycle(dag)
        run = dag.test(datetime(2099, 1, 1))
        assert (run.state, poke.call_count, done.call_count) == ("success", 2, 1)
        assert run.get_task_instance("answer").xcom_pull("answer") == number

    def test_an_interruption_ends_the_test_and_a_timeout_the_task():
        with DAG("cut", schedule=None) as dag:
            task(lambda: work(), task_id="t", execution_timeout=timedelta(seconds=0.5))()
        work = mock.Mock(side_effect=KeyboardInterrupt)
        with pytest.raises(KeyboardInterrupt):
            dag.test()
        work = lambda: time.sleep(600)
        assert dag.test().state == "failed"

    @pytest.mark.parametrize("waits", [False, True])
    def test_another_dag_is_run_only_if_it_is_waited_for(waits, tmp_path):
        with DAG("caller", schedule=None) as dag:
            TriggerDagRunOperator(
                task_id="t", trigger_dag_id="other", conf={"path": str(tmp_path / "ran")},
                wait_for_completion=waits, poke_interval=0.01,
            )
        assert (dag.test().state, (tmp_path / "ran").exists()) == ("success", waits)
"""
OTHER = """
    from pathlib import Path
    from tradewind import DAG, task

    with DAG("other") as dag:
        task(lambda dag_run: Path(dag_run.conf["path"]).touch(), task_id="t")()

    if __name__ == "__main__":
        dag.cli()
"""


def python(home, *words):
    done = subprocess.run([sys.executable, *words], env=home.env, cwd=home.out, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def dump(home):
    with closing(sqlite3.connect(home.state / "tradewind.db")) as database:
        return list(database.iterdump())


def test_a_suite_passes_and_leaves_the_installation_as_it_was(home):
    home.write("other.py", OTHER)
    home.run("variables", "set", "colour", "teal")
    home.run("connections", "add", "db", "--conn-uri", "sqlite://me:swordfish@localhost")
    (home.out / "test_dags.py").write_text(textwrap.dedent(SUITE))
    before = dump(home)
    code, output = python(home, "-m", "pytest", "-q", "test_dags.py")
    assert (code, "6 passed" in output) == (0, True), output
    assert dump(home) == before


def test_a_native_file_runs_itself(home):
    path = home.write("other.py", OTHER)
    assert python(home, path, "dags", "test", "-c", '{"path": "ran"}')[0] == 0
    assert (home.out / "ran").exists()
    code, output = python(home, path, "dags", "test")
    assert (code, "KeyError: 'path'" in output) == (1, True)
    assert [each.name for each in home.root.iterdir()] == ["dags"]
