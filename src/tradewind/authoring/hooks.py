"""The base of users' and providers' hooks."""

from typing import Any

from tradewind.authoring.connections import Connection
from tradewind.authoring.logging_mixin import LoggingMixin


class BaseHook(LoggingMixin):
    _log_config_logger_name = "airflow.task.hooks"

    def __init__(self, logger_name: str | None = None, *, source: object = None) -> None:
        """Airflow 1.10 demands `source`, and does nothing with it."""
        super().__init__()
        self._logger_name = logger_name if isinstance(logger_name, str) else None

    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return Connection.get(conn_id)

    @classmethod
    def get_connections(cls, conn_id: str) -> list[Connection]:
        return [cls.get_connection(conn_id)]

    @classmethod
    async def aget_connection(cls, conn_id: str) -> Connection:
        return await Connection.async_get(conn_id)

    @classmethod
    def get_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return cls.get_connection(conn_id).get_hook(hook_params=hook_params)

    @classmethod
    async def aget_hook(cls, conn_id: str, hook_params: dict[str, Any] | None = None) -> Any:
        return (await cls.aget_connection(conn_id)).get_hook(hook_params=hook_params)

    def get_conn(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define get_conn.")

    @classmethod
    def get_connection_form_widgets(cls) -> dict[str, Any]:
        return {}

    @classmethod
    def get_ui_field_behaviour(cls) -> dict[str, Any]:
        return {}
