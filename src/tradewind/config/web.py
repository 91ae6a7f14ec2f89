"""The web server's settings. Only it reads them, so that a wrong one does not stop the scheduling."""

import ipaddress
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Self, TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

from tradewind.config.settings import Settings, whole_number
from tradewind.model.errors import ConfigError

T = TypeVar("T")

MAX_BODY_BYTES = 4 << 20
_MAX_PORT = 65535
_LONGEST_LOGIN = timedelta(days=3650)


class WebSettings(Struct, frozen=True):
    host: str
    # 0 takes any free port.
    port: int
    # Where browsers reach it, with no slash at the end. Empty if it is not set.
    base_url: str
    ssl_cert: str
    ssl_key: str
    max_page_size: int
    session_lifetime: timedelta
    token_lifetime: timedelta

    @classmethod
    def read(cls, settings: Settings) -> Self:
        def read(names: str, parse: Callable[[str], T], default: T, *, from_airflow_cfg: bool = True) -> T:
            found = [(each, name) for name in names.split() if (each := settings.sources.find(*name.split(".")))]
            for each, name in sorted(found, key=lambda pair: pair[0].rank):
                is_airflows = each.is_from_file and each.origin != str(settings.home.settings_file)
                if each.text and (from_airflow_cfg or not is_airflows):
                    try:
                        return parse(each.bare)
                    except ValueError as error:
                        raise ConfigError("[{}] {} in {}: {}".format(*name.split("."), each.origin, error)) from None
            return default

        return cls(
            # Airflow writes 0.0.0.0 into each airflow.cfg that it generates, so there it is nobody's choice.
            host=read("webserver.web_server_host api.host", str, "127.0.0.1", from_airflow_cfg=False),
            port=read("webserver.web_server_port api.port", _port, 8080),
            base_url=read("webserver.base_url api.base_url", _base_url, ""),
            ssl_cert=read("webserver.web_server_ssl_cert api.ssl_cert", str, ""),
            ssl_key=read("webserver.web_server_ssl_key api.ssl_key", str, ""),
            max_page_size=read("api.maximum_page_limit", whole_number(1), 100),
            session_lifetime=read("webserver.session_lifetime_minutes", _lifetime(60), timedelta(days=30)),
            token_lifetime=read("api_auth.jwt_expiration_time", _lifetime(1), timedelta(days=1)),
        )

    @property
    def prefix(self) -> str:
        """The path under which a proxy serves it, as "/airflow", or nothing."""
        return urlsplit(self.base_url).path

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > _MAX_PORT:
        raise ValueError(f"write a port number, up to {_MAX_PORT}.")
    return int(text)


def _base_url(text: str) -> str:
    if not re.fullmatch(r"(https?://[\w.:\[\]-]+)?(/[\w.~-]+)*/?", text, re.ASCII):
        raise ValueError("write an address such as https://example.com/tradewind.")
    return text.rstrip("/")


def _lifetime(unit_seconds: int) -> Callable[[str], timedelta]:
    return lambda text: timedelta(seconds=min(whole_number(1)(text) * unit_seconds, _LONGEST_LOGIN.total_seconds()))
