"""How `why` is asked, and how its answer reads."""

import shlex
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.support.home import error_of, wait_until
from tests.why.bench import days
from tradewind.model.errors import NotFoundError, UsageError


def test_a_new_home_says_that_the_dag_is_paused_and_what_unpausing_starts(home):
    home.copy(next((Path(__file__).parents[1] / "stories").rglob("first_run.py")))
    before = datetime.now(UTC)
    paused, no_scheduler, *_ = home.rows("why", "first_cron")
    counts = [(now - datetime(2023, 10, 4, 9, 30, tzinfo=UTC)).days for now in (before, datetime.now(UTC))]
    assert any(f"paused. Unpausing will start {count:,} runs now" in paused["message"] for count in counts)
    assert (paused["reason"], paused["remedy"]) == ("paused", "tradewind dags unpause first_cron")
    assert (no_scheduler["reason"], no_scheduler["remedy"]) == ("no_scheduler", "tradewind scheduler")
    assert "Did you mean 'first_cron'" in error_of(home.run("why", "first_corn", exits=1))


def test_the_answer_is_a_tree_with_each_command_on_a_line_of_its_own(live):
    live.load("tree", "work('a', pool='p') >> work('b')", f"{days(2)}, max_active_runs=1")
    live.reaches("tree", "running")
    assert live.run("why", "tree", "b")[0].splitlines() == [
        "b in scheduled__2024-01-01T00:00:00+00:00 of tree: Its rule all_success waits for a.",
        "  - a: There is no pool 'p'.",
        "    To make it:",
        "      tradewind pools set p 1",
    ]


def test_a_failed_index_is_found_among_the_others_and_cleared_alone(live):
    live.load(
        "mapped", "PythonOperator.partial(task_id='a', python_callable=lambda n: 1 / n).expand(op_args=[[1], [0]])"
    )
    live.reaches("mapped", "failed")
    [row] = live.rows("why", "mapped", "a")
    assert (row["reason"], row["map_index"]) == ("failed", "1") and "--map-index 1" in row["remedy"]
    assert live.reasons("mapped", "a", "--map-index", 0) == ["succeeded"]


def test_a_run_that_timed_out_is_told_by_the_task_that_it_stopped(live):
    hold = live.flag("hold-slow-a")
    live.load("slow", "work('a') >> work('b')", "dagrun_timeout=timedelta(seconds=1)")
    live.reaches("slow", "failed")
    assert "dagrun_timeout" in live.rows("why", "slow")[1]["message"]
    hold.unlink()
    live.load("slow", "work('a') >> work('b')")
    live.run("dags", "backfill", "slow", "--days", "2024-01-01", "--missing")
    assert live.home.states("slow") == {"a": "success", "b": "success"}


def test_a_deferred_task_of_another_dag_is_seen_to_hold_its_slot(live):
    live.run("pools", "set", "kept", 1, "", "--include-deferred")
    sensor = "from airflow.sensors.date_time import DateTimeSensorAsync"
    live.write("sleeper", "DateTimeSensorAsync(task_id='a', target_time='2999-01-01', pool='kept')", before=sensor)
    live.why("deferred", "sleeper")
    live.write("next_in_line", "work('a', pool='kept')")
    live.why("pool_full", "next_in_line")
    assert live.reasons("next_in_line", "a") == ["pool_full", "deferred"]


def test_an_id_that_looks_like_a_flag_can_be_pasted(alone):
    alone.write("-d", arguments="is_paused_upon_creation=True")
    [line] = [line for line in alone.run("why", "--", "-d")[0].splitlines() if "dags unpause" in line]
    assert "-d will start 1 run now" in alone.run(*shlex.split(line)[1:])[1]


def test_bad_questions_and_an_installation_with_nothing_wrong(alone):
    alone.write("d", arguments="is_paused_upon_creation=True")
    assert alone.run("why") == ("", "Nothing is overdue or stuck.\n") and alone.rows("why") == []
    for words, error, text in [
        (["d", "b"], NotFoundError, "has no task 'b'"),
        (["d", "--run-id", "x"], NotFoundError, "has no run 'x'"),
        (["--run-id", "x"], UsageError, "need a DAG_ID"),
        (["d", "--map-index", "0"], UsageError, "needs a TASK_ID"),
    ]:
        with pytest.raises(error, match=text):
            alone.run("why", *words)
    assert "has no run yet" in alone.run("why", "d", "a")[1]
    alone.write("e", arguments="max_silence=3600")
    [row] = alone.rows("why")
    assert row["reason"] == "import_error" and "must be a positive timedelta" in row["message"]


def test_a_native_dag_that_was_never_unpaused_calls_back_through_its_default_args(live):
    live.home.write(
        "native.py",
        """
        import os, pathlib
        from datetime import timedelta
        from tradewind import dag, task

        def tell(context):
            with pathlib.Path(os.environ["OUT"], "told").open("a") as file:
                print(*(cause["reason"] for cause in context["why"]), context["ti"].task_id, file=file)

        @dag(schedule=None, max_silence=timedelta(milliseconds=1), default_args={"on_failure_callback": tell})
        def forgotten():
            task(lambda: None, task_id="only")()

        forgotten()
        """,
    )
    assert wait_until(lambda: live.home.lines("told")) == ["silent paused no_schedule only"]
