"""Clearing by a list of tasks, some of them with a map index."""

from collections import defaultdict
from collections.abc import Sequence

from tradewind.model.runs import NOT_MAPPED, Run, TaskKey
from tradewind.services import clearing
from tradewind.services.clearing import Clearing, Selection
from tradewind.services.installation import Installation
from tradewind.services.lookup import KnownDag

ClearPlan = list[Clearing]


def from_run(selection: Selection, run: Run, *, past: bool, future: bool) -> Selection:
    if not (past or future):
        return selection._replace(run_id=run.run_id)
    date = run.logical_date or run.run_after
    return selection._replace(earliest=None if past else date, latest=None if future else date)


def plan_clear(
    installation: Installation, dag: KnownDag, selection: Selection, tasks: Sequence[str | tuple[str, int]] | None
) -> ClearPlan:
    """Each task is an id, or an id and a map index. None is all of them. No instance is in the plan twice."""
    plan: ClearPlan = []
    seen: set[TaskKey] = set()
    for part in [selection] if tasks is None else _by_index(dag, selection, tasks):
        for found in clearing.select_with_marked(installation, dag, part):
            plan.append(found._replace(instances=[each for each in found.instances if each.key not in seen]))
            seen.update(each.key for each in found.instances)
    return plan


def _by_index(dag: KnownDag, selection: Selection, tasks: Sequence[str | tuple[str, int]]) -> list[Selection]:
    indexes: defaultdict[str, set[int]] = defaultdict(set)
    for each in tasks:
        task_id, index = (each, NOT_MAPPED) if isinstance(each, str) else each
        indexes[task_id].add(index)
    for unknown in indexes.keys() - dag.graph().tasks.keys():
        dag.task(unknown)
    alike: defaultdict[tuple[int, ...], list[str]] = defaultdict(list)
    for task_id, own in indexes.items():
        alike[() if NOT_MAPPED in own else tuple(sorted(own))].append(task_id)
    return [selection._replace(task_ids=frozenset(ids), map_indexes=own) for own, ids in alike.items()]


def clear(installation: Installation, plan: ClearPlan) -> int:
    return sum(clearing.clear(installation, *each) for each in plan)
