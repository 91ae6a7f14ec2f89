"""The runs that one version of the DAGs adds, drops or moves, compared with another."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from datetime import tzinfo
from typing import Literal, NamedTuple

from tradewind.model.runs import Run


class Difference(NamedTuple):
    change: Literal["add", "drop", "move"]
    # As it will be or, if it is dropped, as it would have been.
    run: Run
    moved_from: Run | None = None


def differences(old: Iterable[Run], new: Iterable[Run], zone_of: Callable[[str], tzinfo]) -> list[Difference]:
    before, after = _grouped(old, lambda run: run.dag_id), _grouped(new, lambda run: run.dag_id)
    found = [
        each
        for dag_id in before.keys() | after.keys()
        for each in _in_one_dag(before[dag_id], after[dag_id], zone_of(str(dag_id)))
    ]
    return sorted(found, key=lambda each: (each.run.run_after, each.run.dag_id, each.change))


def _dates(run: Run) -> Hashable:
    return run.run_after, run.logical_date, run.interval_start, run.interval_end


def _grouped(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> defaultdict[Hashable, list[Run]]:
    groups: defaultdict[Hashable, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.run_after):
        groups[key(run)].append(run)
    return groups


def _in_one_dag(old: list[Run], new: list[Run], zone: tzinfo) -> Iterator[Difference]:
    """Two runs are the same one if they are due together, share a date or a day, or are each other's nearest."""
    dropped, added = {run.run_id: run for run in old}, {run.run_id: run for run in new}
    pairings = (
        _alike(old, new, _dates),
        _alike(old, new, lambda run: run.run_after),
        _alike(old, new, lambda run: run.logical_date or run.run_after),
        _alike(old, new, lambda run: run.run_after.astimezone(zone).date()),
        _mutually_nearest(old, new),
    )
    for pairs in pairings:
        for was, run in pairs if dropped and added else ():
            if was.run_id in dropped and run.run_id in added:
                del dropped[was.run_id], added[run.run_id]
                if _dates(was) != _dates(run):
                    yield Difference("move", run, was)
    yield from (Difference("drop", run) for run in dropped.values())
    yield from (Difference("add", run) for run in added.values())


def _alike(old: list[Run], new: list[Run], key: Callable[[Run], Hashable]) -> Iterator[tuple[Run, Run]]:
    after = _grouped(new, key)
    for value, runs in _grouped(old, key).items():
        if len(runs) == len(after[value]):
            yield from zip(runs, after[value], strict=True)


def _mutually_nearest(old: list[Run], new: list[Run]) -> Iterator[tuple[Run, Run]]:
    def nearest(runs: list[Run], to: Run, *, later_wins: bool) -> Run:
        position = bisect_left(runs, to.run_after, key=lambda run: run.run_after)
        neighbours = runs[max(position - 1, 0) : position + 1]
        return min(neighbours[:: -1 if later_wins else 1], key=lambda run: abs(run.run_after - to.run_after))

    for was in old:
        run = nearest(new, was, later_wins=True)
        if nearest(old, run, later_wins=False) is was:
            yield was, run
