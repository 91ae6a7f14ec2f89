"""Runs first in every Python process of a comparison, also in those of virtualenv tasks."""

import os
import random
import sys

# A seed would not do: each side draws other numbers before a task does, and reseeds when it forks.
random.choice = lambda options: options[len(options) // 2]

# Last on the path, for `airflow.example_dags` and the libraries that the examples import.
if sys.prefix == os.environ.get("EXAMPLES_TRADEWIND_PREFIX"):
    sys.path.append(os.environ["EXAMPLES_SITE_PACKAGES"])
