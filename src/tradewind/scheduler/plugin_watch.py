"""Tells the scheduler's log of plugins that are broken, or that count on being called and never will be."""

import asyncio
import logging
from collections.abc import Callable

from tradewind.config.discovery import plugin_files
from tradewind.config.settings import Settings
from tradewind.model.errors import TradewindError
from tradewind.model.plugins import ENTRY_POINT_GROUP, POLICY_ENTRY_POINT_GROUP, PluginReport
from tradewind.scheduler.complaints import complain
from tradewind.scheduler.consultations import survey_plugins
from tradewind.scheduler.parents import Parents
from tradewind.scheduler.surroundings import surroundings
from tradewind.store.store import Store
from tradewind.worker.digests import digest_of_file

_LOOK_SECONDS = 10

log = logging.getLogger(__name__)


async def watch_plugins(settings_now: Callable[[], Settings], parents: Parents, store: Store) -> None:
    seen = None
    while True:
        settings = settings_now()
        try:
            files = await asyncio.to_thread(_digests, settings)
            if (state := (files, surroundings(settings))) != seen:
                seen = state
                has_entry_points = await asyncio.to_thread(_has_entry_points)
                if files or has_entry_points:
                    _tell(await survey_plugins(parents, store, settings))
        except TradewindError as error:
            log.error("%s", error)
        except OSError as error:
            seen = None
            complain(error)
        await asyncio.sleep(_LOOK_SECONDS)


def _digests(settings: Settings) -> dict[str, str]:
    return {path: digest_of_file(path) for path in plugin_files(settings)}


def _has_entry_points() -> bool:
    from importlib.metadata import entry_points

    return not entry_points().groups.isdisjoint({ENTRY_POINT_GROUP, POLICY_ENTRY_POINT_GROUP})


def _tell(report: PluginReport) -> None:
    for source, error in report.errors.items():
        log.error("The plugin in %s cannot be used:\n%s", source, error)
    for plugin in report.plugins:
        if listeners := plugin.parts_without_effect.get("listeners"):
            log.error(
                "The listeners of the plugin %s are NEVER CALLED (%s). Use callbacks, set by a task_policy if need be.",
                *(plugin.name, ", ".join(listeners)),
            )
