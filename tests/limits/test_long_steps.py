"""A run near the limit takes longer to make, and to load, than the lease lasts."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from tradewind.config.settings import Settings
from tradewind.model.lease import Lease
from tradewind.scheduler.leadership import Leadership
from tradewind.store import database


@pytest.mark.parametrize(("seconds_expired", "keeps_lead"), [(30, True), (50, False)])
def test_a_lease_that_ran_out_during_a_write_is_not_taken_by_a_standby(home, monkeypatch, seconds_expired, keeps_lead):
    (place := Settings(home.env).home).create()
    store, standby = home.store, Leadership(home.store, place, is_scheduler=True)
    with store.write() as transaction:
        expired_at = transaction.head.clock() - timedelta(seconds=seconds_expired)
        transaction.head.save_lease(Lease(1, "leader", "elsewhere", True, expired_at))
        monkeypatch.setattr(database, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 40))
    assert (standby.try_to_lead() is not None) == keeps_lead
    standby.resign()
