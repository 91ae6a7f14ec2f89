"""Airflow's settings that a user has changed, and that Tradewind does not follow."""

import ast
import os
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tradewind.config.settings import READ_WHERE_USED, Settings
from tradewind.config.sources import Found
from tradewind.services.checks.findings import Finding, Place, Rule
from tradewind.services.checks.syntax import Code, last_name, read_lines

_XCOMS = "Pass large values by the name of a file or an `ObjectStoragePath`."
_PASSWORDS = "Make users with `tradewind users create`, or bring them over with `tradewind import-airflow`."
# Those whose loss changes a result, or who may do what: what happens here instead, and what to do.
_MISSED = {
    "core.executor": (
        "Tasks run beside the scheduler",
        "Set up Celery workers in tradewind.cfg (docs/workers.md), or use KubernetesPodOperator where a pod is needed.",
    ),
    "core.xcom_backend": ("XComs are stored in the database, as JSON", _XCOMS),
    "core.enable_xcom_pickling": ("A value that is not JSON fails its task, as nothing is unpickled", _XCOMS),
    "core.allowed_deserialization_classes_regexp": (
        "Those classes are not rebuilt from XComs",
        "List them in [core] allowed_deserialization_classes.",
    ),
    "core.default_impersonation": (
        "Tasks run as the user who runs Tradewind",
        "Run the scheduler or the workers as that user.",
    ),
    "core.task_runner": ("Tasks run as plain processes", "Set their limits on the service, as with systemd."),
    "core.security": ("No Kerberos ticket is renewed", "Renew it with k5start or a timer."),
    "core.multi_team": ("There are no teams", "Give each team a role with its DAGs, or an installation."),
    "core.might_contain_dag_callable": ("The usual test picks the files", "Leave files out with .airflowignore."),
    "core.auth_manager": ("Logins are by password", _PASSWORDS),
    "api.auth_backends": ("The API takes passwords and its own tokens", _PASSWORDS),
    "core.asset_manager_class": ("It is never called", "Move its work into tasks or their callbacks."),
    "core.dataset_manager_class": ("It is never called", "Move its work into tasks or their callbacks."),
    "dag_processor.dag_bundle_config_list": (
        "Only the DAG folder is read",
        "Check the bundles out inside it, as with git-sync.",
    ),
    "scheduler.use_job_schedule": ("Unpaused DAGs do run on their schedules", "Keep them paused."),
    "scheduler.allow_trigger_in_future": ("A run waits for its logical date", "Pass the date in the run's conf."),
    "scheduler.ignore_first_depends_on_past_by_default": (
        "A new task does not wait for a past that it lacks",
        "Mark its past instances yourself if it must.",
    ),
    "workers.secrets_backend": ("That backend is not asked", "Name it in [secrets] backend."),
    "workers.state_store_backend": ("State is stored in the database", "Move what the backend holds."),
    "state_store.backend": ("State is stored in the database", "Move what the backend holds."),
    "sdk.coordinators": ("Tasks in other languages are refused", "Start their programs with @task.bash."),
    "lineage.backend": ("No lineage is sent", "Send it from a callback that a task_policy sets."),
    "sentry.sentry_on": ("No error is sent to Sentry", "Send it from an on_failure_callback that a task_policy sets."),
    "metrics.statsd_on": ("No metric is pushed", "Have Prometheus read /metrics."),
    "metrics.otel_on": ("No metric is pushed", "Have Prometheus read /metrics."),
    "traces.otel_on": ("No trace is sent", "Watch /metrics and the logs instead."),
    "logging.logging_config_class": ("Its handlers get nothing", "Collect the logs from their folder."),
    "logging.remote_logging": (
        "Airflow's remote logs are neither read nor added to",
        "Name a place for Tradewind's own in [logging] remote_base_log_folder of tradewind.cfg.",
    ),
}
# Other ways to write what is as good as the default.
_HARMLESS = {
    "core.auth_manager": r".*\.(Fab|Simple)AuthManager",
    "api.auth_backends": r"([\w.]+\.(basic_auth|session|deny_all)[\s,]*)+",
    "core.xcom_backend": r"airflow\.[\w.]+\.BaseXCom",
    "core.executor": r"([\w.]+\.)?(Sequential|Local|Debug)Executor",
}
_OWN_REPORT = {"core.load_examples", "database.sql_alchemy_conn", "core.sql_alchemy_conn"}
_TRUTH = {"t": "true", "1": "true", "f": "false", "0": "false"}


def unfollowed_settings(settings: Settings, code: Code) -> tuple[list[Finding], list[str]]:
    """A finding for each that matters, and a note that names the rest. No value is shown, as it may be a secret."""
    findings, idle = [*_other_logins(settings, code)], []
    for name, found in _changed(settings):
        if name == "core.executor" and settings.executor.endswith("CeleryExecutor"):
            continue
        if name in _MISSED:
            instead, fix = _MISSED[name]
            message = "[{}] {} is not followed. {}.".format(*name.split("."), instead)
            findings.append(Finding(_place(name, found), Rule.UNSUPPORTED_SETTING, message, fix))
        elif name not in {*settings.given, *READ_WHERE_USED, *_OWN_REPORT}:
            idle.append(name)
    note = f"These settings differ from Airflow's defaults, and have no effect here: {', '.join(idle)}."
    return findings, [note] if idle else []


def _changed(settings: Settings) -> Iterator[tuple[str, Found]]:
    """Sections that Airflow does not have are users' own, which their DAGs can still read."""
    table = Path(__file__).with_name("airflow_defaults.json").read_bytes()
    defaults = msgspec.json.decode(table, type=dict[str, list[str]])
    sections = {name.partition(".")[0] for name in defaults}
    for section, key in sorted(settings.sources.names()):
        name, found = f"{section}.{key}", settings.sources.find(section, key)
        if section in sections and found and found.text:
            patterns = [re.escape(_plain(each)).replace(r"\{\}", ".*") for each in defaults.get(name, ())]
            patterns += [_HARMLESS[name]] if name in _HARMLESS else []
            texts = {_plain(found.text), _plain(found.bare)}
            if not any(re.fullmatch(pattern, text, re.IGNORECASE) for pattern in patterns for text in texts):
                yield name, found


def _plain(text: str) -> str:
    return _TRUTH.get(text.lower(), "".join(text.split()))


def _place(name: str, found: Found) -> Place:
    section, _, key = name.partition(".")
    # Where Tradewind has not been used, the home is a temporary one that links to the user's files.
    path, current = os.path.realpath(found.origin) if found.is_from_file else found.origin, ""
    for number, line in enumerate(read_lines(path) if found.is_from_file else (), 1):
        if header := re.match(r"\W*\[(.+)\]", line):
            current = header[1].strip().lower()
        elif current == section and re.match(rf"\s*{key}\s*[=:]", line, re.IGNORECASE):
            return Place(path, number)
    return Place(path, 1)


def _other_logins(settings: Settings, code: Code) -> Iterator[Finding]:
    for node in ast.walk(code.tree(os.path.realpath(settings.home.root / "webserver_config.py"))):
        if isinstance(node, ast.Assign) and last_name(node.value) != "AUTH_DB":
            for name in {"AUTH_TYPE", "SECURITY_MANAGER_CLASS"} & set(map(last_name, node.targets)):
                message = f"{name} is not followed. Logins are by password."
                yield Finding(code.place(node), Rule.UNSUPPORTED_SETTING, message, _PASSWORDS)
