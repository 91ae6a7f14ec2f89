"""The quick look for airflow_local_settings misses none that the import system would find."""

import importlib.util
import sys
import zipfile

import pytest

from tradewind.authoring import local_settings


@pytest.mark.parametrize(
    ("place", "name"),
    [
        *(("config", f"{local_settings.MODULE}{ending}") for ending in (".py", ".pyc", ".so", "/__init__.py")),
        ("dags.zip", f"{local_settings.MODULE}.py"),
        ("config", "other.py"),
    ],
)
def test_each_form_of_the_module(tmp_path, monkeypatch, place, name):
    monkeypatch.setattr(local_settings, "is_installed", lambda: False)
    monkeypatch.delitem(sys.modules, local_settings.MODULE, raising=False)
    if place.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / place, "w") as archive:
            archive.writestr(name, "")
    else:
        (tmp_path / place / name).parent.mkdir(parents=True)
        (tmp_path / place / name).touch()
    monkeypatch.syspath_prepend(tmp_path / place)
    exists = bool(importlib.util.find_spec(local_settings.MODULE))
    assert local_settings.may_exist(sys.path) == exists == (name != "other.py")
