"""Defaults that come from settings. Each is read once, since constructors need them for every task."""

from functools import lru_cache

from tradewind.authoring.configuration import conf
from tradewind.config.settings import Settings, current_settings

_WEEK_SECONDS = 7 * 24 * 3600.0


def default_sensor_timeout() -> float:
    return _sensor_timeout(current_settings())


def is_deferrable(chosen: bool | None) -> bool:
    return _deferrable(current_settings()) if chosen is None else chosen


@lru_cache(maxsize=1)
def _sensor_timeout(settings: Settings) -> float:
    return float(conf.getfloat("sensors", "default_timeout", fallback=_WEEK_SECONDS))


@lru_cache(maxsize=1)
def _deferrable(settings: Settings) -> bool:
    return bool(conf.getboolean("operators", "default_deferrable", fallback=False))
