"""The settings as users' code reads them, through `airflow.configuration.conf` and `airflow.settings`."""

import json
import os
from collections.abc import Callable
from typing import Any

from tradewind.authoring.exceptions import AirflowConfigException
from tradewind.authoring.masking import mask_secret, mask_stored_text
from tradewind.authoring.provider_registry import configured_default
from tradewind.authoring.utilities import import_string
from tradewind.config.secret_settings import SECRET_SETTINGS, secret_setting
from tradewind.config.sensitive import Sensitivity
from tradewind.config.setting_text import text_of
from tradewind.config.settings import current_settings

_NO_FALLBACK: Any = object()
_HIDDEN = "< hidden >"
_DEFAULT_BASE_URL = "http://localhost:8080"


def home_folder() -> str:
    return str(current_settings().home.root)


def dags_folder() -> str:
    return str(current_settings().dags_folder)


def plugins_folder() -> str:
    return str(current_settings().plugins_folder)


def _our_own_values() -> dict[str, object]:
    """Where Tradewind really keeps things, whatever an airflow.cfg says."""
    logs = current_settings().home.logs
    return {
        "core.airflow_home": home_folder(),
        "core.dags_folder": dags_folder(),
        "core.plugins_folder": plugins_folder(),
        "core.base_log_folder": logs,
        "logging.base_log_folder": logs,
    }


def _defaults() -> dict[str, object]:
    settings = current_settings()
    # One server answers at both, so either name will do.
    given = settings.sources.find("webserver", "base_url") or settings.sources.find("api", "base_url")
    base_url = given.bare if given and given.bare else _DEFAULT_BASE_URL
    return {
        "core.allowed_deserialization_classes": "airflow.io.path.* airflow.sdk.io.path.*",
        "core.default_timezone": settings.default_timezone,
        "core.executor": "LocalExecutor",
        "core.parallelism": settings.parallelism,
        "core.dag_concurrency": settings.max_active_tasks_per_dag,
        "core.max_active_tasks_per_dag": settings.max_active_tasks_per_dag,
        "core.max_active_runs_per_dag": settings.max_active_runs_per_dag,
        "core.dags_are_paused_at_creation": settings.dags_are_paused_at_creation,
        "core.dag_run_conf_overrides_params": settings.dag_run_conf_overrides_params,
        "core.dagbag_import_timeout": settings.dagbag_import_timeout,
        "core.default_task_retries": settings.default_task_retries,
        "core.default_task_retry_delay": int(settings.default_task_retry_delay),
        "core.killed_task_cleanup_time": int(settings.killed_task_cleanup_time),
        "core.load_examples": False,
        "core.unit_test_mode": False,
        "email.email_backend": "airflow.utils.email.send_email_smtp",
        "email.email_conn_id": "smtp_default",
        "email.ssl_context": "default",
        "kubernetes_executor.worker_container_repository": "",
        "kubernetes_executor.worker_container_tag": "",
        "logging.logging_level": settings.logging_level,
        "logging.remote_logging": False,
        "operators.default_owner": settings.default_owner,
        "operators.default_queue": settings.default_queue,
        "operators.default_deferrable": False,
        "webserver.base_url": base_url,
        "api.base_url": base_url,
    }


class Configuration:
    """Any key may be read, as DAG files keep sections of their own in the settings files."""

    # Whether a setting has led to code, which may be the user's.
    has_imported = False

    def _text(self, section: str, key: str) -> str | None:
        name = f"{section}.{key}".lower()
        value = _our_own_values().get(name)
        if name in SECRET_SETTINGS:
            return _secret(section.lower(), key.lower())
        if value is None:
            settings = current_settings()
            found = settings.sources.find(section, key)
            value = text_of(name, found, settings) if found else _defaults().get(name)
        return None if value is None else str(value)

    def _read(self, section: str, key: str, fallback: Any, parse: Callable[[str], Any], expected: str) -> Any:
        text = self._text(section, key)
        if text is None and fallback is _NO_FALLBACK:
            text = configured_default(section.lower(), key.lower())
        if text is None:
            if fallback is _NO_FALLBACK:
                raise AirflowConfigException(
                    f"[{section}] {key} is not set. Set it in tradewind.cfg, or pass a fallback."
                )
            return fallback
        try:
            return parse(text)
        except ValueError:
            raise AirflowConfigException(f"[{section}] {key} must be {expected}.") from None

    def get(self, section: str, key: str, fallback: Any = _NO_FALLBACK, suppress_warnings: bool = False) -> Any:
        return self._read(section, key, fallback, str, "text")

    get_mandatory_value = get

    def getboolean(self, section: str, key: str, fallback: Any = _NO_FALLBACK) -> Any:
        return self._read(section, key, fallback, _boolean, "True or False")

    def getint(self, section: str, key: str, fallback: Any = _NO_FALLBACK) -> Any:
        return self._read(section, key, fallback, int, "a whole number")

    def getfloat(self, section: str, key: str, fallback: Any = _NO_FALLBACK) -> Any:
        return self._read(section, key, fallback, float, "a number")

    def getjson(self, section: str, key: str, fallback: Any = None) -> Any:
        return self._read(section, key, fallback, lambda text: json.loads(text) if text else fallback, "JSON")

    def getlist(self, section: str, key: str, delimiter: str = ",", fallback: Any = _NO_FALLBACK) -> Any:
        return self._read(
            section, key, fallback, lambda text: [each.strip() for each in text.split(delimiter)], "a list"
        )

    def getimport(self, section: str, key: str, fallback: Any = _NO_FALLBACK) -> Any:
        """The object whose dotted path is set. None if that is empty."""
        if not (path := self.get(section, key, fallback)):
            return None
        self.has_imported = True
        try:
            return import_string(path)
        except ImportError as error:
            raise AirflowConfigException(f"[{section}] {key} = {path} cannot be imported: {error}") from error

    def has_option(self, section: str, option: str) -> bool:
        return self._text(section, option) is not None

    def has_section(self, section: str) -> bool:
        return self.getsection(section) is not None

    def getsection(self, section: str) -> dict[str, str] | None:
        section, sources = section.lower(), current_settings().sources
        keys = {*sources.own_file.get(section, ()), *sources.airflow_file.get(section, ())}
        for names, prefix in (
            (os.environ, f"TRADEWIND__{section.upper()}__"),
            (os.environ, f"AIRFLOW__{section.upper()}__"),
            (_our_own_values() | _defaults(), f"{section}."),
        ):
            keys.update(name.removeprefix(prefix).lower() for name in names if name.startswith(prefix))
        return {key: self.get(section, key) for key in sorted(keys)} or None

    def as_dict(self, display_source: bool = False, display_sensitive: bool = False) -> dict[str, dict[str, Any]]:
        """The values by section and key. With `display_source`, each is paired with where it is set."""
        settings = current_settings()
        sources, sensitivity = settings.sources, Sensitivity(settings)
        built_in = (name.partition(".") for name in _our_own_values() | _defaults())
        sections: dict[str, dict[str, Any]] = {}
        for section, key in sorted(sources.names() | {(section, key) for section, _, key in built_in}):
            text = self._text(section, key) or ""
            if text and not display_sensitive and sensitivity.is_secret_setting(section, key, text):
                text = _HIDDEN
            found = sources.find(section, key)
            source = "default" if not found else os.path.basename(found.origin) if found.is_from_file else "env var"
            sections.setdefault(section, {})[key] = (text, source) if display_source else text
        return sections

    def __getitem__(self, section: str) -> dict[str, str]:
        keys = self.getsection(section)
        if keys is None:
            raise KeyError(section)
        return keys


def _secret(section: str, key: str) -> str | None:
    from tradewind.authoring.secret_lookup import setting_from_backend

    text = secret_setting(current_settings().sources, section, key, setting_from_backend)
    if text and key.endswith("_kwargs"):
        mask_stored_text(text, "arguments")
    else:
        mask_secret(text)
    return text


def _boolean(text: str) -> bool:
    word = text.partition("#")[0].strip().lower()
    if word not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(word)
    return word in ("true", "t", "1")


conf = Configuration()
