"""A deadline's callback has to be importable outside its DAG file."""

import json
import os
from pathlib import Path


async def missed(text, context):
    seen = [text, sorted(context), context["dag_run"]["dag_run_id"], sorted(context["deadline"])]
    with Path(os.environ["SCENARIO_OUT"], "v3_deadline.jsonl").open("a") as file:
        file.write(json.dumps(["missed", seen]) + "\n")
