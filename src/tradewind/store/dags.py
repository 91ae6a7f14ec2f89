"""DAGs, their versions, and the files that make them."""

from collections.abc import Iterable, Mapping

from msgspec.structs import asdict
from sqlalchemy import Connection, Executable, bindparam, delete, exists, insert, select

from tradewind.model.dag_files import DagClaim, DagFile
from tradewind.model.dag_spec import DagSpec, version_of
from tradewind.model.dags import DagRecord
from tradewind.model.states import Dialect
from tradewind.store.statements import (
    StructT,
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
_SOME_RECORDS = select_records(dag, DagRecord).where(dag.c.dag_id.in_(bindparam("some", expanding=True)))
_STORED_VERSIONS = select(dag_version.c.version).where(dag_version.c.version.in_(bindparam("some", expanding=True)))
_CLAIMS_TO = select_records(dag_claim, DagClaim).where(dag_claim.c.dag_id.in_(bindparam("some", expanding=True)))
_CLAIMS_BY = select_records(dag_claim, DagClaim).where(dag_claim.c.path.in_(bindparam("some", expanding=True)))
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

    def records_of(self, dag_ids: Iterable[str]) -> list[DagRecord]:
        return self._in_chunks(DagRecord, _SOME_RECORDS, dag_ids)

    def _in_chunks(self, kind: type[StructT], query: Executable, keys: Iterable[str]) -> list[StructT]:
        return [each for some in chunks(keys) for each in records(self._connection, kind, query, {"some": some})]

    def with_specs(self, dag_ids: Iterable[str] | None = None) -> list[tuple[DagRecord, DagSpec]]:
        query, batches = (_WITH_SPECS, [None]) if dag_ids is None else (_SOME_WITH_SPECS, chunks(dag_ids))
        return [
            (DagRecord(**dict(zip(DagRecord.__struct_fields__, fields, strict=True))), spec)
            for some in batches
            for *fields, spec in self._connection.execute(query, {"dag_ids": some})
        ]

    def ids(self) -> list[str]:
        return list(self._connection.scalars(select(dag.c.dag_id)))

    def add(self, *new: DagRecord) -> None:
        execute_for_each(self._connection, _ADD_DAG, list(map(asdict, new)))

    def save(self, changed: Iterable[DagRecord]) -> None:
        save_records(self._connection, _SAVE_RECORD, ["dag_id"], changed)

    def dialects_shown_by_files(self) -> set[Dialect]:
        return {each for each, found in zip(Dialect, self._connection.execute(_SHOWN).one(), strict=True) if found}

    def spec(self, version: str) -> DagSpec:
        spec: DagSpec = self._connection.execute(_SPEC, {"version": version}).scalar_one()
        return spec

    def add_version(self, spec: DagSpec) -> str:
        version = version_of(spec)
        self.add_versions({version: spec})
        return version

    def add_versions(self, specs: Mapping[str, DagSpec]) -> None:
        """By version. Those that are stored already are passed over."""
        for some in chunks(specs):
            stored = set(self._connection.scalars(_STORED_VERSIONS, {"some": some}))
            rows = [{"version": version, "spec": specs[version]} for version in some if version not in stored]
            execute_for_each(self._connection, _ADD_VERSION, rows)

    def forget_unused_versions(self, versions: Iterable[str]) -> None:
        execute_for_each(self._connection, _FORGET_UNUSED_VERSION, [{"unused": version} for version in versions])

    def files(self, paths: Iterable[str] | None = None) -> list[DagFile]:
        queries = [_FILES] if paths is None else [_FILES.where(dag_file.c.path.in_(some)) for some in chunks(paths)]
        return [file for query in queries for file in records(self._connection, DagFile, query)]

    def file_paths(self) -> set[str]:
        return set(self._connection.scalars(select(dag_file.c.path)))

    def add_files(self, files: Iterable[DagFile], claims: Iterable[DagClaim]) -> None:
        execute_for_each(self._connection, _ADD_FILE, list(map(asdict, files)))
        execute_for_each(self._connection, _ADD_CLAIM, list(map(asdict, claims)))

    def forget_files(self, paths: Iterable[str]) -> None:
        execute_for_each(self._connection, _FORGET_FILE, [{"path": path} for path in paths])

    def claims_to(self, dag_ids: Iterable[str]) -> list[DagClaim]:
        return self._in_chunks(DagClaim, _CLAIMS_TO, dag_ids)

    def claims_by(self, paths: Iterable[str]) -> list[DagClaim]:
        return self._in_chunks(DagClaim, _CLAIMS_BY, paths)

    def lost_claims(self) -> list[tuple[DagClaim, str]]:
        """Each claim to an id that another file holds, with that file."""
        query = select(dag_claim, dag.c.fileloc).join(dag, dag.c.dag_id == dag_claim.c.dag_id)
        rows = self._connection.execute(query.where(dag.c.fileloc != dag_claim.c.path))
        return [(DagClaim(row.dag_id, row.path, row.line, row.version), row.fileloc) for row in rows]
