import hashlib
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.processes.building import noted_pid, release, write_dag
from tests.support.home import is_alive, wait_until
from tradewind.authoring.modules import module_name
from tradewind.worker.rehearsal import rehearse

TWO_TASKS = """
for name in "ab":
    task(lambda dag: note(dag.dag_id, os.getppid(), {}), task_id=name)()
"""


@pytest.fixture
def install(home):
    """Saves a package where workers can import it."""
    folder = home.out / "packages"
    folder.mkdir()
    home.env["PYTHONPATH"] = str(folder)
    return lambda name, more="": (folder / f"{name}.py").write_text(f"import os\nIMPORTED_BY = os.getpid()\n{more}")


def results(home, dag_id):
    assert [run.state for run in home.finished_runs(dag_id)] == ["success"]
    return [line.split()[1:] for line in home.lines(dag_id)]


def test_only_libraries_that_are_safe_to_share_are_held(home, install):
    home.set(worker__warm_libraries="listed threaded opened reader", worker__max_warm_parents=9)
    install("company")
    install("listed")
    install("threaded", "import threading, time; threading.Thread(target=time.sleep, args=[999], daemon=True).start()")
    install("opened", "FILE = open(os.devnull)")
    install("reader", "MODE = os.environ.get('MODE')")
    held = {"company": "False", "listed": "True", "threaded": "False", "opened": "False"}
    for name in held:
        write_dag(home, f"uses_{name}", TWO_TASKS.format(f"{name}.IMPORTED_BY != os.getpid()"), top=f"import {name}")
    write_dag(home, "sets", TWO_TASKS.format("reader.MODE"), top="os.environ['MODE'] = 'set'\nimport reader")
    home.write("vendor/listed.py", "COPY = 'own'")
    vendoring = f"sys.path.insert(0, '{home.dags}/vendor')\nimport listed"
    write_dag(home, "vendors", TWO_TASKS.format("listed.COPY"), top=vendoring)
    top = "was_held = 'numpy' in sys.modules\nimport numpy.random"
    write_dag(home, "draws", TWO_TASKS.format("was_held, numpy.random.rand()"), top=top)
    home.start_scheduler()

    assert {name: results(home, f"uses_{name}") for name in held} == {name: [[held[name]]] * 2 for name in held}
    assert results(home, "sets") == [["set"]] * 2
    assert results(home, "vendors") == [["own"]] * 2
    [(was_held, one), (_, other)] = results(home, "draws")
    assert was_held == "True" and one != other


def test_parents_are_capped(home, install):
    home.set(worker__warm_libraries="one two three", worker__max_warm_parents=2)
    for name in ("one", "two", "three"):
        install(name)
        write_dag(home, f"uses_{name}", TWO_TASKS.format("'ran'"), top=f"import {name}")
    scheduler = home.start_scheduler()

    assert [results(home, f"uses_{name}") for name in ("one", "two", "three")] == [[["ran"]] * 2] * 3
    assert len(psutil.Process(scheduler.pid).children()) == 2


BEFORE_AND_AFTER = """
@task
def before():
    note("parents", os.getppid())
    wait_for("go")

@task
def after(ti):
    note("parents", os.getppid(), ti.task.owner)

before() >> after()
"""


def test_a_change_of_settings_replaces_the_parent_and_spares_its_tasks(home):
    write_dag(home, "pair", BEFORE_AND_AFTER)
    scheduler = home.start_scheduler()
    parent = noted_pid(home, "parents")
    (home.root / "tradewind.cfg").write_text("[operators]\ndefault_owner = kim\n")
    wait_until(lambda: "have changed" in scheduler.output.read_text())
    release(home, "go")

    assert [run.state for run in home.finished_runs("pair")] == ["success"]
    assert home.lines("parents")[1].endswith(" kim")
    wait_until(lambda: not is_alive(parent), "the old parent to exit")


def test_killing_the_parent_costs_no_task(home):
    write_dag(home, "pair", BEFORE_AND_AFTER)
    home.start_scheduler()
    os.kill(noted_pid(home, "parents"), signal.SIGKILL)
    release(home, "go")

    assert [run.state for run in home.finished_runs("pair")] == ["success"]
    assert [each.try_number for each in home.instances("pair").values()] == [1, 1]


def test_a_rehearsed_parse_finds_a_dag_and_leaves_no_trace(home):
    policies = home.write("airflow_local_settings.py", "raise SystemExit('a policy was loaded')")
    source = f"""
import sys
from tradewind.worker import child, rehearsal, user_code
sys.path.append({str(policies.parent)!r})
child.warm_up()
parsed = rehearsal.rehearse_a_parse()
left = [name for name in sys.modules if name.startswith("unusual_prefix")]
print(parsed.file.error, len(parsed.dags), user_code.loaded_sources, left)
"""
    assert subprocess.check_output([sys.executable, "-c", source], env=home.env, text=True) == "None 1 {} []\n"


def test_a_dag_file_has_the_module_name_that_airflow_gives_it():
    digest = hashlib.sha1("/dags/año.py".encode()).hexdigest()
    assert module_name("/dags/año.py") == f"unusual_prefix_{digest}_año"


def test_a_rehearsal_runs_a_whole_task_and_leaves_no_trace(monkeypatch, caplog, capfd):
    monkeypatch.setenv("AIRFLOW_CTX_DAG_ID", "outer")
    caplog.set_level("INFO")
    before = dict(os.environ)

    assert rehearse().result == "success"

    assert (dict(os.environ), caplog.text, capfd.readouterr()) == (before, "", ("", ""))
