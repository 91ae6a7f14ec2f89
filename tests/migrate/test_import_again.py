"""An import that is repeated, or killed."""

import pickle
import shutil
import signal

from sqlalchemy import func, select

from tests.migrate.recorded import Recorded, left, run_import
from tests.support.home import wait_until
from tradewind.store import tables

FIRST, SECOND, THIRD = (f"scheduled__2024-01-0{day}T00:00:00+00:00" for day in (1, 2, 3))


def test_it_follows_airflow_and_keeps_what_was_changed_here(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    home.run("pools", "set", "warehouse", "9", "Ours")
    home.run("dags", "trigger", "ticks", "-r", "ours", "-e", "2024-01-02T06:30:00+00:00")
    report = run_import(home, "--no-logs")
    assert left(report, "pools") == {"Tradewind has its own of that name": ["warehouse"]}
    clash = {"Tradewind has its own run of that id or date": ["ticks scheduled__2024-01-02T06:30:00+00:00"]}
    assert left(report, "runs") == clash
    assert not any((home.state / "logs").iterdir())

    home.run("variables", "set", "region", "ours")
    home.run("tasks", "clear", "daily", "-s", "2024-01-01", "-e", "2024-01-01", "-y")
    with home.store.write() as transaction:
        transaction.history.remove("run", "daily", [THIRD])
    airflow.sql("UPDATE variable SET val = 'theirs', is_encrypted = 0")
    airflow.sql("UPDATE task_instance SET state = 'failed' WHERE dag_id = 'daily' AND run_id != 'extra'")
    airflow.sql("UPDATE ab_user SET active = 0 WHERE username = 'vera'")
    airflow.sql("INSERT INTO dag_run_note SELECT 1, id, 'Fixed upstream', end_date, end_date FROM dag_run WHERE id = 1")
    report = run_import(home)

    assert left(report, "variables") == {"changed or deleted here since an earlier import": ["region"]}
    assert [home.run("variables", "get", key).stdout for key in ("region", "api_token")] == ["ours\n", "theirs\n"]
    assert left(report, "runs") == clash | {
        "changed here since an earlier import": [f"daily {FIRST}"],
        "deleted here since an earlier import": [f"daily {THIRD}"],
    }
    assert (home.states("daily", FIRST)["first"], home.states("daily", SECOND)["first"]) == (None, "failed")
    assert "this is try 2" in home.log("etl", "by_hand", "extract", 2)
    with home.store.read() as transaction:
        assert [user.username for user in transaction.accounts.users()] == ["ada", "ann", "otto"]
        notes = [(each.target, each.detail) for each in transaction.audit.latest(99) if each.event == "note"]
    assert notes == [("by_hand", "Fixed upstream")]


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_what_cannot_be_brought_is_listed_each_time_and_no_pickle_is_run(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    planted = pickle.dumps(Planted(home.out / "unpickled"))
    airflow.sql("UPDATE xcom SET value = ? WHERE key = 'rich'", planted)
    airflow.sql("UPDATE dag_run SET conf = ? WHERE dag_id = 'waiting'", planted)
    remote = shutil.copytree(home.root / "logs", home.out / "remote")
    (home.root / "logs/dag_id=etl/run_id=by_hand/task_id=choose/attempt=1.log").unlink()
    config = home.root / "airflow.cfg"
    [keys] = [line.partition(" = ")[2] for line in config.read_text().splitlines() if line.startswith("fernet_key")]
    config.write_text(config.read_text().replace(keys, keys.split(",")[0]) + "[logging]\nremote_logging = True\n")

    first = run_import(home)
    assert [list(left(first, what).values()) for what in ("variables", "connections")] == [[["region"]], [["shop"]]]
    (home.out / "keys").write_text(keys)
    second = run_import(home, "--fernet-key-file", home.out / "keys")
    assert second["brought"] == {"variables": 1, "connections": 1}
    for report in (first, second):
        assert left(report, "XComs") == {"a pickled object, or not JSON": ["etl by_hand"]}
        assert left(report, "logs") == {"only in Airflow's remote storage": ["etl by_hand"]}
        assert list(left(report, "confs of runs").values()) == [["waiting unfinished"]]
    assert home.runs("waiting")[0].state == "failed"
    assert not (home.out / "unpickled").exists()
    assert left(run_import(home, "--logs-folder", remote), "logs") == {}
    assert home.log("etl", "by_hand", "choose")


def test_a_killed_import_is_finished_by_the_next(airflow_home):
    home, count = airflow_home, 1200
    airflow = Recorded(home.root, 3)
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count})"
    airflow.sql(
        f"{numbers} INSERT INTO dag_run (id, dag_id, run_id, run_type, state, run_after) "
        "SELECT 100 + i, 'pricing', 'many' || i, 'manual', 'success', '2024-01-01 00:00:00' FROM n"
    )
    airflow.sql(
        "INSERT INTO task_instance (dag_id, run_id, task_id, map_index, state, try_number) "
        "SELECT dag_id, run_id, 'publish', -1, 'skipped', 0 FROM dag_run WHERE id > 100"
    )

    def rows_in(table):
        with home.store.read() as transaction:
            return transaction.connection.scalar(select(func.count()).where(table.c.dag_id == "pricing"))

    process = home.start("import-airflow", "--switch")
    wait_until(lambda: rows_in(tables.run), "the first runs")
    # While we hold the write lock it cannot get further.
    with home.store.write() as transaction:
        process.send_signal(signal.SIGKILL)
        process.wait()
        assert transaction.dags.record("daily").paused
    assert 0 < rows_in(tables.run) == rows_in(tables.task_instance) < count

    report = run_import(home, "--switch")
    assert report["brought"]["runs"] + report["unchanged"]["runs"] == count + 20
    assert rows_in(tables.run) == rows_in(tables.task_instance) == count
    assert not (home.state / "run/import").exists()


def test_logs_go_to_the_shared_folder_from_a_home_elsewhere(home, tmp_path):
    Recorded(tmp_path / "theirs", 3)
    home.set(logging__remote_base_log_folder=tmp_path / "shared")
    report = run_import(home, "etl", "--airflow-home", tmp_path / "theirs")
    assert [(dag["dag_id"], dag["has_file"]) for dag in report["dags"]] == [("etl", False)]
    assert not list((home.state / "logs").rglob("*.log"))
    assert "doubling 4" in home.run("tasks", "logs", "etl", "double", "by_hand", "--map-index", "1").stdout


def test_the_shared_folder_gets_logs_that_were_imported_before_it_was_set_and_what_a_log_gains(airflow_home, tmp_path):
    home, airflow = airflow_home, Recorded(airflow_home.root, 2)
    run_import(home, "etl")
    home.set(logging__remote_base_log_folder=tmp_path / "shared")
    log = home.root / f"logs/dag_id=daily/run_id={FIRST}/task_id=first/attempt=1.log"
    log.parent.mkdir(parents=True)
    log.write_text("deferred\n")
    log.with_name("attempt=1.log.trigger.7.log").write_text("from its trigger\n")
    run_import(home, "etl", "daily")
    log.write_text("deferred\nresumed\n")
    airflow.sql("UPDATE dag_run SET state = 'failed' WHERE dag_id = 'daily' AND run_id = ?", FIRST)
    run_import(home, "daily")
    shutil.rmtree(home.state / "logs")
    assert "doubling 4" in home.run("tasks", "logs", "etl", "double", "by_hand", "--map-index", "1").stdout
    shown = home.run("tasks", "logs", "daily", "first", FIRST).stdout
    assert shown == "deferred\nfrom its trigger\nresumed\n"
