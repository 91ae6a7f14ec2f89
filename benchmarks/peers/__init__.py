"""The other schedulers, and how each is set up."""
