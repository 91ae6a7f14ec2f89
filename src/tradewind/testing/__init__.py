"""Runs DAGs inside the process of a test or a script."""
