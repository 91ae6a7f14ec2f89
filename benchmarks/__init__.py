"""Races Tradewind against its peers. Run `python -m benchmarks --help` in the project's folder."""
