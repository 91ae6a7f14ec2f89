"""The names of partitioned timetables and their mappers."""

from tradewind.airflow_names.parts import targets_in

_BY_MODULE = {
    "allowed_key": "AllowedKeyMapper",
    "base": "PartitionMapper RollupMapper",
    "chain": "ChainMapper",
    "fixed_key": "FixedKeyMapper",
    "identity": "IdentityMapper",
    "product": "ProductMapper",
    "temporal": "FanOutMapper StartOfDayMapper StartOfHourMapper StartOfMonthMapper StartOfQuarterMapper "
    "StartOfWeekMapper StartOfYearMapper",
    "wait_policy": "MinimumCount WaitForAll WaitPolicy",
    "window": "DayWindow HourWindow MonthWindow QuarterWindow SegmentWindow WeekWindow Window YearWindow",
}
_MAPPERS = targets_in("authoring.timetables.partition_mappers", " ".join(_BY_MODULE.values()))
_CRON = targets_in("authoring.timetables.partitioned", "CronPartitionTimetable")
_OF_ASSETS = targets_in("authoring.timetables.partitioned", "PartitionedAssetTimetable PartitionedAtRuntime")

NAMES: dict[str, dict[str, str]] = {
    "airflow.partition_mappers": _MAPPERS,
    "airflow.sdk": _MAPPERS | _CRON | _OF_ASSETS,
    "airflow.sdk.definitions.timetables.assets": _OF_ASSETS,
    "airflow.sdk.definitions.timetables.trigger": _CRON,
    "airflow.timetables.simple": _OF_ASSETS,
    "airflow.timetables.trigger": _CRON,
    **{
        f"{package}.partition_mappers.{module}": targets_in("authoring.timetables.partition_mappers", names)
        for package in ("airflow", "airflow.sdk.definitions")
        for module, names in _BY_MODULE.items()
    },
}
MODULES_GONE_FROM_3: frozenset[str] = frozenset()
NAMES_GONE_FROM_3: dict[str, frozenset[str]] = {}
