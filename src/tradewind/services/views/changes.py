"""Noticing that what a page shows may have changed."""

from collections.abc import Collection

from tradewind.services.installation import Installation
from tradewind.store.commits import CommitWatch
from tradewind.store.overview import Overview


class Changes:
    """For one viewer. Close it afterwards."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._commits = CommitWatch(installation.store.database)
        self._mark: object = None
        self._signature: object = None
        self._had_scheduler: bool | None = None

    def any_in(self, dag_ids: Collection[str] | None) -> bool:
        """Since it was last asked, in these DAGs or anywhere. The first answer is yes."""
        before = (self._signature, self._had_scheduler)
        # A scheduler that dies commits nothing.
        self._had_scheduler = self._installation.has_scheduler()
        if (mark := self._commits.mark()) != self._mark:
            self._mark = self._signature = mark
            if dag_ids is not None:
                with self._installation.store.read() as transaction:
                    self._signature = Overview(transaction.connection).signature(dag_ids)
        return (self._signature, self._had_scheduler) != before

    def close(self) -> None:
        self._commits.close()
