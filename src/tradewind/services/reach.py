"""Which instances of a run go with some chosen ones. Inside a mapped group an index reaches only the same index."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from tradewind.engine.board import Spot
from tradewind.engine.graph import Graph
from tradewind.model.runs import NOT_MAPPED, TaskInstance
from tradewind.model.states import TaskState


class Reach:
    def __init__(self, graph: Graph, instances: Iterable[TaskInstance]) -> None:
        self._graph = graph
        self._by_task: defaultdict[str, dict[int, TaskInstance]] = defaultdict(dict)
        for instance in instances:
            if instance.task_id in graph.tasks and instance.state is not TaskState.REMOVED:
                self._by_task[instance.task_id][instance.map_index] = instance

    def at(self, spots: Iterable[Spot]) -> list[TaskInstance]:
        """In the order of the graph."""
        found: defaultdict[str, dict[int, TaskInstance]] = defaultdict(dict)
        for task_id, index in set(spots):
            indexes = self._by_task[task_id]
            # A task that is not expanded yet stands for all its indexes.
            if index is None or NOT_MAPPED in indexes:
                found[task_id] |= indexes
            elif index in indexes:
                found[task_id][index] = indexes[index]
        return [found[task_id][index] for task_id in self._graph.tasks for index in sorted(found[task_id])]

    def named(self, task_ids: Iterable[str], map_indexes: Iterable[int]) -> set[Spot]:
        """With no indexes, the whole of each task."""
        if not map_indexes:
            return {(task_id, None) for task_id in task_ids}
        return {(task_id, index) for task_id in task_ids for index in map_indexes if index in self._by_task[task_id]}

    def around(self, spots: set[Spot], *, upstream: bool, downstream: bool) -> set[Spot]:
        graph = self._graph
        above = self._spread(spots, lambda task_id: graph.tasks[task_id].upstream) if upstream else spots
        return above | (self._spread(spots, graph.downstream.__getitem__) if downstream else spots)

    def with_setups_and_teardowns(self, chosen: list[TaskInstance], *, only_torn_down: bool) -> list[TaskInstance]:
        """With `only_torn_down`, a setup comes along only if what it set up is gone."""
        spots: set[Spot] = {(each.task_id, each.map_index) for each in chosen}
        chosen_spots = set(spots)
        for spot in chosen_spots:
            for task_id in self._graph.with_setups_and_teardowns([spot[0]]) - {spot[0]}:
                setup = self._step(spot, task_id)
                if self._graph.tasks[task_id].is_setup and (not only_torn_down or self._is_torn_down(setup)):
                    spots.add(setup)
        return self.at(spots | {teardown for spot in spots for teardown in self._teardowns(spot)})

    def _teardowns(self, spot: Spot) -> list[Spot]:
        tasks = self._graph.tasks
        below = self._graph.downstream[spot[0]] if tasks[spot[0]].is_setup else []
        return [self._step(spot, task_id) for task_id in below if tasks[task_id].is_teardown]

    def _is_torn_down(self, setup: Spot) -> bool:
        return any(each.state and each.try_number for each in self.at(self._teardowns(setup)))

    def _step(self, spot: Spot, task_id: str) -> Spot:
        is_paired = spot[1] != NOT_MAPPED and self._graph.are_paired(spot[0], task_id)
        return task_id, spot[1] if is_paired else None

    def _spread(self, spots: set[Spot], neighbours: Callable[[str], Iterable[str]]) -> set[Spot]:
        found, unvisited = set(spots), list(spots)
        while unvisited:
            spot = unvisited.pop()
            fresh = {self._step(spot, task_id) for task_id in neighbours(spot[0])} - found
            found |= fresh
            unvisited += fresh
        return found
