import pytest

from tradewind.config.whole_files import PRIVATE, drafting


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="full"), drafting(path, mode=PRIVATE) as draft:
        draft.write_text("half")
        raise OSError("full")
    assert contents(tmp_path) == {"file": "old"}


def test_a_draft_is_private_until_it_gets_its_mode(tmp_path):
    with drafting(tmp_path / "file", mode=0o755) as draft:
        assert draft.stat().st_mode & 0o777 == PRIVATE
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize(("replaces", "winner"), [(True, "last"), (False, "first")])
def test_two_writers_at_once(tmp_path, replaces, winner):
    with drafting(tmp_path / "file", mode=None, replaces=replaces) as slow:
        slow.write_text("last")
        with drafting(tmp_path / "file", mode=None, replaces=replaces) as quick:
            quick.write_text("first")
    assert contents(tmp_path) == {"file": winner}


def test_an_only_writer_removes_the_draft_of_one_that_was_killed(tmp_path):
    killed = drafting(tmp_path / "file", mode=None, is_only_writer=True)
    killed.__enter__().write_text("half")
    with drafting(tmp_path / "file", mode=None, is_only_writer=True):
        pass
    assert contents(tmp_path) == {"file": ""}
