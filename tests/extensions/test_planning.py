"""The engine's side of a custom timetable: what it asks, and what it makes of the answers."""

from datetime import UTC, datetime, timedelta

from tradewind.engine.custom_ticks import CustomTicks
from tradewind.engine.turn import Turn
from tradewind.model.changes import Changes
from tradewind.model.dag_spec import DagSpec
from tradewind.model.dags import DagRecord
from tradewind.model.schedule_spec import CustomSchedule, TimingSpec
from tradewind.model.states import Dialect
from tradewind.model.timetables import TimetableAnswer
from tradewind.model.timing import Interval, PlannedRun
from tradewind.model.waits import Reason

NOON, HOUR = datetime(2024, 1, 1, 12, tzinfo=UTC), timedelta(hours=1)


class NoRuns:
    def run_dated(self, dag_id, logical_date):
        return None


def turn(now):
    return Turn(now, NoRuns(), Changes())


def at(instant):
    return PlannedRun(instant, Interval(instant, instant), instant)


def ticks_of(record=None, revision=""):
    record = record or DagRecord(dag_id="d", fileloc="d.py", version="v", paused=False)
    spec = DagSpec("d", TimingSpec(CustomSchedule("Mine", revision=revision), catchup=False))
    return CustomTicks(record, spec, Dialect.AIRFLOW_2), record


def consult(ticks, now, **answer):
    asking = turn(now)
    ticks.wait(asking)
    [question] = asking.changes.questions
    ticks.answered(asking, question, TimetableAnswer(**answer))


def planned_for_noon():
    ticks, record = ticks_of()
    consult(ticks, NOON - HOUR, runs=(at(NOON),))
    return record


def test_a_tick_that_passes_while_no_scheduler_lives_is_still_run():
    ticks, record = ticks_of(planned_for_noon())
    consult(ticks, NOON + HOUR, runs=(at(NOON + 24 * HOUR),))
    assert ticks.wait(turn(NOON + HOUR)) is None
    assert ticks.take(turn(NOON + HOUR)) == at(NOON)
    assert record.cursor == at(NOON).interval


def test_without_catchup_a_later_tick_overtakes_the_planned_one():
    ticks, _ = ticks_of(planned_for_noon())
    consult(ticks, NOON + 49 * HOUR, runs=(at(NOON + 48 * HOUR),))
    assert ticks.take(turn(NOON + 49 * HOUR)) == at(NOON + 48 * HOUR)


def test_an_answer_from_before_an_edit_is_ignored():
    (old, record), asking = ticks_of(), turn(NOON)
    old.wait(asking)
    new, _ = ticks_of(record, revision="edited")
    new.answered(asking, asking.changes.questions[0], TimetableAnswer(runs=(at(NOON),)))
    assert new.wait(turn(NOON)).reason is Reason.TIMETABLE_ASKED


def test_a_fault_is_stored_and_the_timetable_is_asked_again_later():
    (ticks, record), waiting = ticks_of(), turn(NOON)
    consult(ticks, NOON, fault="no calendar")
    wait = ticks.wait(waiting)
    assert (wait.reason, waiting.changes.questions) == (Reason.TIMETABLE_FAILED, [])
    assert "no calendar" in ticks_of(record)[0].wait(turn(NOON)).message
    consult(ticks, wait.until, runs=(at(NOON),))
    assert ticks.wait(turn(wait.until)) is None
