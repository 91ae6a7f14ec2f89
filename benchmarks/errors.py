class BenchmarkError(Exception):
    """Work was not done, or not done properly, so it has no figure."""
