"""The executor, the broker and a worker's way to the web server. In airflow.cfg these keys are Airflow's own."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from tradewind.config.secret_queries import setting_from_backend
from tradewind.config.secret_settings import secret_setting
from tradewind.config.settings import Settings
from tradewind.config.sources import Found, Sources
from tradewind.config.web import WebSettings
from tradewind.model.errors import ConfigError

EXECUTION_PATH = "/execution"
# Set for a worker and all that it starts.
WORKER_VARIABLE = "TRADEWIND_ON_WORKER"
_LOCAL_EXECUTORS = ("LocalExecutor", "SequentialExecutor", "DebugExecutor")
_SCHEMES = ("redis", "rediss")
_EXAMPLE = "Write it as redis://:PASSWORD@HOST:6379/0, with %XX for any of @/#? in the password."


def uses_celery(settings: Settings) -> bool:
    name = settings.executor.rpartition(".")[2]
    if "," in settings.executor or name not in (*_LOCAL_EXECUTORS, "CeleryExecutor"):
        raise ConfigError(
            f"[core] executor is {settings.executor!r} in {settings.in_force['core.executor'][1]}, which is not "
            "supported. Write LocalExecutor or CeleryExecutor."
        )
    return name == "CeleryExecutor"


class BrokerAddress(NamedTuple):
    url: str
    # With no login.
    name: str
    secrets: tuple[str, ...]

    def __repr__(self) -> str:
        return self.name


def broker_address(settings: Settings) -> BrokerAddress:
    url = secret_setting(_OwnSources(settings), "celery", "broker_url", setting_from_backend)
    if not url:
        raise ConfigError(f"Celery needs [celery] broker_url, which is never read from airflow.cfg. {_EXAMPLE}")
    try:
        parts = urlsplit(url)
        if parts.scheme not in _SCHEMES and re.match(r"[a-z+]+://", url):
            raise ConfigError(f"[celery] broker_url names {parts.scheme!r}, which is not supported. Use Redis.")
        is_whole = parts.hostname and parts.port != 0 and re.fullmatch(r"/?\d*", parts.path) and not parts.fragment
    except ValueError:
        is_whole = False
    if not is_whole or parts.scheme not in _SCHEMES or "@" in parts.query:
        raise ConfigError(f"[celery] broker_url is not the URL of a Redis server. {_EXAMPLE}")
    secrets = (parts.password, unquote(parts.password or ""), dict(parse_qsl(parts.query)).get("password"))
    name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return BrokerAddress(url, name, tuple(filter(None, secrets)))


def execution_url(settings: Settings) -> str:
    """With no slash at the end."""
    own = _OwnSources(settings)
    found = own.find("core", "execution_api_server_url")
    if not (found and found.text):
        web = WebSettings.read(settings)
        if "://" in web.base_url and (own.find("webserver", "base_url") or own.find("api", "base_url")):
            return web.base_url + EXECUTION_PATH
        return f"{'https' if web.ssl_cert else 'http'}://localhost:{web.port}{web.prefix}{EXECUTION_PATH}"
    url = found.text.rstrip("/")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[\w.~-]+)*", url, re.ASCII):
        raise ConfigError(
            f"[core] execution_api_server_url in {found.origin} is not the web server's address. "
            "Write it as http://HOST:8080/execution/, with no login."
        )
    return url.removesuffix(EXECUTION_PATH) + EXECUTION_PATH


class _OwnSources(Sources):
    """All but airflow.cfg."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def find(self, section: str, key: str) -> Found | None:
        found = self._settings.sources.find(section, key)
        if found is None or not found.is_from_file:
            return found
        if found.origin != str(self._settings.home.settings_file):
            return None
        return found if key.endswith("_cmd") else found._replace(text=found.bare)
