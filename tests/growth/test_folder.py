"""Many files: which are read after an edit, and which parents they are parsed and run in."""

import sys
from datetime import timedelta

import psutil
import pytest

from tests.engine.world import NOON, NoAirflow, dag
from tests.growth.counting import counting
from tests.processes.building import files, write_dag
from tests.support.home import wait_until
from tradewind.config.settings import Settings
from tradewind.model.dag_files import DagFile, FoundDag, ParsedFile
from tradewind.scheduler import dag_folder
from tradewind.scheduler.catalog import record_files
from tradewind.scheduler.dag_folder import DagFolder
from tradewind.scheduler.parents import Parents

NOTES_PARENT = "task(lambda dag: note(dag.dag_id, heavy.IMPORTED_BY != os.getpid()), task_id='a')()"


@pytest.fixture
def install(home):
    folder = home.out / "site-packages"
    folder.mkdir()
    home.env["PYTHONPATH"] = str(folder)
    home.set(worker__warm_libraries="heavy")
    source = """
import os
IMPORTED_BY, MODE = os.getpid(), os.environ.get("MODE", "plain")
print(IMPORTED_BY, file=open(os.environ["OUT"] + "/imports", "a"), flush=True)
"""
    return lambda more="": (folder / "heavy.py").write_text(source + more)


def test_files_are_parsed_in_a_parent_that_holds_their_library_unless_that_would_change_them(home, install):
    install()
    home.set(scheduler__parsing_processes=1)
    text = "from airflow import DAG\n{}\nimport heavy\ndag = DAG('{}_' + heavy.MODE, schedule=None)"
    for number in range(20):
        home.write(f"a{number:02}.py", text.format("", number))
    home.write("sets.py", text.format("import os\nos.environ['MODE'] = 'set'", "sets"))
    (home.out / "vendor").mkdir()
    (home.out / "vendor" / "heavy.py").write_text("MODE = 'own'")
    home.write("vendors.py", text.format(f"import sys\nsys.path.insert(0, '{home.out}/vendor')", "vendors"))

    listed = {row["dag_id"] for row in home.rows("dags", "list")}

    assert listed == {*(f"{number}_plain" for number in range(20)), "sets_set", "vendors_own"}
    assert "heavy" not in files(home)["vendors.py"].libraries
    # By the first files, by the parent and its trial, and by the file that sets a variable.
    assert len(home.lines("imports")) <= 7


def test_a_parent_that_breaks_the_budget_is_given_up_and_not_tried_again(home, install):
    install("BALLAST = b'x' * (100 << 20)")
    home.set(worker__warm_parents_memory_mib=120)
    write_dag(home, "large", f"{NOTES_PARENT} >> {NOTES_PARENT}", top="import heavy")
    scheduler = home.start_scheduler()

    assert [run.state for run in home.finished_runs("large")] == ["success"]
    assert home.lines("large") == ["True", "False"]
    wait_until(lambda: len(psutil.Process(scheduler.pid).children()) == 1, "the large parent to exit")
    assert scheduler.output.read_text().count("raise [worker] warm_parents_memory_mib") == 1


def test_files_that_differ_only_in_light_libraries_come_to_share_a_parent(home, monkeypatch):
    started = []

    class Parent:
        is_alive, size_bytes, last_used = True, 0, sys.float_info.max

        def __init__(self, *_):
            started.append(self)

        def take(self, libraries, in_bulk):
            return libraries

        def retire(self):
            self.is_alive = False

    monkeypatch.setattr("tradewind.scheduler.parents._Parent", Parent)
    monkeypatch.setattr("tradewind.scheduler.parents.ParentProcess", lambda _: None)
    parents = Parents(Settings(home.env))
    mixes = [["pandas", light] for light in ("yaml", "jinja2", "pytz", "pendulum", "numpy")] + [["pandas"]]

    for mix in mixes * 3:
        held = parents.take(mix)
        assert "pandas" in held and set(held) <= set(mix)
    assert [parent.is_alive for parent in started] == [False, True, True, True]


def test_an_edit_has_only_the_files_read_that_it_bears_on(home, monkeypatch):
    shared = home.write("shared.py", "NAME = 'one'")
    user = home.write("user.py", "from airflow import DAG\nimport shared\ndag = DAG(shared.NAME, schedule=None)")
    others = [home.write(f"other{each}.py", f"from airflow import DAG\ndag = DAG('d{each}')") for each in range(5)]
    home.run("dags", "list")
    folder, read, digest_of_file = DagFolder(Settings(home.env), home.store), set(), dag_folder.digest_of_file
    folder.survey(timedelta(days=1))
    monkeypatch.setattr(dag_folder, "digest_of_file", lambda path: read.add(path) or digest_of_file(path))
    shared.write_text("NAME = 'two'")
    others.pop().unlink()

    survey = folder.survey(timedelta(days=1), folder.affected_by({str(shared)}))

    assert (survey.changed, len(survey.gone)) == ([str(user)], 1)
    assert read.isdisjoint(map(str, others))
    assert folder.files.keys() >= set(map(str, others))


def test_an_edited_file_does_not_wait_for_all_that_are_parsed_again(home):
    home.set(scheduler__parsing_processes=1)
    source = "import os, time\nfrom airflow import DAG\ndag = DAG('{0}')\n"
    source += "print('{0}', file=open(os.environ['OUT'] + '/parsed', 'a'), flush=True)\n"
    source += "while os.path.exists(os.environ['OUT'] + '/hold'):\n    time.sleep(0.01)"
    for number in range(12):
        home.write(f"old{number:02}.py", source.format(f"old{number}"))
    home.run("dags", "list")
    (home.out / "parsed").unlink()
    (home.out / "hold").touch()
    # Other settings put every file in doubt. Each then keeps its place for two seconds.
    home.set(core__parallelism=7)
    home.start_scheduler()
    wait_until(lambda: home.lines("parsed"))

    home.write("new.py", source.format("new"))

    wait_until(lambda: "new" in home.lines("parsed"))
    assert home.lines("parsed").index("new") < 8


def test_recording_more_files_takes_no_more_statements(new_world):
    def statements_for(count):
        world = new_world()
        files = [
            ParsedFile(DagFile(path=f"/{each}.py", sources={}, parsed_at=NOON), [FoundDag(dag(dag_id=f"d{each}"), 1)])
            for each in range(count)
        ]
        with counting(world.store) as cost, world.store.write() as transaction:
            record_files(transaction, files, [], NoAirflow())
            assert len(transaction.dags.ids()) == count
        return cost.statements

    assert statements_for(200) == statements_for(2)
