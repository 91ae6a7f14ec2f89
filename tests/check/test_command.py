from pathlib import Path

from tests.support.home import error_of

ROOT = Path(__file__).parents[2]
STORIES = ROOT / "tests" / "stories" / "dags"


def test_both_traps_of_the_seoul_month_close_are_reported_and_month_end_is_suggested(home):
    home.copy(STORIES / "seoul_month_close.py")
    source = (home.dags / "seoul_month_close.py").read_text().splitlines()
    found = {each["rule"]: each for each in home.rows("check", "--ignore", "large-catchup", exits=1)}
    assert found.keys() == {"installation-zone", "month-end-guard", "ds-not-local-day"}
    assert "astimezone(TIMEZONE)" in source[found["installation-zone"]["line"] - 1]
    assert "logical_date | ds" in source[found["ds-not-local-day"]["line"] - 1]
    assert 'month_end(at="00:00", tz="Asia/Seoul")' in found["month-end-guard"]["fix"]

    (home.root / "airflow.cfg").write_text("[core]\ndefault_timezone = Asia/Seoul\n")
    rules = {each["rule"] for each in home.rows("check", "--ignore", "large-catchup", exits=1)}
    assert rules == {"month-end-guard", "ds-not-local-day"}
    assert sorted(path.name for path in home.root.iterdir()) == ["airflow.cfg", "dags"]


def test_the_gallery_has_one_drifting_interval_and_an_hour_that_would_be_ignored(home):
    source = (STORIES / "schedule_gallery.py").read_text()
    home.write("gallery.py", source)
    found = home.rows("check", exits=1)
    [drift] = [each for each in found if each["rule"] != "large-catchup"]
    assert (drift["dag_id"], drift["rule"]) == ("delta_8_days", "drifting-interval")
    assert "moves through the week" in drift["message"]
    assert "delta_day_no_catchup" not in {each["dag_id"] for each in found}

    home.write(
        "gallery.py", source.replace("    start_date=datetime(2023, 1, 1),", "start_date=datetime(2023, 1, 1, 9, 30),")
    )
    [ignored] = [each for each in home.rows("check", exits=1) if each["dag_id"] == "delta_day_no_catchup"]
    assert ignored["rule"] == "ignored-start-time"
    assert "09:30 is ignored" in ignored["message"]


def test_the_examples_are_clean_and_need_no_home(home):
    nowhere = home.out / "nowhere"
    home.env["TRADEWIND_HOME"] = str(nowhere)
    done = home.run("check", ROOT / "examples")
    assert done.stdout == ""
    assert "0 findings" in done.stderr
    assert "Checked 0" not in done.stderr
    assert not nowhere.exists()


def test_it_reads_the_installation_and_changes_nothing_in_it(home):
    home.run("variables", "set", "schedule", "0 0 31 * *")
    (home.out / "proposed.py").write_text(
        "from datetime import datetime\nfrom airflow import DAG\nfrom airflow.models import Variable\n"
        "schedule = Variable.get('schedule')\nVariable.set('schedule', '@daily')\n"
        "dag = DAG('proposed', schedule_interval=schedule, start_date=datetime(2024, 1, 1), catchup=False)\n"
        "# tradewind: ignore[skips-short-month]\n"
    )
    done = home.run("check", "proposed.py", exits=1)
    assert done.stdout.startswith("proposed.py:6: skips-short-months (proposed)\n")
    assert "Did you mean 'skips-short-months'?" in done.stderr
    assert home.run("variables", "get", "schedule").stdout == "0 0 31 * *\n"
    with home.store.read() as transaction:
        assert (transaction.dags.ids(), transaction.dags.files()) == ([], [])


def test_a_wrong_path_or_rule_is_refused(home):
    assert "no file or folder" in error_of(home.run("check", "missing", exits=1))
    assert "Did you mean 'clock-change'?" in error_of(home.run("check", "--ignore", "clock_change", exits=2))
