"""Use cases that the command line calls."""
