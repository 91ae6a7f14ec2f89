"""Who leads."""

from datetime import datetime

from msgspec import Struct


class Lease(Struct, frozen=True):
    # Grows by one with each new leader.
    term: int
    # None once the holder has resigned.
    holder: str | None
    host: str | None
    # False for a command that leads only to work through backfills.
    is_scheduler: bool
    # By the database's clock.
    expires_at: datetime | None
