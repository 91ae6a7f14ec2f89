import pytest

from tests.support.installations import INSTALLATIONS, make_home


@pytest.fixture(params=INSTALLATIONS)
def home(request, tmp_path):
    return make_home(request, request.param, tmp_path / "home")


@pytest.fixture(params=INSTALLATIONS)
def airflow_home(request, tmp_path):
    return make_home(request, request.param, tmp_path / "airflow", "AIRFLOW_HOME")
