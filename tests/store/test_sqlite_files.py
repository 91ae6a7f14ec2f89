"""SQLite's journal and side files."""

import sqlite3
from contextlib import closing

from tests.store.stored import contents
from tradewind.config.settings import Settings
from tradewind.model.dags import Pool
from tradewind.services import database_copies
from tradewind.store.backups import back_up_file
from tradewind.store.store import Store


def set_pool(store, name, description=""):
    with store.write() as transaction:
        transaction.pools.set(Pool(name, 1, description))


def test_the_write_ahead_log_shrinks_again_after_a_large_write(tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/a.db", tmp_path)) as store:
        set_pool(store, "large", "x" * (24 << 20))
        assert (tmp_path / "a.db-wal").stat().st_size > 24 << 20
        set_pool(store, "small")
        assert (tmp_path / "a.db-wal").stat().st_size <= 16 << 20


def test_a_file_that_was_made_with_the_default_journal_gets_the_write_ahead_log(tmp_path):
    Store(f"sqlite:///{tmp_path}/a.db", tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "a.db")) as file:
        file.execute("VACUUM INTO ?", [str(tmp_path / "b.db")])
    with closing(Store(f"sqlite:///{tmp_path}/b.db", tmp_path)) as store, store.read() as reading:
        assert reading.connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_backup_is_restored_from_where_nothing_can_be_written(home, tmp_path):
    with closing(Store(f"sqlite:///{tmp_path}/a.db", tmp_path)) as store:
        set_pool(store, "p")
        back_up_file(tmp_path / "a.db", backup := tmp_path / "backup.db")
        # Permissions would not stop root.
        (tmp_path / "backup.db-shm").symlink_to("missing/shm")
        database_copies.restore(Settings(home.env), backup)
        assert contents(home.store) == contents(store)
