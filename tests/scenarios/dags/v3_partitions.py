"""Partition keys from a timetable and from a task, and what mappers make of them."""
# runs: v3_partitions 1
# runs: v3_partitions_whole 0
# runs: v3_partitions_starved 0
# runs: v3_partitions_same 2
# runs: v3_partitions_month 1
# runs: v3_partitions_both 1
# runs: v3_partitions_product 1
# runs: v3_partitions_fan 3
# runs: v3_partitions_rollup 1

from datetime import datetime

from airflow import sdk
from airflow.sdk import DAG, Asset, task
from scenario_notes import recorder

note = recorder(__file__)
days, regions, sales, single = (Asset(f"v3_{name}") for name in ("days", "regions", "sales", "single"))


@task
def look(**context):
    run = context["dag_run"]
    sources = sorted(each.partition_key for found in context["triggering_asset_events"].values() for each in found)
    seen = [context["partition_date"], run.logical_date, "ds" in context, sources]
    note(f"{run.dag_id} {context['partition_key']}", seen)


with DAG(
    "v3_partitions_cron",
    schedule=sdk.CronPartitionTimetable("0 9 * * *", timezone="Asia/Seoul", run_offset=-1),
    start_date=datetime(2024, 1, 2),
    end_date=datetime(2024, 1, 3, 12),
    catchup=True,
):
    look.override(outlets=[days])()

with DAG("v3_partitions", schedule="@once", start_date=datetime(2024, 1, 1)):

    @task(outlets=[regions, sales, single])
    def emit(outlet_events=None):
        outlet_events[regions].add_partitions(["us", "eu", "us"])
        outlet_events[sales].add_partitions(["us|2024-05-06T03:00:00", "mars|2024-05-06T03:00:00"])
        outlet_events[single].add_partitions("2024-01-01T09:00:00")

    emit()


def by(assets, mapper):
    return sdk.PartitionedAssetTimetable(assets=assets, default_partition_mapper=mapper)


def segments(*keys):
    return sdk.RollupMapper(upstream_mapper=sdk.FixedKeyMapper("all"), window=sdk.SegmentWindow(keys))


BACK = sdk.Window.Direction.BACKWARD
SCHEDULES = {
    "whole": [regions],
    "starved": by(regions, segments("us", "eu", "apac")),
    "rollup": by(regions, segments("us", "eu")),
    "same": sdk.PartitionedAssetTimetable(assets=days),
    "month": by(
        days,
        sdk.RollupMapper(
            upstream_mapper=sdk.StartOfMonthMapper(input_format="%Y-%m-%dT09:00:00", timezone="Asia/Seoul"),
            window=sdk.MonthWindow(),
            wait_policy=sdk.MinimumCount(-29),
        ),
    ),
    "both": by(days & single, sdk.StartOfDayMapper()),
    "product": by(sales, sdk.ProductMapper(sdk.AllowedKeyMapper(["us"]), sdk.StartOfWeekMapper())),
    "fan": by(
        single, sdk.FanOutMapper(upstream_mapper=sdk.StartOfQuarterMapper(), window=sdk.QuarterWindow(direction=BACK))
    ),
}
for name, schedule in SCHEDULES.items():
    with DAG(f"v3_partitions_{name}", schedule=schedule):
        look()
