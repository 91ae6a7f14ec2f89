"""The settings in force, for a person to read."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from tradewind.config.sensitive import STARS, Sensitivity
from tradewind.config.setting_text import text_of
from tradewind.config.settings import Settings
from tradewind.model.errors import NotFoundError, did_you_mean


class Setting(NamedTuple):
    section: str
    key: str
    value: str
    origin: str


def list_settings(environ: Mapping[str, str], *, shows_secrets: bool) -> list[Setting]:
    """Ours, and all others that are set: DAG files may read those."""
    settings = Settings(environ)
    sources, sensitivity = settings.sources, Sensitivity(settings)
    values: dict[str, tuple[object, str]] = {
        f"{section}.{key}": (text_of(f"{section}.{key}", found, settings), found.origin)
        for section, key in sources.names()
        if (found := sources.find(section, key))
    }
    values |= settings.in_force
    values |= {
        "core.airflow_home": (settings.home.root, "fixed"),
        "logging.base_log_folder": (settings.home.logs, "fixed"),
    }
    listed = []
    for name, (value, origin) in values.items():
        section, _, key = name.rpartition(".")
        text = _as_text(value)
        is_hidden = text and not shows_secrets and sensitivity.is_secret_setting(section, key, text)
        listed.append(Setting(section, key, STARS if is_hidden else text, origin))
    return sorted(listed)


def _as_text(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def in_section(settings: list[Setting], section: str) -> list[Setting]:
    if found := [each for each in settings if each.section == section.lower()]:
        return found
    raise NotFoundError(f"There is no section [{section}].{did_you_mean(section, {each.section for each in settings})}")


def find_setting(settings: list[Setting], section: str, key: str) -> Setting:
    by_key = {each.key: each for each in in_section(settings, section)}
    if key.lower() not in by_key:
        raise NotFoundError(f"[{section}] {key} is not set.{did_you_mean(key, by_key)}")
    return by_key[key.lower()]


def default_settings() -> list[Setting]:
    """Those of an empty home, except for the paths that follow from where it is."""
    empty_home = {"TRADEWIND_HOME": os.devnull}
    return [each for each in list_settings(empty_home, shows_secrets=True) if not each.value.startswith(os.devnull)]
