"""Attempts whose leader may be on another machine: the broker, Celery workers, heartbeats and their reports."""
