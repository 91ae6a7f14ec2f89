"""A workflow scheduler that runs Apache Airflow DAG files unchanged."""
