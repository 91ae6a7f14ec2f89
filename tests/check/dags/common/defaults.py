from datetime import datetime, timedelta

MOVING = {
    "owner": "data",
    "start_date": datetime.now() - timedelta(days=1),  # expect: moving-start-date
}
FIXED = {"owner": "data", "start_date": datetime(2024, 1, 1)}


def report(**context):
    return context["ds_nodash"]  # expect: ds-not-local-day


def unused(**context):
    return context["ds"]
