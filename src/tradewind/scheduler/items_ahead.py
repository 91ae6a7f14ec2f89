"""Sends a map index its items along with its job, which spares it and the leader a question and an answer."""

import asyncio
from functools import cache

from tradewind.model.calls import Item, PullItem
from tradewind.model.runs import TaskInstance
from tradewind.store.map_sources import Items
from tradewind.store.store import Store

_MOST_REMEMBERED_TASKS = 10_000


class ItemsAhead:
    """An index is taken to want what the other indexes of its task asked for. It can still ask for anything else."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # The tasks whose results a mapped task reads, by its DAG's id and its own.
        self._sources: dict[tuple[str, str], set[str]] = {}
        self._items_of = cache(self._read_items)

    def note_call(self, asker: TaskInstance, call: object) -> None:
        if isinstance(call, PullItem) and call.is_for_index_of(asker):
            if len(self._sources) >= _MOST_REMEMBERED_TASKS:
                self._sources.clear()
            self._sources.setdefault((asker.dag_id, asker.task_id), set()).add(call.task_id)

    def items_for(self, instance: TaskInstance) -> dict[str, Item]:
        """By the id of the task that made each."""
        sources = self._sources.get((instance.dag_id, instance.task_id), ())
        read = {source: self._items_of(instance.dag_id, instance.run_id, source) for source in sources}
        return {source: items.at(instance.map_index) for source, items in read.items() if items}

    def _read_items(self, dag_id: str, run_id: str, task_id: str) -> Items | None:
        # The attempts that start together share one reading. Later ones must see what has been written since.
        asyncio.get_running_loop().call_soon(self._items_of.cache_clear)
        try:
            with self._store.read() as transaction:
                return self._store.map_sources.items(transaction.connection, dag_id, run_id, task_id)
        except Exception:
            # Each task then asks for itself, and so waits out an outage, or fails with the cause.
            return None
