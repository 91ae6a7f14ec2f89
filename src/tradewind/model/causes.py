"""The answer of `why`: a cause, with the causes behind it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from tradewind.model.remedies import Remedy
from tradewind.model.runs import NOT_MAPPED
from tradewind.model.waits import Subject, Wait
from tradewind.model.words import span


class Cause(Struct):
    subject: Subject
    wait: Wait
    because: list["Cause"] = []
    # The file that tells more.
    log: str | None = None
    # How many more causes behind it are not followed.
    left_out: int = 0

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Cause"]]:
        yield depth, self
        for cause in self.because:
            yield from cause.walk(depth + 1)

    @property
    def remedy(self) -> Remedy | None:
        """Its own command, else the first of those behind it, else advice."""
        remedies = [cause.wait.remedy for _, cause in self.walk() if cause.wait.remedy]
        return min(remedies, key=lambda remedy: not remedy.commands, default=None)


def as_rows(causes: Sequence[Cause]) -> list[dict[str, object]]:
    """Each cause, followed by those behind it."""
    return [_row(depth, cause) for top in causes for depth, cause in top.walk()]


def _row(depth: int, cause: Cause) -> dict[str, object]:
    subject, wait, remedy = cause.subject, cause.wait, cause.remedy
    return {
        "reason": wait.reason.value,
        "message": wait.message,
        "remedy": remedy and (remedy.line or remedy.advice),
        "advice": remedy and remedy.advice,
        "dag_id": subject.dag_id or None,
        "run_id": subject.run_id,
        "task_id": subject.task_id,
        "map_index": None if subject.map_index == NOT_MAPPED else subject.map_index,
        "until": wait.until and wait.until.isoformat(),
        "log": cause.log,
        "depth": depth,
    }


def as_text(causes: Sequence[Cause], now: datetime) -> str:
    """Each cause is indented under the one that it explains. A command has a line to itself, to be copied whole."""
    return "\n\n".join("\n".join(_lines(cause, None, now)) for cause in causes)


def _lines(cause: Cause, above: Subject | None, now: datetime) -> Iterator[str]:
    wait, name = cause.wait, cause.subject.seen_from(above)
    first, *more = wait.message.splitlines()
    if wait.until and wait.until > now and not more:
        first += f" That is in {span((wait.until - now).total_seconds())}."
    yield f"{name}: {first}" if name else first
    yield from (f"  {line}" for line in more)
    if cause.log:
        yield f"  Log: {cause.log}"
    for behind in cause.because:
        head, *rest = _lines(behind, cause.subject, now)
        yield f"  - {head}"
        yield from (f"  {line}" for line in rest)
    if cause.left_out:
        yield f"  - and {cause.left_out:,} more"
    if wait.remedy and wait.remedy.commands:
        yield f"  {wait.remedy.advice}:"
        yield f"    {wait.remedy.line}"
    elif wait.remedy:
        yield f"  {wait.remedy.advice}"
