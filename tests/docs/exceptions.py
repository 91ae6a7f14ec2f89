"""What the manual spells out and no test runs as it stands."""

# By the page, and the first words of the block.
ONLY_PARSED = {
    ("README.md", "make run"): "It installs packages, and runs these tests.",
    ("README.md", "python3 -m venv"): "It installs packages, as .ci/check-install does.",
    ("databases.md", "$ TRADEWIND_COPY_TO="): "It needs a database server. tests/store copies to real ones.",
    ("migrating.md", "python hand_back_to_airflow.py"): "It needs Airflow, as round_trip.py of tests/migrate does.",
    ("performance.md", "make bench"): "It installs the other schedulers, and takes many minutes.",
    ("production.md", "cd deploy"): "It needs Docker. tests/deploy runs the services' commands.",
    ("production.md", "useradd"): "It needs root and systemd. tests/deploy checks the units.",
    ("providers.md", "pip install"): "It installs packages, as tests/providers does.",
    ("providers.md", "VENV/bin/python"): "It needs Airflow and the providers.",
    ("workers.md", "tradewind celery worker"): "It needs Redis and a web server, which tests/celery has.",
}

# Airflow's and Celery's commands that a sentence names to say that Tradewind lacks them.
NOT_OURS = {"celery inspect", "dags show --imgcat", "info --file-io", "scheduler --num-runs"}


def is_only_parsed(block):
    return any(block.page == page and block.text.startswith(start) for page, start in ONLY_PARSED)
