"""Makes `import airflow` give Tradewind under pytest, unless Apache Airflow itself is installed."""

from importlib.util import find_spec

# Providers alone make `airflow` a namespace package, which has no origin.
if (spec := find_spec("airflow")) is None or spec.origin is None:
    import tradewind.as_airflow  # noqa: F401
