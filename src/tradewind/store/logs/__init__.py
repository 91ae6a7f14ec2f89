"""Tasks' logs, in the home or in storage that all machines share. `log_store.py` is the way in."""
