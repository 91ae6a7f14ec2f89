"""`self.log`, for operators, hooks and users' own classes."""

import logging
from functools import cached_property
from typing import Any


class LoggingMixin:
    # Users configure logging by Airflow's logger names.
    _log_config_logger_name: str | None = None
    _logger_name: str | None = None

    def __init__(self, context: Any = None) -> None:
        """Airflow hands `context` to its own log handlers, which we do not have."""

    @classmethod
    def logger(cls) -> logging.Logger:
        return cls._logger_called(cls._logger_name)

    @cached_property
    def log(self) -> logging.Logger:
        return self._logger_called(self._logger_name)

    @classmethod
    def _logger_called(cls, name: str | None) -> logging.Logger:
        own = f"{cls.__module__}.{cls.__name__}" if name is None else name
        return logging.getLogger(".".join(filter(None, (cls._log_config_logger_name, own))))
