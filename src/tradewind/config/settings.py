"""The settings that Tradewind reads. Airflow's other keys, such as its log folder, never reach us."""

import math
import os
import re
from collections.abc import Callable, Mapping
from configparser import ConfigParser
from functools import cache
from pathlib import Path
from typing import TypeVar

from tradewind.config.home import Home
from tradewind.config.sources import Found, Sources
from tradewind.model.dag_spec import DEFAULT_QUEUE
from tradewind.model.errors import ConfigError, ScheduleError, did_you_mean
from tradewind.model.states import Dialect
from tradewind.model.zones import zone_named

T = TypeVar("T")

# As many as the largest 64-bit number has, which people write to mean "no limit".
_MOST_DIGITS = 19

# Read only by the task or command that has a use for them, so that a wrong one stops nothing else.
READ_WHERE_USED = frozenset(
    f"{section}.{key}"
    for section, keys in {
        "api": "base_url host maximum_page_limit port ssl_cert ssl_key",
        "api_auth": "jwt_expiration_time",
        "celery": "broker_url broker_url_cmd broker_url_secret",
        "core": """allowed_deserialization_classes execution_api_server_url fernet_key fernet_key_cmd fernet_key_secret
            hide_sensitive_var_conn_fields max_map_length sensitive_var_conn_names test_connection""",
        "email": """default_email_on_failure default_email_on_retry email_backend email_conn_id from_email
            html_content_template ssl_context subject_template""",
        "logging": "json_logs min_length_masked_secret remote_base_log_folder remote_log_conn_id",
        "operators": "allow_illegal_arguments default_deferrable",
        "secrets": "backend backend_kwargs",
        "sensors": "default_timeout",
        "smtp": """smtp_host smtp_mail_from smtp_password smtp_port smtp_retry_limit smtp_ssl smtp_starttls
            smtp_timeout smtp_user""",
        "standard": "venv_install_method",
        "webserver": """base_url session_lifetime_minutes web_server_host web_server_port web_server_ssl_cert
            web_server_ssl_key""",
    }.items()
    for key in keys.split()
)


class Settings:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.home = Home.locate(environ)
        self.sources = Sources(self.home, environ)
        # "section.key" to the text that was found, or None.
        self.given: dict[str, str | None] = {}
        # "section.key" to the value that it came to, and where that is from.
        self.in_force: dict[str, tuple[object, str]] = {}
        read = self._read

        self.dags_folder = read("core.dags_folder", self._path, self.home.root / "dags")
        self.plugins_folder = read("core.plugins_folder", self._path, self.home.root / "plugins")
        self.database_url: str | None = read("database.url", str, None)

        self.airflow_version: Dialect | None = read("core.airflow_version", _airflow_version, None)
        self.default_timezone = read("core.default_timezone", _zone_name, "UTC")
        self.catchup_by_default: bool | None = read("scheduler.catchup_by_default", _boolean, None)
        self.create_cron_data_intervals: bool | None = read("scheduler.create_cron_data_intervals", _boolean, None)
        self.create_delta_data_intervals: bool | None = read("scheduler.create_delta_data_intervals", _boolean, None)
        self.dags_are_paused_at_creation = read("core.dags_are_paused_at_creation", _boolean, True)
        self.dag_run_conf_overrides_params = read("core.dag_run_conf_overrides_params", _boolean, True)
        self.default_owner = read("operators.default_owner", str, "airflow")
        self.default_queue = read("operators.default_queue celery.default_queue", str, DEFAULT_QUEUE)
        self.default_email_on_retry = read("email.default_email_on_retry", _boolean, True)
        self.default_email_on_failure = read("email.default_email_on_failure", _boolean, True)
        self.default_task_retries = read("core.default_task_retries", _count, 0)
        self.default_task_retry_delay = read("core.default_task_retry_delay", _seconds, 300.0)
        self.default_task_execution_timeout: float | None = read("core.default_task_execution_timeout", _seconds, None)
        self.default_task_weight_rule = read("core.default_task_weight_rule", str.lower, "downstream")

        self.parallelism = read("core.parallelism", _count, 32)
        self.max_active_runs_per_dag = read("core.max_active_runs_per_dag", _count, 16)
        self.max_active_tasks_per_dag = read("core.max_active_tasks_per_dag core.dag_concurrency", _count, 16)
        self.max_consecutive_failed_dag_runs = read("core.max_consecutive_failed_dag_runs_per_dag", _count, 0)
        self.default_pool_slots = read("core.default_pool_task_slot_count", _slots, 128)
        self.max_task_retry_delay = read("core.max_task_retry_delay", _seconds, 86400.0)
        self.killed_task_cleanup_time = read("core.killed_task_cleanup_time", _seconds, 60.0)

        self.dagbag_import_timeout = read("core.dagbag_import_timeout", _seconds, 30.0)
        self.dag_discovery_safe_mode = read("core.dag_discovery_safe_mode", _boolean, True)
        self.dag_ignore_file_syntax: str | None = read("core.dag_ignore_file_syntax", _ignore_syntax, None)
        self.min_file_process_interval = read(
            "dag_processor.min_file_process_interval scheduler.min_file_process_interval", _seconds, 30.0
        )
        self.parsing_processes = read("dag_processor.parsing_processes scheduler.parsing_processes", _positive, 2)

        self.new_interpreter_per_task = read("core.execute_tasks_new_python_interpreter", _boolean, False)
        self.warm_libraries: tuple[str, ...] = read("worker.warm_libraries", _names, ())
        self.max_warm_parents = read("worker.max_warm_parents", _positive, 4)
        self.warm_parents_memory_mib = read("worker.warm_parents_memory_mib", _positive, 1024)
        self.logging_level = read("logging.logging_level", _level, "INFO")
        self.max_task_log_mib = read("logging.max_task_log_mib", _count, 1024)

        self.executor = read("core.executor", str, "LocalExecutor", counts=self._chooses_our_executor)
        self.heartbeat_timeout = read(
            "scheduler.task_instance_heartbeat_timeout scheduler.scheduler_zombie_task_threshold", whole_number(3), 300
        )
        self.worker_concurrency = read("celery.worker_concurrency", _positive, 16)
        self.dag_sync_timeout = read("celery.dag_sync_timeout", _seconds, 60.0)

    def _chooses_our_executor(self, found: Found) -> bool:
        """A trial beside Airflow has no workers. Airflow's variable counts once we have a database server too."""
        if found.origin.startswith("AIRFLOW__"):
            return not (self.database_url or "sqlite").startswith("sqlite")
        return not found.is_from_file or found.origin == str(self.home.settings_file)

    def _read(
        self, names: str, parse: Callable[[str], T], default: T, counts: Callable[[Found], bool] = lambda _: True
    ) -> T:
        """`names` are those of one setting: its own, then Airflow's older ones."""
        candidates = []
        for name in names.split():
            found = self.sources.find(*name.split("."))
            self.given[name] = found.text if found else None
            if found and found.text and counts(found):
                candidates.append((name, found))
        if not candidates:
            self.in_force |= dict.fromkeys(names.split(), (default, "default"))
            return default
        name, found = min(candidates, key=lambda candidate: candidate[1].rank)
        section, key = name.split(".")
        if found.is_from_file and "\n" in found.text and parse is not _names:
            raise ConfigError(f"[{section}] {key} in {found.origin} runs on into the next line. Unindent that line.")
        try:
            value = parse(found.bare)
        except ScheduleError as error:
            raise ConfigError(f"[{section}] {key} in {found.origin}: {error}") from None
        except ValueError as error:
            raise ConfigError(f"[{section}] {key} is {found.text!r} in {found.origin}. {error}") from None
        self.in_force |= dict.fromkeys(names.split(), (value, found.origin))
        return value

    def _path(self, text: str) -> Path:
        """A relative one starts at the home, so that commands agree on it wherever they are typed."""
        if "\0" in text:
            raise ValueError("A path cannot hold a NUL character.")
        return Path(os.path.abspath(self.home.root / os.path.expanduser(text)))

    def misspelt_keys(self) -> list[str]:
        """A warning for each key that looks meant for Tradewind and is not one of ours. Others may be a DAG's own."""
        sections = {name.partition(".")[0] for name in self.given}
        by_key = {name.partition(".")[2]: name for name in reversed(self.given)}
        warnings = []
        for name, origin in self.sources.own_names():
            section, _, key = name.partition(".")
            is_ours = name in self.given or name in READ_WHERE_USED
            if not is_ours and (section in sections or (key in by_key and did_you_mean(section, sections))):
                hint = f" Did you mean {by_key[key]!r}?" if key in by_key else did_you_mean(name, self.given)
                warnings.append(f"{origin} sets {name}, which has no effect.{hint}")
        return warnings


@cache
def current_settings() -> Settings:
    """The settings of this process, read once."""
    return Settings(os.environ)


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _boolean(text: str) -> bool:
    word = text.partition("#")[0].strip().lower()
    spellings = {**ConfigParser.BOOLEAN_STATES, "t": True, "f": False}
    if word not in spellings:
        raise ValueError("Write True or False.")
    return spellings[word]


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        digits = text.partition("#")[0].strip()
        if not re.fullmatch(r"-?\d+", digits) or (len(digits) <= _MOST_DIGITS and int(digits) < least):
            raise ValueError(f"Write a whole number, {least} or more.")
        if len(digits) > _MOST_DIGITS:
            raise ValueError(f"Write a whole number of up to {_MOST_DIGITS} digits.")
        return int(digits)

    return parse


_slots, _count, _positive = whole_number(-1), whole_number(0), whole_number(1)


def _seconds(text: str) -> float:
    try:
        seconds = float(text.partition("#")[0])
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise ValueError("Write a number of seconds.")
    # Airflow spells "no limit" as 0 or less.
    return max(seconds, 0)


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        for choice in choices:
            if choice.lower() == text.lower():
                return choice
        raise ValueError(f"Write one of {', '.join(choices)}.")

    return parse


_ignore_syntax = _one_of("regexp", "glob")
_level = _one_of("DEBUG", "INFO", "WARNING", "WARN", "ERROR", "CRITICAL", "FATAL")


def _airflow_version(text: str) -> Dialect:
    major = text.partition(".")[0]
    if major not in ("1", "2", "3"):
        raise ValueError("Write 2 (also for Airflow 1.10) or 3.")
    return Dialect.AIRFLOW_3 if major == "3" else Dialect.AIRFLOW_2


def _zone_name(text: str) -> str:
    if text.lower() == "system":
        from pendulum.tz.local_timezone import get_local_timezone

        text = get_local_timezone().name
    return str(zone_named(text))
