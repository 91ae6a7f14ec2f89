"""Keeps the trigger of an asset watcher running, and turns each of its events into updates."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable

from tradewind.authoring.assets import Asset
from tradewind.authoring.state_stores import AssetStateStore
from tradewind.authoring.triggers import BaseEventTrigger, BaseTrigger, TriggerEvent
from tradewind.authoring.watchers import watchers_of
from tradewind.model.assets import AssetUpdate
from tradewind.model.changes import Watch
from tradewind.model.errors import NotFoundError
from tradewind.worker.load_errors import describe_failure
from tradewind.worker.loading import load_dag

_RESTART_SECONDS = 1
_LONGEST_RESTART_SECONDS = 60
_CLEANUP_SECONDS = 30

log = logging.getLogger("tradewind.trigger")


async def keep_watching(
    watch: Watch, report: Callable[[tuple[AssetUpdate, ...]], None], forget_edited_code: Callable[[], None]
) -> None:
    """Until it is cancelled. A trigger that ends or fails is made anew."""
    pause = _RESTART_SECONDS
    while True:
        trigger = None
        try:
            forget_edited_code()
            trigger = _from_its_file(watch)
            async for event in _events(trigger):
                report(_updates(watch, event))
                log.info("The watcher %s fired.", watch.watcher.name)
                pause = _RESTART_SECONDS
                # A trigger that yields without ever waiting must not starve the others.
                await asyncio.sleep(0)
        except BaseException as error:
            if isinstance(error, GeneratorExit) or ((task := asyncio.current_task()) and task.cancelling()):
                raise
            pause = min(2 * pause, _LONGEST_RESTART_SECONDS)
            failure = describe_failure(error)
            log.error("The watcher %s failed, and starts again in %d s.\n%s", watch.watcher.name, pause, failure)
        finally:
            if trigger:
                await clean_up(trigger)
        await asyncio.sleep(pause)


async def clean_up(trigger: BaseTrigger) -> None:
    try:
        await asyncio.wait_for(trigger.cleanup(), _CLEANUP_SECONDS)
    except (Exception, SystemExit) as error:
        log.error("The trigger's cleanup failed.\n%s", describe_failure(error))


def _from_its_file(watch: Watch) -> BaseEventTrigger:
    """Its arguments may hold credentials, so they are stored nowhere."""
    for watcher, trigger in watchers_of(load_dag(watch.fileloc, watch.dag_id, watch.dialect, None)):
        if (watcher.asset, watcher.position) == (watch.watcher.asset, watch.watcher.position):
            trigger.asset_state_store = AssetStateStore([Asset(each.name, each.uri) for each in watch.assets], (), None)
            return trigger
    raise NotFoundError(f"{watch.fileloc} no longer has the watcher {watch.watcher.name}.")


def _events(trigger: BaseEventTrigger) -> AsyncIterator[TriggerEvent]:
    if trigger.shared_stream_key() is None:
        return trigger.run()
    return trigger.filter_shared_stream(trigger.open_shared_stream(trigger.serialize()[1]))


def _updates(watch: Watch, event: TriggerEvent) -> tuple[AssetUpdate, ...]:
    if not isinstance(event, TriggerEvent):
        raise TypeError(f"A trigger must yield a TriggerEvent, not a {type(event).__name__}.")
    # The event may stand for a message that is gone, so what JSON cannot hold is kept as text.
    extra = {"from_trigger": True, "payload": json.loads(json.dumps(event.payload, default=str))}
    return tuple(AssetUpdate(asset.name or "", asset.uri or "", extra) for asset in watch.assets)
