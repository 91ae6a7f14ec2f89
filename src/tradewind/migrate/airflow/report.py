"""What an import brought, what it left, and what the user should know."""

from collections import Counter
from datetime import datetime

from msgspec import Struct, field

_MOST_EXAMPLES = 10


class Left(Struct):
    what: str
    why: str
    count: int = 0
    # The first few.
    names: list[str] = []


class DagOutcome(Struct):
    dag_id: str
    paused_in_airflow: bool
    # False where no file makes it, so that only its history is here.
    has_file: bool
    runs: int = 0
    switched: bool = False
    paused: bool = True
    next_logical_date: datetime | None = None


class Report(Struct, kw_only=True):
    source: str
    airflow_version: str
    dry_run: bool
    # By kind of thing: how many this import wrote, and how many an earlier one had.
    brought: Counter[str] = field(default_factory=Counter)
    unchanged: Counter[str] = field(default_factory=Counter)
    left: list[Left] = []
    dags: list[DagOutcome] = []
    # "section.key" to the value that is saved in tradewind.cfg.
    settings: dict[str, str] = {}
    # Ties between a DAG that runs here and one that runs in Airflow.
    cuts: list[str] = []
    warnings: list[str] = []

    def leave(self, what: str, why: str, name: str | None = None, count: int = 1) -> None:
        if not count:
            return
        entry = next((each for each in self.left if (each.what, each.why) == (what, why)), None)
        if entry is None:
            self.left.append(entry := Left(what, why))
        entry.count += count
        if name and name not in entry.names and len(entry.names) < _MOST_EXAMPLES:
            entry.names.append(name)
