"""The task instances of one run, with running counts of what each task waits for."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from tradewind.engine.graph import Gate, Graph
from tradewind.engine.trigger_rules import Tally, Verdict, judge
from tradewind.model.changes import Changes
from tradewind.model.runs import NOT_MAPPED, TaskInstance
from tradewind.model.states import FAILED_TASK_STATES, FINISHED_TASK_STATES, RunState, TaskState, TriggerRule

# A task, and one of its indexes or None for all of them.
Spot = tuple[str, int | None]

_NOBODY = Tally()


def is_surplus(instance: TaskInstance) -> bool:
    """An index beyond a list that became shorter. It stays as history, and counts for nothing."""
    return instance.state is TaskState.REMOVED and instance.map_index != NOT_MAPPED


class Board:
    """A change of state costs as much as the task has edges, however many tasks and indexes the run has."""

    def __init__(self, graph: Graph, instances: list[TaskInstance], chosen: Collection[str] | None) -> None:
        self.graph = graph
        self.by_task: defaultdict[str, dict[int, TaskInstance]] = defaultdict(dict)
        for instance in sorted(instances, key=lambda each: each.map_index):
            self.by_task[instance.task_id][instance.map_index] = instance
        # A backfill of some tasks treats the others as if they were not in the DAG.
        self.scope = graph.tasks.keys() & self.by_task.keys() & set(self.by_task if chosen is None else chosen)
        self.unexamined: dict[Spot, None] = {(task_id, None): None for task_id in graph.tasks if task_id in self.scope}
        # The tasks of which an instance has ended since this was last emptied.
        self.newly_finished: set[str] = set()
        self._progress = Tally()
        self._tallies: defaultdict[tuple[str, Gate], Tally] = defaultdict(Tally)
        self._skipped: set[Spot] = set()
        for instance in instances:
            self._count(instance, None, is_new=True)
            self.note_skips(instance)

    def values(self) -> Iterator[TaskInstance]:
        return (instance for indexes in self.by_task.values() for instance in indexes.values())

    @property
    def size(self) -> int:
        """The instances that count."""
        return self._progress.total

    def at(self, spot: Spot) -> list[TaskInstance]:
        indexes = self.by_task[spot[0]]
        if spot[1] is None:
            return list(indexes.values())
        return [indexes[spot[1]]] if spot[1] in indexes else []

    def touch(self, task_id: str, map_index: int | None) -> None:
        if task_id in self.scope:
            self.unexamined[task_id, None if map_index == NOT_MAPPED else map_index] = None

    def set_state(self, changes: Changes, instance: TaskInstance, state: TaskState | None) -> None:
        previous, instance.state = instance.state, state
        if state in FINISHED_TASK_STATES or previous in FINISHED_TASK_STATES:
            self._count(instance, previous)
            self.newly_finished.add(instance.task_id)
        changes.save_instance(instance)

    def add(self, changes: Changes, instance: TaskInstance) -> None:
        self.by_task[instance.task_id][instance.map_index] = instance
        self._count(instance, None, is_new=True)
        changes.add_instance(instance)

    def delete(self, changes: Changes, instance: TaskInstance) -> None:
        del self.by_task[instance.task_id][instance.map_index]
        self._count(instance, instance.state, is_gone=True)
        changes.delete_instance(instance)

    def _count(
        self, instance: TaskInstance, previous: TaskState | None, *, is_new: bool = False, is_gone: bool = False
    ) -> None:
        if instance.task_id not in self.scope:
            return
        was_surplus = previous is TaskState.REMOVED and instance.map_index != NOT_MAPPED
        leaves, enters = not (is_new or was_surplus), not (is_gone or is_surplus(instance))

        def move(tally: Tally) -> None:
            tally.add(previous, -leaves)
            tally.add(instance.state, enters)

        move(self._progress)
        for task_id, gate, is_paired in self.graph.watchers[instance.task_id]:
            if is_paired:
                self.touch(task_id, instance.map_index)
            elif task_id in self.scope:
                tally = self._tallies[task_id, gate]
                shape = tally.shape
                move(tally)
                if tally.shape != shape:
                    self.touch(task_id, None)

    def note_skips(self, instance: TaskInstance) -> None:
        """A branch's choice holds for as long as its result does, so a task that is cleared alone is skipped again."""
        if instance.state in (TaskState.SUCCESS, TaskState.SKIPPED):
            for task_id in self.scope.intersection(instance.skips):
                if spot := self.left_out_by(instance, task_id):
                    self._skipped.add(spot)
                    self.touch(*spot)

    def left_out_by(self, branch: TaskInstance, task_id: str) -> Spot | None:
        """One index speaks only for that index, in its group or just after it. What gathers them all still runs."""
        if branch.map_index == NOT_MAPPED:
            return task_id, None
        # The branch may have left the DAG since it ran.
        following = self.graph.downstream.get(branch.task_id, ())
        is_near = task_id in following or self.graph.are_paired(branch.task_id, task_id)
        return (task_id, branch.map_index) if is_near else None

    def is_skipped_by_branch(self, instance: TaskInstance) -> bool:
        return (instance.task_id, None) in self._skipped or (instance.task_id, instance.map_index) in self._skipped

    def tally(self, instance: TaskInstance, gate: Gate) -> Tally:
        tally = self._tallies.get((instance.task_id, gate), _NOBODY)
        if partners := self.graph.partners.get((instance.task_id, gate)):
            tally = replace(tally)
            for task_id in self.scope.intersection(partners):
                indexes = self.by_task[task_id]
                partner = indexes.get(NOT_MAPPED) or indexes.get(instance.map_index)
                # With no such index yet, it is about to be expanded.
                tally.add(partner.state if partner and not is_surplus(partner) else None)
        return tally

    def verdict(self, instance: TaskInstance) -> Verdict:
        task = self.graph.tasks[instance.task_id]
        required = judge(TriggerRule.ALL_SUCCESS, self.tally(instance, Gate.REQUIRED))
        verdict = judge(task.trigger_rule, self.tally(instance, Gate.UPSTREAM), self.tally(instance, Gate.SETUPS))
        if required in (Verdict.SKIP, Verdict.UPSTREAM_FAILED):
            return required
        awaited = self.tally(instance, Gate.AWAITED).unfinished or self.tally(instance, Gate.SOURCES).unfinished
        return Verdict.WAIT if verdict is Verdict.RUN and (required is Verdict.WAIT or awaited) else verdict

    def before(self, instance: TaskInstance) -> list[TaskInstance]:
        """The instances whose states decide whether it runs."""
        task_id, index = instance.task_id, instance.map_index
        return [
            each
            for above in sorted({above for above, _ in self.graph.gates[task_id]} & self.scope)
            for each in self.by_task[above].values()
            if not is_surplus(each)
            and (
                NOT_MAPPED in (index, each.map_index)
                or index == each.map_index
                or not self.graph.are_paired(above, task_id)
            )
        ]

    @property
    def is_done(self) -> bool:
        """The tasks in its scope have all ended."""
        return not self._progress.unfinished

    @property
    def has_unfinished(self) -> bool:
        return any(map(_is_unfinished, self.values()))

    def run_state(self, *, of_scope: bool = False) -> RunState:
        """Only the leaves decide, and a teardown is passed over unless it asks to count."""
        tasks = self.graph.tasks
        present = self.scope if of_scope else {task_id for task_id in tasks if self.by_task.get(task_id)}
        counted = {each for each in present if tasks[each].teardown_fails_run or not tasks[each].is_teardown} or present
        leaves = (task_id for task_id in counted if counted.isdisjoint(self.graph.downstream[task_id]))
        failed = any(each.state in FAILED_TASK_STATES for task_id in leaves for each in self.by_task[task_id].values())
        return RunState.FAILED if failed else RunState.SUCCESS


def _is_unfinished(instance: TaskInstance) -> bool:
    return instance.state not in FINISHED_TASK_STATES
