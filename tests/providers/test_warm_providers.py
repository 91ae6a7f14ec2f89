from tests.processes.building import write_dag

HELD = """
task(lambda dag: note(dag.dag_id, *held), task_id="a")()
"""


def test_a_parent_holds_providers_and_pandas_only_for_files_that_use_them(site):
    wanted = ["airflow.providers.http.operators.http", "airflow.providers.sqlite.hooks.sqlite", "pandas"]
    top = f"""held = [name in sys.modules for name in {wanted}]
import pandas
from airflow.operators.http_operator import SimpleHttpOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
held.append(SimpleHttpOperator(task_id="unused", endpoint="/").deferrable)"""
    write_dag(site, "holds", HELD, top=top)
    write_dag(
        site, "plain", HELD, top="held = [any(name.startswith('airflow.providers.http') for name in sys.modules)]"
    )
    site.set(operators__default_deferrable=True)
    site.start_scheduler()

    for dag_id, expected in {"holds": ["True"] * 4, "plain": ["False"]}.items():
        assert [run.state for run in site.finished_runs(dag_id)] == ["success"]
        assert [line.split() for line in site.lines(dag_id)] == [expected]
