"""The places where variables and connections are kept, and the base of users' and providers' own."""

import os
from typing import Any

from tradewind.authoring.connections import Connection
from tradewind.authoring.logging_mixin import LoggingMixin
from tradewind.authoring.runtime import ask
from tradewind.config import secret_files
from tradewind.model.calls import GetConnection, GetVariable
from tradewind.model.connection_forms import from_text

CONN_ENV_PREFIX = "AIRFLOW_CONN_"
VAR_ENV_PREFIX = "AIRFLOW_VAR_"


class BaseSecretsBackend:
    """`team_name` is for Airflow's installations with several teams. Here it is always None."""

    def __init__(self, **kwargs: Any) -> None:
        """Airflow 1.10's backends pass on the arguments that they do not know."""

    @staticmethod
    def build_path(path_prefix: str, secret_id: str, sep: str = "/") -> str:
        return sep.join((path_prefix, secret_id))

    def get_conn_value(self, conn_id: str, team_name: str | None = None) -> str | None:
        """The connection as a URI or as JSON."""
        return self.get_conn_uri(conn_id=conn_id)

    def get_conn_uri(self, conn_id: str) -> str | None:
        raise NotImplementedError

    def deserialize_connection(self, conn_id: str, value: str) -> Connection:
        return Connection.from_record(from_text(conn_id, value))

    def get_connection(self, conn_id: str, team_name: str | None = None) -> Connection | None:
        if type(self).get_connections is not BaseSecretsBackend.get_connections:
            return next(iter(self.get_connections(conn_id=conn_id) or ()), None)
        return self._connection_from_value(conn_id)

    def get_connections(self, conn_id: str) -> list[Connection]:
        """What a backend written for Airflow 1.10 overrides."""
        is_overridden = type(self).get_connections is not BaseSecretsBackend.get_connections
        found = self._connection_from_value(conn_id) if is_overridden else self.get_connection(conn_id)
        return [found] if found else []

    def _connection_from_value(self, conn_id: str) -> Connection | None:
        value = self.get_conn_value(conn_id=conn_id)
        return self.deserialize_connection(conn_id=conn_id, value=value) if value else None

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        raise NotImplementedError

    def get_config(self, key: str) -> str | None:
        return None


class EnvironmentVariablesBackend(BaseSecretsBackend):
    def get_conn_uri(self, conn_id: str) -> str | None:
        return os.environ.get(CONN_ENV_PREFIX + conn_id.upper())

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        return os.environ.get(VAR_ENV_PREFIX + key.upper())


class MetastoreBackend(BaseSecretsBackend):
    def get_connection(self, conn_id: str, team_name: str | None = None) -> Connection | None:
        record = ask(GetConnection(conn_id))
        return Connection.from_record(record) if record else None

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        record = ask(GetVariable(key))
        return record.value if record else None


class LocalFilesystemBackend(BaseSecretsBackend, LoggingMixin):
    """Reads its files at each look-up, so that an edit takes effect at once."""

    def __init__(
        self,
        variables_file_path: str | None = None,
        connections_file_path: str | None = None,
        configs_file_path: str | None = None,
    ) -> None:
        self.variables_file = variables_file_path
        self.connections_file = connections_file_path
        self.configs_file = configs_file_path

    def get_connection(self, conn_id: str, team_name: str | None = None) -> Connection | None:
        record = secret_files.read_connections(self.connections_file).get(conn_id) if self.connections_file else None
        return Connection.from_record(record) if record else None

    def get_variable(self, key: str, team_name: str | None = None) -> str | None:
        return load_variables(self.variables_file).get(key) if self.variables_file else None

    def get_config(self, key: str) -> str | None:
        return load_variables(self.configs_file).get(key) if self.configs_file else None


def load_variables(file_path: str) -> dict[str, Any]:
    return secret_files.read_entries(file_path)


def load_connections_dict(file_path: str) -> dict[str, Connection]:
    return {name: Connection.from_record(each) for name, each in secret_files.read_connections(file_path).items()}
