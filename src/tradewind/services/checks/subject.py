"""One DAG as the rules see it: its spec, its coming runs, and the part of its file that is about it."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice

from tradewind.engine.dialects import GUESS
from tradewind.model.timing import PlannedRun
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.schedules.dialects import resolved_schedule
from tradewind.services.checkouts import LoadedDag
from tradewind.services.checks.findings import Finding, Place, Rule
from tradewind.services.checks.syntax import Code, argument, last_name
from tradewind.services.simulation.outlook import runs_ahead, zone_of

_SCHEDULE_ARGUMENTS = ("schedule", "schedule_interval", "timetable")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign, ast.AnnAssign)
_FIRST_RUNS = 32
_SAMPLE_DAYS = range(61, 366, 61)


class Subject:
    def __init__(self, loaded: LoadedDag, lines_of_file: set[int], code: Code, now: datetime) -> None:
        """`lines_of_file` are those at which its file makes any DAG."""
        self.dag, self.spec, self.sources = loaded.known, loaded.known.spec, loaded.sources
        self.dialect = self.dag.dialect or GUESS
        self.schedule = resolved_schedule(self.spec.timing, self.dialect)
        self.zone = zone_of(self.dag)
        self.place = Place(self.dag.record.fileloc, loaded.line)
        self.code, self.now = code, now
        self._other_lines = lines_of_file - {loaded.line}

    @cached_property
    def sample_runs(self) -> list[PlannedRun]:
        """The next runs, and a few from each season of the year after. A DAG that has ended gives its first."""
        if not self.dag.timing.is_periodic or self.dag.timing.is_custom:
            return []
        begin = max(self.now, self.spec.timing.start_date or self.now)
        runs: list[PlannedRun] = []
        with suppress(UncoveredYear):
            runs += islice(runs_ahead(self.dag, self.now, begin), _FIRST_RUNS)
            for days in _SAMPLE_DAYS if runs else ():
                if runs[-1].run_after < (later := begin + timedelta(days)):
                    runs += islice(runs_ahead(self.dag, self.now, later), 3)
            if not runs:
                runs += islice(runs_ahead(self.dag, self.now, self.spec.timing.start_date), _FIRST_RUNS)
        return runs

    @cached_property
    def nodes(self) -> list[ast.AST]:
        """Its file without the other DAGs and what only they use, and what it uses of the user's modules."""
        tree, own = self.code.tree(self.place.path), self._parts(self.place.line)
        around = {outer for part in own for outer in self.code.ancestors(part)}
        others = {part for line in self._other_lines for part in self._parts(line)} - around - set(own)
        roots = [
            each
            for each in tree.body
            if not isinstance(each, _DEFINITIONS)
            or each in around
            or any(isinstance(target, ast.Subscript | ast.Attribute) for target in getattr(each, "targets", ()))
            or (not self._other_lines and isinstance(getattr(each, "value", None), ast.Call | ast.ListComp))
        ]
        return self.code.reach([*own, *roots], self.sources, others)

    def _parts(self, line: int) -> list[ast.AST]:
        """The statement that makes a DAG at that line, and those that put tasks in it by its variable."""
        tree = self.code.tree(self.place.path)
        statements = [node for node in ast.walk(tree) if isinstance(node, ast.stmt) and _spans(node, line)]
        if not statements:
            return []
        statement = statements[-1]
        bound = [*getattr(statement, "targets", ()), getattr(statement, "target", None)]
        bound += [item.optional_vars for item in getattr(statement, "items", ())]
        names = {each.id for each in bound if isinstance(each, ast.Name)}
        after = [each for each in ast.walk(self.code.scope_of(statement)) if getattr(each, "lineno", 0) > line]
        rebindings = (each for each in after if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
        until = min((each.lineno for each in rebindings if each.id in names), default=float("inf"))
        uses = (each for each in after if isinstance(each, ast.Name) and each.id in names and each.lineno < until)
        return [statement, *(next(up for up in self.code.ancestors(each) if isinstance(up, ast.stmt)) for each in uses)]

    def reach(self, node: ast.AST | None) -> list[ast.AST]:
        """The nodes that give this one its value in this DAG."""
        reached = self.code.reach([node], self.sources) if node else []
        return [each for each in reached if each in self._node_set]

    @cached_property
    def _node_set(self) -> set[ast.AST]:
        return set(self.nodes)

    def calls(self) -> Iterator[ast.Call]:
        return (node for node in self.nodes if isinstance(node, ast.Call))

    @cached_property
    def dag_calls(self) -> list[ast.Call]:
        return [
            call
            for call in self.calls()
            if last_name(call) in ("DAG", "dag", "Dag")
            or (argument(call, *_SCHEDULE_ARGUMENTS) and not argument(call, "task_id"))
        ]

    def argument(self, *names: str) -> ast.expr | None:
        return next(filter(None, (argument(call, *names) for call in self.dag_calls)), None)

    @property
    def schedule_node(self) -> ast.expr | None:
        return self.argument(*_SCHEDULE_ARGUMENTS)

    def finding(self, rule: Rule, node: ast.AST | None, message: str, fix: str, at: Place | None = None) -> Finding:
        anchors = (self.place, *(self.code.anchors(node) if node else ()))
        place = at or (self.code.place(node) if node else self.place)
        return Finding(place, rule, message, fix, self.spec.dag_id, anchors)

    def clock(self, moment: datetime) -> str:
        return f"{moment.astimezone(self.zone):%a %Y-%m-%d %H:%M}"


def _spans(statement: ast.stmt, line: int) -> bool:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return first <= line <= (statement.end_lineno or first)
