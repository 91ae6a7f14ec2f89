"""The list of DAGs: one page of it, and what it can be narrowed by."""

from collections.abc import Callable, Set
from enum import StrEnum
from typing import NamedTuple

from tradewind.engine.dialects import known_dialect
from tradewind.model.states import RunState
from tradewind.model.views import DagLabels, DagStanding, RunBrief
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag, add_duplicate
from tradewind.store.overview import Overview

PER_PAGE = 50
_RECENT_RUNS = 10

# By version, which names a content, so an entry is never stale.
_labels: dict[str, DagLabels] = {}


class Standing(StrEnum):
    ALL = "all"
    ACTIVE = "active"
    PAUSED = "paused"
    RUNNING = "running"
    FAILED = "failed"


class Filter(NamedTuple):
    text: str = ""
    tag: str = ""
    owner: str = ""
    standing: Standing = Standing.ALL

    def takes(self, dag_id: str, labels: DagLabels) -> bool:
        """Whatever its standing."""
        if (self.tag and self.tag not in labels.tags) or (self.owner and self.owner not in labels.owners):
            return False
        known = " ".join((dag_id, labels.display_name or "", labels.description or "", *labels.tags, *labels.owners))
        return all(word in known.casefold() for word in self.text.casefold().split())


class Row(NamedTuple):
    dag: KnownDag
    recent: list[RunBrief]


class DagList(NamedTuple):
    rows: list[Row]
    counts: dict[Standing, int]
    tags: list[str]
    owners: list[str]
    is_empty: bool


def dag_list(installation: Installation, visible: Set[str] | None, wanted: Filter, page: int) -> DagList:
    with installation.store.read() as transaction:
        overview = Overview(transaction.connection)
        every = overview.standings()
        labels = _labels_of(overview, {each.version for each in every})
        # Where a DAG changed between the two reads, its old version may be gone.
        seen = [each for each in every if (visible is None or each.dag_id in visible) and each.version in labels]
        running = overview.running_dag_ids()
        tests: dict[Standing, Callable[[DagStanding], bool]] = {
            Standing.ALL: lambda each: True,
            Standing.ACTIVE: lambda each: not each.paused,
            Standing.PAUSED: lambda each: each.paused,
            Standing.RUNNING: lambda each: each.dag_id in running,
            Standing.FAILED: lambda each: each.latest_state is RunState.FAILED,
        }
        taken = [each for each in seen if wanted.takes(each.dag_id, labels[each.version])]
        ids = sorted((each.dag_id for each in filter(tests[wanted.standing], taken)), key=_in_order)
        ambient = installation.ambient_dialect(transaction)
        rows = [
            Row(
                KnownDag(record, spec, known_dialect(record, ambient)),
                overview.runs_due_last(record.dag_id, _RECENT_RUNS),
            )
            for record, spec in transaction.dags.with_specs(ids[(page - 1) * PER_PAGE : page * PER_PAGE])
        ]
    return DagList(
        rows=sorted(rows, key=lambda row: _in_order(row.dag.dag_id)),
        counts={standing: sum(map(test, taken)) for standing, test in tests.items()},
        tags=sorted({tag for each in seen for tag in labels[each.version].tags}, key=_in_order),
        owners=sorted({owner for each in seen for owner in labels[each.version].owners}, key=_in_order),
        is_empty=not seen,
    )


def _in_order(name: str) -> tuple[str, str]:
    return name.casefold(), name


def _labels_of(overview: Overview, versions: set[str]) -> dict[str, DagLabels]:
    global _labels
    known = _labels
    _labels = current = {version: known[version] for version in versions & known.keys()} | overview.labels(
        versions - known.keys()
    )
    return current


def import_errors(installation: Installation, visible: Set[str] | None) -> dict[str, str]:
    """By path. Whoever sees only some DAGs gets the files that made nothing but those."""
    with installation.store.read() as transaction:
        overview = Overview(transaction.connection)
        errors = overview.file_errors()
        for claim, holder in transaction.dags.lost_claims():
            if visible is None or claim.dag_id in visible:
                add_duplicate(errors, claim.path, claim.line, claim.dag_id, holder)
        if visible is None:
            return dict(sorted(errors.items()))
        made = overview.dag_ids_by_file(errors)
    return {path: errors[path] for path in sorted(made) if made[path] <= visible}
