"""What parsing a DAG file gave."""

from datetime import datetime

from msgspec import Struct

from tradewind.model.dag_spec import DagSpec


class DagFile(Struct, frozen=True, kw_only=True):
    path: str
    # The file and the user's modules that it imports, each with the digest of the content that was run.
    sources: dict[str, str]
    # Names the settings and installed packages under which it was parsed.
    surroundings: str = ""
    error: str | None = None
    timed_out: bool = False
    # It read the clock, the environment or other outside data, so its DAGs can change while it does not.
    reads_outside_data: bool = False
    # Modules that a warm parent may import for it.
    libraries: tuple[str, ...] = ()
    parsed_at: datetime


class FoundDag(Struct, frozen=True):
    spec: DagSpec
    line: int


class ParsedFile(Struct, frozen=True):
    file: DagFile
    dags: list[FoundDag] = []


class DagClaim(Struct, frozen=True):
    """A file makes a DAG of this id. Where several do, one holds the id and the others are in error."""

    dag_id: str
    path: str
    line: int
    version: str
