"""All that the engine is told of the outside world while it decides."""

from collections.abc import Collection
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tradewind.engine.dialects import ambient_dialect
from tradewind.model.changes import Changes, History
from tradewind.model.states import Dialect


class Turn(Struct, frozen=True):
    """One transaction: its instant, the rows that it may read, and what has been decided in it."""

    now: datetime
    history: History
    changes: Changes


class Policy(Struct, frozen=True, kw_only=True):
    """The installation's settings that bear on decisions."""

    # 0 is no limit.
    parallelism: int = 32
    max_retry_delay_seconds: float = 86400
    # What the installation, or else the DAG folder, shows. None where nothing tells.
    ambient_dialect: Dialect | None = None
    # For a command that leads because no scheduler does.
    backfills_only: bool = False
    # Attempts wait in queues until a worker claims them.
    uses_workers: bool = False

    def for_folder(self, shown_by_files: Collection[Dialect]) -> "Policy":
        """With the dialect that the DAG folder shows, where the installation shows none."""
        return replace(self, ambient_dialect=ambient_dialect(self.ambient_dialect, shown_by_files))
