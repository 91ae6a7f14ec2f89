import asyncio
import importlib
from unittest import mock

import pytest

from tests.authoring.conftest import configure, empty_home, load, runtime  # noqa: F401
from tradewind.airflow_names import hook
from tradewind.authoring.triggers import exact_json
from tradewind.authoring.xcom_json import from_json


@pytest.fixture
def first_event():
    """Stores a trigger and makes it again, as a deferral does, and runs it. `meanwhile` is called as it waits."""

    def run(trigger, meanwhile=None):
        path, arguments = trigger.serialize()
        module, _, name = path.rpartition(".")
        again = getattr(importlib.import_module(module), name)(**from_json(exact_json(arguments)))
        pauses = []

        async def pause(seconds):
            assert meanwhile and not pauses, "it is still waiting"
            pauses.append(meanwhile())

        async def first():
            with mock.patch("asyncio.sleep", pause):
                return await anext(again.run())

        event = asyncio.run(first())
        assert pauses or not meanwhile, "it did not wait"
        return event

    hook.install()
    return run
