"""Follows the engine's waits to their roots, for `why` and for the alarm on silence. It writes nothing."""
