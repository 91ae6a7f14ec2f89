"""DAGs, their versions, and the files that make them."""

from collections.abc import Iterable

from msgspec.structs import asdict
from sqlalchemy import Connection, bindparam, delete, exists, insert, select

from tradewind.model.dag_files import DagClaim, DagFile
from tradewind.model.dag_spec import DagSpec, version_of
from tradewind.model.dags import DagRecord
from tradewind.model.states import Dialect
from tradewind.store.statements import (
    chunks,
    execute_for_each,
    records,
    save_records,
    select_records,
    update_by_key,
)
from tradewind.store.tables import backfill, dag, dag_claim, dag_file, dag_version, run

_RECORD = select_records(dag, DagRecord).where(dag.c.dag_id == bindparam("dag_id"))
_WITH_SPECS = select_records(dag, DagRecord).add_columns(dag_version.c.spec).join_from(dag, dag_version)
_SOME_WITH_SPECS = _WITH_SPECS.where(dag.c.dag_id.in_(bindparam("dag_ids", expanding=True)))
_SHOWN = select(*(exists().where(dag.c.present == True, dag.c.file_dialect == each) for each in Dialect))  # noqa: E712
_SAVE_RECORD = update_by_key(dag)
_SPEC = select(dag_version.c.spec).where(dag_version.c.version == bindparam("version"))
_HAS_VERSION = select(dag_version.c.version).where(dag_version.c.version == bindparam("version"))
_CLAIMS_TO = select_records(dag_claim, DagClaim).where(dag_claim.c.dag_id == bindparam("dag_id"))
_CLAIMS_BY = select_records(dag_claim, DagClaim).where(dag_claim.c.path == bindparam("path"))
_FILES = select_records(dag_file, DagFile)
_ADD_DAG, _ADD_VERSION, _ADD_FILE, _ADD_CLAIM = map(insert, (dag, dag_version, dag_file, dag_claim))
_FORGET_FILE = delete(dag_file).where(dag_file.c.path == bindparam("path"))
_FORGET_UNUSED_VERSION = delete(dag_version).where(
    dag_version.c.version == bindparam("unused"),
    *(
        ~exists().where(column == bindparam("unused"))
        for column in (dag.c.version, dag_claim.c.version, run.c.dag_version, backfill.c.dag_version)
    ),
)


class Dags:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def record(self, dag_id: str) -> DagRecord | None:
        return next(iter(records(self._connection, DagRecord, _RECORD, {"dag_id": dag_id})), None)

    def with_specs(self, dag_ids: Iterable[str] | None = None) -> list[tuple[DagRecord, DagSpec]]:
        query, batches = (_WITH_SPECS, [None]) if dag_ids is None else (_SOME_WITH_SPECS, chunks(dag_ids))
        return [
            (DagRecord(**dict(zip(DagRecord.__struct_fields__, fields, strict=True))), spec)
            for some in batches
            for *fields, spec in self._connection.execute(query, {"dag_ids": some})
        ]

    def ids(self) -> list[str]:
        return list(self._connection.scalars(select(dag.c.dag_id)))

    def add(self, record: DagRecord) -> None:
        self._connection.execute(_ADD_DAG, asdict(record))

    def save(self, changed: Iterable[DagRecord]) -> None:
        save_records(self._connection, _SAVE_RECORD, ["dag_id"], changed)

    def dialects_shown_by_files(self) -> set[Dialect]:
        return {each for each, found in zip(Dialect, self._connection.execute(_SHOWN).one(), strict=True) if found}

    def spec(self, version: str) -> DagSpec:
        spec: DagSpec = self._connection.execute(_SPEC, {"version": version}).scalar_one()
        return spec

    def add_version(self, spec: DagSpec) -> str:
        version = version_of(spec)
        if not self._connection.scalar(_HAS_VERSION, {"version": version}):
            self._connection.execute(_ADD_VERSION, {"version": version, "spec": spec})
        return version

    def forget_unused_versions(self, versions: Iterable[str]) -> None:
        execute_for_each(self._connection, _FORGET_UNUSED_VERSION, [{"unused": version} for version in versions])

    def files(self, paths: Iterable[str] | None = None) -> list[DagFile]:
        queries = [_FILES] if paths is None else [_FILES.where(dag_file.c.path.in_(some)) for some in chunks(paths)]
        return [file for query in queries for file in records(self._connection, DagFile, query)]

    def file_paths(self) -> set[str]:
        return set(self._connection.scalars(select(dag_file.c.path)))

    def replace_file(self, file: DagFile, claims: list[DagClaim]) -> None:
        self.forget_file(file.path)
        self._connection.execute(_ADD_FILE, asdict(file))
        execute_for_each(self._connection, _ADD_CLAIM, [asdict(claim) for claim in claims])

    def forget_file(self, path: str) -> None:
        self._connection.execute(_FORGET_FILE, {"path": path})

    def claims_to(self, dag_id: str) -> list[DagClaim]:
        return records(self._connection, DagClaim, _CLAIMS_TO, {"dag_id": dag_id})

    def claims_by(self, path: str) -> list[DagClaim]:
        return records(self._connection, DagClaim, _CLAIMS_BY, {"path": path})

    def lost_claims(self) -> list[tuple[DagClaim, str]]:
        """Each claim to an id that another file holds, with that file."""
        query = select(dag_claim, dag.c.fileloc).join(dag, dag.c.dag_id == dag_claim.c.dag_id)
        rows = self._connection.execute(query.where(dag.c.fileloc != dag_claim.c.path))
        return [(DagClaim(row.dag_id, row.path, row.line, row.version), row.fileloc) for row in rows]
