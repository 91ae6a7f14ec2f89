import os
import sys
from unittest import mock

import pytest

from tests.authoring.harness import MemoryRuntime, load_all
from tradewind.config.settings import current_settings


@pytest.fixture(autouse=True)
def empty_home(tmp_path):
    """Also undoes what tasks export to the environment."""
    outside = {name: value for name, value in os.environ.items() if not name.startswith(("AIRFLOW", "TRADEWIND"))}
    with mock.patch.dict(os.environ, outside | {"TRADEWIND_HOME": str(tmp_path)}, clear=True):
        current_settings.cache_clear()
        yield
    current_settings.cache_clear()
    sys.modules.pop("dag_file", None)


@pytest.fixture
def configure():
    def set_settings(**settings):
        os.environ.update({f"AIRFLOW__{name.upper()}": value for name, value in settings.items()})
        current_settings.cache_clear()

    return set_settings


@pytest.fixture
def load(tmp_path):
    """Executes source text as a DAG file, and gives its one DAG."""

    def load_one(source, **options):
        [dag] = load_all(tmp_path / "dag_file.py", source, **options)
        return dag

    return load_one


@pytest.fixture
def runtime():
    with MemoryRuntime().installed() as memory:
        yield memory
