"""The least that the work could cost on this machine, with no scheduler."""
