from datetime import timedelta

import pendulum
from airflow import DAG
from dateutil.relativedelta import relativedelta

IN_UTC = [
    "0 0 31 * *",  # expect: skips-short-months
    "0 0 15,30 * *",  # expect: skips-short-months
    "0 0 31 3,6,9,12 *",  # expect: skips-short-months
    "0 0 31 1,7 *",
    "0 0 29 2 *",
    "0 0 L * *",
    "0 0 28-31 * *",
    "0 9 1-7 * MON",  # expect: both-day-fields
    "0 9 13 * 5",  # expect: both-day-fields
    "0 9 * * MON#1",
    "0 9 * * 1-5",
    "*/45 * * * *",  # expect: drifting-interval
    "0 */5 * * *",  # expect: drifting-interval
    "0 0 */7 * *",  # expect: drifting-interval
    "*/15 */6 */1 */3 *",
    "@quarterly",
    "15 2 * * *",
    timedelta(weeks=1, days=1),  # expect: drifting-interval
    timedelta(days=30),  # expect: drifting-interval
    timedelta(days=1, hours=9),  # expect: drifting-interval
    timedelta(hours=7),  # expect: drifting-interval
    timedelta(days=3),
    timedelta(days=14),
    timedelta(minutes=7),
    relativedelta(months=1),
]
IN_BERLIN = [
    "30 2 * * *",  # expect: clock-change
    "0 2 * * SUN",  # expect: clock-change
    "30 2 * * 1-5",
    "0 3 * * *",
    "30 * * * *",
    "0 */2 * * *",
    timedelta(days=1),  # expect: drifting-interval
    timedelta(hours=6),
]
for number, schedule in enumerate(IN_UTC):
    globals()[f"utc_{number}"] = DAG(f"utc_{number}", schedule_interval=schedule, start_date=pendulum.datetime(2090, 1, 1))

for number, each in enumerate(IN_BERLIN):
    start = pendulum.datetime(2090, 1, 1, tz="Europe/Berlin")
    globals()[f"berlin_{number}"] = DAG(f"berlin_{number}", schedule_interval=each, start_date=start)

slides = DAG("slides", schedule_interval=relativedelta(months=1), start_date=pendulum.datetime(2090, 1, 31))  # expect: drifting-interval
too_late = DAG(
    "too_late",
    schedule_interval="@monthly",
    start_date=pendulum.datetime(2024, 1, 2),
    end_date=pendulum.datetime(2024, 1, 20),  # expect: never-fires
)
