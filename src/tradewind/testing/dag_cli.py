"""`dag.cli()`: a DAG file's own command line."""

import argparse
import json
import sys

from tradewind.authoring.dag import DAG
from tradewind.authoring.timezone import parse, utcnow
from tradewind.model.states import RunState


def run_command(dag: DAG) -> None:
    parser = argparse.ArgumentParser(description=f"Run {dag.dag_id} once. `tradewind` has the other commands.")
    dags = parser.add_subparsers(required=True).add_parser("dags")
    test = dags.add_subparsers(required=True).add_parser("test", help="Run the DAG once, in this process.")
    test.add_argument("logical_date", nargs="?", type=parse, help="Default: now.")
    test.add_argument("-c", "--conf", type=json.loads, help="The run's conf, as a JSON object.")
    test.add_argument("--mark-success-pattern", help="Mark the tasks whose whole id matches as succeeded.")
    given = parser.parse_args()
    run = dag.test(given.logical_date or utcnow(), given.conf, mark_success_pattern=given.mark_success_pattern)
    if run.state is not RunState.SUCCESS:
        sys.exit(f"The run {run.run_id} failed.")
