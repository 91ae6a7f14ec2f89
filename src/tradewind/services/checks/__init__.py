"""`check`: import errors and time traps, from the DAGs' specs and their files' syntax."""
