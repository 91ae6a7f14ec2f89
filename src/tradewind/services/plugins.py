"""Listing the plugins."""

import asyncio

from tradewind.model.plugins import PluginReport
from tradewind.scheduler.consultations import own_parents, survey_plugins
from tradewind.services.installation import Installation


def list_plugins(installation: Installation) -> PluginReport:
    async def survey() -> PluginReport:
        with own_parents(installation.settings) as parents:
            return await survey_plugins(parents, installation.store, installation.settings)

    return asyncio.run(survey())
