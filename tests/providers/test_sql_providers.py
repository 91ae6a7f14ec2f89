"""The states and values that are expected here came from Airflow 3.3."""

import json
from pathlib import Path

import pytest

from tradewind.model.states import Dialect


@pytest.fixture
def shop(site):
    site.run("connections", "add", "shop", "--conn-type", "sqlite", "--conn-host", site.out / "shop.db")
    return site


def test_real_providers_run_queries_and_real_airflow_is_never_loaded(shop, providers):
    shop.copy(Path(__file__).with_name("dags") / "sql_providers.py")
    assert [row["dag_id"] for row in shop.rows("dags", "list")] == ["sql_providers"]
    shop.start_scheduler()
    [run] = shop.finished_runs("sql_providers")
    instances = shop.instances("sql_providers")
    unsuccessful = {name: each.state for name, each in instances.items() if each.state != "success"}
    assert unsuccessful == {"no": "skipped", "wrong_sum": "failed"}, [each.reason for each in instances.values()]
    assert "Test failed" in instances["wrong_sum"].reason
    seen = json.loads((shop.out / "sql_providers.json").read_text())
    assert seen == {"rows": [["sql_providers", 7]], "count": [3], "hook": "SqliteHook"}
    assert run.dialect is Dialect.AIRFLOW_3

    assert (providers / "airflow" / "__init__.py").exists()
    loaded = [Path(path).relative_to(providers / "airflow") for path in shop.lines("modules.txt") if path]
    assert {path.parts[0] for path in loaded} == {"providers"}


def test_a_connection_is_tested_by_its_providers_hook(shop):
    assert "disabled" in shop.run("connections", "test", "shop", exits=1).stderr
    shop.set(core__test_connection="Enabled")
    assert shop.run("connections", "test", "shop").stdout == "Connection success!\n"
    shop.env["AIRFLOW_CONN_SHOP"] = json.dumps({"conn_type": "sqlite", "host": str(shop.out / "absent" / "shop.db")})
    assert "unable to open database file" in shop.run("connections", "test", "shop", exits=1).stderr
