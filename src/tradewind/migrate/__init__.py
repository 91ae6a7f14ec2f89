"""Brings in what another scheduler holds: an Airflow installation, or a crontab."""
