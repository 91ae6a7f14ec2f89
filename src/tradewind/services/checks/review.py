"""Runs every rule over a copy of the DAG folder."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache
from typing import NamedTuple

from tradewind.engine.dialects import known_dialect
from tradewind.model.errors import did_you_mean
from tradewind.model.zones import zone_named
from tradewind.schedules.calendars.holiday_data import UncoveredYear
from tradewind.services.checkouts import Checkout, LoadError
from tradewind.services.checks import cron_rules, schedule_rules, start_rules, zone_rules
from tradewind.services.checks.findings import Finding, Place, Rule, Silencers
from tradewind.services.checks.gaps import gaps_in
from tradewind.services.checks.sensor_rules import misaligned_sensors, sensors_of_unknown_tasks
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import Code, read_lines
from tradewind.services.lookup import KnownDag

_FRAME = re.compile(r'^ *File "(.+)", line (\d+)', re.MULTILINE)
_BEFORE_ERROR_OF_ONE_DAG = re.compile(r'\n(?=  File ".+", line \d+\n(?!SyntaxError)\S)')
_OUR_MODULE = re.compile(r"^tradewind\.[a-z_.]+")
_ERRORS_WITH_A_RULE = {" never fires: ": Rule.NEVER_FIRES, f"{UncoveredYear.__name__}: ": Rule.HOLIDAYS_UNKNOWN}


class Review(NamedTuple):
    findings: list[Finding]
    silenced: int
    notes: list[str]


def review(checkout: Checkout, now: datetime, ignored: Collection[Rule] = ()) -> Review:
    code, default_zone = Code(), zone_named(checkout.installation.settings.default_timezone)
    dags = _stored_beside(checkout) | {dag.known.dag_id: dag.known for dag in checkout.dags}
    lines: defaultdict[str, set[int]] = defaultdict(set)
    for dag in checkout.dags:
        lines[dag.known.record.fileloc].add(dag.line)
    found = [finding for error in checkout.errors for finding in _import_errors(error)]
    for dag in checkout.dags:
        found += _traps(Subject(dag, lines[dag.known.record.fileloc], code, now), dags, default_zone)
    # One line may hold a trap twice.
    found = list({(each.place, each.rule, each.dag_id): each for each in reversed(found)}.values())
    gaps, notes = gaps_in(checkout, code, ignored)
    failing = {each.place for each in found if each.rule is Rule.IMPORT_ERROR}
    found += [each for each in gaps if each.place not in failing]

    silencers = cache(lambda path: Silencers(read_lines(path)))
    kept = [
        each
        for each in found
        if each.rule not in ignored
        and not any(silencers(path).silence(each.rule, line) for path, line in (each.place, *each.anchors))
    ]
    notes += [
        f"{path}:{line}: there is no rule {name!r}, so nothing is silenced.{did_you_mean(name, map(str, Rule))}"
        for path in checkout.paths
        for line, name in silencers(path).unknown
    ]
    return Review(
        sorted(kept, key=lambda each: (each.place, each.rule, each.dag_id or "")), len(found) - len(kept), notes
    )


def _stored_beside(checkout: Checkout) -> dict[str, KnownDag]:
    """Where only a part of the folder is checked, its sensors may wait for the DAGs of the rest."""
    installation, checked = checkout.installation, set(checkout.paths)
    folder = f"{installation.settings.dags_folder}/"
    with installation.store.read() as transaction:
        ambient = installation.ambient_dialect(transaction)
        return {
            record.dag_id: KnownDag(record, spec, known_dialect(record, ambient))
            for record, spec in transaction.dags.with_specs()
            if record.present and record.fileloc.startswith(folder) and record.fileloc not in checked
        }


def _traps(subject: Subject, dags: dict[str, KnownDag], default_zone: tzinfo) -> Iterator[Finding]:
    rules = (
        zone_rules.ds_not_local_day(subject),
        zone_rules.installation_zone(subject, default_zone),
        schedule_rules.never_fires(subject),
        cron_rules.cron_traps(subject),
        schedule_rules.clock_change(subject),
        schedule_rules.drifting_interval(subject),
        schedule_rules.holidays_unknown(subject),
        start_rules.large_catchup(subject),
        list(start_rules.moving_start_date(subject)) or start_rules.ignored_start_time(subject),
        misaligned_sensors(subject, dags),
        sensors_of_unknown_tasks(subject, dags),
    )
    for findings in rules:
        # That has a rule of its own.
        with suppress(UncoveredYear):
            yield from findings


def _import_errors(error: LoadError) -> Iterator[Finding]:
    for text in filter(None, _BEFORE_ERROR_OF_ONE_DAG.split(error.text)):
        frames = list(_FRAME.finditer(text))
        own = [frame for frame in frames if frame[1] == error.path]
        after_frames = text[frames[-1].end() :].splitlines()[1:] if frames else text.splitlines()
        cause = " ".join(line for line in after_frames if not line.startswith(" ")) or text.strip()
        raised_at = f", which is raised at {frames[-1][1]}:{frames[-1][2]}" if frames and frames[-1] not in own else ""
        yield Finding(
            Place(error.path, int(own[-1][2]) if own else 1),
            next((rule for words, rule in _ERRORS_WITH_A_RULE.items() if words in cause), Rule.IMPORT_ERROR),
            _OUR_MODULE.sub("", cause),
            f"Mend that error{raised_at}. Until then the DAG is not scheduled.",
        )
