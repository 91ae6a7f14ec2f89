"""The priority of each task, by a built-in weight rule or by a strategy of the user's own."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.graph import reachable_weights
from tradewind.authoring.states import WeightRule
from tradewind.authoring.utilities import import_string
from tradewind.model.runs import NOT_MAPPED

if TYPE_CHECKING:
    from tradewind.authoring.base_operator import BaseOperator

_TRIES_WEIGHED = 100


class PriorityWeightStrategy(ABC):
    @abstractmethod
    def get_weight(self, ti: Any) -> int:
        """`ti.try_number` is how many tries the task has had."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self))

    def __hash__(self) -> int:
        return hash(PriorityWeightStrategy)


class _InstanceOfAnyRun:
    """The scheduler runs no users' code, so a strategy is asked when its file is loaded, and there is no run."""

    def __init__(self, task: BaseOperator, try_number: int) -> None:
        self.task, self.try_number = task, try_number
        self.dag_id, self.task_id, self.max_tries = task.dag_id, task.task_id, task.retries or 0
        self.pool, self.pool_slots, self.queue, self.operator = task.pool, task.pool_slots, task.queue, task.task_type
        if task.expansion is None:
            self.map_index = NOT_MAPPED

    def __getattr__(self, name: str) -> NoReturn:
        raise InvalidArgument(
            f"The `weight_rule` of {self.task!r} reads `ti.{name}`, which Tradewind does not give it. "
            "Work the weight out from `ti.task` and `ti.try_number`."
        )


def priorities(order: Sequence[BaseOperator]) -> dict[str, list[int]]:
    """For each task, its priority after no try, after one, and so on. The last holds from then on."""
    for task in order:
        if not isinstance(task.priority_weight, int):
            raise InvalidArgument(f"`priority_weight` of {task!r} must be a whole number.")
    rules = {task.weight_rule for task in order if isinstance(task.weight_rule, str)}
    by_rule: dict[str, dict[str, int]] = {WeightRule.ABSOLUTE: {task.task_id: task.priority_weight for task in order}}
    if WeightRule.DOWNSTREAM in rules:
        by_rule[WeightRule.DOWNSTREAM] = reachable_weights(order[::-1], attrgetter("downstream_task_ids"))
    if WeightRule.UPSTREAM in rules:
        by_rule[WeightRule.UPSTREAM] = reachable_weights(order, attrgetter("upstream_task_ids"))
    return {
        task.task_id: [int(by_rule[task.weight_rule][task.task_id])]
        if isinstance(task.weight_rule, str) and task.weight_rule in by_rule
        else _by_strategy(task)
        for task in order
    }


def _by_strategy(task: BaseOperator) -> list[int]:
    rule = task.weight_rule
    strategy = import_string(rule)() if isinstance(rule, str) and "." in rule else rule
    if not isinstance(strategy, PriorityWeightStrategy):
        raise InvalidArgument(
            f"{task!r} has the `weight_rule` {rule!r}. Use one of {', '.join(WeightRule)}, "
            "or a PriorityWeightStrategy or its class's path."
        )
    weights = [int(strategy.get_weight(_InstanceOfAnyRun(task, tries))) for tries in range(_TRIES_WEIGHED)]
    while len(weights) > 1 and weights[-1] == weights[-2]:
        weights.pop()
    return weights
