import pytest

from benchmarks.contenders import BenchmarkError
from benchmarks.workloads import Stamp, check_stamps

GATE, FIRST, SECOND = Stamp("gate", 0, 1, "a"), Stamp("t0", 1, 2, "b"), Stamp("t1", 2, 3, "c")


@pytest.mark.parametrize(
    ("stamps", "complaint"),
    [
        ([GATE, FIRST], "exactly once"),
        ([GATE, FIRST, SECOND, SECOND], "exactly once"),
        ([GATE, SECOND, FIRST], "out of order"),
        ([GATE, FIRST, SECOND._replace(pid=2)], "shared a process"),
        ([GATE, FIRST, SECOND._replace(execution="b")], "shared an execution"),
    ],
)
def test_the_benchmark_refuses_work_that_was_not_done_properly(stamps, complaint):
    check_stamps([GATE, FIRST, SECOND], 2, in_sequence=True)
    with pytest.raises(BenchmarkError, match=complaint):
        check_stamps(stamps, 2, in_sequence=True)
