"""Schedules that know months, weekends and holidays."""
