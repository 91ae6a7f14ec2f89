"""docs/limits.md gives the figures that the code has."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

from tradewind.authoring.arguments import validate_key
from tradewind.cli.dag_schedules import next_execution
from tradewind.cli.explain import explain
from tradewind.config.settings import READ_WHERE_USED, current_settings
from tradewind.config.web import WebSettings

PAGE = (Path(__file__).parents[2] / "docs/limits.md").read_text()
ROWS = [row for row in re.findall(r"(?m)^\| (.+?) \| (.+?) \| ?(.*?) ?\|$", PAGE) if row[0] != "What"]
UNITS = {"": 1, "MiB": 1 << 20, "GiB": 1 << 30}


def of(module, *names):
    return [resolve_name(f"tradewind.{module}:{name}") for name in names]


def most_shown(command):
    return get_args(command.__annotations__["count"])[1].max


def figures_in_code():
    """By the first words of each row."""
    settings = current_settings()
    [piece, pieces] = of("operators.subprocess_hook", "_PIECE_BYTES", "_MOST_PIECES_KEPT")
    [logins, window] = of("services.access.logins", "_LIMITS", "WINDOW_SECONDS")
    return {
        "A Python file": of("config.archives", "_MAX_SOURCE_BYTES"),
        "Loading a file": [settings.dagbag_import_timeout],
        "The DAGs of one file": of("worker.parsing", "_MAX_DAGS_BYTES"),
        "Tasks in a DAG": of("authoring.dag_limits", "MAX_TASKS"),
        "Dependencies": of("authoring.dag_limits", "MAX_DEPENDENCIES"),
        "The id of": [inspect.signature(validate_key).parameters["max_length"].default],
        "A tag": of("authoring.specs", "_LONGEST_TAG"),
        "An asset's name": of("authoring.assets", "_LONGEST_NAME"),
        "Assets in one": of("authoring.assets", "_MAX_TERMS"),
        "A calendar": [
            *of("schedules.calendars.building", "_MAX_RULES", "_MAX_ADJUSTMENTS"),
            *of("schedules.calendars.arguments", "_MAX_DATES"),
            *of("schedules.calendars.building", "_LONGEST_STEP.days"),
        ],
        "The search for": of("schedules.calendars.rule_ticks", "SEARCH_YEARS"),
        "Nesting": of("model.nesting", "MAX_DEPTH"),
        "One match": of("model.patterns", "MAX_MATCH_SECONDS"),
        "Such a pattern": of("model.patterns", "MAX_PARTS"),
        "A run's conf": of("scheduler.run_conf", "MAX_CONF_BYTES"),
        "Checking a conf": of("scheduler.schema_limits", "MAX_CHECK_SECONDS", "_LONGEST_FORMATTED"),
        "A list that": of("authoring.results", "_USUAL_MAX_MAP_LENGTH"),
        "Instances of one": of("engine.lengths", "MAX_INSTANCES"),
        "Task instances": of("engine.lengths", "MAX_RUN_INSTANCES"),
        "An XCom": of("model.xcom_limits", "_MAX_BYTES"),
        "An XCom's key": of("model.xcom_limits", "_MAX_KEY_CHARACTERS", "MAX_NAMES_BYTES"),
        "The XComs of": of("model.xcom_limits", "_MAX_XCOMS_OF_TASK", "_MAX_BYTES_OF_TASK"),
        "A task's log": [settings.max_task_log_mib << 20, *of("scheduler.log_floods", "_BLAMELESS_BYTES")],
        "The asset events": of("authoring.asset_events", "_MAX_EVENTS", "_MAX_EXTRAS_BYTES"),
        "A partition key": of("model.partitions", "MAX_KEY_CHARACTERS"),
        "Partition keys": of("authoring.timetables.partition_mappers", "_USUAL_MOST_KEYS"),
        "A value in": of("authoring.state_stores", "_MAX_VALUE_BYTES", "_MAX_KEY_CHARACTERS"),
        "A Bash task's": [piece * pieces],
        "A rendered": of("worker.rendering", "_MAX_FIELD_CHARACTERS"),
        "A backfill": of("services.backfill_plans", "MAX_RUNS"),
        "`simulate`": of("services.simulation.machine", "MAX_RUNS", "MAX_TASKS"),
        "Runs that `explain`": [*{most_shown(explain), most_shown(next_execution)}],
        "A crontab": of("migrate.crontab.sources", "_MAX_BYTES")
        + of("migrate.crontab.reading", "_MAX_LINE_CHARACTERS"),
        "A variable": of("store.secrets", "MAX_RECORD_BYTES", "_MAX_NAME_CHARACTERS"),
        "A pool": of("services.pools", "_MAX_NAME_CHARACTERS", "_MAX_SLOTS"),
        "A file to import": of("config.secret_files", "MAX_FILE_BYTES"),
        "Keys and values": of("config.secret_files", "_MAX_YAML_NODES"),
        "A request's body": of("config.web", "MAX_BODY_BYTES") + of("web.api.inputs", "_MAX_FIELDS"),
        "A page of": [WebSettings.read(settings).max_page_size],
        "A filter": of("web.api.listing", "_MAX_VALUES", "_MAX_PATTERNS"),
        "Failed logins": [*logins.values(), window],
        "A password": of("services.access.passwords", "MAX_PASSWORD_LENGTH"),
        "Runs that one action": of("services.repairs", "MOST_RUNS"),
        "One search": of("services.views.log_windows", "MOST_MATCHES", "_MOST_SEARCHED_BYTES"),
        "Open pages": of("web.pages.events", "_MAX_STREAMS", "_QUIET_SECONDS"),
    }


def test_each_row_has_the_figures_of_the_code():
    for (what, limit, _), (start, figures) in zip(ROWS, figures_in_code().items(), strict=True):
        written = re.findall(r"(\d(?:,?\d)*) ?([MG]iB)?", limit)
        assert what.startswith(start)
        assert [int(number.replace(",", "")) * UNITS[unit] for number, unit in written] == figures, what


def test_each_setting_exists():
    named = {name for _, _, setting in ROWS for name in re.findall(r"`(\w+\.\w+)`", setting)}
    assert named
    assert named <= {*current_settings().given, *READ_WHERE_USED}
