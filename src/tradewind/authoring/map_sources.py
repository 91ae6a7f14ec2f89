"""A task's results as a sequence to map over. A map index fetches its own item, and not all of them."""

from collections.abc import Callable, Sequence
from typing import Any

from tradewind.authoring.runtime import ask
from tradewind.authoring.sequences import LazySequence, concatenated
from tradewind.authoring.utilities import once
from tradewind.authoring.xcom_json import from_json
from tradewind.model.calls import FindIndexesWithResults, Item, PullItem

# Whoever reads more items than this is likely to read all.
_MOST_FETCHED_ALONE = 3


def results_of_indexes(ti: Any, task_id: str) -> Sequence[Any]:
    """Of a mapped task. Indexes that returned nothing are left out."""
    ranges = ask(FindIndexesWithResults(ti.dag_id, ti.run_id, task_id))
    indexes = concatenated([range(*each) for each in ranges])
    return LazySequence(len(indexes), lambda at: ti.xcom_pull(task_id, map_indexes=indexes[at]))


def items_of_result(ti: Any, task_id: str, fetch_whole: Callable[[], Sequence[Any]]) -> Sequence[Any]:
    """Of a task that returned a list or a dict."""

    def fetch(position: int) -> Item | None:
        return ask(PullItem(ti.dag_id, ti.run_id, task_id, position))

    first = fetch(ti.map_index) if ti.map_index >= 0 else None
    if first is None:
        return fetch_whole()
    fetched: dict[int, Item | None] = {ti.map_index: first}
    whole = once(fetch_whole)

    def item_at(position: int) -> Any:
        if position not in fetched and len(fetched) < _MOST_FETCHED_ALONE:
            fetched[position] = fetch(position)
        item = fetched.get(position)
        if item is None or item.json is None:
            return whole()[position]
        return tuple(from_json(item.json)) if item.is_pair else from_json(item.json)

    return LazySequence(first.total, item_at)
