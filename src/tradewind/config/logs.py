"""Where tasks' logs are kept, and the form of the services' own."""

from configparser import ConfigParser
from functools import lru_cache
from typing import NamedTuple

from tradewind.config.settings import Settings
from tradewind.model.errors import ConfigError


class RemoteLogs(NamedTuple):
    # A folder, or a URL that fsspec knows.
    address: str
    conn_id: str


@lru_cache(maxsize=1)
def remote_logs(settings: Settings) -> RemoteLogs | None:
    address = _own_setting(settings, "remote_base_log_folder")
    return RemoteLogs(address, _own_setting(settings, "remote_log_conn_id")) if address else None


def wants_json_logs(settings: Settings) -> bool:
    found = settings.sources.find("logging", "json_logs")
    if not (found and found.text):
        return False
    answer = {**ConfigParser.BOOLEAN_STATES, "t": True, "f": False}.get(found.bare.lower())
    if answer is None:
        raise ConfigError(f"[logging] json_logs is {found.text!r} in {found.origin}. Write True or False.")
    return answer


def _own_setting(settings: Settings, key: str) -> str:
    """In airflow.cfg these keys name Airflow's own logs."""
    found = settings.sources.find("logging", key)
    if found and found.is_from_file:
        return found.bare if found.origin == str(settings.home.settings_file) else ""
    return found.text if found else ""
