"""Records what the DAG files make, and which file holds each DAG id."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from tradewind.config.airflow_home import AirflowHome
from tradewind.model.dag_files import DagClaim, ParsedFile
from tradewind.model.dag_spec import DagSpec, version_of
from tradewind.model.dags import DagRecord
from tradewind.store.dags import Dags
from tradewind.store.transaction import Transaction


def record_files(
    transaction: Transaction, parsed: Iterable[ParsedFile], gone: Iterable[str], airflow: AirflowHome
) -> None:
    dags, by_path = transaction.dags, {each.file.path: each for each in parsed}
    specs: dict[str, DagSpec] = {}
    after: set[DagClaim] = set()
    for path, each in by_path.items():
        for found in each.dags:
            specs[version := version_of(found.spec)] = found.spec
            after.add(DagClaim(found.spec.dag_id, path, found.line, version))
    paths = [*gone, *by_path]
    before = set(dags.claims_by(paths))
    dags.forget_files(paths)
    dags.add_versions(specs)
    dags.add_files((each.file for each in by_path.values()), after)
    if changed := _settle(dags, sorted({claim.dag_id for claim in before ^ after}), specs, airflow):
        transaction.head.announce(changed)
    # A file whose start date moves with the clock makes a new version at every parse.
    dags.forget_unused_versions({claim.version for claim in before - after})


def _settle(dags: Dags, dag_ids: list[str], specs: Mapping[str, DagSpec], airflow: AirflowHome) -> list[str]:
    """Bring the DAGs' records in line with the claims to their ids. Gives the ids of those that changed."""
    stored = {record.dag_id: record for record in dags.records_of(dag_ids)}
    claims: defaultdict[str, list[DagClaim]] = defaultdict(list)
    for each in dags.claims_to(dag_ids):
        claims[each.dag_id].append(each)
    new, updated = [], []
    for dag_id in dag_ids:
        record = stored.get(dag_id)
        if claim := _winner(claims[dag_id], record):
            spec = specs.get(claim.version) or dags.spec(claim.version)
            if record is None:
                paused = spec.paused_at_creation or airflow.may_have_run(dag_id)
                new.append(_following(DagRecord(dag_id=dag_id, fileloc="", version="", paused=paused), claim, spec))
            elif (following := _following(record, claim, spec)) != record:
                updated.append(following)
        elif record and record.present:
            updated.append(replace(record, present=False))
    dags.add(*new)
    dags.save(updated)
    dags.forget_unused_versions(stored[record.dag_id].version for record in updated)
    return [record.dag_id for record in new + updated]


def _winner(claims: list[DagClaim], record: DagRecord | None) -> DagClaim | None:
    """The file that holds an id keeps it, so that a copy saved beside it does not take over its runs."""
    return min(claims, key=lambda each: (not record or each.path != record.fileloc, each.path), default=None)


def _following(record: DagRecord, claim: DagClaim, spec: DagSpec) -> DagRecord:
    return replace(record, present=True, fileloc=claim.path, version=claim.version, file_dialect=spec.file_dialect)
