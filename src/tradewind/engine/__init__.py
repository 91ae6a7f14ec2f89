"""Decides: events in, changes out. No I/O and no clock."""
