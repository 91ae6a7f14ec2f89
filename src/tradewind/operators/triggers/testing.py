"""Triggers for trying out a deferrable operator."""

from collections.abc import AsyncIterator
from typing import Any

from tradewind.authoring.triggers import BaseTrigger, TriggerEvent


class SuccessTrigger(BaseTrigger):
    def serialize(self) -> tuple[str, dict[str, Any]]:
        return "airflow.triggers.testing.SuccessTrigger", {}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        yield TriggerEvent(True)


class FailureTrigger(BaseTrigger):
    def serialize(self) -> tuple[str, dict[str, Any]]:
        return "airflow.triggers.testing.FailureTrigger", {}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        raise ValueError("FailureTrigger fails on purpose.")
        # Makes this a generator.
        yield
