"""Which asset watchers run: those of each asset on which a DAG that is not paused is scheduled."""

import hashlib
from collections.abc import Callable

import msgspec

from tradewind.engine.asset_queue import Topic
from tradewind.engine.dag_state import DagState
from tradewind.model.assets import AssetRef
from tradewind.model.changes import Watch


class Watches:
    def __init__(self) -> None:
        # Set when a DAG is loaded, dropped or paused.
        self.is_stale = False
        self._declaring: dict[str, DagState] = {}
        self._running: dict[str, Watch] = {}

    def add(self, dag: DagState) -> None:
        self.is_stale = True
        if dag.graph.spec.watchers and dag.record.present:
            self._declaring[dag.record.dag_id] = dag

    def remove(self, dag_id: str) -> None:
        self.is_stale = True
        self._declaring.pop(dag_id, None)

    def take_changed(self, is_awaited: Callable[[Topic], bool]) -> dict[str, Watch | None]:
        """Those to start, and (None) to stop. A trigger runs once, however many assets and DAGs share it."""
        if not self.is_stale:
            return {}
        homes: dict[str, DagState] = {}
        assets: dict[str, dict[str | None, AssetRef]] = {}
        for _, dag in sorted(self._declaring.items()):
            for watcher in dag.graph.spec.watchers:
                if is_awaited(("uri", watcher.asset.uri or "")) or is_awaited(("name", watcher.asset.name or "")):
                    homes.setdefault(watcher.trigger_digest, dag)
                    assets.setdefault(watcher.trigger_digest, {})[watcher.asset.uri] = watcher.asset
        wanted = {}
        for digest, dag in homes.items():
            watcher = next(each for each in dag.graph.spec.watchers if each.trigger_digest == digest)
            watch = Watch(dag.record.dag_id, dag.record.fileloc, dag.dialect, watcher, tuple(assets[digest].values()))
            wanted[hashlib.blake2b(msgspec.json.encode(watch), digest_size=16).hexdigest()] = watch
        running, self._running, self.is_stale = self._running, wanted, False
        return {name: wanted.get(name) for name in running.keys() ^ wanted.keys()}
