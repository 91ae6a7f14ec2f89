import pytest

from benchmarks import stamps
from benchmarks.errors import BenchmarkError
from benchmarks.stamps import Stamp
from benchmarks.workloads.deciding import check_starts

GATE, FIRST, SECOND = Stamp("-", "gate", 10, 1, "a"), Stamp("-", "t0", 11, 2, "b"), Stamp("-", "t1", 14, 3, "c")


def runs(*pairs):
    return [Stamp(run, task, 100 + 3 * place, place, str(place)) for place, (run, task) in enumerate(pairs)]


def test_times_come_from_the_stamps():
    stamps.check_isolation([GATE, FIRST, SECOND])
    assert stamps.seconds_per_hop([GATE, FIRST, SECOND], 2) == 3
    assert stamps.seconds_per_branch([GATE, FIRST, SECOND], 2) == 2
    assert stamps.seconds_per_run(runs(("9", "t0"), ("9", "t1"), ("10", "t0"), ("10", "t1")), 2) == 6
    assert stamps.seconds_late(runs(("99", "t0"), ("101", "t0"))) == [1, 2]
    assert stamps.only_start([FIRST]) == 11


@pytest.mark.parametrize(
    ("check", "arguments", "complaint"),
    [
        (stamps.seconds_per_hop, ([GATE, FIRST], 2), "exactly once"),
        (stamps.seconds_per_hop, ([GATE, FIRST, SECOND, SECOND], 2), "exactly once"),
        (stamps.seconds_per_hop, ([GATE, SECOND, FIRST], 2), "out of order"),
        (stamps.seconds_per_branch, ([GATE, FIRST, FIRST], 2), "exactly once"),
        (stamps.seconds_per_branch, ([FIRST, GATE, SECOND], 2), "out of order"),
        (stamps.seconds_per_run, (runs(("1", "t0"), ("1", "t1")), 2), "1 runs, not 2"),
        (stamps.seconds_per_run, (runs(("1", "t0"), ("2", "t0"), ("1", "t1"), ("2", "t1")), 2), "out of order"),
        (stamps.seconds_late, (runs(("1", "t0"), ("1", "t0")),), "exactly once"),
        (stamps.seconds_late, (runs(("101", "t0")),), "before its tick"),
        (stamps.only_start, ([FIRST, FIRST],), "exactly once"),
        (stamps.check_isolation, ([FIRST, SECOND._replace(pid=2)],), "shared a process"),
        (stamps.check_isolation, ([FIRST, SECOND._replace(execution="b")],), "shared an execution"),
        (check_starts, ([(place, "run", f"lane.{place}") for place in range(5)], 2), "1 chains were begun"),
        (check_starts, ([(place, "run", f"lane.{place}") for place in range(4)], 1), "once each"),
        (check_starts, ([(0, "run", f"lane.{place}") for place in range(5)], 1), "in order"),
    ],
)
def test_work_that_was_not_done_properly_gets_no_figure(check, arguments, complaint):
    with pytest.raises(BenchmarkError, match=complaint):
        check(*arguments)
