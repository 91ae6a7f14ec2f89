import json
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy
import pendulum
import pytest

from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model.states import Dialect


@dataclass
class Line:
    day: date


@dataclass
class Order:
    lines: list[Line]


@dataclass
class Money:
    __version__ = 3
    text: str

    def serialize(self):
        return self.text

    @staticmethod
    def deserialize(data, version):
        assert version == 3
        return Money(data)


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(
    "value",
    [
        {"a": [1, 2.0, "서울", None, True, 10**30]},
        (1, (2, 3)),
        {7},
        frozenset({(1, 2)}),
        Decimal("0.12345678901234567890"),
        date(2024, 1, 2),
        datetime(2024, 1, 2, 3, 4, 5, 678901),
        datetime(2024, 1, 2, tzinfo=UTC),
        datetime(2024, 1, 2, tzinfo=timezone(timedelta(hours=-3, minutes=-30))),
        datetime(2024, 11, 3, 1, 30, tzinfo=ZoneInfo("America/New_York"), fold=1),
        pendulum.datetime(2024, 1, 2, tz="Asia/Seoul"),
        pendulum.date(2024, 1, 2),
        timedelta(minutes=90),
        UUID(int=5),
        numpy.int32(4),
        Order([Line(date(2024, 1, 2))]),
        Money("3 EUR"),
    ],
    ids=repr,
)
def test_a_value_comes_back_as_it_went(value, dialect):
    back = from_json(to_json(value, dialect))
    assert (back, type(back), str(back)) == (value, type(value), str(value))


def test_tuples_and_keys_inside_a_dict_differ_as_they_do_in_airflow():
    value = {"a": (1, 2), 1: None, None: True}
    assert from_json(to_json(value, Dialect.AIRFLOW_2)) == {"a": [1, 2], "1": None, "null": True}
    assert from_json(to_json(value, Dialect.AIRFLOW_3)) == {"a": (1, 2), "1": None, "None": True}


def test_the_text_is_what_airflow_writes():
    assert to_json(pendulum.datetime(2024, 1, 2, tz="Asia/Seoul"), Dialect.AIRFLOW_3) == (
        '{"__classname__": "pendulum.datetime.DateTime", "__version__": 2, "__data__": {"timestamp": 1704121200.0, '
        '"tz": {"__classname__": "builtins.tuple", "__version__": 1, "__data__": '
        '["Asia/Seoul", "pendulum.tz.timezone.Timezone", 1, true]}}}'
    )
    assert from_json('{"__classname__": "decimal.Decimal", "__version__": 1, "__data__": 1.5}') == Decimal("1.5")


@pytest.mark.parametrize(("value", "message"), [([b"x"], "type bytes"), ([{"__classname__": "x"}], "reserved")])
def test_what_cannot_be_stored(value, message):
    with pytest.raises(TypeError, match=message):
        to_json(value, Dialect.AIRFLOW_2)


def test_an_installed_class_is_rebuilt_only_if_listed(configure):
    data = {"total_tt": 1.0, "func_profiles": {}}
    text = json.dumps({"__classname__": "pstats.StatsProfile", "__version__": 0, "__data__": data})
    with pytest.raises(TypeError, match="allowed_deserialization_classes"):
        from_json(text)
    configure(core__allowed_deserialization_classes="pstats.*")
    assert from_json(text).total_tt == 1.0
