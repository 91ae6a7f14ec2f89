import asyncio
from unittest.mock import Mock

from tradewind.config.settings import current_settings
from tradewind.services.installation import Installation
from tradewind.web.pages import events


def test_a_page_that_finds_no_room_is_told_to_look_again_later(monkeypatch):
    monkeypatch.setattr(events, "_MAX_STREAMS", 1)
    viewer = Mock(installation=Installation(current_settings(), print), visible_dag_ids=lambda: None)

    async def open_three():
        first, second, third = (events._events(viewer, None) for _ in range(3))
        assert await anext(first) == "retry: 1000\ndata: look\n\n"
        assert [each async for each in second] == ["retry: 10000\ndata: look\n\n"]
        await first.aclose()
        assert await anext(third) == "retry: 1000\ndata: look\n\n"
        await third.aclose()

    asyncio.run(open_three())
    viewer.installation.store.close()
