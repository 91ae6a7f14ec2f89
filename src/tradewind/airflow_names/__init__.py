"""Serves `airflow.*` imports with Tradewind's objects."""
