"""Which dialect a file shows. The spellings said to be Airflow 2's are ones that Airflow 3.3.2 was seen to reject."""

import sys
from datetime import timedelta

import pytest

from tests.authoring.harness import load_all
from tradewind.authoring.dag import DAG
from tradewind.authoring.specs import describe
from tradewind.model.states import Dialect
from tradewind.schedules.timing import Timing

TWO, THREE, NATIVE = Dialect.AIRFLOW_2, Dialect.AIRFLOW_3, Dialect.NATIVE
NEUTRAL = """
from airflow import DAG
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator
dag = DAG("d", schedule=None)
"""


@pytest.mark.parametrize(
    ("rest", "shown"),
    [
        ("", None),
        ("from airflow.decorators import task", None),
        ("from airflow.providers.standard.operators.bash import BashOperator", None),
        ("from airflow.exceptions import *", None),
        ("from airflow.sdk import task", THREE),
        ("from airflow.sdk import *\nmade = DAG('d')", THREE),
        ("import airflow.sdk as sdk\nsdk.task", THREE),
        ("from airflow.sdk.exceptions import AirflowSkipException", THREE),
        ("from airflow.operators.dummy import DummyOperator", TWO),
        ("from airflow.operators import BashOperator", TWO),
        ("import airflow\nairflow.utils.dates.days_ago(1)", TWO),
        ("from airflow.utils.dates import *\ndag = DAG('d', schedule_interval=None)", TWO),
        ("from airflow.operators.dummy import DummyOperator\nfrom airflow.sdk import task", THREE),
        ("dag = DAG('d', concurrency=2)", TWO),
        ("PythonOperator(task_id='a', python_callable=print, provide_context=True, dag=dag)", TWO),
        ("BashOperator(task_id='a', bash_command='', trigger_rule='none_failed_or_skipped', dag=dag)", TWO),
        ("BashOperator(task_id='a', bash_command='', task_concurrency=1, dag=dag)", TWO),
        ("BashOperator(task_id='a', bash_command='', default_args={'task_concurrency': 1}, dag=dag)", None),
        ("PythonOperator(task_id='a', python_callable=print, default_args={'provide_context': True}, dag=dag)", None),
        ("try:\n from airflow.sdk import task\nexcept ImportError:\n from airflow.decorators import task", None),
        ("try:\n import absent\nexcept ImportError:\n from airflow.operators.dummy import DummyOperator", None),
        ("try:\n from airflow.sdk import task\nexcept Exception:\n from airflow.decorators import task", None),
        ("try:\n from airflow.operators.dummy import DummyOperator\nexcept Exception as e:\n print(e)", TWO),
        ("import airflow\nif airflow.__version__ >= '3':\n from airflow.sdk import task", None),
        ("AIRFLOW_V_3_0_PLUS = True\nif AIRFLOW_V_3_0_PLUS:\n from airflow.sdk import task", None),
        ("import contextlib\nwith contextlib.suppress(ImportError):\n from airflow.sdk import task", None),
        ("def build():\n from airflow.sdk import task\nbuild()", THREE),
        ("from airflow.sdk import task\nfrom tradewind import DAG\ndag = DAG('d')", NATIVE),
        ("from tradewind import task", None),
    ],
)
def test_what_a_file_shows(load, rest, shown):
    assert describe(load(NEUTRAL + rest)).file_dialect is shown


@pytest.mark.parametrize(("folder", "shown"), [("helpers", THREE), ("site-packages", None)])
def test_own_modules_are_evidence_and_installed_ones_are_not(load, tmp_path, monkeypatch, folder, shown):
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "dialect_helper.py").write_text("from airflow.sdk import task")
    monkeypatch.syspath_prepend(tmp_path / folder)
    dag = load(NEUTRAL + "import dialect_helper")
    del sys.modules["dialect_helper"]
    assert dag.file_dialect is shown


def test_one_file_does_not_colour_the_next(load):
    assert load("from airflow.sdk import DAG\ndag = DAG('d')").file_dialect is THREE
    assert load(NEUTRAL).file_dialect is None


def test_defaults_follow_evidence_that_comes_after_the_dag(load):
    early = "from airflow import DAG\ndag = DAG('d')\ndag.catchup\n"
    old, new = load(early), load(early + "from airflow.sdk import task")
    assert (old.schedule, old.catchup) == (timedelta(days=1), True)
    assert (new.schedule, new.catchup) == (None, False)


def test_a_decided_dialect_outranks_the_file_and_the_fallback_does_not(load):
    source = "from airflow.sdk import DAG\ndag = DAG('d', schedule='@daily')"
    assert type(load(source, dialects={"d": TWO}).timetable).__name__ == "CronDataIntervalTimetable"
    assert type(load(source, fallback=TWO).timetable).__name__ == "CronTriggerTimetable"
    assert load(NEUTRAL, fallback=THREE).dialect is THREE


def test_outside_a_collection_the_setting_decides(configure):
    assert DAG("d").dialect is TWO
    configure(core__airflow_version="3")
    assert DAG("d").dialect is THREE


def test_airflows_settings_leave_a_native_dag_alone(tmp_path, configure):
    configure(scheduler__catchup_by_default="True", scheduler__create_cron_data_intervals="True")
    source = """
        import datetime, tradewind, airflow.sdk
        ours = tradewind.dag(schedule="@daily", dag_id="ours")(lambda: None)()
        theirs = airflow.sdk.DAG("theirs", schedule="@daily", start_date=datetime.datetime(2024, 1, 1))
    """
    ours, theirs = (describe(dag).timing for dag in load_all(tmp_path / "dag_file.py", source))
    assert (ours.catchup, ours.schedule.data_intervals) == (None, None)
    assert (theirs.catchup, theirs.schedule.data_intervals) == (True, True)


def test_no_schedule_argument_is_left_to_the_dialect(load):
    timing = describe(load("from airflow import DAG\ndag = DAG('d')")).timing
    assert [Timing(timing, dialect).summary for dialect in Dialect] == ["1 day, 0:00:00", "None", "None"]


def test_a_schedule_with_no_start_date_shows_airflow_3_for_the_whole_file(tmp_path, configure):
    source = "from airflow import DAG\nfirst = DAG('first')\nsecond = DAG('second', schedule='@daily')"
    assert [describe(dag).file_dialect for dag in load_all(tmp_path / "a.py", source)] == [Dialect.AIRFLOW_3] * 2
    configure(core__airflow_version="2")
    with pytest.raises(ValueError, match="no start date"):
        describe(load_all(tmp_path / "a.py", source)[1])
