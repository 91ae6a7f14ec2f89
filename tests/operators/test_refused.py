import pytest

from tradewind.authoring.exceptions import InvalidArgument

HEAD = """
    from airflow.sdk import DAG, Asset, AssetAccessControl, task

    with DAG("d"):
"""


def test_a_stub_task_is_refused(load):
    with pytest.raises(InvalidArgument, match=r"Start the program with @task\.bash"):
        load(f"{HEAD}        task.stub(queue='go')")


def test_access_control_of_an_asset_is_refused_only_where_airflow_would_enforce_it(load, configure):
    source = f"{HEAD}        Asset('a', access_control=AssetAccessControl(producer_teams=['x']))"
    assert list(load(source).known_assets) == [("a", "a")]
    configure(core__multi_team="True")
    with pytest.raises(InvalidArgument, match="has no teams"):
        load(source)
