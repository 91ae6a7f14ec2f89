import sys

import pytest

from tests.chaos.kills import Trial


@pytest.mark.skipif(sys.platform != "linux", reason="the tasks read /proc/uptime")
def test_a_few_kills_of_each_kind_break_no_promise(home):
    trial = Trial(home, kill_count=12, seed=1)
    trial.run()

    assert {name: breaches for name, breaches in trial.verdicts().items() if breaches} == {}
    counts = trial.counts()
    assert [counts[f"kills of a {kind}"] for kind in ("scheduler", "warm parent", "task")] == [4] * 3
    assert counts["backfill runs"] and counts["scheduled runs"] and counts["limits that were reached"]
