"""Apache's real providers, with Airflow beside them. Running this installs them ahead of the tests."""

from pathlib import Path

from tests.support.packages import installed


def providers_folder():
    return installed("providers", Path(__file__).with_name("requirements.txt"))


if __name__ == "__main__":
    print(providers_folder())
