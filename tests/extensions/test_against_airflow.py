"""Plugins, policies, zips, DagBag and dag.test() give what they gave on real Airflow. See probe.py."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("era", ["2", "3"])
def test_a_script_sees_what_it_saw_on_airflow(home, era):
    root, result = home.out / "root", home.out / "result.json"
    environment = {name: value for name, value in home.env.items() if name != "TRADEWIND_HOME"}
    environment |= {"ERA": era, "AIRFLOW__CORE__AIRFLOW_VERSION": era}
    done = subprocess.run(
        [sys.executable, HERE / "probe.py", root, result], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(result.read_text()) == json.loads((HERE / "expected" / f"airflow_{era}.json").read_text())
    assert {path.name for path in root.iterdir()} == {"dags", "plugins", "config", "notes", "variables.json"}


def test_the_scheduler_gives_the_same_dags_and_dates(home):
    expected = json.loads((HERE / "expected" / "airflow_2.json").read_text())
    for part in ("dags", "plugins", "config"):
        shutil.copytree(HERE / part, home.root / part, dirs_exist_ok=True)
    shutil.make_archive(home.dags / "bundle", "zip", HERE / "zipped")
    home.set(core__airflow_version=2, core__dags_are_paused_at_creation=False)
    home.env["NOTES"] = str(home.out / "notes")
    home.start_scheduler()
    runs = home.finished_runs("everything", len(expected["scheduled"]))
    assert [run.logical_date.isoformat() for run in runs] == expected["scheduled"]
    assert {"macro: HI", "policy: policy blue", "mapped: 2 policy", "resumed: back"} <= set(home.lines("notes"))
    with home.store.read() as transaction:
        assert sorted(transaction.dags.ids()) == expected["dag_ids"]
        broken = {Path(file.path).name: file.error for file in transaction.dags.files() if file.error}
    assert broken.keys() == expected["import_errors"].keys()
    assert all(kind in broken[name] for name, kind in expected["import_errors"].items())
