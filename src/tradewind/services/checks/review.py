"""Runs every rule over a copy of the DAG folder."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, tzinfo
from functools import cache
from typing import NamedTuple

from tradewind.engine.dialects import known_dialect
from tradewind.model.errors import did_you_mean
from tradewind.model.zones import zone_named
from tradewind.services.checkouts import Checkout, LoadError
from tradewind.services.checks import schedule_rules, start_rules, zone_rules
from tradewind.services.checks.findings import Finding, Place, Rule, Silencers
from tradewind.services.checks.sensor_rules import misaligned_sensors
from tradewind.services.checks.subject import Subject
from tradewind.services.checks.syntax import Code, read_lines
from tradewind.services.lookup import KnownDag

_FRAME = re.compile(r'^ *File "(.+)", line (\d+)', re.MULTILINE)
_NEVER_FIRES = re.compile(r"never fires?\b|can never (fire|run)")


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

    silencers = cache(lambda path: Silencers(read_lines(path)))
    kept = [
        each
        for each in found
        if each.rule not in ignored
        and not any(silencers(path).silence(each.rule, line) for path, line in (each.place, *each.anchors))
    ]
    notes = [
        f"{path}:{line}: there is no rule {name!r}, so this comment silences nothing.{did_you_mean(name, map(str, Rule))}"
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
    yield from zone_rules.ds_not_local_day(subject)
    yield from zone_rules.installation_zone(subject, default_zone)
    yield from schedule_rules.never_fires(subject)
    yield from schedule_rules.cron_traps(subject)
    yield from schedule_rules.drifting_interval(subject)
    yield from start_rules.large_catchup(subject)
    yield from misaligned_sensors(subject, dags)
    yield from list(start_rules.moving_start_date(subject)) or start_rules.ignored_start_time(subject)


def _import_errors(error: LoadError) -> Iterator[Finding]:
    frames = list(_FRAME.finditer(error.text))
    own = [frame for frame in frames if frame[1] == error.path]
    place = Place(error.path, int(own[-1][2]) if own else 1)
    after_frames = error.text[frames[-1].end() :].splitlines()[1:] if frames else error.text.splitlines()
    cause = " ".join(line for line in after_frames if not line.startswith(" ")) or error.text.splitlines()[-1]
    raised_at = f", which is raised at {frames[-1][1]}:{frames[-1][2]}" if frames and frames[-1] not in own else ""
    rule = Rule.NEVER_FIRES if _NEVER_FIRES.search(cause) else Rule.IMPORT_ERROR
    yield Finding(place, rule, cause, f"Mend that error{raised_at}. Until then the DAG is not scheduled.")
