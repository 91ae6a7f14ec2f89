"""The parent that a scheduler starts before it has loaded."""

import psutil

from tests.support.home import is_alive, wait_until
from tradewind.config.settings import Settings
from tradewind.scheduler import parent_process


def test_the_leader_uses_it_and_a_standby_ends_it(home):
    leader = home.start_scheduler()
    standby = home.start("scheduler")
    wait_until(lambda: "Standing by" in standby.output.read_text())

    assert psutil.Process(standby.pid).children() == []
    wait_until(lambda: any(each.children() for each in psutil.Process(leader.pid).children()), "a spare child")
    assert len(psutil.Process(leader.pid).children()) == 1


def test_it_is_not_used_once_packages_have_changed(home, monkeypatch, tmp_path):
    before = set(psutil.Process().children())
    head_start = parent_process.HeadStart(Settings(home.env))
    [parent] = set(psutil.Process().children()) - before
    (tmp_path / "site-packages").mkdir()
    monkeypatch.syspath_prepend(tmp_path / "site-packages")

    assert head_start.take() is None
    assert not is_alive(parent.pid)
