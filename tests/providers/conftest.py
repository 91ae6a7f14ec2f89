from pathlib import Path

import pytest

from tests.support.packages import installed


@pytest.fixture(scope="session")
def providers():
    """A folder with Apache's real providers, and Airflow beside them."""
    return installed("providers", Path(__file__).with_name("requirements.txt"))
