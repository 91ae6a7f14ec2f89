"""Expiry and removal of stored state, through the real command."""

from sqlalchemy import func, select

from tradewind.store.tables import asset_state_store, task_state_store

SOURCE = """
    from datetime import timedelta
    from airflow.sdk import DAG, Asset, task

    with DAG("d"):
        @task(outlets=[Asset("a")])
        def keep(task_state_store, asset_state_store):
            task_state_store.set("k", 1, retention=timedelta(0))
            assert task_state_store.get("k") is None
            task_state_store.set("k", 2)
            assert task_state_store.get("k") == 2
            asset_state_store.set("k", 3)

        keep()
"""


def test_a_tasks_state_goes_with_its_run_and_an_assets_with_the_database(home):
    def counts():
        with home.store.read() as transaction:
            tables = (task_state_store, asset_state_store)
            return [transaction.connection.scalar(select(func.count()).select_from(table)) for table in tables]

    home.write("d.py", SOURCE)
    home.run("tasks", "test", "d", "keep")
    assert counts() == [0, 1]
    for removal in (["db", "clean", "--clean-before-timestamp", "2100-01-01"], ["dags", "delete", "d"]):
        home.run("dags", "test", "d")
        assert counts() == [1, 1]
        home.run(*removal, "-y")
        assert counts() == [0, 1]
    home.run("db", "reset", "-y")
    assert counts() == [0, 0]
