"""The timetables whose runs each have a partition key."""

from collections.abc import Mapping
from datetime import timedelta, tzinfo
from typing import Any, Self

from tradewind.authoring.assets import AssetAlias, BaseAsset, assets_among
from tradewind.authoring.timetables.assets import Assets, AssetTriggeredTimetable
from tradewind.authoring.timetables.partition_mappers import IdentityMapper, PartitionMapper, rule_of
from tradewind.authoring.timetables.periodic import CronTriggerTimetable
from tradewind.authoring.timetables.simple import NullTimetable
from tradewind.model.errors import ScheduleError
from tradewind.model.partitions import TIMESTAMP_FORMAT, AssetPartitions, CronPartitions

_LARGEST_OFFSET = 1000


class CronPartitionTimetable(CronTriggerTimetable):
    partitioned = True

    def __init__(
        self,
        cron: str,
        *,
        timezone: str | int | tzinfo,
        run_offset: int | None = None,
        run_immediately: bool | timedelta | None = False,
        key_format: str = TIMESTAMP_FORMAT,
    ) -> None:
        super().__init__(cron, timezone=timezone, run_immediately=run_immediately)
        offset = 0 if run_offset is None else run_offset
        if not isinstance(offset, int) or abs(offset) > _LARGEST_OFFSET:
            raise ScheduleError(f"`run_offset` counts ticks, up to {_LARGEST_OFFSET} either way. {offset!r} does not.")
        self.partitions = CronPartitions(self.spec.expressions[0], self.spec.timezone, int(offset), str(key_format))

    def serialize(self) -> dict[str, Any]:
        return super().serialize() | {"run_offset": self.partitions.offset, "key_format": self.partitions.key_format}

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        options = cls._deserialize_options(data)
        del options["interval"]
        return cls(data["expression"], run_offset=data["run_offset"], key_format=data["key_format"], **options)


class PartitionedAtRuntime(NullTimetable):
    """It makes no runs. Its tasks name their keys with `add_partitions`."""


class PartitionedAssetTimetable(AssetTriggeredTimetable):
    partitioned = True

    def __init__(
        self,
        assets: Assets,
        *,
        partition_mapper_config: Mapping[BaseAsset, PartitionMapper] | None = None,
        default_partition_mapper: PartitionMapper | None = None,
    ) -> None:
        super().__init__(assets)
        self.partition_mapper_config = dict(partition_mapper_config or {})
        self.default_partition_mapper = default_partition_mapper or IdentityMapper()
        by_asset = []
        for named, mapper in self.partition_mapper_config.items():
            found = [each for each in assets_among(named) if not isinstance(each, AssetAlias)]
            if not found:
                raise ScheduleError(f"`partition_mapper_config` is by Asset or Asset.ref(), not by {named!r}.")
            by_asset += [(asset.condition(), rule_of(mapper)) for asset in found]
        self.partitions = AssetPartitions(rule_of(self.default_partition_mapper), tuple(by_asset))

    @property
    def summary(self) -> str:
        return "Partitioned Asset"
