import pytest

from tradewind.scheduler.crowding import Crowding


@pytest.mark.parametrize(
    ("launched", "exited", "seconds_later", "is_crowded"),
    [
        pytest.param(16, 8, 0.05, True, id="a fan-out"),
        pytest.param(7, 0, 0.05, False, id="too few to fill the cores"),
        pytest.param(16, 14, 0.05, False, id="a chain"),
        pytest.param(16, 0, 1, False, id="tasks that wait"),
    ],
)
def test_steps_are_put_off_only_while_starting_tasks_fill_the_cores(launched, exited, seconds_later, is_crowded):
    crowding = Crowding(cores=2)
    for number in range(launched):
        crowding.launched(lambda number=number: number < exited, 100.0)
    assert crowding.is_crowded(100.0 + seconds_later) == is_crowded
