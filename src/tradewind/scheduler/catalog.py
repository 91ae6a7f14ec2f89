"""Records what the DAG files make, and which file holds each DAG id."""

from collections.abc import Iterable

from msgspec.structs import replace

from tradewind.config.airflow_home import AirflowHome
from tradewind.model.dag_files import DagClaim, ParsedFile
from tradewind.model.dags import DagRecord
from tradewind.store.transaction import Transaction


def record_files(
    transaction: Transaction, parsed: Iterable[ParsedFile], gone: Iterable[str], airflow: AirflowHome
) -> None:
    dags = transaction.dags
    before: set[DagClaim] = set()
    after: set[DagClaim] = set()
    for path in gone:
        before.update(dags.claims_by(path))
        dags.forget_file(path)
    for each in parsed:
        path = each.file.path
        claims = [DagClaim(found.spec.dag_id, path, found.line, dags.add_version(found.spec)) for found in each.dags]
        before.update(dags.claims_by(path))
        after.update(claims)
        dags.replace_file(each.file, claims)
    touched = sorted({claim.dag_id for claim in before ^ after})
    if changed := [dag_id for dag_id in touched if _settle(transaction, dag_id, airflow)]:
        transaction.head.announce(changed)
    # A file whose start date moves with the clock makes a new version at every parse.
    dags.forget_unused_versions({claim.version for claim in before - after})


def _settle(transaction: Transaction, dag_id: str, airflow: AirflowHome) -> bool:
    """Bring a DAG's record in line with the claims to its id. Says whether it changed."""
    dags = transaction.dags
    record = dags.record(dag_id)
    # The file that holds an id keeps it, so that a copy saved beside it does not take over its runs.
    claim = min(
        dags.claims_to(dag_id), key=lambda each: (not record or each.path != record.fileloc, each.path), default=None
    )
    if claim is None:
        updated = replace(record, present=False) if record else None
    else:
        spec = dags.spec(claim.version)
        if record is None:
            paused = spec.paused_at_creation or airflow.may_have_run(dag_id)
            dags.add(
                DagRecord(
                    dag_id=dag_id,
                    fileloc=claim.path,
                    version=claim.version,
                    paused=paused,
                    file_dialect=spec.file_dialect,
                )
            )
            return True
        updated = replace(
            record, present=True, fileloc=claim.path, version=claim.version, file_dialect=spec.file_dialect
        )
    if record is None or updated is None or updated == record:
        return False
    dags.save([updated])
    dags.forget_unused_versions([record.version])
    return True
