"""The kinds of value that requests hold."""

import json
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from fastapi import Depends
from fastapi import Query as InQuery
from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from tradewind.model.errors import UsageError
from tradewind.model.nesting import TOO_DEEP, is_too_deep
from tradewind.web.api.routing import Json

MAX_INTEGER = 2**31 - 1
# Far more than any body has. Each unknown one would be refused in words of its own.
_MAX_FIELDS = 200


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("the date is out of range") from None


# For a bound of a search. With no offset it is read as UTC.
Moment = Annotated[datetime, AfterValidator(_in_utc)]
# For a date that is stored, and so must not be a guess.
Instant = Annotated[AwareDatetime, AfterValidator(_in_utc)]
Name = Annotated[str, Field(max_length=3000, pattern=r"^[^\x00]*$")]
Index = Annotated[int, Field(ge=-1, le=MAX_INTEGER)]
Count = Annotated[int, Field(ge=0, le=MAX_INTEGER)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")
    # Airflow's fields that we lack, each with the values at which it asks for nothing. Null always is one.
    lacking: ClassVar[dict[str, tuple[object, ...]]] = {}
    # Those that Airflow ignores too, such as the counts in an object that a client read and sends back.
    without_effect: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _refuse_what_we_lack(cls, sent: Any) -> Any:
        if not isinstance(sent, dict):
            return sent
        if len(sent) > _MAX_FIELDS:
            raise ValueError(f"the body has more than {_MAX_FIELDS} fields. Send only those that the endpoint takes")
        if any(map(is_too_deep, sent.values())):
            raise ValueError(f"a field {TOO_DEEP}".rstrip("."))
        try:
            json.dumps(sent, allow_nan=False, ensure_ascii=False).encode()
        except ValueError:
            raise ValueError("the body holds NaN, an infinity or text that is not Unicode") from None
        for name, harmless in cls.lacking.items():
            if sent.get(name) is not None and sent[name] not in harmless:
                raise ValueError(f"the field {name!r} is not implemented. Leave it out")
        return {name: value for name, value in sent.items() if name not in (*cls.lacking, *cls.without_effect)}

    def changes(self, mask: Collection[str]) -> Json:
        """The fields that were sent, or only those that the update mask names."""
        sent = self.model_dump(by_alias=True, exclude_unset=True)
        for name in mask:
            if name not in sent:
                raise UsageError(f"update_mask names {name[:100]!r}, which is not a field that the body sets.")
        return {name: sent[name] for name in mask or sent}


def split(values: list[str] | None) -> list[str]:
    """Lists of names come as repeated parameters, or with commas."""
    return [name.strip() for value in values or () for name in value.split(",") if name.strip()]


async def _mask(update_mask: Annotated[list[str] | None, InQuery()] = None) -> list[str]:
    return split(update_mask)


class Projection:
    """Cuts an object down to the fields that were asked for."""

    def __init__(self, fields: Annotated[list[str] | None, InQuery()] = None) -> None:
        self._names = split(fields)

    def __call__(self, view: Json) -> Json:
        for name in self._names:
            if name not in view:
                raise UsageError(f"fields names {name[:100]!r}, which is not among: {', '.join(view)}.")
        return {name: view[name] for name in self._names or view}


Mask = Annotated[list[str], Depends(_mask)]
Fields = Annotated[Projection, Depends(Projection)]
