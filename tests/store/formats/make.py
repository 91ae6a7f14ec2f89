"""Writes the fixture of the format that the importable Tradewind stores: python -m tests.store.formats.make COMMIT"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from tests.engine.world import NOON, SUCCESS, World, dag, task
from tests.store.formats.examples import column_types, examples, meaning
from tests.store.stored import write_first_format
from tradewind.config.settings import Settings
from tradewind.model.assignments import Sighting
from tradewind.model.imports import ImportedDag, ImportMark
from tradewind.model.runs import Outcome, Result
from tradewind.store.assignments import NewAssignment
from tradewind.store.logs.log_store import LogStore
from tradewind.store.schema import LATEST_REVISION
from tradewind.worker.attempt_files import AttemptFiles
from tradewind.worker.permits import Permits

# No process can have it.
PID = 2**22 + 1


def write_rows(home):
    """Those of the first format, and the DAG `live`, whose tasks have attempts in each stage."""
    write_first_format(home.state / "tradewind.db")
    world = World(home.state)
    world._ids = (f"{number:032x}" for number in range(500, 999))
    world.restart()
    world.save(dag(*map(task, ("offered", "claimed", "ended", "remote")), dag_id="live"))
    ids = {name: each.attempt_id for name, each in world.instances(dag_id="live").items()}
    with world.store.write() as transaction:
        # The first format's, which the leader has taken meanwhile.
        transaction.callbacks.add(world.machine.callbacks)
        transaction.assignments.add([NewAssignment(ids["remote"], "/live.py", "/", 300, "gpu", "1" * 64)])
        transaction.assignments.claim({ids["remote"]: "2" * 64}, "worker", NOON)
        transaction.assignments.end({ids["remote"]: SUCCESS})
        transaction.assignments.save_sightings([Sighting("gpu", "worker", NOON)])
        transaction.assignments.ensure_namespace()
        transaction.imports.save_dag(ImportedDag(dag_id="d", seen_active_at=NOON, last_event_id=7, switched_at=NOON))
        left = (("XCom", "pickled", 1),)
        transaction.imports.save_marks([ImportMark(kind="pool", name="p", source="1", written="2", leftovers=left)])
    return world.store, ids


def write_attempts(home, ids):
    files = AttemptFiles(home.attempts)
    for name in ("offered", "claimed", "ended"):
        files.offer(ids[name])
    # As if made before this boot.
    another_boot = mock.patch("tradewind.worker.identities.REALM", 1)
    with mock.patch("os.getpid", return_value=PID), mock.patch("time.time", NOON.timestamp), another_boot:
        files.claim(ids["claimed"]).set_deadline(60)
        files.claim(ids["ended"])
    files.save_outcome(ids["ended"], Outcome(result=Result.SUCCESS, xcoms={"return_value": '"é"'}, ended_at=NOON))
    Permits(home).grant(ids["ended"], 12.5, 300)
    Path(files.key_path(ids["remote"])).write_text("key")
    Path(files.log_path(ids["remote"])).write_text("not sent\n")


def write_logs(home, store):
    """In the home with a ledger, and in pieces: those of two writers joined, and one more."""
    for remote, name in (("", "plain/attempt=1.log"), ("pieces", "pieced/attempt=1.log")):
        environment = {"TRADEWIND_HOME": str(home.root), "TRADEWIND__LOGGING__REMOTE_BASE_LOG_FOLDER": remote}
        logs = LogStore(Settings(environment), store)
        logs.append(name, "first", 0, b"one\n")
        logs.append(name, "second", 0, b"two\n", is_last=True)
        logs.append(name, "first", 4, b"three\n")


def write_fixture(folder, commit):
    with tempfile.TemporaryDirectory() as root, mock.patch("socket.gethostname", return_value="host"):
        home = Settings({"TRADEWIND_HOME": root}).home
        home.create()
        store, ids = write_rows(home)
        write_attempts(home, ids)
        write_logs(home, store)
        store.close()
        with closing(sqlite3.connect(home.state / "tradewind.db")) as file:
            dump = "\n".join(file.iterdump())
        paths = sorted(path for name in ("attempts", "logs", "pieces") for path in (home.state / name).rglob("*"))
        files = {str(path.relative_to(root)): path.read_bytes().decode("latin-1") for path in paths if path.is_file()}
    heading = f"-- What Tradewind at commit {commit} wrote, by make.py. Never edit it. Its Fernet key is 32 zero bytes."
    (folder / f"{LATEST_REVISION}.sql").write_text(f"{heading}\nPRAGMA journal_mode = WAL;\n{dump}\n")
    (folder / f"{LATEST_REVISION}.files.json").write_text(json.dumps(files, indent=1) + "\n")
    records = [
        json.dumps([name, kind.process_bind_param(value, None), meaning(value)], separators=(",", ":"))
        for name, kind in column_types().items()
        for value in examples(kind)
    ]
    (folder / f"{LATEST_REVISION}.records.jsonl").write_text("\n".join(records) + "\n")


if __name__ == "__main__":
    write_fixture(Path(__file__).parent, sys.argv[1])
