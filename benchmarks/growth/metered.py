"""The `tradewind` command, noting the CPU time for which each transaction holds the write lock."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from tradewind.cli.main import main
from tradewind.store.database import Database


def meter_writes(path: str) -> None:
    notes, writing = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT), Database.writing

    @contextmanager
    def metered(database: Database) -> Iterator[Connection]:
        with writing(database) as connection:
            began = time.thread_time()
            yield connection
        os.write(notes, b"%f\n" % (time.thread_time() - began))

    Database.writing = metered


if __name__ == "__main__":
    meter_writes(sys.argv.pop(1))
    main()
