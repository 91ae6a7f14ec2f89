"""Apache's common-sql, sqlite and common-io providers at work. It runs under Airflow 3 as it stands."""

import json
import os
import sys
from datetime import datetime

from airflow.providers.common.io.operators.file_transfer import FileTransferOperator
from airflow.providers.common.sql.operators.sql import (
    BranchSQLOperator,
    SQLCheckOperator,
    SQLColumnCheckOperator,
    SQLExecuteQueryOperator,
    SQLValueCheckOperator,
)
from airflow.providers.common.sql.sensors.sql import SqlSensor
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, BaseHook, ObjectStoragePath, task

OUT = os.environ["OUT"]

with DAG("sql_providers", schedule="@once", start_date=datetime(2024, 1, 1), is_paused_upon_creation=False):
    fill = SQLExecuteQueryOperator(
        task_id="fill",
        conn_id="shop",
        sql="create table sale (dag text, total int); insert into sale values ('{{ dag.dag_id }}', 7), ('b', 5);",
        split_statements=True,
    )
    select = SQLExecuteQueryOperator(
        task_id="select", conn_id="shop", sql="select * from sale where total > ?", parameters=[6]
    )

    @task
    def report(rows):
        hook = SqliteHook(sqlite_conn_id="shop")
        hook.insert_rows("sale", [("c", 0)])
        seen = {
            "rows": rows,
            "count": hook.get_first("select count(*) from sale"),
            "hook": type(BaseHook.get_hook("shop")).__name__,
        }
        with open(f"{OUT}/seen.json", "w") as file:
            json.dump(seen, file)
        with open(f"{OUT}/modules.txt", "w") as file:
            for name, module in list(sys.modules.items()):
                if name.startswith("airflow"):
                    print(vars(module).get("__file__") or "", file=file)

    branch = BranchSQLOperator(
        task_id="branch", conn_id="shop", sql="select 1", follow_task_ids_if_true=["yes"], follow_task_ids_if_false=["no"]
    )
    branch >> [EmptyOperator(task_id="yes"), EmptyOperator(task_id="no")]
    fill >> [
        select,
        SQLCheckOperator(task_id="check", conn_id="shop", sql="select count(*) from sale"),
        SQLValueCheckOperator(task_id="wrong_sum", conn_id="shop", sql="select sum(total) from sale", pass_value=13),
        SQLColumnCheckOperator(
            task_id="columns", conn_id="shop", table="sale", column_mapping={"total": {"max": {"equal_to": 7}}}
        ),
        SqlSensor(task_id="sensor", conn_id="shop", sql="select count(*) from sale"),
    ]
    report(select.output) >> FileTransferOperator(
        task_id="transfer", src=f"file://{OUT}/seen.json", dst=ObjectStoragePath(f"file://{OUT}") / "{{ dag.dag_id }}.json"
    )
