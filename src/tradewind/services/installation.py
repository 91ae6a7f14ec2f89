"""An open installation, and the way in which a command changes it.

The engine is imported where it is used, since many commands only read.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from tradewind.config.airflow_home import AirflowHome
from tradewind.config.settings import Settings
from tradewind.engine.dialects import ambient_dialect
from tradewind.model.states import Dialect
from tradewind.scheduler.leadership import current_leader, tell_leader
from tradewind.store.database import StoreError
from tradewind.store.store import Store
from tradewind.store.transaction import Transaction
from tradewind.worker.messages import Wake

if TYPE_CHECKING:
    from tradewind.diagnosis.inquiry import Inquiry
    from tradewind.scheduler.decisions import Decision

_RETRY_SECONDS = 1


class Installation:
    def __init__(self, settings: Settings, notify: Callable[[str], None]) -> None:
        """Sets up an empty home. `notify` is told what the user should know besides the result."""
        self.settings = settings
        self.notify = notify
        # A server answers from the store. It leaves reading the DAG folder, and leading, to the scheduler.
        self.is_server = False
        self.airflow = AirflowHome(settings)
        url = self.airflow.our_database_url()
        settings.home.create()
        self.store = Store(url, settings.home.run)
        for warning in settings.misspelt_keys():
            notify(warning)

    def has_scheduler(self) -> bool:
        with self.store.read() as transaction:
            leader = current_leader(transaction, self.settings.home)
        return leader is not None and leader.is_scheduler

    def ambient_dialect(self, transaction: Transaction) -> Dialect | None:
        return ambient_dialect(self.airflow.dialect, transaction.dags.dialects_shown_by_files())

    @contextmanager
    def changing(self, *dag_ids: str) -> Iterator[Transaction]:
        """A write that takes effect at once, whether or not a scheduler runs."""
        from tradewind.scheduler.stopped_triggers import noting_killed_triggers

        with self.store.write() as transaction:
            is_unseen = dag_ids and current_leader(transaction, self.settings.home) is None
            with noting_killed_triggers(transaction, dag_ids if is_unseen else ()):
                yield transaction
            transaction.head.announce(dag_ids)
        tell_leader(self.settings.home, Wake())

    @contextmanager
    def deciding(self, dag_id: str) -> Iterator["Decision"]:
        """The engine on one DAG's rows. What it changes is committed."""
        from tradewind.scheduler.decisions import take_up
        from tradewind.scheduler.leader import policy_from
        from tradewind.store.journal import Journal

        with self.changing(dag_id) as transaction:
            journal = Journal(transaction, datetime.now(UTC))
            yield take_up(transaction, journal, policy_from(self.settings, self.airflow), dag_id)
            journal.flush()

    @contextmanager
    def inquiring(self) -> Iterator["Inquiry"]:
        """The engine on the rows of whichever DAGs it is asked about. Nothing is written."""
        from tradewind.diagnosis.inquiry import Inquiry
        from tradewind.scheduler.leader import policy_from

        with self.store.read() as transaction:
            policy = policy_from(self.settings, self.airflow)
            yield Inquiry(transaction, datetime.now(UTC), policy, self.settings.default_pool_slots)

    @contextmanager
    def asking(self, dag_id: str) -> Iterator["Decision"]:
        from tradewind.scheduler.decisions import Decision

        with self.inquiring() as inquiry:
            yield Decision(inquiry.transaction, inquiry.turn, inquiry.engine, inquiry.dag(dag_id))


def open_when_reachable(settings: Settings, notify: Callable[[str], None]) -> Installation:
    """Waits out an outage of a database server, but nothing that the user has to put right."""
    complaint = None
    while True:
        try:
            return Installation(settings, notify)
        except StoreError as error:
            if (settings.database_url or "sqlite").startswith("sqlite"):
                raise
            if str(error) != complaint:
                complaint = str(error)
                notify(f"{complaint} (will keep trying)")
            time.sleep(_RETRY_SECONDS)
