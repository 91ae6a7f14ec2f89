"""An attempt's log on a Celery worker, which goes part by part with the attempt's reports."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from tradewind.config.home import Home
from tradewind.model.assignments import LogPart, Report
from tradewind.scheduler.remote.log_follower import LogFollower

DAYS_KEPT = 30


def _unsent_folder(home: Home) -> Path:
    return home.logs / "unsent"


def remove_old_unsent(home: Home) -> None:
    """A worker has no database, so no `db clean` is run there."""
    for path in _unsent_folder(home).glob("*.log"):
        # Workers may share a home.
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > DAYS_KEPT * 86_400:
                path.unlink()


class OutgoingLog:
    def __init__(self, path: str) -> None:
        self.path = path
        self._follower = LogFollower(path)
        self._stored_bytes = self._stored_parts = 0
        # While it cannot be stored, the outcome does not wait for it.
        self.is_stuck = False

    @property
    def has_unsent(self) -> bool:
        return self._size() > self._stored_bytes

    def add_to(self, report: Report, *, has_ended: bool) -> bool:
        """Says whether more is left after this part. The report's outcome and letting go then wait for that."""
        size = self._size()
        # Only a log of several parts has anything to join at its end.
        if size > self._stored_bytes or (has_ended and self._stored_parts > 1):
            piece = next(self._follower.unsent(has_ended=has_ended), None)
            report.log = piece and LogPart(*piece)
        has_more = report.log is not None and report.log.offset + len(report.log.data) < size
        if has_more:
            report.lets_go = False
            report.outcome = report.outcome if self.is_stuck else None
        return has_more

    def confirm(self, part: LogPart, stored_bytes: int | None) -> bool:
        """Says whether all of the part is stored."""
        self.is_stuck = stored_bytes is None
        if stored_bytes is None:
            return False
        self._follower.confirm(stored_bytes)
        self._stored_bytes, self._stored_parts = stored_bytes, self._stored_parts + 1
        return stored_bytes >= part.offset + len(part.data)

    def keep_unsent(self, home: Home) -> Path:
        """It may be all that tells what a try did while it was cut off."""
        remove_old_unsent(home)
        _unsent_folder(home).mkdir(mode=0o700, parents=True, exist_ok=True)
        kept = Path(shutil.move(self.path, _unsent_folder(home) / os.path.basename(self.path)))
        kept.touch()
        return kept

    def _size(self) -> int:
        try:
            return os.stat(self.path).st_size
        except FileNotFoundError:
            return 0
