"""Whose meaning a DAG's dates get."""

DAYS_1_TO_3 = "start_date=datetime(2024, 1, 1), end_date=datetime(2024, 1, 3), catchup=True"


def write(home, dag_id, module="airflow", schedule="schedule='@daily'"):
    home.write(
        f"{dag_id}.py",
        f"from datetime import datetime\nfrom {module} import DAG\ndag = DAG({dag_id!r}, {schedule}, {DAYS_1_TO_3})",
    )


def dialects(home):
    return {row["dag_id"]: row["dialect"] for row in home.rows("dags", "list", "--columns", "dag_id,dialect")}


def test_the_file_comes_first_then_the_installation_then_the_folder(home):
    write(home, "plain")
    write(home, "ours", "tradewind")
    assert dialects(home) == {"plain": None, "ours": "native"}
    write(home, "three", "airflow.sdk")
    assert dialects(home)["plain"] == "3"
    write(home, "two", schedule="schedule_interval='@daily'")
    assert dialects(home)["plain"] is None
    (home.dags / "three.py").unlink()
    assert dialects(home)["plain"] == "2"
    home.set(core__airflow_version=3)
    assert dialects(home) == {"plain": "3", "ours": "native", "two": "2"}


def test_where_nothing_tells_commands_say_so_and_unpause_asks_once(home):
    write(home, "plain")
    write(home, "other")
    write(home, "unscheduled", schedule="schedule=None")
    home.start_scheduler()
    assert "read as Airflow 2" in home.run("dags", "test", "plain", "2024-01-09").stderr
    home.run("dags", "unpause", "unscheduled")
    assert "AIRFLOW_VERSION" in home.run("dags", "unpause", "plain", "-y", exits=1).stderr
    assert home.rows("dags", "list")[1]["is_paused"] == "True"

    asked = home.run("dags", "unpause", "plain", answer="3\n").stderr
    assert "Airflow 2: starts 2024-01-02T00:00:00+00:00, is dated 2024-01-01" in asked
    assert "Airflow 3: starts 2024-01-01T00:00:00+00:00, is dated 2024-01-01" in asked
    home.run("dags", "unpause", "other")
    for dag_id, count in (("plain", 4), ("other", 3)):
        first = home.finished_runs(dag_id, count)[0]
        assert (first.dialect, first.interval_end) == ("3", first.logical_date)


def test_the_scheduler_makes_no_run_on_a_guess(home):
    home.set(core__dags_are_paused_at_creation=False)
    write(home, "plain")
    write(home, "ours", "tradewind")
    home.start_scheduler()
    home.finished_runs("ours", 3)
    assert home.runs("plain") == []
    home.run("dags", "unpause", "plain", answer="2\n")
    assert {run.dialect for run in home.finished_runs("plain", 3)} == {"2"}


def test_the_first_run_pins_it_until_it_is_set(home):
    write(home, "tidied", schedule="schedule_interval='@daily'")
    home.run("dags", "backfill", "tidied", "-s", "2024-01-01")
    write(home, "tidied", "airflow.sdk")
    seam = home.run("dags", "set-dialect", "tidied", "3", answer="n\n").stderr
    assert "as it is: starts 2024-01-02" in seam and "in dialect 3: starts 2024-01-01" in seam
    assert dialects(home) == {"tidied": "2"}
    home.run("dags", "set-dialect", "tidied", "3", "-y")
    assert dialects(home) == {"tidied": "3"}
