import pytest

from tests.support.home import error_of
from tradewind.config.keys import Cipher
from tradewind.config.settings import Settings


@pytest.mark.parametrize("words", [["scheduler"], ["scheduler", "-D"]])
def test_a_service_does_not_start_with_a_malformed_key(home, words):
    home.set(core__fernet_key=f"{'A' * 43}=,hunter2")
    error = error_of(home.run(*words, exits=1))
    assert "does not hold a Fernet key" in error and "hunter2" not in error


def test_a_key_that_cannot_be_fetched_for_now_is_only_told_of(home):
    told = []
    Cipher(Settings(home.env | {"AIRFLOW__CORE__FERNET_KEY_CMD": "false"})).check(told.append)
    assert len(told) == 1 and "fernet_key_cmd exited with code 1" in told[0]
