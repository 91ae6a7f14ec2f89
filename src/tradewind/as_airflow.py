"""Import this, before any DAG file, to make `import airflow` give Tradewind in a script or a test."""

from tradewind.airflow_names.hook import install

install(with_users_folders=True)
