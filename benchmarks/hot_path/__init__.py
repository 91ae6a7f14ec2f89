"""Records which functions and names the forks of a warm parent use. See `tradewind.worker.packing`."""
