"""Runs many `airflow` commands, given as JSON, in one process of Airflow's own Python."""

import json
import sys

from airflow.cli.cli_parser import get_parser

for words in json.loads(sys.argv[1]):
    arguments = get_parser().parse_args(words)
    arguments.func(arguments)
