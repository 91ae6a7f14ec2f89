"""The watchers of the assets that a DAG names."""

import hashlib
from collections.abc import Iterator

from tradewind.authoring.assets import Asset, assets_among
from tradewind.authoring.dag import DAG
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.triggers import BaseEventTrigger
from tradewind.authoring.xcom_json import to_json
from tradewind.model.assets import WatcherSpec
from tradewind.model.states import Dialect


def watchers_of(dag: DAG) -> Iterator[tuple[WatcherSpec, BaseEventTrigger]]:
    lineage = (each for task in dag.tasks for each in (task.inlets, task.outlets) if each)
    seen = set()
    for asset in (each for named in (dag.asset_condition, *lineage) for each in assets_among(named)):
        for position, watcher in enumerate(asset.watchers if isinstance(asset, Asset) else ()):
            if isinstance(asset, Asset) and (asset, position) not in seen:
                seen.add((asset, position))
                yield WatcherSpec(watcher.name, asset.condition(), position, _digest(watcher.trigger)), watcher.trigger


def _digest(trigger: BaseEventTrigger) -> str:
    if hasattr(trigger, "create_shared_stream_producer"):
        raise InvalidArgument(
            f"{type(trigger).__name__} has `create_shared_stream_producer`, but Tradewind does not acknowledge "
            "messages. Read them in run(), or in open_shared_stream()."
        )
    path, arguments = trigger.serialize()
    text = to_json([path, dict(sorted(arguments.items()))], Dialect.NATIVE)
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()
