"""A DAG folder that changes under the scheduler, as git-sync and slow copies change it."""

import shutil
import sys

import pytest

from tests.faults.building import assert_calm, tries
from tests.processes.building import files, log_of, noted_pid, present, release, wait_for_dags, write_dag
from tests.support.home import wait_until

STEPS = """
@task
def first():
    note("first", os.getpid())
    wait_for("changed")

@task
def second():
    note("second", VERSION)

first() >> second()
"""


def publish(home, version):
    """As git-sync does: a new checkout, the link turned to it, and the old one removed."""
    link, checkout = home.root / "repo", home.root / version
    home.dags = checkout / "dags"
    home.write("helper.py", f"VERSION = {version!r}")
    write_dag(home, "steps", STEPS, top="from helper import VERSION")
    home.dags, old = link / "dags", link.resolve()
    (home.root / "draft").symlink_to(checkout)
    (home.root / "draft").replace(link)
    if old != link:
        shutil.rmtree(old)


@pytest.mark.parametrize("change", ["swapped", "missing", "helper missing", "half written"])
def test_a_task_that_starts_before_the_change_is_noticed_loses_no_try(home, change):
    publish(home, "one")
    home.set(core__dags_folder=home.dags)
    scheduler = home.start_scheduler()
    noted_pid(home, "first")
    # The notices are of the real folder, so nothing tells of a turned link but the next survey.
    if change != "swapped":
        broken = shutil.copytree(home.root / "one", home.root / "broken") / "dags"
        if change == "half written":
            (broken / "steps.py").write_text((broken / "steps.py").read_text().partition("@task")[0] + "@tas")
        else:
            shutil.rmtree(broken) if change == "missing" else (broken / "helper.py").unlink()
        (home.root / "draft").symlink_to(broken.parent)
        (home.root / "draft").replace(home.root / "repo")
        release(home, "changed")
        wait_for_dags(home)
        wait_until(lambda: tries(home, "steps") == {"first": ("success", 1), "second": (None, 0)}, "the run to wait")
    publish(home, "two")
    release(home, "changed")
    # A command records the files at once, and so spares the wait for the next survey.
    home.run("dags", "list")

    assert [run.state for run in home.finished_runs("steps")] == ["success"]
    assert tries(home, "steps") == {"first": ("success", 1), "second": ("success", 1)}
    assert home.lines("second") == ["two"]
    assert scheduler.poll() is None


def test_a_callback_waits_for_a_file_that_is_briefly_gone(home):
    body = "task(lambda: (note('first', os.getpid()), wait_for('changed')), task_id='first')()"
    home.dags = home.root / "one"
    write_dag(home, "alerts", body, arguments="schedule='@once', on_success_callback=lambda _: note('called')")
    home.dags = home.root / "link"
    home.dags.symlink_to("one")
    home.set(core__dags_folder=home.dags)
    home.start_scheduler()
    noted_pid(home, "first")
    home.dags.unlink()
    release(home, "changed")
    # The run ends, unless a survey happens to come first.
    wait_until(lambda: home.runs("alerts")[0].ended_at or not present(home))
    home.run("dags", "list")
    home.dags.symlink_to("one")

    wait_until(lambda: home.lines("called"), "the callback")


def test_a_file_that_fails_only_in_a_task_costs_the_try(home):
    write_dag(
        home, "picky", "task(lambda: None, task_id='one')()", top="assert 'TRADEWIND_ATTEMPT_ID' not in os.environ"
    )
    home.start_scheduler()
    home.finished_runs("picky")

    assert tries(home, "picky") == {"one": ("failed", 1)}
    assert log_of(home, "picky", "one").count("Starting") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_half_a_file_that_is_valid_python_is_not_taken_while_it_is_being_written(home):
    body = "a, b = (task(lambda ti: note('ran', ti.task_id), task_id=name)() for name in 'ab')\nb >> a"
    whole = write_dag(home, "slow", body).read_text()
    (home.dags / "slow.py").unlink()
    scheduler = home.start_scheduler()

    with (home.dags / "slow.py").open("w") as file:
        file.write(whole.removesuffix("b >> a"))
        file.flush()
        assert home.rows("dags", "list") == []
        # Once this later file is taken up, the scheduler has looked at the other too.
        write_dag(home, "later", "pass", arguments="schedule=None")
        wait_for_dags(home, "later")
        assert set(files(home)) == {"later.py"}
        file.write("b >> a")

    home.finished_runs("slow")
    assert home.lines("ran") == ["b", "a"]
    assert_calm(scheduler)
