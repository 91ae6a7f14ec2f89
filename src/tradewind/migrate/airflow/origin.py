"""The Airflow installation that is imported, as its own settings describe it."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from cryptography.fernet import Fernet, InvalidToken, MultiFernet

from tradewind.config.home import Home
from tradewind.config.secret_queries import SecretQuery, ask_in_worker
from tradewind.config.secret_settings import secret_setting
from tradewind.config.sources import Sources
from tradewind.model.errors import ConfigError, NotFoundError


class Places(NamedTuple):
    """What flags say of where Airflow keeps things. Its settings tell the rest."""

    home: str | None = None
    database_url: str | None = None
    fernet_key_file: str | None = None
    logs_folder: str | None = None


class WrongKey(Exception):
    """None of Airflow's Fernet keys opens the value."""


class Origin:
    def __init__(self, places: Places, environ: Mapping[str, str]) -> None:
        self._places = places
        self.is_logs_folder_given = places.logs_folder is not None
        named = places.home or environ.get("AIRFLOW_HOME")
        self.root = _path(named) if named else _usual_home(environ)
        for folder in filter(None, [places.home, places.logs_folder]):
            if not _path(folder).is_dir():
                raise NotFoundError(f"There is no folder {_path(folder)}.")
        config = (not places.home and environ.get("AIRFLOW_CONFIG")) or str(self.root / "airflow.cfg")
        theirs = {name: value for name, value in environ.items() if name.startswith("AIRFLOW__")}
        # A home that holds no tradewind.cfg, as our settings say nothing of what Airflow did.
        nowhere = Path(os.devnull)
        self._sources = Sources(Home(nowhere, nowhere), theirs | {"AIRFLOW_CONFIG": config})

    def setting(self, section: str, key: str) -> str:
        found = self._sources.find(section, key)
        return found.text if found else ""

    def flag(self, section: str, key: str) -> bool | None:
        word = self.setting(section, key).partition("#")[0].strip().lower()
        return word in ("true", "t", "1") if word else None

    def _secret(self, section: str, key: str) -> str | None:
        return secret_setting(self._sources, section, key, lambda name: ask_in_worker(SecretQuery("setting", name)))

    @cached_property
    def database_url(self) -> str:
        given = self._places.database_url or self._secret("database", "sql_alchemy_conn")
        return given or self._secret("core", "sql_alchemy_conn") or f"sqlite:///{self.root / 'airflow.db'}"

    def database_file(self, named: str) -> Path:
        if self._places.database_url:
            return _path(named)
        path = self.root / os.path.expanduser(named)
        # A home that was moved, or is mounted from a container, still names its old place.
        return path if path.is_file() else self.root / path.name

    @cached_property
    def logs_folder(self) -> Path | None:
        named = self._places.logs_folder or self.setting("logging", "base_log_folder") or self.root / "logs"
        return next((folder for folder in (_path(named), self.root / "logs") if folder.is_dir()), None)

    @cached_property
    def _fernet(self) -> MultiFernet | None:
        file = self._places.fernet_key_file
        text = _path(file).read_text(errors="replace") if file else self._secret("core", "fernet_key")
        keys = (text or "").replace(",", " ").split()
        try:
            return MultiFernet([Fernet(key) for key in keys]) if keys else None
        except ValueError:
            where = file or "Airflow's [core] fernet_key"
            raise ConfigError(f"{where} does not hold a Fernet key, which is 32 bytes in URL-safe base64.") from None

    def decrypt(self, token: str) -> str:
        if self._fernet is None:
            raise WrongKey
        try:
            return self._fernet.decrypt(token.encode()).decode()
        except InvalidToken:
            raise WrongKey from None


def _path(text: str | Path) -> Path:
    return Path(os.path.abspath(os.path.expanduser(text)))


def _usual_home(environ: Mapping[str, str]) -> Path:
    ours = Home.locate(environ).root
    return ours if (ours / "airflow.cfg").exists() or (ours / "airflow.db").exists() else _path("~/airflow")
