"""What the recorded DAGs share. Their end is moved on between two spells of scheduling, whatever today's date."""

from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

try:
    Dataset = import_module("airflow.datasets").Dataset
except ImportError:
    Dataset = import_module("airflow.sdk").Asset

START = datetime(2024, 1, 1, tzinfo=UTC)
END = datetime.fromisoformat(Path(__file__).with_name("horizon.txt").read_text().strip())
