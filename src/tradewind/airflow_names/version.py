"""The Airflow that we answer as. Providers branch on one version per process, so it is the same in every dialect."""

version = "3.3.2"
