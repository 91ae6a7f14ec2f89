"""Turns what `record.py` made into a fixture: `python pack.py FOLDER NAME.json.gz`.

It keeps the rows that Airflow wrote and the tasks' logs, with the columns' names and types. The machine's paths and
name are replaced, and so is today's date, which has to lie in the past of any clock that runs the tests.
"""

import base64
import gzip
import json
import re
import socket
import sqlite3
import sys
from datetime import UTC, datetime
from pathlib import Path

HOME = "/opt/airflow"
DAY = "2024-02-01"
_NOT_KEPT = ("sqlite_sequence", "session")


def scrubbed(text, folder):
    text = text.replace(f"{folder}/home", HOME).replace(f"{Path(__file__).resolve().parent}/", "")
    text = text.replace(datetime.now(UTC).date().isoformat(), DAY)
    text = re.sub(rf"(?<![\w+/-]){re.escape(socket.gethostname())}(?![\w+/=-])", "scheduler-host", text)
    text = re.sub(r"/[\w./-]*/bin/(airflow|python)", r"/usr/bin/\1", text)
    return re.sub(r"/[\w./-]*/lib/python3[\d.]*", "/usr/lib/python3", text)


def without_source_lines(log):
    """A traceback quotes Airflow's code."""
    return re.sub(r"(?m)^    .*\n", "", log)


def pack(folder, target):
    home = Path(folder) / "kept"
    database = sqlite3.connect(f"{(home / 'airflow.db').as_uri()}?immutable=1", uri=True)
    tables = {}
    for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        if name not in _NOT_KEPT:
            columns = {row[1]: row[2] for row in database.execute(f'PRAGMA table_info("{name}")')}
            rows = [
                [{"base64": base64.b64encode(each).decode()} if isinstance(each, bytes) else each for each in row]
                for row in database.execute(f'SELECT * FROM "{name}"')
            ]
            tables[name] = {"columns": columns, "rows": rows}
    files = {str(path.relative_to(home)): path.read_text() for path in home.glob("[as]*") if path.suffix != ".db"}
    for path in sorted(home.glob("logs/dag_id=*/**/*.log")):
        files[str(path.relative_to(home))] = without_source_lines(path.read_text())
    next_runs = json.loads((Path(folder) / "next.json").read_text())
    text = scrubbed(json.dumps({"tables": tables, "files": files, "next_runs": next_runs}), folder)
    Path(target).write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    pack(*sys.argv[1:])
