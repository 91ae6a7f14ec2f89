"""What other users of the machine can read, and what is removed unasked."""

import os
import time

from tradewind.config.home import Home
from tradewind.scheduler.remote.outgoing_log import OutgoingLog

SOURCE = """
    from airflow.sdk import DAG, Variable, task

    with DAG("d", schedule=None):
        task(lambda: Variable.set("greeting", "good morning") or 1, task_id="a")()
"""


def test_nothing_that_is_written_in_a_home_is_open_to_others(home):
    home.write("d.py", SOURCE)
    former = os.umask(0o022)
    try:
        home.run("dags", "test", "d")
        home.run("db", "backup", home.root / "backup.db")
        home.run("db", "clean", "--clean-before-timestamp", "2999-01-01", "-y")
    finally:
        os.umask(former)
    modes = {path.name: path.stat().st_mode & 0o077 for path in home.root.iterdir() if path != home.dags}
    assert {"logs", "archive", "backup.db", "secret.key"} <= modes.keys()
    assert [name for name, mode in modes.items() if mode] == []


def test_a_worker_keeps_an_unsent_log_for_thirty_days_from_when_it_gave_up(tmp_path):
    def age(path, days):
        path.touch()
        os.utime(path, (time.time() - days * 86_400,) * 2)
        return path

    home = Home(tmp_path, tmp_path)
    old, recent = (OutgoingLog(str(age(tmp_path / name, 99))).keep_unsent(home) for name in ("a.log", "b.log"))
    age(old, 31), age(recent, 29)
    new = OutgoingLog(str(age(tmp_path / "c.log", 0))).keep_unsent(home)
    assert set(new.parent.iterdir()) == {recent, new}
