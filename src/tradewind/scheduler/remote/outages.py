"""Tells the log of an outage once, and of its end."""

import logging

log = logging.getLogger(__name__)


class Outage:
    def __init__(self, name: str) -> None:
        self._name = name
        self._told: set[str] = set()

    @property
    def is_on(self) -> bool:
        return bool(self._told)

    def goes_on(self, error: Exception) -> None:
        if str(error) not in self._told:
            self._told.add(str(error))
            log.error("%s (will keep trying)", error)

    def is_over(self) -> None:
        if self._told:
            self._told = set()
            log.info("%s answers again", self._name)
