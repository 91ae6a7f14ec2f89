import os

import pytest

from tests.processes.building import files, plain_dag, present, wait_for_dags
from tests.support.home import wait_until
from tradewind.config.discovery import python_files
from tradewind.config.settings import Settings
from tradewind.model.states import Dialect


def edit_unseen_by_stat(path, old, new):
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_the_scheduler_follows_the_folder(home):
    # So that only noticing a change can bring it in.
    home.set(scheduler__min_file_process_interval=9999)
    home.start_scheduler()
    path = home.write("one.py", plain_dag("aaa"))
    wait_for_dags(home, "aaa")
    edit_unseen_by_stat(path, "aaa", "bbb")
    wait_for_dags(home, "bbb")
    path.rename(home.dags / "two.py")
    wait_until(lambda: "bbb" in present(home) and present(home)["bbb"].fileloc.endswith("two.py"))

    home.write("two.py", "from airflow import DAG\nfrom lib.names import NAME\ndag = DAG(NAME, schedule=None)")
    wait_for_dags(home)
    helper = home.write("lib/names.py", "NAME = 'ccc'")
    wait_for_dags(home, "ccc")
    edit_unseen_by_stat(helper, "ccc", "ddd")
    wait_for_dags(home, "ddd")

    home.write(".airflowignore", "two")
    home.write("three.py", plain_dag("eee"))
    wait_for_dags(home, "eee")
    (home.dags / "three.py").unlink()
    wait_for_dags(home)
    assert not list(home.dags.rglob("__pycache__"))


def test_a_helper_that_is_loaded_by_its_path_is_followed_too(home):
    helper = home.write("lib/names.py", "NAME = 'aaa'")
    home.write(
        "factory.py",
        f"""
        import importlib.util
        from airflow import DAG
        spec = importlib.util.spec_from_file_location("names", "{helper}")
        names = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(names)
        dag = DAG(names.NAME, schedule=None)
        """,
    )
    assert [row["dag_id"] for row in home.rows("dags", "list")] == ["aaa"]
    edit_unseen_by_stat(helper, "aaa", "bbb")
    assert [row["dag_id"] for row in home.rows("dags", "list")] == ["bbb"]
    assert not list(home.dags.rglob("__pycache__"))


def test_a_file_that_reads_outside_data_is_parsed_again(home):
    home.set(scheduler__min_file_process_interval=0.1)
    name = home.out / "name"
    name.write_text("aaa")
    home.write("made.py", f"from airflow import DAG\ndag = DAG(open('{name}').read(), schedule=None)")
    home.run("dags", "list")
    name.write_text("bbb")
    assert [row["dag_id"] for row in home.rows("dags", "list")] == ["bbb"]
    home.start_scheduler()
    name.write_text("ccc")
    wait_for_dags(home, "ccc")


STATIC = [
    "import pendulum; pendulum.datetime(2024, 1, 1, tz='Europe/Paris'); pendulum.timezone('Asia/Seoul')",
    "import pendulum; pendulum.parse('2024-01-01'); pendulum.duration(days=1)",
    "import pendulum; pendulum.from_format('2024-01-01', 'YYYY-MM-DD')",
    "from zoneinfo import ZoneInfo; ZoneInfo('America/Lima')",
    "from dateutil import tz, relativedelta; tz.gettz('America/Lima'); relativedelta.relativedelta(months=1)",
    "from datetime import datetime; datetime.strptime('2024-01-01', '%Y-%m-%d')",
    "import datetime as d; d.datetime.combine(d.date(2024, 1, 1), d.time(3)); d.datetime(2024, 1, 1).time()",
    "import logging; logging.getLogger(__name__).info('loading'); logging.warning('loaded'); print('hello')",
    "import warnings; warnings.warn('old')",
    "import os, sys; sys.path.insert(0, os.path.dirname(os.path.realpath(__file__))); import json, csv, requests",
    "from pathlib import Path; Path(__file__).resolve().parent / 'sql'; Path(__file__).stem",
    "import dataclasses, enum, typing\n@dataclasses.dataclass\nclass A: x: int\nclass B(enum.Enum): X = 1",
    "import numpy, yaml; yaml.safe_load('a: 1'); numpy.arange(3)",
    "import os; os.environ['MODE'] = 'fast'",
    "from airflow.models.param import Param; DAG('p', schedule=None, params={'n': Param(1, type='integer')})",
    "import datetime; DAG('q', schedule='0 3 * * MON', start_date=datetime.datetime(2024, 1, 1), catchup=False)",
    "from airflow.decorators import task\n@task\ndef f(x=1) -> dict[str, int]:\n  'Doc'\nwith dag: f(f())",
    "from airflow.decorators import dag as d\n@d(schedule=None)\ndef made(n=1):\n  'Doc'\nmade()",
    "from airflow.operators.bash import BashOperator as B; B(task_id='a', bash_command='a.sh ', dag=dag)",
    "from airflow.utils.task_group import TaskGroup\nwith dag, TaskGroup('g'): pass",
    "import lib.constants",
]
CHANGING = [
    "from datetime import datetime; datetime.now()",
    "from datetime import date; date.today()",
    "import pendulum; pendulum.today('UTC')",
    "from airflow.utils.dates import days_ago; days_ago(1)",
    "import time; time.time()",
    "import time; time.strftime('%Y')",
    "import uuid; uuid.uuid4()",
    "import random; random.choice('ab')",
    "import os; os.getenv('STAGE')",
    "import os; os.listdir('/')",
    "import os; os.path.exists('/flag')",
    "import glob; glob.glob('/*.yaml')",
    "from pathlib import Path; Path(__file__).read_text()",
    "import sqlite3; sqlite3.connect(':memory:')",
    "import subprocess; subprocess.run('true')",
    "import lib.clock",
]


def test_only_files_that_read_outside_data_are_marked(home):
    home.write("lib/constants.py", "SIZE = 1")
    home.write("lib/clock.py", "import time; NOW = time.time()")
    for number, code in enumerate(STATIC + CHANGING):
        home.write(f"{number}.py", plain_dag(f"dag_{number}", code))
    assert home.rows("dags", "list-import-errors") == []
    stored = files(home)
    assert [code for n, code in enumerate(STATIC + CHANGING) if stored[f"{n}.py"].reads_outside_data] == CHANGING


@pytest.mark.parametrize(
    ("policies", "reads"),
    [
        ("def get_dagbag_import_timeout(path): return 30", False),
        ("import os; STAGE = os.getenv('STAGE')", True),
        ("import os\ndef get_dagbag_import_timeout(path): return float(os.getenv('SECONDS', 30))", True),
    ],
)
def test_what_the_policies_read_as_they_load_counts_for_the_file(home, policies, reads):
    home.write("airflow_local_settings.py", policies)
    home.write("etl.py", plain_dag("etl"))
    assert home.rows("dags", "list-import-errors") == []
    assert files(home)["etl.py"].reads_outside_data is reads


@pytest.mark.parametrize(
    ("dialect", "ignore", "kept"),
    [
        (Dialect.AIRFLOW_2, "old # why\n\n", ["a.py", "sub/a_test.py"]),
        (Dialect.AIRFLOW_2, "\ufeff_test\\.py$\r\n", ["a.py", "old/b.py", "sub/older.py"]),
        (Dialect.AIRFLOW_2, "*_test.py", ["a.py", "old/b.py", "sub/older.py"]),
        (Dialect.AIRFLOW_3, "old", ["a.py", "sub/a_test.py", "sub/older.py"]),
        (Dialect.AIRFLOW_3, "sub/*\n!sub/older.py", ["a.py", "old/b.py", "sub/older.py"]),
        (None, "**/*_test.py\n^old", ["a.py", "sub/older.py"]),
    ],
)
def test_airflowignore(home, dialect, ignore, kept):
    for name in ("a.py", "old/b.py", "sub/a_test.py", "sub/older.py", ".hidden/c.py"):
        home.write(name, "")
    (home.dags / "sub" / "loop").symlink_to(home.dags)
    (home.dags / ".airflowignore").write_bytes(ignore.encode())
    assert list(python_files(home.dags, Settings(home.env), dialect)) == [str(home.dags / name) for name in kept]
