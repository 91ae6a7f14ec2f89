"""What tasks are mapped over. Every map index asks, so what is costly to find is kept for as long as it holds."""

import threading
from collections import OrderedDict
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, and_, bindparam, func, select

from tradewind.model.backfills import OPEN_BACKFILL_STATES
from tradewind.model.calls import FindIndexesWithResults, Item, PullItem
from tradewind.model.runs import NOT_MAPPED, RETURN_VALUE_KEY
from tradewind.model.secret_marks import TAB
from tradewind.model.states import FINISHED_TASK_STATES, TaskState
from tradewind.store.tables import backfill, dag, run, task_instance, xcom

_MOST_BYTES = 32 << 20
# What Python needs to hold an item or a range, and an entry, besides their text.
_BYTES_PER_PART, _BYTES_PER_ENTRY = 100, 1000
_TASK = ("dag_id", "run_id", "task_id")

_IS_RESULT = and_(
    *(xcom.c[name] == bindparam(name) for name in _TASK), xcom.c.map_index == NOT_MAPPED, xcom.c.key == RETURN_VALUE_KEY
)
_WRITTEN_AT = select(xcom.c.written_at).where(_IS_RESULT)
_JSON = select(xcom.c.json).where(_IS_RESULT)

_OF_TASK = select(task_instance.c.map_index, task_instance.c.state, task_instance.c.output_length).where(
    *(task_instance.c[name] == bindparam(name) for name in _TASK)
)
_OPEN_BACKFILLS = select(func.sum(backfill.c.finished_runs + 1)).where(
    backfill.c.dag_id == bindparam("dag_id"), backfill.c.state.in_(sorted(OPEN_BACKFILL_STATES))
)
# A mapped task that has finished changes in only three ways, and each shows here: by a command, which raises the
# DAG's revision; by a backfill that takes over the run; and by a new length, which moves its last index.
_SIGNS_OF_CHANGE = (
    _OF_TASK.add_columns(task_instance.c.ended_at, dag.c.revision, run.c.queued_at, run.c.backfill_id)
    .add_columns(_OPEN_BACKFILLS.scalar_subquery())
    .select_from(task_instance.join(run).join(dag))
    .where(task_instance.c.map_index.between(bindparam("last"), bindparam("next")))
    .order_by(task_instance.c.map_index)
)
_split = msgspec.json.Decoder(list[msgspec.Raw] | dict[str, msgspec.Raw]).decode


class Items(NamedTuple):
    # The JSON of each.
    texts: list[str]
    # They are a dict's keys and values.
    are_pairs: bool

    def at(self, position: int) -> Item:
        return Item(len(self.texts), self.texts[position] if 0 <= position < len(self.texts) else None, self.are_pairs)


class _Kept(NamedTuple):
    # It holds for as long as the stored rows give this.
    stamp: object
    value: Any
    size: int


class MapSources:
    def __init__(self) -> None:
        self._kept: OrderedDict[tuple[str, ...], _Kept] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def item(self, connection: Connection, wanted: PullItem) -> Item | None:
        items = self.items(connection, wanted.dag_id, wanted.run_id, wanted.task_id)
        return items and items.at(wanted.position)

    def items(self, connection: Connection, dag_id: str, run_id: str, task_id: str) -> Items | None:
        """Of what an unmapped task returned. None if that is absent, or has to be pulled whole."""
        task = {"dag_id": dag_id, "run_id": run_id, "task_id": task_id}
        key, written_at = ("items", *task.values()), connection.scalar(_WRITTEN_AT, task)
        kept = self._recall(key)
        if kept is None or kept.stamp != written_at:
            text = connection.scalar(_JSON, task) or ""
            found = _items_in(text)
            kept = self._keep(key, written_at, found, len(text) + _BYTES_PER_PART * len(found.texts) if found else 0)
        items: Items | None = kept.value
        return items

    def indexes_with_results(self, connection: Connection, wanted: FindIndexesWithResults) -> list[tuple[int, int]]:
        task = {name: getattr(wanted, name) for name in _TASK}

        def signs_of_change(last: int) -> object:
            return connection.execute(_SIGNS_OF_CHANGE, task | {"last": last, "next": last + 1}).all()

        key = ("indexes", *task.values())
        if kept := self._recall(key):
            last, known = kept.value
            if signs_of_change(last) == kept.stamp:
                return list(known)
        rows = connection.execute(_OF_TASK.order_by(task_instance.c.map_index), task).all()
        ranges = _as_ranges([row.map_index for row in rows if row.output_length])
        if rows and all(row.state in FINISHED_TASK_STATES for row in rows):
            last = max((row.map_index for row in rows if row.state is not TaskState.REMOVED), default=NOT_MAPPED)
            stamp = signs_of_change(last)
            # A statement may see later commits than the one before, so the stamp counts only if the rows still hold.
            if stamp and connection.execute(_OF_TASK.order_by(task_instance.c.map_index), task).all() == rows:
                self._keep(key, stamp, (last, ranges), _BYTES_PER_PART * len(ranges))
        return ranges

    def _recall(self, key: tuple[str, ...]) -> _Kept | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def _keep(self, key: tuple[str, ...], stamp: object, value: object, size: int) -> _Kept:
        kept = _Kept(stamp, value, size + _BYTES_PER_ENTRY)
        with self._lock:
            former = self._kept.pop(key, None)
            self._size += kept.size - (former.size if former else 0)
            while self._kept and self._size > _MOST_BYTES:
                self._size -= self._kept.popitem(last=False)[1].size
            self._kept[key] = kept
        return kept


def _items_in(text: str) -> Items | None:
    """None where only the task can take it apart."""
    if TAB in text:
        # That mark of a secret lies between the items, and would be lost.
        return None
    try:
        whole = _split(text)
        if isinstance(whole, dict) and "__classname__" in whole:
            if bytes(whole["__classname__"]) != b'"builtins.tuple"':
                return None
            whole = _split(whole["__data__"])
    except (ValueError, KeyError, RecursionError):
        return None
    if isinstance(whole, dict):
        return Items([msgspec.json.encode(pair).decode() for pair in whole.items()], are_pairs=True)
    return Items([bytes(each).decode() for each in whole], are_pairs=False)


def _as_ranges(indexes: list[int]) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for index in indexes:
        start = ranges.pop()[0] if ranges and ranges[-1][1] == index else index
        ranges.append((start, index + 1))
    return ranges
