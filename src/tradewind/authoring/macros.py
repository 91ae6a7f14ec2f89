"""What templates reach as `macros`."""

import json
import time
import uuid
from datetime import datetime, timedelta
from random import random

import dateutil.parser
import dateutil.relativedelta
import dateutil.tz
import pendulum

from tradewind.authoring.exceptions import AirflowPluginException

__all__ = [
    "datetime",
    "datetime_diff_for_humans",
    "dateutil",
    "ds_add",
    "ds_format",
    "ds_format_locale",
    "json",
    "random",
    "time",
    "timedelta",
    "uuid",
]


def ds_add(ds: object, days: float) -> str:
    """The date `days` after the YYYY-MM-DD date `ds`."""
    return f"{datetime.strptime(str(ds), '%Y-%m-%d') + timedelta(days):%Y-%m-%d}" if days else str(ds)


def ds_format(ds: object, input_format: str, output_format: str) -> str:
    return format(datetime.strptime(str(ds), input_format), output_format)


def ds_format_locale(ds: object, input_format: str, output_format: str, locale: object = None) -> str:
    """Like ds_format, with `output_format` in Babel's notation. It needs the `babel` package."""
    from importlib import import_module

    dates = import_module("babel.dates")
    moment = datetime.strptime(str(ds), input_format)
    return str(dates.format_datetime(moment, output_format, locale=locale or dates.LC_TIME or "en_US"))


def datetime_diff_for_humans(dt: datetime, since: pendulum.DateTime | None = None) -> str:
    return pendulum.instance(dt).diff_for_humans(since)


def __getattr__(name: str) -> object:
    # Few templates use it, and it is slow to import.
    if name == "yaml":
        import yaml

        return yaml
    if name.startswith("_"):
        raise AttributeError(name)
    from tradewind.authoring import plugins

    if found := plugins.module_of("macros", name):
        return found
    if hint := plugins.hint_on_failures():
        # Not an AttributeError, whose message Jinja would replace with its own.
        raise AirflowPluginException(f"There is no macro {name!r}.{hint}")
    raise AttributeError(f"There is no macro {name!r}.")
