import pytest

from tradewind.model.states import Dialect


@pytest.mark.parametrize(
    ("dialect", "keys"), [(Dialect.AIRFLOW_2, ["return_value"]), (Dialect.AIRFLOW_3, ["rows", "return_value"])]
)
def test_multiple_outputs_splits_a_commands_result_only_in_airflow_3(load, runtime, dialect, keys):
    source = """
        import json
        from airflow import DAG
        from airflow.decorators import task

        with DAG("d"):
            @task.bash(multiple_outputs=True, output_processor=json.loads)
            def count() -> str:
                return "echo '" + json.dumps({"rows": 3}) + "'"

            count()
    """
    assert runtime.results(load(source, fallback=dialect)) == {"count": {"rows": 3}}
    assert [xcom.key for xcom in runtime.xcoms] == keys
