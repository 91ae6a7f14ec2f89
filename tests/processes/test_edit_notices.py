import queue
import shutil
import sys
from contextlib import closing

import pytest
from watchdog.events import EventsLostEvent

from tests.support.home import wait_until
from tradewind.scheduler.edit_notices import EditNotices


@pytest.fixture
def heard():
    return queue.Queue()


@pytest.fixture
def notices(heard):
    with closing(EditNotices(heard.put)) as notices:
        yield notices


def heard_until(heard, path):
    return set(iter(lambda: heard.get(timeout=30), str(path)))


def test_only_what_may_hold_dags_is_announced(tmp_path, notices, heard):
    (tmp_path / "team").mkdir()
    (tmp_path / "read.py").touch()
    notices.aim_at([tmp_path, tmp_path / "missing"])
    (tmp_path / "data.csv").write_text("1")
    (tmp_path / "read.py").read_text()
    (tmp_path / "team/draft.tmp").write_text("1")
    (tmp_path / "team/draft.tmp").rename(tmp_path / "team/new.py")
    assert heard_until(heard, tmp_path / "team/new.py") == set()


def test_a_link_that_is_turned_is_followed_under_its_own_name(tmp_path, notices, heard):
    link = tmp_path / "dags"
    for revision in ("first", "second"):
        (tmp_path / revision).mkdir()
        link.unlink(missing_ok=True)
        link.symlink_to(revision)
        notices.aim_at([link])
        (tmp_path / "first/left.py").write_text("1")
        (link / f"{revision}.py").touch()
        before = heard_until(heard, link / f"{revision}.py")
        assert (str(link / "left.py") in before) == (revision == "first")


@pytest.mark.parametrize("remove", [shutil.rmtree, lambda folder: folder.rename(folder.with_name("old"))])
def test_a_folder_that_is_made_anew_is_watched_anew(tmp_path, notices, heard, remove):
    folder = tmp_path / "dags"
    folder.mkdir()
    notices.aim_at([folder])
    remove(folder)
    folder.mkdir()

    def is_heard():
        notices.aim_at([folder])
        (folder / "new.py").write_text("1")
        return str(folder / "new.py") in list(heard.queue)

    wait_until(is_heard, "a notice from the new folder")


def test_links_that_loop_do_not_hide_a_linked_folder(tmp_path, notices, heard):
    for folder in ("dags", "elsewhere"):
        (tmp_path / folder).mkdir()
        for name in "abc":
            (tmp_path / folder / name).symlink_to(".")
    (tmp_path / "dags/itself").symlink_to("itself")
    (tmp_path / "dags/shared").symlink_to("../elsewhere")
    notices.aim_at([tmp_path / "dags"])
    (tmp_path / "elsewhere/new.py").touch()
    assert heard_until(heard, tmp_path / "dags/shared/new.py") == set()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells whether a file is open for writing")
def test_the_end_of_a_slow_write_is_announced(tmp_path, notices, heard):
    with (tmp_path / "slow.py").open("w"):
        notices.aim_at([tmp_path])
    assert heard_until(heard, tmp_path / "slow.py") == set()


def test_an_overflow_of_the_systems_queue_announces_the_whole_folder(tmp_path, notices, heard):
    notices.aim_at([tmp_path])
    [emitter] = notices._observer.emitters
    emitter.queue_event(EventsLostEvent(str(tmp_path), is_directory=True))
    assert heard_until(heard, tmp_path) == set()
