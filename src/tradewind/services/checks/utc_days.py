"""Finds where a task takes a calendar day from one of its run's instants, which are in UTC."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import Function, argument, last_name, number_of, parameters, text_of
from tradewind.services.checks.templates import templates_of


class Moment(NamedTuple):
    # The context's name for the instant.
    name: str
    days_later: float = 0


class DayUse(NamedTuple):
    moment: Moment
    # As the user knows it.
    spelling: str
    node: ast.AST
    # For a template: the string that holds or names it.
    origin: ast.AST


_INSTANTS = {"logical_date", "execution_date", "data_interval_start", "data_interval_end"}
_INSTANTS |= {"next_execution_date", "prev_execution_date"}
_DAYS = {
    f"{name}{ending}": moment
    for name, moment in {
        "ds": Moment("logical_date"),
        "yesterday_ds": Moment("logical_date", -1),
        "tomorrow_ds": Moment("logical_date", 1),
        "prev_ds": Moment("prev_execution_date"),
        "next_ds": Moment("next_execution_date"),
    }.items()
    for ending in ("", "_nodash")
}
_DAY_METHODS = {"date", "to_date_string", "weekday", "isoweekday", "isocalendar", "to_formatted_date_string"}
_DAY_FIELDS = {"day", "month", "day_of_week", "day_of_year", "days_in_month"}
_CONTEXT_NAME = re.compile(r"_*(context|ctx|kwargs|kw|kwds|\w+_context)", re.IGNORECASE)
_RUN_HOLDERS = {"dag_run", "ti", "task_instance"}
_CALLABLE_ARGUMENT = re.compile(r"python_callable|\w*_callback|\w+_fn|pre_execute|post_execute")


def day_taken_from(node: ast.AST) -> ast.expr | None:
    """The datetime of which this expression keeps only the day or month."""
    match node:
        case ast.Call(ast.Attribute(value, method), []) if method in _DAY_METHODS:
            return value
        case ast.Attribute(value, field) if field in _DAY_FIELDS:
            return value
        case ast.Call(ast.Attribute(value, "strftime" | "format"), [spelling]) if _spells_a_day(text_of(spelling)):
            return value
        case ast.Call(ast.Attribute(_, "strftime"), [value, spelling]) if _spells_a_day(text_of(spelling)):
            return value
        case ast.FormattedValue(value, _, ast.JoinedStr([spelling])) if _spells_a_day(text_of(spelling)):
            return value
        case ast.Subscript(whole, ast.Slice(None, ast.Constant(10))):
            if isinstance(whole, ast.Call) and isinstance(whole.func, ast.Attribute) and whole.func.attr == "isoformat":
                return whole.func.value
            return whole.args[0] if isinstance(whole, ast.Call) and last_name(whole) == "str" and whole.args else None
    return None


def _spells_a_day(spelling: str | None) -> bool:
    if spelling is None:
        return False
    if "%" in spelling:
        return bool(re.search(r"%-?[dmjaAFDwubBe]", spelling)) and not re.search(r"%-?[HITRXcsz]", spelling)
    return bool(re.search("DD|MM|ddd", spelling)) and not re.search("HH|hh", spelling)


def day_uses(subject: Subject) -> Iterator[DayUse]:
    yield from (use for node in subject.nodes if (use := _Reader(subject, None).use(node)))
    for tree, origin in templates_of(subject):
        yield from (use for node in ast.walk(tree) if (use := _Reader(subject, origin).use(node)))


class _Reader:
    def __init__(self, subject: Subject, template: ast.AST | None) -> None:
        self._subject, self._code, self._template = subject, subject.code, template
        self._followed: set[ast.AST] = set()

    def use(self, node: ast.AST) -> DayUse | None:
        if (key := self._context_key(node)) in _DAYS:
            moment, call = _DAYS[key], self._code.parent(node)
            if isinstance(call, ast.Call) and last_name(call) == "ds_add" and call.args[:1] == [node]:
                moment = moment._replace(days_later=moment.days_later + (number_of(call.args[-1]) or 0))
            return DayUse(moment, f"`{key}`", node, self._template or node)
        if (value := day_taken_from(node)) and (found := self._moment(value)):
            return DayUse(found, f"The day of `{found.name}`", node, self._template or node)
        return None

    def _moment(self, node: ast.AST) -> Moment | None:
        """None unless it is an instant of the context that nothing has put in another zone."""
        if node in self._followed:
            return None
        self._followed.add(node)
        if (key := self._context_key(node)) in _INSTANTS:
            return Moment(key)
        match node:
            case ast.Name():
                bindings = self._code.bindings(node)
                return self._moment(bindings[0]) if len(bindings) == 1 else None
            case ast.Attribute(owner, name) if name in _INSTANTS:
                holders = self._code.bindings(owner) if isinstance(owner, ast.Name) else []
                return (
                    Moment(name) if any(self._context_key(each) in _RUN_HOLDERS for each in (owner, *holders)) else None
                )
            case ast.BinOp(value, ast.Add() | ast.Sub() as operator, ast.Call() as delta):
                return self._shifted(value, delta, 1 if isinstance(operator, ast.Add) else -1)
            case ast.Call(ast.Attribute(value, "add" | "subtract" as method)):
                return self._shifted(value, node, 1 if method == "add" else -1)
        return None

    def _shifted(self, value: ast.expr, delta: ast.Call, sign: int) -> Moment | None:
        """A shift by hours is how people convert without naming a zone, so only whole days are followed."""
        if len(delta.args) > 1 or any(each.arg not in ("days", "weeks", "months", "years") for each in delta.keywords):
            return None
        if last_name(delta) not in ("timedelta", "relativedelta", "duration", "add", "subtract"):
            return None
        days = number_of(argument(delta, "days") or next(iter(delta.args), None)) or 0
        moment = self._moment(value)
        return moment and moment._replace(days_later=moment.days_later + sign * days)

    def _context_key(self, node: ast.AST) -> str:
        """The entry of the context that this expression reads, or nothing."""
        match node:
            case ast.Name(name, ast.Load()) if name in _DAYS or name in _INSTANTS or name in _RUN_HOLDERS:
                bindings = self._code.bindings(node)
                if self._template:
                    return "" if bindings else name
                return name if len(bindings) == 1 and self._is_filled_from_context(bindings[0]) else ""
            case ast.Subscript(holder, key, ast.Load()) | ast.Call(ast.Attribute(holder, "get"), [key, *_]):
                name = text_of(key) or ""
                return name if name and self._is_context(holder) and not self._is_overridden(name) else ""
        return ""

    def _is_context(self, node: ast.AST) -> bool:
        bindings = self._code.bindings(node) if isinstance(node, ast.Name) else [node]
        return any(
            last_name(each) == "get_current_context"
            or (isinstance(each, ast.arg) and (bool(_CONTEXT_NAME.fullmatch(each.arg)) or self._takes_the_rest(each)))
            for each in bindings
        )

    def _takes_the_rest(self, parameter: ast.arg) -> bool:
        return getattr(self._code.parent(parameter), "kwarg", None) is parameter

    def _is_overridden(self, name: str) -> bool:
        given = (argument(call, "op_kwargs") for call in self._subject.calls())
        return any(name in map(text_of, each.keys) for each in given if isinstance(each, ast.Dict))

    def _is_filled_from_context(self, binding: ast.AST) -> bool:
        if not isinstance(binding, ast.arg) or self._is_overridden(binding.arg):
            return False
        function = self._code.scope_of(binding)
        if not isinstance(function, Function):
            return False
        decorators = (part for each in getattr(function, "decorator_list", ()) for part in ast.walk(each))
        if any(last_name(part) == "task" for part in decorators):
            passed = self._code.passed_to(binding, self._subject.sources)
            is_mapped = any(
                argument(c, binding.arg) for c in self._subject.calls() if last_name(c) in ("expand", "partial")
            )
            return not is_mapped and all(isinstance(self._code.parent(each), ast.arguments) for each in passed)
        return any(self._is_given_context(call, function, binding) for call in self._subject.calls())

    def _is_given_context(self, call: ast.Call, function: Function, parameter: ast.arg) -> bool:
        by_position = argument(call, "op_args")
        if by_position and parameter in parameters(function)[: len(getattr(by_position, "elts", [None]))]:
            return False
        return any(
            function is each.value or function in self._code.meanings(each.value, self._subject.sources)
            for each in call.keywords
            if _CALLABLE_ARGUMENT.fullmatch(each.arg or "")
        )
