"""How much work a contender is given."""

from typing import NamedTuple


class Sizes(NamedTuple):
    chain: int = 20
    library_chain: int = 20
    fan_out: int = 1000
    backfill: int = 365
    ticks: int = 5
    parsed_files: int = 500
    listed_files: int = 100
    # Airflow parses its files every 30 s, so any other length would take in more or less than its share of that.
    idle_seconds: int = 30
    simulated_runs: int = 200


FULL = Sizes()
# These rows are rates, and at full size would keep the peers for hours.
FOR_PEERS = Sizes(library_chain=6, fan_out=100, backfill=8)
# The same file for both, since each task executes it afresh and a larger one costs more.
ON_CELERY = Sizes(fan_out=200)
TINY = Sizes(
    chain=3,
    library_chain=2,
    fan_out=4,
    backfill=2,
    ticks=1,
    parsed_files=3,
    listed_files=3,
    idle_seconds=1,
    simulated_runs=2,
)
