"""Uses this folder as users' tests do, and writes down what it saw: `python probe.py EMPTY_FOLDER RESULT.json`.

expected/ holds what it wrote under real Airflow's Python.
"""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path

HERE, home, result = Path(__file__).parent, Path(sys.argv[1]), Path(sys.argv[2])
for part in ("dags", "plugins", "config"):
    shutil.copytree(HERE / part, home / part)
shutil.make_archive(home / "dags" / "bundle", "zip", HERE / "zipped")
(home / "variables.json").write_text('{"colour": "teal"}')
os.environ |= {
    "AIRFLOW_HOME": str(home),
    "NOTES": str(home / "notes"),
    "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
    "AIRFLOW__EMAIL__DEFAULT_EMAIL_ON_RETRY": "False",
}
if find_spec("airflow"):
    subprocess.run([Path(sys.executable).with_name("airflow"), "db", "migrate"], check=True)
else:
    import tradewind.as_airflow  # noqa: F401


def observe():
    from airflow.models import DagBag
    from airflow.timetables.base import TimeRestriction

    bag = DagBag()
    dag, say = bag.dags["everything"], bag.dags["zipped"].get_task("say")
    say.render_template_fields({"word": "by hand"})
    timing, info, starts = TimeRestriction(dag.start_date, dag.end_date, True), None, []
    while info := dag.timetable.next_dagrun_info(
        last_automated_data_interval=info and info.data_interval, restriction=timing
    ):
        starts.append(info.logical_date.isoformat())
    date = {"logical_date" if os.environ["ERA"] == "3" else "execution_date": datetime(2024, 3, 4, 9, tzinfo=UTC)}
    run = dag.test(
        **date, run_conf={"n": 1}, variable_file_path=str(home / "variables.json"), mark_success_pattern="mark.*"
    )
    return {
        "dag_ids": sorted(bag.dag_ids),
        "size": bag.size(),
        "import_errors": {
            Path(path).name: error.strip().splitlines()[-1].partition(":")[0].rpartition(".")[2]
            for path, error in sorted(bag.import_errors.items())
        },
        "zipped": os.path.relpath(bag.dags["zipped"].fileloc, home),
        "executed": say.execute({}),
        "emails": [say.email_on_retry, say.email_on_failure],
        "scheduled": starts,
        "run": run.state,
        "states": {f"{ti.task_id}[{ti.map_index}]": ti.state for ti in run.get_task_instances()},
        "notes": sorted((home / "notes").read_text().splitlines()),
    }


result.write_text(json.dumps(observe(), indent=1, sort_keys=True) + "\n")
