"""Homes that real Airflow made import whole, carry on as Airflow did, and stay as they were."""

import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from tests.migrate.recorded import Recorded, left, recording, run_import
from tests.support.home import error_of, wait_until
from tradewind.authoring.xcom_json import from_json
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings
from tradewind.model.calls import FindAssetEvents, PullXComs
from tradewind.model.dags import Pool
from tradewind.services.access.passwords import matches

WHOLE = {"runs": 20, "task instances": 40, "variables": 2, "connections": 1, "asset events": 1, "logs": 6}


def check_history(home, version):
    [run] = home.runs("etl")
    assert (run.run_id, run.run_type, run.state, run.conf) == ("by_hand", "manual", "success", {"full": True})
    assert (run.logical_date is None) == (version == 3)
    tasks = home.instances("etl")
    assert {name: (each.state, each.try_number) for name, each in tasks.items()} == {
        "extract": ("success", 2),
        "double[0]": ("success", 1),
        "double[1]": ("success", 1),
        "choose": ("success", 1),
        "left": ("success", 1),
        "right": ("skipped", 0),
    }
    assert (tasks["extract"].output_length, tasks["choose"].skips) == (2, ("right",))
    first = home.runs("seoul")[0]
    assert (first.logical_date, first.interval_end, first.run_after) == (
        datetime(2023, 12, 31, 17, tzinfo=UTC),
        datetime(2024, 1, 1, 17, tzinfo=UTC),
        datetime(2024, 1, 1, 17, tzinfo=UTC),
    )
    with home.store.read() as transaction:
        pulled = transaction.xcoms.pull(PullXComs("etl", "by_hand", None))
        secrets = transaction.secrets(Cipher(Settings(home.env)))
        assert {each.key: each.value for each in secrets.variables()} == {
            "region": "eu-wést",
            "api_token": "t0ken-value",
        }
        shop = secrets.connection("shop")
        assert (shop.password, shop.port, json.loads(shop.extra)) == ("s3cret-pw", 5433, {"sslmode": "require"})
        assert Pool("warehouse", 3, "Queries") in transaction.pools.all(128)
    xcoms = {(each.task_id, each.map_index, each.key): from_json(each.json) for each in pulled}
    pair = [1, "é"] if version == 2 else (1, "é")
    rich = {"at": datetime(2024, 1, 2, 3, tzinfo=UTC), "sum": Decimal("1.5"), "pair": pair}
    assert [xcoms["extract", -1, key] for key in ("rich", "text", "digits")] == [rich, '"quoted" 7', "7"]
    assert xcoms["double", 1, "return_value"] == 8


def as_stored(moment):
    return moment and f"{moment:%Y-%m-%d %H:%M:%S.%f}"


@pytest.mark.parametrize("version", [2, 3])
def test_a_home_imports_whole_and_carries_on_as_airflow_did(airflow_home, version):
    home = airflow_home
    airflow = Recorded(home.root, version)
    airflow.move_horizon()
    before = airflow.files()

    planned = run_import(home, "--dry-run")
    assert not home.state.exists()
    home.start_scheduler()
    report = run_import(home)
    assert report["brought"] == planned["brought"] and report["brought"].items() >= WHOLE.items()
    assert {each["what"] for each in report["left"]} == {"entries of Airflow's audit log", "rendered fields"}
    assert all(dag["paused"] for dag in report["dags"])
    check_history(home, version)
    first_try = home.log("etl", "by_hand", "extract", 1)
    assert "INFO - this is try 1\n" in first_try and "\nRuntimeError: the first try fails\n" in first_try
    assert "doubling 4" in home.run("tasks", "logs", "etl", "double", "by_hand", "--map-index", "1").stdout
    assert home.states("retired") == {"old": "success", "older": "success"}
    with home.store.read() as transaction:
        ada = transaction.accounts.user("ada")
        assert {task.task_id for task in transaction.dags.spec(home.runs("retired")[0].dag_version).tasks} == {
            "old",
            "older",
        }
    generated = home.root / "simple_auth_manager_passwords.json.generated"
    password = "ada-password" if version == 2 else json.loads(generated.read_text())["ada"]
    assert ada.roles == ("Admin",) and matches(ada.password_hash, password) and not matches(ada.password_hash, "guess")
    assert "import-airflow --switch daily" in error_of(home.run("dags", "unpause", "daily", "-y", exits=1))

    dag_ids = [dag["dag_id"] for dag in report["dags"] if dag["dag_id"] != "latest"]
    old = {(dag_id, run.run_id) for dag_id in dag_ids for run in home.runs(dag_id)}
    switched = run_import(home, "--switch")
    assert switched["brought"] == {} and switched["unchanged"]["runs"] == 20
    assert {dag["dag_id"] for dag in switched["dags"] if dag["paused"]} == {"resting", "follower", "retired"}
    home.run("dags", "trigger", "pricing", "-r", "prices")
    expected = recording(version)["next_runs"]

    def new_runs():
        return [run for dag_id in dag_ids for run in home.runs(dag_id) if (dag_id, run.run_id) not in old]

    wait_until(lambda: sum(run.state == "success" for run in new_runs()) >= len(expected), "the next runs")
    assert sorted((run.dag_id, run.run_type) for run in new_runs()) == sorted((each[0], each[2]) for each in expected)
    scheduled = [
        [run.dag_id, run.run_id, "scheduled", *map(as_stored, (run.logical_date, run.interval_start, run.interval_end))]
        for run in new_runs()
        if run.run_type == "scheduled"
    ]
    assert sorted(scheduled) == sorted(each for each in expected if each[2] == "scheduled")
    with home.store.read() as transaction:
        events = transaction.assets.find(FindAssetEvents(consumed_by=("on_both", home.runs("on_both")[0].run_id)))
    assert [event.source_run_id for event in events] == ["by_hand", "prices"]
    assert home.states("waiting") == {"before": "success", "wait": "deferred", "after": None}
    assert airflow.files() == before


@pytest.mark.parametrize(
    ("version", "source", "target"),
    [(2, "postgresql", "mysql"), (3, "mysql", "postgresql"), (3, "postgresql", "sqlite")],
)
def test_servers_are_read_and_written(airflow_home, new_database, version, source, target):
    home, url = airflow_home, new_database(source)
    Recorded(home.root, version).move_to_server(url)
    home.set(database__url=new_database(target))
    home.env |= {"TZ": "Asia/Seoul", "PGTZ": "America/Lima"}
    done = home.run("import-airflow", "--switch", "-o", "json")
    assert json.loads(done.stdout)["brought"].items() >= WHOLE.items()
    assert url.partition("@")[0].rpartition(":")[2] not in done.stdout + done.stderr
    check_history(home, version)
    with home.store.read() as transaction:
        assert [dag_id for dag_id, _, _ in transaction.assets.waiting()] == ["on_both"]
    assert run_import(home)["brought"] == {}


def test_the_schema_of_2_2_is_read_by_the_columns_that_it_has(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    airflow.sql("DELETE FROM task_instance WHERE map_index >= 0")
    airflow.sql("ALTER TABLE xcom ADD execution_date")
    airflow.sql("UPDATE xcom SET execution_date = (SELECT execution_date FROM dag_run WHERE id = dag_run_id)")
    airflow.sql("UPDATE task_instance SET try_number = 0 WHERE state = 'deferred'")
    airflow.sql("UPDATE dag_run SET data_interval_start = NULL, data_interval_end = NULL WHERE dag_id = 'delta'")
    for table, columns in {
        "xcom": "dag_run_id run_id map_index",
        "task_instance": "map_index updated_at rendered_map_index custom_operator_name",
        "dag_run": "log_template_id updated_at",
        "slot_pool": "include_deferred",
    }.items():
        for column in columns.split():
            airflow.sql(f"ALTER TABLE {table} DROP COLUMN {column}")
    for (table,) in airflow.sql("SELECT name FROM sqlite_master"):
        if "dataset" in table or table.endswith(("_note", "_history", "_map", "_template")):
            airflow.sql(f"DROP TABLE {table}")
    [(date,)] = airflow.sql("SELECT execution_date FROM dag_run WHERE dag_id = 'etl'")
    old_log = home.root / "logs/etl/extract" / f"{datetime.fromisoformat(date).isoformat()}+00:00" / "1.log"
    old_log.parent.mkdir(parents=True)
    old_log.write_bytes(b"from 2.2 \xff\n")
    airflow.move_horizon()

    report = run_import(home)
    assert {dag["dag_id"]: dag["next_logical_date"] for dag in report["dags"]}["delta"] == "2024-01-04T00:00:00Z"
    assert home.log("etl", "by_hand", "extract", 1).startswith("from 2.2")
    assert left(report, "XComs") == {"their task instance is gone": ["etl by_hand"]}
    assert report["brought"]["XComs"] == 6
    assert home.instances("waiting")["wait"].try_number == 1

    airflow.sql("ALTER TABLE task_instance DROP COLUMN run_id")
    assert "is from Airflow 2.0 or 2.1" in error_of(home.run("import-airflow", exits=1))


def test_catch_up_that_airflow_2_had_off_in_its_environment_is_found(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    # As Airflow 2 leaves it: it stores no `catchup` that equals its default, and plans the latest interval.
    airflow.sql(
        "UPDATE dag SET next_dagrun = '2024-01-02 00:00:00', last_parsed_time = '2024-01-03 09:00:00' "
        "WHERE dag_id = 'resting'"
    )
    assert run_import(home)["settings"] == {"core.airflow_version": "2", "scheduler.catchup_by_default": "False"}


def test_a_setting_that_would_shift_the_dates_stops_a_switch(airflow_home):
    home = airflow_home
    Recorded(home.root, 3)
    home.set(scheduler__create_cron_data_intervals=False)
    error = error_of(home.run("import-airflow", "--switch", exits=1))
    assert "No DAG was switched" in error and "create_cron_data_intervals = True" in error


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://airflow:hun@ter2@/airflow", "%40"),
        ("postgresql://airflow:hunter2@/airflow?host={out}&password=hunter2", "cannot be read"),
        ("mssql+pyodbc://airflow:hunter2@db/airflow", "is on mssql"),
        ("sqlite:///{out}/none.db", "There is no Airflow database"),
        ("sqlite:///{out}/text", "not a database"),
    ],
)
def test_a_database_that_cannot_be_used_is_one_line_with_no_password(home, url, message):
    (home.out / "text").write_text("not Airflow's " * 100)
    words = ("--airflow-home", home.out, "--database-url", url.format(out=home.out))
    error = error_of(home.run("import-airflow", *words, exits=1))
    assert message in error and "ter2" not in error
