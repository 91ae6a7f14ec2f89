"""Turns each job of a crontab into a DAG file."""
