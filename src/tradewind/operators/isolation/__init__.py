"""Running a function in another Python: the environment, the call, and the script at its far end."""
