"""What each flag of `dags backfill` and `backfill create` does."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.home import error_of

BACKFILL = ("dags", "backfill", "daily", "-s", "2024-01-01", "-e", "2024-01-03")
CREATE = ("backfill", "create", "--dag-id", "daily", "--from-date", "2024-01-01", "--to-date", "2024-01-03")
ALL = ["load-1", "publish-1", "load-2", "publish-2", "load-3", "publish-3"]


def states(home):
    return [run.state for run in home.runs("daily")]


@pytest.mark.parametrize("with_scheduler", [False, True])
def test_a_failure_stops_it_until_a_flag_says_otherwise(home, write_daily, with_scheduler):
    write_daily()
    if with_scheduler:
        home.start_scheduler()
    (home.out / "fail-load-2").touch()
    for _ in range(2):
        report = home.run(*BACKFILL, exits=1).stderr
        assert "load  failed" in report and "publish  upstream_failed" in report and "attempt=1.log" in report
        assert (states(home), home.lines("ran")) == (["success", "failed"], ALL[:3])

    home.run(*BACKFILL, "--continue-on-failures", exits=1)
    assert states(home) == ["success", "failed", "success"]

    (home.out / "fail-load-2").unlink()
    home.run(*BACKFILL, "--rerun-failed-tasks", "-c", '{"again": 1}')
    assert home.lines("ran") == [*ALL[:3], "load-3", "publish-3", "load-2", "publish-2"]
    assert [(run.state, run.conf) for run in home.runs("daily")] == [
        ("success", {}),
        ("success", {"again": 1}),
        ("success", {}),
    ]


def test_backwards_in_a_pool_with_the_flags_that_change_nothing(home, write_daily):
    write_daily()
    assert "no pool 'narrow'" in error_of(home.run(*BACKFILL, "--pool", "narrow", exits=1))
    home.run("pools", "set", "narrow", 1, "")
    done = home.run(*BACKFILL, "-B", "--pool", "narrow", "-I", "-l", "-x", "-v", "--delay-on-limit", "0.5")
    assert home.lines("ran") == ALL[4:] + ALL[2:4] + ALL[:2]
    assert {each.pool for each in home.instances("daily", home.runs("daily")[0].run_id).values()} == {"narrow"}
    assert "task load: success" in done.stderr


def test_mark_success_runs_nothing(home, write_daily):
    write_daily()
    home.run(*BACKFILL, "-m")
    assert (states(home), home.lines("ran")) == (["success"] * 3, [])


def test_disable_retry_gives_one_try(home, write_daily):
    write_daily("default_args=dict(retries=1, retry_delay=timedelta(0))")
    for day in (1, 2):
        (home.out / f"fail-load-{day}").touch()
    home.run("dags", "backfill", "daily", "-s", "2024-01-01", "--disable-retry", exits=1)
    home.run("dags", "backfill", "daily", "-e", "2024-01-02", exits=1)
    assert home.lines("ran") == ["load-1", "load-2", "load-2"]


def test_reset_changes_nothing_without_a_yes(home, write_daily):
    write_daily()
    home.run("dags", "backfill", "daily", "-s", "2024-01-01")
    home.run(*BACKFILL, "--reset-dagruns", answer="n\n")
    assert "--yes" in home.run(*BACKFILL, "--reset-dagruns", exits=1).stderr
    assert (states(home), home.lines("ran")) == (["success"], ALL[:2])
    home.run("backfill", "daily", "-s", "2024-01-01", "--reset_dagruns", "-y", "--task_regex", "^pub", "-i")
    assert home.lines("ran") == [*ALL[:2], "publish-1"]


@pytest.mark.parametrize("flag", ["--treat-dag-as-regex", "--treat-dag-id-as-regex"])
def test_a_regex_takes_several_dags(home, write_daily, flag):
    for dag_id in ("daily", "daily_too", "other"):
        write_daily(dag_id=dag_id)
    home.run("dags", "backfill", "^dai", flag, "-s", "2024-01-01")
    assert [len(home.runs(dag_id)) for dag_id in ("daily", "daily_too", "other")] == [1, 1, 0]


@pytest.mark.parametrize("with_scheduler", [False, True])
def test_a_file_outside_the_folder(home, write_daily, with_scheduler):
    outside = write_daily().replace(home.out / "outside.py")
    if with_scheduler:
        home.start_scheduler()
    home.run(*BACKFILL, "-S", outside)
    assert home.lines("ran") == ALL
    assert home.rows("dags", "list") == []


def test_the_range_is_of_logical_dates_in_the_default_zone(home, write_daily):
    write_daily("schedule_interval='30 9 * * *', start_date=datetime(2024, 1, 3), end_date=datetime(2024, 1, 3, 12)")
    home.set(core__default_timezone="Asia/Tokyo")
    said = home.run("dags", "backfill", "daily", "-s", "2024-01-02", "-e", "2024-01-05").stderr
    assert "from 2024-01-02T00:00:00+09:00 to 2024-01-05T00:00:00+09:00" in said and "read as Asia/Tokyo" in said
    assert [run.logical_date for run in home.runs("daily")] == [
        datetime(2024, 1, day, 0, 30, tzinfo=UTC) for day in (2, 3, 4)
    ]
    assert len(home.lines("ran")) == 6


def test_an_order_that_could_do_nothing_is_refused(home, write_daily):
    write_daily("default_args=dict(depends_on_past=True)")
    write_daily("schedule_interval=None", "manual")
    for words, code, cause in (
        ("daily", 2, "--start-date"),
        ("daily -s 2024-01-03 -e 2024-01-01", 1, "Swap the dates"),
        ("daily -s 2024-01-01T03:00", 1, "The next is dated 2024-01-02T00:00:00+00:00"),
        ("daily -s 2024-01-01 -e 9999-12-31", 1, "in the future"),
        ("daily -s 9999-12-31", 1, "in the future"),
        ("daily -s 2024-01-01 -B", 1, "depends_on_past"),
        ("daily -s 2024-01-01 -t laod", 1, "Did you mean 'load'?"),
        ("daily -s 2024-01-01 -t (", 2, "not a regular expression"),
        ("manual -s 2024-01-01", 1, "dags trigger"),
    ):
        assert cause in error_of(home.run("dags", "backfill", *words.split(), exits=code))
    assert home.runs("daily") == []


def test_a_period_that_has_not_ended_is_pointed_out(home, write_daily):
    write_daily("schedule_interval=timedelta(days=7)")
    yesterday = (datetime.now(UTC) - timedelta(days=1)).date()
    assert "will not run it again" in home.run("dags", "backfill", "daily", "-s", yesterday, "-n").stderr


def test_a_finished_manual_run_is_kept_as_it_is(home, write_daily):
    write_daily()
    home.run("dags", "test", "daily", "2024-01-01")
    [manual] = home.runs("daily")
    home.run(*BACKFILL)
    assert (home.runs("daily")[0], home.lines("ran")) == (manual, ALL)


def test_create_reprocesses_only_as_told(home, write_daily):
    write_daily()
    (home.out / "fail-publish-2").touch()
    home.run("dags", "test", "daily", "2024-01-02", exits=1)
    (home.out / "fail-publish-2").unlink()
    assert home.run(*CREATE, "--dry-run").stdout.count("create") == 2

    one_by_one = (*CREATE, "--max-active-runs", 1)
    said = home.run(*one_by_one, "--run-backwards", "--dag-run-conf", '{"a": 1}').stderr
    assert "Passing over 1 existing run, of which 1 failed" in said
    assert home.lines("ran")[2:] == ALL[4:] + ALL[:2]
    assert [run.conf for run in home.runs("daily")] == [{"a": 1}, {}, {"a": 1}]

    home.run(*one_by_one, "--reprocess-behavior", "failed")
    assert home.lines("ran")[6:] == ALL[2:4]
    again = home.runs("daily")[1]
    assert (again.run_id, again.run_type, again.state) == ("manual__2024-01-02T00:00:00+00:00", "backfill", "success")

    home.run(*one_by_one, "--reprocess-behavior", "completed")
    assert home.lines("ran")[8:] == ALL
