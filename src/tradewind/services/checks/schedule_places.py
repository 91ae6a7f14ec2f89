"""A DAG's cron strings, and where in its file a finding about its schedule belongs."""

import ast

from tradewind.model.calendar_spec import CalendarSchedule, Cron
from tradewind.model.schedule_spec import (
    CronIntervalSchedule,
    CronSchedule,
    CronTriggerSchedule,
)
from tradewind.schedules.cron_syntax import tidy_cron
from tradewind.services.checks.findings import Finding, Rule
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import text_of


def written_cron(subject: Subject, expression: str) -> ast.AST | None:
    nodes = subject.reach(subject.schedule_node)
    return next((each for each in nodes if tidy_cron(text_of(each) or "") == expression), None)


def about_schedule(subject: Subject, rule: Rule, node: ast.AST | None, message: str, fix: str) -> Finding:
    finding = subject.finding(rule, node, message, fix)
    given = subject.schedule_node
    return finding._replace(anchors=finding.anchors + (subject.code.anchors(given) if given else ()))


def cron_expressions(subject: Subject) -> tuple[str, ...]:
    match subject.schedule:
        case CronSchedule(expression) | CronIntervalSchedule(expression):
            return (expression,)
        case CronTriggerSchedule(expressions):
            return expressions
        case CalendarSchedule(rules):
            return tuple(rule.pattern.expression for rule in rules if isinstance(rule.pattern, Cron))
    return ()
