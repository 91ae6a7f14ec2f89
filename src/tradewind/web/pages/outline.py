"""A DAG's groups and tasks as a tree, of which some groups are folded."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tradewind.model.dag_spec import DagSpec, TaskSpec
from tradewind.model.states import TaskState

# Several instances are shown in the first of these that any of them has.
_BY_URGENCY = (
    TaskState.FAILED,
    TaskState.UPSTREAM_FAILED,
    TaskState.UP_FOR_RETRY,
    TaskState.RUNNING,
    TaskState.RESTARTING,
    TaskState.UP_FOR_RESCHEDULE,
    TaskState.DEFERRED,
    TaskState.QUEUED,
    TaskState.SCHEDULED,
    None,
    TaskState.SUCCESS,
    TaskState.SKIPPED,
    TaskState.REMOVED,
)


class Entry(NamedTuple):
    id: str
    label: str
    parent: str | None
    depth: int
    # None for a group.
    task: TaskSpec | None
    # Those whose state it shows: none for an open group.
    task_ids: tuple[str, ...]


def outline(spec: DagSpec, folded: Collection[str]) -> list[Entry]:
    """Upstream first. A group stands where its first task does."""
    groups = {group.group_id: group for group in spec.groups}
    members: defaultdict[str | None, dict[str, TaskSpec | None]] = defaultdict(dict)
    inside = defaultdict(list)
    for task in spec.tasks:
        group_id = task.group_id
        members[group_id][task.task_id] = task
        while group_id:
            inside[group_id].append(task.task_id)
            members[groups[group_id].parent_id][group_id] = None
            group_id = groups[group_id].parent_id

    def entries(parent: str | None, depth: int) -> Iterator[Entry]:
        for name, task in members[parent].items():
            label = name.removeprefix(f"{parent}.") if parent else name
            if task:
                yield Entry(name, label, parent, depth, task, (name,))
            elif name in folded:
                yield Entry(name, groups[name].label or label, parent, depth, None, tuple(inside[name]))
            else:
                yield Entry(name, groups[name].label or label, parent, depth, None, ())
                yield from entries(name, depth + 1)

    return list(entries(None, 0))


def overall(counts: Counter[TaskState | None]) -> TaskState | None:
    return next(iter(counts)) if len(counts) == 1 else min(counts, key=_BY_URGENCY.index, default=None)


def tally(counts: Counter[TaskState | None]) -> str:
    """As in "1 failed, 2 success"."""
    return ", ".join(f"{counts[state]:,} {state or 'no status'}" for state in _BY_URGENCY if counts[state]).replace(
        "_", " "
    )


def toggled(folded: Collection[str], group_id: str) -> list[str]:
    return sorted(set(folded) ^ {group_id})
