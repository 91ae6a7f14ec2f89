"""Assets, which Airflow 2 calls datasets, and the conditions on them that schedule a DAG."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import parse_qsl, urlencode, urlsplit

from tradewind.authoring.collection import current_collection
from tradewind.authoring.configuration import conf
from tradewind.authoring.exceptions import InvalidArgument
from tradewind.model import assets as model
from tradewind.model.nesting import MAX_DEPTH, TOO_DEEP

if TYPE_CHECKING:
    from tradewind.authoring.triggers import BaseEventTrigger

_LONGEST_NAME = 1500
_MAX_TERMS = 100_000


class BaseAsset:
    # Of a condition: the assets in it, each as often as it is named, and its levels.
    _terms = 1
    _depth = 0

    def __and__(self, other: BaseAsset) -> BaseAsset:
        return AssetAll(self, other)

    def __or__(self, other: BaseAsset) -> BaseAsset:
        return AssetAny(self, other)

    def condition(self) -> model.AssetCondition:
        raise NotImplementedError

    def iter_assets(self) -> Iterator[tuple[str, Asset]]:
        return iter(())

    def iter_datasets(self) -> Iterator[tuple[str, Asset]]:
        return self.iter_assets()


@dataclass
class AssetAccessControl:
    """It has no effect, as in an Airflow that has no teams."""

    producer_teams: Sequence[str] = ()
    consumer_teams: Sequence[str] | None = None
    allow_global: bool = True


class Asset(BaseAsset):
    """Data that tasks update and that DAGs wait for. Given only a name or only a URI, it uses that for both."""

    asset_type: ClassVar[str] = "asset"

    def __init__(
        self,
        name: str | None = None,
        uri: object = None,
        *,
        group: str | None = None,
        extra: dict[str, Any] | None = None,
        watchers: Iterable[AssetWatcher] | None = None,
        access_control: object = None,
    ) -> None:
        self.watchers = list(watchers or ())
        if not all(isinstance(each, AssetWatcher) for each in self.watchers):
            raise InvalidArgument("An asset's `watchers` must be a list of AssetWatcher(name=..., trigger=...).")
        if access_control and conf.getboolean("core", "multi_team", fallback=False):
            raise InvalidArgument(
                "An asset sets `access_control` under [core] multi_team. Tradewind has no teams, so any DAG could "
                "update it. Give each team an installation of its own, and turn multi_team off."
            )
        if name is None and uri is None:
            raise InvalidArgument("An asset needs a name or a URI.")
        written = _identifier(str(name if uri is None else uri), "URI")
        self.uri = normal_uri(written)
        self.name = _identifier(written if name is None else name, "name")
        if self.name == written and "@" in written and "@" not in self.uri:
            # The password that was dropped from the URI must not stay in the name.
            self.name = self.uri
        self.group = self.asset_type if group is None else group
        self.extra = extra or {}
        current_collection().assets.setdefault((self.name, self.uri), self)

    @staticmethod
    def ref(*, name: str | None = None, uri: str | None = None) -> AssetRef:
        if bool(name) == bool(uri):
            raise InvalidArgument("Asset.ref() takes either name= or uri=.")
        return AssetRef(name or None, normal_uri(uri) if uri else None)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r}, uri={self.uri!r})"

    def __fspath__(self) -> str:
        return self.uri

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Asset) and (self.name, self.uri) == (other.name, other.uri)

    def __hash__(self) -> int:
        return hash((self.name, self.uri))

    def condition(self) -> model.AssetRef:
        return model.AssetRef(self.name, self.uri, str(self.group))

    def iter_assets(self) -> Iterator[tuple[str, Asset]]:
        yield self.uri, self

    def serialize(self) -> dict[str, Any]:
        return {"name": self.name, "uri": self.uri, "group": self.group, "extra": self.extra}

    @classmethod
    def deserialize(cls, data: dict[str, Any], version: int) -> Self:
        return cls(**data)


class Dataset(Asset):
    """Takes Airflow 2's (uri, extra) as well as Airflow 3's (name, uri)."""

    asset_type = "dataset"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if len(args) == 2 and not isinstance(args[1], str | os.PathLike):
            kwargs.update(uri=args[0], extra=args[1])
        else:
            kwargs.update(
                zip(("uri",) if len(args) == 1 and "uri" not in kwargs else ("name", "uri"), args, strict=False)
            )
        if "uri" in kwargs and "name" not in kwargs:
            # Airflow 2 knows it by its URI alone, however that was spelt.
            kwargs["uri"] = normal_uri(_identifier(str(kwargs["uri"]), "URI"))
        super().__init__(**kwargs)


class Model(Asset):
    asset_type = "model"


@dataclass(frozen=True)
class AssetRef(BaseAsset):
    """An asset that is defined elsewhere, by its name or by its URI."""

    name: str | None = None
    uri: str | None = None

    def condition(self) -> model.AssetRef:
        return model.AssetRef(self.name, self.uri)


class AssetAlias(BaseAsset):
    """Stands for whichever assets a task adds to it while it runs."""

    def __init__(self, name: str, *, group: str = "asset") -> None:
        self.name, self.group = _identifier(name, "alias"), group

    def __repr__(self) -> str:
        return f"AssetAlias(name={self.name!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AssetAlias) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def condition(self) -> model.AliasRef:
        return model.AliasRef(self.name)


class _Combination(BaseAsset):
    _kind: ClassVar[type[model.AllOf | model.AnyOf]]

    def __init__(self, *objects: BaseAsset) -> None:
        self.objects: list[BaseAsset] = []
        self._terms = 0
        for each in objects:
            if not isinstance(each, BaseAsset):
                raise InvalidArgument(f"A schedule can wait only for assets, not for {each!r}. Wrap it in Asset().")
            # Kept flat, so that a thousand assets joined by | do not nest a thousand deep.
            if isinstance(each, _Combination) and each._kind is self._kind:
                self.objects += each.objects
                self._depth = max(self._depth, each._depth)
            else:
                self.objects.append(each)
                self._depth = max(self._depth, each._depth + 1)
            self._terms += each._terms or 1
        if self._depth > MAX_DEPTH:
            raise InvalidArgument(f"A condition on assets {TOO_DEEP}")
        if self._terms > _MAX_TERMS:
            raise InvalidArgument(f"A condition names assets more than {_MAX_TERMS:,} times. Wait for an alias.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.objects))})"

    def condition(self) -> model.AssetCondition:
        return self._kind(tuple(each.condition() for each in self.objects))

    def iter_assets(self) -> Iterator[tuple[str, Asset]]:
        return iter(dict(pair for each in self.objects for pair in each.iter_assets()).items())


class AssetAll(_Combination):
    _kind = model.AllOf


class AssetAny(_Combination):
    _kind = model.AnyOf


class Metadata:
    """What a task yields to attach `extra` to its update of an asset, or to add the asset to an alias."""

    def __init__(
        self,
        asset: BaseAsset | str | None = None,
        extra: dict[str, Any] | None = None,
        alias: AssetAlias | str | None = None,
        *,
        target: BaseAsset | str | None = None,
    ) -> None:
        about = asset or target
        if about is None:
            raise InvalidArgument("Metadata needs the asset that it is about.")
        self.asset, self.extra = about, extra or {}
        self.alias = AssetAlias(alias) if isinstance(alias, str) else alias


@dataclass
class AssetWatcher:
    """Each event of its trigger updates the asset."""

    name: str
    trigger: BaseEventTrigger

    def __post_init__(self) -> None:
        # Imported here, as triggers need XComs, which need assets.
        from tradewind.authoring.triggers import BaseEventTrigger

        self.name = _identifier(self.name, "watcher's name")
        if not isinstance(self.trigger, BaseEventTrigger):
            raise InvalidArgument(f"The trigger of the watcher {self.name!r} must be a BaseEventTrigger.")


def all_of(assets: BaseAsset | Iterable[BaseAsset]) -> BaseAsset:
    if isinstance(assets, BaseAsset):
        return assets
    # A set's order would make each parse a new version of the DAG.
    return AssetAll(*sorted(assets, key=repr) if isinstance(assets, set | frozenset) else assets)


def assets_among(lineage: object) -> list[Asset | AssetRef | AssetAlias]:
    """Of a task's inlets or outlets. Other lineage objects are ignored, as in Airflow."""
    found: list[Asset | AssetRef | AssetAlias] = []
    for each in lineage if isinstance(lineage, list | tuple | set) else [lineage]:
        if isinstance(each, _Combination):
            found += assets_among(each.objects)
        elif isinstance(each, Asset | AssetRef | AssetAlias):
            found.append(each)
    return list(dict.fromkeys(found))


def normal_uri(uri: str) -> str:
    """One spelling for each URI, with no password in it. Text with no scheme, or an x- one, is kept as it is."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        raise InvalidArgument("An asset's URI has no valid host. Percent-encode any [ and ] in it.") from None
    if not parts.scheme or parts.scheme.startswith("x-"):
        return uri
    if parts.scheme == "airflow":
        raise InvalidArgument("The scheme airflow:// is reserved. Give the asset another URI.")
    return parts._replace(
        netloc=parts.netloc.rpartition("@")[2] if parts.password else parts.netloc,
        path=parts.path.rstrip("/") or "/",
        query=urlencode(sorted(parse_qsl(parts.query))),
        fragment="",
    ).geturl()


def _identifier(text: object, what: str) -> str:
    if not isinstance(text, str) or not text.strip() or len(text) > _LONGEST_NAME or "\0" in text:
        raise InvalidArgument(f"An asset's {what} must be text of 1 to {_LONGEST_NAME} characters, not blank.")
    if re.search("[\ud800-\udfff]", text):
        raise InvalidArgument(f"An asset's {what} is not valid UTF-8 text. Percent-encode the bytes of a file's name.")
    return str(text)
