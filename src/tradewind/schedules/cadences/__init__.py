"""The ways in which ticks become runs: which tick is next, what its run is dated, and what it covers."""
