"""Prose about {{ ds }} is no use of it."""
from datetime import timedelta

import pendulum
from airflow import DAG
from airflow.decorators import dag, task
from airflow.operators.bash import BashOperator
from airflow.operators.python import PythonOperator, get_current_context

from common.defaults import report

KST = pendulum.timezone("Asia/Seoul")
START = pendulum.datetime(2024, 1, 1, tz=KST)
COMMAND = "load {{ ds }}"  # expect: ds-not-local-day
ONLY_IN_UTC = "load {{ ds }}"


def by_name(ds, **_):
    print(ds)  # expect: ds-not-local-day


def by_key(**kwargs):
    print(kwargs.get("ds"))  # expect: ds-not-local-day
    date = kwargs["execution_date"]
    print(date.strftime("%Y%m%d"))  # expect: ds-not-local-day
    print(f"{date:%Y-%m-%d}")  # expect: ds-not-local-day
    print((date - timedelta(days=1)).date())  # expect: ds-not-local-day
    print(kwargs["dag_run"].logical_date.day)  # expect: ds-not-local-day


def careful(logical_date, data_interval_end):
    logical_date = logical_date.in_timezone(KST)
    print(logical_date.date(), data_interval_end.astimezone(KST).day, data_interval_end.isoformat())
    print((data_interval_end + timedelta(hours=9)).strftime("%Y-%m-%d"), data_interval_end.strftime("%Y-%m-%dT%H:%M"))
    mean_of({"ds": 1})


def mean_of(ds):
    return ds["ds"]


with DAG("seoul", schedule_interval="0 1 * * *", start_date=START, catchup=False, doc_md="{{ ds }}",
         template_searchpath=[f"{__file__.rpartition('/')[0]}/sql"]):
    table = "sales"
    BashOperator(task_id="constant", bash_command=COMMAND)
    BashOperator(task_id="f", bash_command=f"load {table} {{{{ ds_nodash }}}}")  # expect: ds-not-local-day
    BashOperator(task_id="format", bash_command="load {} {{{{ ds }}}}".format(table))  # expect: ds-not-local-day
    BashOperator(task_id="macro", bash_command="{{ macros.ds_add(ds, -1) }}")  # expect: ds-not-local-day
    BashOperator(task_id="method", bash_command="{{ execution_date.strftime('%Y%m%d') }}")  # expect: ds-not-local-day
    BashOperator(task_id="lines", bash_command="""
        echo start
        echo {{ next_ds }}  # expect: ds-not-local-day
    """)
    BashOperator(task_id="script", bash_command="export.sh")
    PythonOperator(task_id="query", python_callable=print, templates_dict={"q": "load.sql"}, templates_exts=[".sql"])
    PythonOperator(task_id="by_name", python_callable=by_name)
    PythonOperator(task_id="by_key", python_callable=by_key)
    PythonOperator(task_id="imported", python_callable=report)
    PythonOperator(task_id="careful", python_callable=careful)
    BashOperator(task_id="converted", bash_command="{{ logical_date.in_timezone('Asia/Seoul') | ds }} {{ local_ds }}")
    BashOperator(task_id="made_up_for", bash_command="{{ macros.ds_add(ds, 1) }} {{ params.ds }} {{ ts }}")
    BashOperator(task_id="set", bash_command="{% set ds = local_ds %}{{ ds }}")
    BashOperator(task_id="meant", bash_command="{{ ds }}")  # tradewind: ignore[ds-not-local-day]
    # tradewind: ignore[large-catchup, ds-not-local-day]
    BashOperator(
        task_id="meant_too",
        bash_command="{{ ds }}",
    )

utc = DAG("utc", schedule_interval="0 1 * * *", start_date=pendulum.datetime(2024, 1, 1), catchup=False)
BashOperator(task_id="t", bash_command=ONLY_IN_UTC, dag=utc)

noon = DAG("noon_in_seoul", schedule_interval="0 12 * * *", start_date=START, catchup=False)
BashOperator(task_id="t", bash_command="{{ ds }}", dag=noon)

evening = DAG("evening", schedule_interval="0 22 * * *", catchup=False,
              start_date=pendulum.datetime(2024, 1, 1, tz="America/New_York"))
BashOperator(task_id="t", bash_command="{{ ds }}", dag=evening)  # expect: ds-not-local-day


@dag(schedule="@daily", start_date=START, catchup=False)
def flow():
    @task
    def filled(ds=None):
        return ds  # expect: ds-not-local-day

    @task
    def passed(ds):
        return ds

    @task
    def asked():
        return get_current_context()["ds"]  # expect: ds-not-local-day

    passed(filled()) >> asked()


flow()
