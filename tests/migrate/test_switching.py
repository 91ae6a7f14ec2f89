"""Taking DAGs over from an Airflow that may still be alive, and giving them back."""

import json

from tests.migrate.recorded import Recorded, left, now_as_stored, run_import
from tests.support.home import error_of, wait_until


def test_a_live_airflow_keeps_its_dags_and_a_partial_move_names_its_cuts(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 3)
    airflow.sql("UPDATE job SET state = 'running', latest_heartbeat = ?", now_as_stored())
    run_import(home)
    assert "daily: still scheduled by Airflow on scheduler-host" in error_of(
        home.run("import-airflow", "--switch", "daily", "resting", exits=1)
    )

    airflow.sql("UPDATE dag SET is_paused = 1 WHERE dag_id IN ('daily', 'on_orders', 'pricing', 'waiting')")
    airflow.sql("UPDATE task_instance SET state = 'running' WHERE task_id = 'wait'")
    assert "still running wait" in error_of(home.run("import-airflow", "--switch", "waiting", exits=1))
    assert "Did you mean 'daily'" in error_of(home.run("import-airflow", "--switch", "dialy", exits=1))

    # Airflow queues nothing for a DAG that is paused.
    airflow.copy_row("asset_event", "id = 1", id=2, source_run_id="while_paused", timestamp=now_as_stored())
    report = run_import(home, "--switch", "daily", "on_orders", "pricing")
    assert report["cuts"] == [
        "follower.wait (Airflow) waits for daily (Tradewind).",
        "on_both (Airflow) is scheduled on s3://shop/prices, which pricing (Tradewind) updates.",
        "on_orders (Tradewind) is scheduled on s3://shop/orders, which etl (Airflow) updates.",
        "Any tie of retired (Airflow) is unknown, as no file here makes them.",
    ]
    run_import(home)
    with home.store.read() as transaction:
        unpaused = {record.dag_id for record, _ in transaction.dags.with_specs() if not record.paused}
        waiting = {(dag_id, event.source_run_id) for dag_id, event, _ in transaction.assets.waiting()}
    assert unpaused == {"daily", "on_orders", "pricing"}
    assert waiting == {("on_orders", "while_paused"), ("on_both", "by_hand"), ("on_both", "while_paused")}

    airflow.sql("UPDATE task_instance SET state = 'failed' WHERE task_id = 'wait'")
    airflow.sql("UPDATE dag SET is_paused = 1")
    assert "makes retired" in error_of(home.run("import-airflow", "--switch", "retired", exits=1))
    home.run("dags", "pause", "daily")
    paused = {dag["dag_id"] for dag in run_import(home, "--switch")["dags"] if dag["paused"]}
    assert paused == {"daily", "resting", "follower", "retired"}


def test_unfinished_work_goes_on_without_doing_anything_twice(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    airflow.sql("UPDATE dag_run SET state = 'running', end_date = NULL WHERE dag_id = 'etl'")
    airflow.sql(
        "UPDATE task_instance SET state = 'running', end_date = NULL WHERE task_id = 'double' AND map_index = 0"
    )
    airflow.sql("UPDATE task_instance SET state = 'queued' WHERE task_id = 'double' AND map_index = 1")
    airflow.sql("DELETE FROM xcom WHERE task_id = 'double'")
    past = {"__type": "dict", "__var": {"moment": {"__type": "datetime", "__var": 1704067200.0}}}
    airflow.sql("UPDATE trigger SET kwargs = ?", json.dumps(past))

    report = run_import(home, "--switch", "etl", "waiting")
    assert list(left(report, "tries under way").values()) == [["etl by_hand"]]
    home.start_scheduler()
    assert [home.finished_runs(dag_id)[0].state for dag_id in ("etl", "waiting")] == ["failed", "success"]
    tries = {
        name: (each.state, each.try_number)
        for name, each in (home.instances("etl") | home.instances("waiting")).items()
    }
    assert (
        tries.items()
        >= {
            "extract": ("success", 2),
            "double[0]": ("failed", 1),
            "double[1]": ("success", 1),
            "wait": ("success", 1),
        }.items()
    )
    assert "Resuming" in home.log("waiting", "unfinished", "wait")


def test_handing_back_pauses_the_dags_and_lists_only_our_runs(airflow_home):
    home = airflow_home
    airflow = Recorded(home.root, 2)
    airflow.move_horizon()
    run_import(home, "--switch", "daily")
    home.start_scheduler()
    wait_until(lambda: sum(run.state == "success" for run in home.runs("daily")) == 7, "our three runs")

    commands = home.run("hand-back", "--script", "back.py").stdout
    script = home.out / "back.py"
    assert commands == f"python {script} &&\nairflow dags reserialize &&\nairflow dags unpause daily\n"
    program, _, data = script.read_text().partition("\n# DATA\n")
    compile(program, script.name, "exec")
    *runs, dag, end = (json.loads(line[2:]) for line in data.splitlines())
    assert [(each["run"]["logical_date"][:10], len(each["run"]["tasks"])) for each in runs] == [
        (f"2024-01-0{day}", 2) for day in (4, 5, 6)
    ]
    assert (dag, end, script.stat().st_mode & 0o777) == (
        {"dag": {"dag_id": "daily", "updated": []}},
        {"end": {}},
        0o600,
    )
    assert "Airflow's to run" in error_of(home.run("dags", "unpause", "daily", exits=1))
    assert "exists already" in error_of(home.run("hand-back", "daily", "--script", "back.py", exits=1))
    # It is paused by now, as after `dags pause --drain`.
    assert home.run("hand-back", "daily", "--script", "again.py").stdout.endswith("airflow dags unpause daily\n")
