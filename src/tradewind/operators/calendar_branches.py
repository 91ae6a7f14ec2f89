"""Branches that go by the date."""

from datetime import datetime, time, timedelta
from typing import Any

from tradewind.authoring.context import Context
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.timetables import DataInterval
from tradewind.authoring.timezone import coerce_datetime, in_zone, utcnow
from tradewind.operators.branching import BaseBranchOperator, Choice
from tradewind.operators.dates import WeekDay, date_of_run

Bound = datetime | time | None


class LatestOnlyOperator(BaseBranchOperator):
    """Skips the tasks just after it if a later run is due by now. A manual run skips nothing."""

    ui_color = "#e9ffdb"

    def choose_branch(self, context: Context) -> Choice:
        run = context["dag_run"]
        if not run.external_trigger:
            date = run.logical_date or run.run_after
            interval = DataInterval(run.data_interval_start or date, run.data_interval_end or date)
            following = self.dag.next_dagrun_info(interval, restricted=False)
            if following is not None and following.data_interval.end < utcnow():
                self.log.info("This run is not the latest: another was due at %s.", following.data_interval.end)
                return []
        return sorted(self.downstream_task_ids)


class BranchDateTimeOperator(BaseBranchOperator):
    """Goes by whether now, or the run's date, lies between two bounds. Both count, and both are in the DAG's zone."""

    def __init__(
        self,
        *,
        follow_task_ids_if_true: Choice,
        follow_task_ids_if_false: Choice,
        target_lower: Bound,
        target_upper: Bound,
        use_task_logical_date: bool = False,
        use_task_execution_date: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if target_lower is None and target_upper is None:
            raise InvalidArgument(f"{self!r} has nothing to compare with. Set target_lower, target_upper or both.")
        for bound in (target_lower, target_upper):
            if not isinstance(bound, Bound):
                raise InvalidArgument(f"A target of {self!r} must be a datetime, a time or None, not {bound!r}.")
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.target_lower = target_lower
        self.target_upper = target_upper
        self.use_task_logical_date = use_task_logical_date or use_task_execution_date
        if use_task_execution_date:
            self._note_old_argument("use_task_execution_date", self._dag)

    def choose_branch(self, context: Context) -> Choice:
        moment = date_of_run(context) if self.use_task_logical_date else utcnow()
        lower, upper = self._on_day_of(moment, self.target_lower), self._on_day_of(moment, self.target_upper)
        repeats_daily = isinstance(self.target_lower, time) and isinstance(self.target_upper, time)
        if lower and upper and upper < lower:
            # The span runs past midnight, so the one that holds the moment may have begun the day before.
            if repeats_daily and moment <= upper:
                lower -= timedelta(days=1)
            elif isinstance(self.target_lower, time) or isinstance(self.target_upper, time):
                upper += timedelta(days=1)
        is_within = (lower or moment) <= moment <= (upper or moment)
        return self.follow_task_ids_if_true if is_within else self.follow_task_ids_if_false

    def _on_day_of(self, moment: datetime, bound: Bound) -> datetime | None:
        zone = self.dag.timezone
        if isinstance(bound, time):
            bound = datetime.combine(in_zone(moment, bound.tzinfo or zone).date(), bound)
        return coerce_datetime(bound, zone)


class BranchDayOfWeekOperator(BaseBranchOperator):
    """Goes by today in the DAG's zone, or by the day of the run's date as the context gives it."""

    def __init__(
        self,
        *,
        follow_task_ids_if_true: Choice,
        follow_task_ids_if_false: Choice,
        week_day: Any,
        use_task_logical_date: bool = False,
        use_task_execution_day: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false
        self.week_day = week_day
        self.use_task_logical_date = use_task_logical_date or use_task_execution_day
        if use_task_execution_day:
            self._note_old_argument("use_task_execution_day", self._dag)
        self._days = WeekDay.validate_week_day(week_day)

    def choose_branch(self, context: Context) -> Choice:
        day = date_of_run(context) if self.use_task_logical_date else in_zone(utcnow(), self.dag.timezone)
        return self.follow_task_ids_if_true if day.isoweekday() in self._days else self.follow_task_ids_if_false
