"""Variables, connections and pools."""

from collections.abc import Callable
from typing import TypeVar

from tradewind.config.keys import Cipher
from tradewind.migrate.airflow.database import Row, View
from tradewind.migrate.airflow.job import Job
from tradewind.migrate.airflow.named_things import Keeper, Shelf
from tradewind.migrate.airflow.origin import WrongKey
from tradewind.model.dag_spec import DEFAULT_POOL
from tradewind.model.dags import Pool
from tradewind.model.secrets import ConnectionRecord, VariableRecord
from tradewind.store.transaction import Transaction

T = TypeVar("T")

WRONG_KEY = "encrypted with a Fernet key that was not found: give it with --fernet-key-file, and import again"
_CONNECTION = "conn_id conn_type description host schema login password port extra is_encrypted is_extra_encrypted"


def bring_resources(job: Job, view: View) -> None:
    cipher = Cipher(job.installation.settings)

    def clear(text: str | None, is_encrypted: bool) -> str | None:
        return job.origin.decrypt(text) if text and is_encrypted else text

    def variable(row: Row) -> VariableRecord:
        return VariableRecord(row.key, clear(row.val, row.is_encrypted) or "", row.description)

    def connection(row: Row) -> ConnectionRecord:
        fields = {name: getattr(row, name) for name in ConnectionRecord.__struct_fields__}
        fields["password"], fields["extra"] = (
            clear(row.password, row.is_encrypted),
            clear(row.extra, row.is_extra_encrypted),
        )
        return ConnectionRecord(**fields)

    variables: Shelf[VariableRecord] = Shelf(
        "variable",
        lambda transaction, key: transaction.secrets(cipher).variable(key),
        lambda transaction, record: transaction.secrets(cipher).set_variable(record),
    )
    connections: Shelf[ConnectionRecord] = Shelf(
        "connection",
        lambda transaction, conn_id: transaction.secrets(cipher).connection(conn_id),
        lambda transaction, record: transaction.secrets(cipher).set_connection(record),
    )
    _bring(job, variables, view.find("variable", "key val description is_encrypted team_name"), variable)
    _bring(job, connections, view.find("connection", f"{_CONNECTION} team_name"), connection)
    _bring_pools(job, view)


def _bring_pools(job: Job, view: View) -> None:
    default_slots = job.installation.settings.default_pool_slots
    unset = Pool(DEFAULT_POOL, default_slots, "Default pool")

    def get(transaction: Transaction, name: str) -> Pool | None:
        return next(
            (pool for pool in transaction.pools.all(default_slots) if pool.name == name and pool != unset), None
        )

    def put(transaction: Transaction, pool: Pool) -> None:
        # Without a row, the default pool goes on following the settings.
        if pool == unset:
            transaction.pools.delete(pool.name)
        else:
            transaction.pools.set(pool)
        transaction.head.announce()

    def pool(row: Row) -> Pool:
        return Pool(row.pool, row.slots, row.description or "", bool(row.include_deferred))

    _bring(
        job, Shelf("pool", get, put), view.find("slot_pool", "pool slots description include_deferred team_name"), pool
    )


def _bring(job: Job, shelf: Shelf[T], rows: list[Row], convert: Callable[[Row], T]) -> None:
    """A row's first column is its name."""
    theirs = {}
    for row in rows:
        name = row[0]
        if row.team_name:
            job.report.leave(f"{shelf.kind}s", "kept for one team, where Tradewind would give it to all DAGs", name)
            continue
        try:
            theirs[name] = convert(row)
        except WrongKey:
            job.report.leave(f"{shelf.kind}s", WRONG_KEY, name)
    Keeper(job, shelf).bring(theirs)
