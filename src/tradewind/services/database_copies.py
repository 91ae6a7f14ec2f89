"""Moving an installation's database to another, backing it up, and restoring it."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.model.backfills import BackfillState
from tradewind.model.errors import ConflictError, NotFoundError, TradewindError
from tradewind.scheduler.leadership import current_leader
from tradewind.services.installation import Installation
from tradewind.store.backups import back_up_file, drafting_database
from tradewind.store.copying import copy_rows, release
from tradewind.store.database import Database
from tradewind.store.schema import VERSION_TABLE
from tradewind.store.store import Store


def copy_to(installation: Installation, url: str) -> tuple[str, dict[str, int]]:
    """Gives the target's name, and the count of each table."""
    source, home = installation.store, installation.settings.home
    with closing(Database(url, "The target")) as target:
        if target.name == source.database.name:
            raise ConflictError(f"{target.name} is the database in use. Name an empty one.")
        with source.read() as snapshot:
            if leader := current_leader(snapshot, home):
                who = "A scheduler" if leader.is_scheduler else "A backfill or test"
                raise ConflictError(f"{who} on {leader.host} is using the database. Stop it first.")
            for instance in snapshot.runs.instances_with_live_attempts(None):
                raise ConflictError(
                    f"{instance.task_id} of {instance.dag_id} is recorded as running in {instance.run_id}. Pause the "
                    "DAGs, let a scheduler see their tasks out, and stop it."
                )
            before = snapshot.head.term_and_revision()
            counts = copy_rows(snapshot.connection, target, home.run)
        with source.read() as transaction:
            if transaction.head.term_and_revision() != before:
                raise ConflictError(
                    "A scheduler or a command changed the runs or DAGs during the copy. Stop it, and copy again."
                )
        release(target)
        return target.name, counts


def back_up(installation: Installation, path: Path) -> None:
    """To an SQLite file, whatever the database is, and as it was at one instant."""
    database = installation.store.database
    if path.exists():
        raise ConflictError(f"{path} exists already. Name a new file.")
    if not path.parent.is_dir():
        raise NotFoundError(f"There is no folder {path.parent}. Make it first.")
    if database.is_sqlite:
        back_up_file(Path(database.name), path)
        return
    with (
        drafting_database(path) as draft,
        closing(Database(_url_of(draft))) as target,
        database.reading() as snapshot,
    ):
        copy_rows(snapshot, target, installation.settings.home.run)
        release(target)


class Restored(NamedTuple):
    name: str
    counts: dict[str, int]
    # Those that the restore has paused.
    dag_ids: list[str]
    backfill_ids: list[int]


def restore(settings: Settings, path: Path, *, pauses: bool = True) -> Restored:
    """Into the database that the settings name, which has to be empty."""
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Name one that `tradewind db backup` made.")
    url = AirflowHome(settings).our_database_url()
    settings.home.create()
    with tempfile.TemporaryDirectory(dir=settings.home.run) as folder:
        # A backup of an older release is migrated, and that must not change it.
        is_at_rest = not Path(f"{path.resolve()}-wal").exists()
        back_up_file(path, working_copy := Path(folder, "backup.db"), is_at_rest=is_at_rest)
        with closing(sqlite3.connect(working_copy)) as file:
            if not file.execute(f"PRAGMA table_info({VERSION_TABLE})").fetchall():
                raise TradewindError(f"{path} is not Tradewind's. Name a file that `tradewind db backup` made.")
        with closing(Store(_url_of(working_copy), Path(folder))) as source, closing(Database(url)) as target:
            # Before the copy, so that no scheduler ever sees them unpaused.
            dag_ids, backfill_ids = _pause_everything(source) if pauses else ([], [])
            with source.database.reading() as snapshot:
                counts = copy_rows(snapshot, target, settings.home.run)
            release(target)
            return Restored(target.name, counts, dag_ids, backfill_ids)


def _pause_everything(store: Store) -> tuple[list[str], list[int]]:
    """What has run since the backup is not in it, and would run again."""
    with store.write() as transaction:
        records = [record for record, _ in transaction.dags.with_specs() if not record.paused]
        for record in records:
            record.paused, record.draining_since, record.next_run, record.next_run_basis = True, None, None, None
        transaction.dags.save(records)
        backfills = [each for each in transaction.backfills.open() if each.state is BackfillState.ACTIVE]
        for backfill in backfills:
            backfill.state = BackfillState.PAUSED
        transaction.backfills.save(backfills)
    return sorted(record.dag_id for record in records), [backfill.id for backfill in backfills]


def _url_of(path: Path) -> str:
    return URL.create("sqlite", database=str(path.absolute())).render_as_string()
