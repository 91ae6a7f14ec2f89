"""Reading a database's URL. No message repeats any of it that could be a password."""

import re
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from tradewind.model.errors import ConfigError

_EXAMPLE = "Write it as postgresql://USER:PASSWORD@HOST/NAME or mysql://USER:PASSWORD@HOST/NAME."
# The password ends at the first @, and what follows would be shown as the host's or the database's name.
_AT_SIGN_IN_PASSWORD = re.compile(r"[^:]*://[^:/]*:[^@]*@.*@", re.DOTALL)


def parse_url(url: str, origin: str) -> URL:
    """Its `drivername` is sqlite, postgresql or mysql, whichever driver it named."""
    if _AT_SIGN_IN_PASSWORD.match(url):
        raise ConfigError(f"{origin} has more than one @. Write an @ in the password or in an option as %40.")
    try:
        parsed = make_url(url)
        if parsed.get_backend_name() != "sqlite":
            url.encode()
    except (ArgumentError, ValueError):
        raise ConfigError(f"{origin} is not a URL. {_EXAMPLE}") from None
    kind = parsed.get_backend_name()
    parsed = parsed.set(drivername="postgresql" if kind == "postgres" else kind)
    if kind == "sqlite":
        if parsed.database in (None, "", ":memory:") or not Path(str(parsed.database)).is_absolute():
            raise ConfigError(f"{origin} needs the whole path of a file, as in sqlite:////var/lib/tradewind.db.")
    elif parsed.drivername not in ("postgresql", "mysql"):
        raise ConfigError(f"{origin} names {kind!r}, which is not supported. Use sqlite, postgresql or mysql.")
    elif parsed.port is not None and not 0 < parsed.port < 1 << 16:
        raise ConfigError(f"{origin} has a port that is not between 1 and 65535. {_EXAMPLE}")
    elif kind == "mysql" and not parsed.database:
        raise ConfigError(f"{origin} names no database. {_EXAMPLE}")
    return parsed


def name_of(url: URL) -> str:
    """Never with the password, which can also be given in the query."""
    return str(url.database) if url.drivername == "sqlite" else url.set(query={}).render_as_string()
