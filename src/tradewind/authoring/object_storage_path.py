"""A path in a local folder or an object store. It wraps universal-pathlib, which is loaded on first use."""

import re
import shutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import Any, Self

from tradewind.authoring.object_stores import attach, get_fs

_CONN_ID = re.compile(r"^([\w+.-]+://)([^/@]*)@")
# What a path answers from its text alone, and what needs its store.
_OF_TEXT = frozenset(
    """
    anchor drive full_match is_absolute is_relative_to joinpath joinuri match name parent parents parts
    path relative_to root stem suffix suffixes with_name with_stem with_suffix
    """.split()  # noqa: SIM905
)
_OF_STORE = frozenset(
    """
    absolute chmod exists expanduser glob info is_dir is_file is_symlink iterdir mkdir open read_bytes read_text
    readlink resolve rglob rmdir symlink_to touch unlink walk write_bytes write_text
    """.split()  # noqa: SIM905
)


class StatResult(dict[str, Any]):
    """fsspec's facts about a file, with the names of os.stat as well."""

    @property
    def st_size(self) -> int:
        return int(self.get("size", 0))

    @property
    def st_mtime(self) -> Any:
        return self.get("mtime", 0)

    @property
    def st_mode(self) -> int:
        return int(self.get("mode") or {"directory": S_IFDIR, "link": S_IFLNK}.get(self["type"], S_IFREG))


class ObjectStoragePath:
    # The name under which an XCom holds it.
    __module__ = "airflow.sdk.io.path"
    __version__ = 1
    sep = root_marker = "/"
    # A path in an operator's template field is rendered.
    template_fields = ("_location", "conn_id")

    def __init__(
        self, *args: Any, protocol: str | None = None, conn_id: str | None = None, **storage_options: Any
    ) -> None:
        first, *rest = args or (".",)
        if isinstance(first, ObjectStoragePath):
            conn_id, storage_options = conn_id or first.conn_id, first.storage_options | storage_options
        location = first._location if isinstance(first, ObjectStoragePath) else str(first)
        if named := _CONN_ID.match(location):
            location, conn_id = named[1] + location[named.end() :], conn_id or named[2] or None
        self._location: str = f"{protocol}://{location}" if protocol and "://" not in location else location
        self.conn_id: str | None = conn_id
        self.storage_options: dict[str, Any] = storage_options
        if rest:
            self._location = self.joinpath(*rest)._location

    def __getattr__(self, name: str) -> Any:
        if name not in _OF_TEXT and name not in _OF_STORE:
            raise AttributeError(f"ObjectStoragePath has no attribute {name!r}.")
        found = getattr(self._upath(with_store=name in _OF_STORE), name)
        if not callable(found):
            return self._wrapped(found)
        return lambda *args, **kwargs: self._wrapped(found(*map(_for_upath, args), **kwargs))

    def _upath(self, *, with_store: bool = False) -> Any:
        path = import_module("upath").UPath(_for_upath(self))
        if with_store and self.protocol:
            # universal-pathlib has no public way to be given a file system.
            path._fs_cached = self.fs
        return path

    def _wrapped(self, result: Any) -> Any:
        if isinstance(result, import_module("upath").UPath):
            return type(self)(self._text_of(result), conn_id=self.conn_id, **self.storage_options)
        if isinstance(result, Iterator) and not hasattr(result, "read"):
            return map(self._wrapped, result)
        is_group = isinstance(result, tuple) or type(result).__name__.endswith("Parents")
        return tuple(map(self._wrapped, result)) if is_group else result

    def _text_of(self, upath: Any) -> str:
        return str(upath) if _is_known(self.protocol) else re.sub("^s3://", f"{self.protocol}://", str(upath))

    def __truediv__(self, other: Any) -> Self:
        return type(self)(self, other)

    def __str__(self) -> str:
        if self.conn_id and self.protocol:
            return f"{self.protocol}://{self.conn_id}@{self.path}"
        return self._text_of(self._upath())

    def __repr__(self) -> str:
        return f"ObjectStoragePath({str(self)!r})"

    def __fspath__(self) -> str:
        """Libraries that take URLs, such as pandas, would reach the store without the connection."""
        if self.protocol not in ("", "file", "local"):
            raise TypeError(f"{self} is not a local file. Pass `path.open(...)` instead.")
        return str(self.path)

    def __eq__(self, other: object) -> bool:
        return self.samestore(other) and str(self) == str(other)

    def __lt__(self, other: Self) -> bool:
        return str(self) < str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    @classmethod
    def cwd(cls) -> Self:
        return cls(import_module("upath").UPath.cwd())

    @classmethod
    def home(cls) -> Self:
        return cls(import_module("upath").UPath.home())

    @property
    def protocol(self) -> str:
        scheme, separator, _ = self._location.partition("://")
        return scheme if separator else ""

    def as_uri(self) -> str:
        return self._text_of(self._upath().as_uri())

    def as_posix(self) -> str:
        return self._text_of(self._upath())

    @property
    def fs(self) -> Any:
        if self.storage_options:
            return get_fs(self.protocol, self.conn_id, self.storage_options)
        return attach(self.protocol or "file", self.conn_id).fs

    @property
    def bucket(self) -> str:
        return str(self._upath()).partition("://")[2].partition("/")[0]

    container = bucket

    @property
    def key(self) -> str:
        return str(self.path).lstrip("/").removeprefix(self.bucket).lstrip("/")

    @property
    def namespace(self) -> str:
        return f"{self.protocol}://{self.bucket}" if self.bucket else self.protocol

    def samestore(self, other: object) -> bool:
        return isinstance(other, ObjectStoragePath) and (self.protocol, self.conn_id) == (other.protocol, other.conn_id)

    def samefile(self, other_path: object) -> bool:
        return (
            isinstance(other_path, ObjectStoragePath)
            and self.fs == other_path.fs
            and self.resolve().path == other_path.resolve().path
        )

    def stat(self) -> StatResult:
        return StatResult(self.fs.stat(self.path), protocol=self.protocol, conn_id=self.conn_id)

    def size(self) -> int:
        return int(self.fs.size(self.path))

    def ukey(self) -> str:
        return str(self.fs.ukey(self.path))

    def checksum(self) -> int:
        return int(self.fs.checksum(self.path))

    def read_block(self, offset: int, length: int, delimiter: bytes | None = None) -> bytes:
        return bytes(self.fs.read_block(self.path, offset, length, delimiter))

    def sign(self, expiration: int = 100, **kwargs: Any) -> str:
        return str(self.fs.sign(self.path, expiration=expiration, **kwargs))

    def copy(self, dst: "str | ObjectStoragePath", recursive: bool = False, **kwargs: Any) -> None:
        """As `cp`: into `dst` if that is a folder, else to that name."""
        target = self._landing(dst, recursive)
        if self.fs == target.fs:
            self.fs.copy(self.path, target.path, recursive=recursive, **kwargs)
            return
        if kwargs:
            raise TypeError(f"A copy between two stores takes no argument {', '.join(kwargs)}.")
        for name in self.fs.find(self.path) if self.is_dir() else [self.path]:
            inside = name.lstrip("/").removeprefix(self.path.lstrip("/")).lstrip("/")
            file = target / inside if inside else target
            # In an object store this might try to make the bucket, and folders need no making.
            if file.protocol in ("", "file", "local"):
                file.parent.mkdir(parents=True, exist_ok=True)
            with self.fs.open(name, "rb") as reader, file.open("wb") as writer:
                shutil.copyfileobj(reader, writer)

    def move(self, path: "str | ObjectStoragePath", recursive: bool = False, **kwargs: Any) -> None:
        target = self._landing(path, recursive)
        if self.fs == target.fs:
            self.fs.move(self.path, target.path, recursive=recursive, **kwargs)
        else:
            self.copy(path, recursive, **kwargs)
            self.fs.rm(self.path, recursive=recursive)

    def copy_into(self, target_dir: "str | ObjectStoragePath", recursive: bool = False, **kwargs: Any) -> None:
        self.copy(_folder(target_dir), recursive, **kwargs)

    def move_into(self, target_dir: "str | ObjectStoragePath", recursive: bool = False, **kwargs: Any) -> None:
        self.move(_folder(target_dir), recursive, **kwargs)

    def rename(self, target: "str | ObjectStoragePath") -> "ObjectStoragePath":
        if isinstance(target, str):
            target = ObjectStoragePath(target, conn_id=self.conn_id) if "://" in target else self.parent / target
        self.move(target, recursive=self.is_dir())
        return ObjectStoragePath(target)

    replace = rename

    def _landing(self, destination: "str | ObjectStoragePath", recursive: bool) -> "ObjectStoragePath":
        if not self.exists():
            raise FileNotFoundError(f"{self} does not exist.")
        if self.is_dir() and not recursive:
            raise IsADirectoryError(f"{self} is a folder. Pass recursive=True.")
        target = ObjectStoragePath(destination)
        return target / self.name if target._location.endswith("/") or target.is_dir() else target

    def serialize(self) -> dict[str, Any]:
        return {"path": str(self), "conn_id": self.conn_id, "kwargs": dict(self.storage_options)}

    @classmethod
    def deserialize(cls, data: dict[str, Any], version: int = 1) -> Self:
        return cls(data["path"], conn_id=data.get("conn_id"), **data.get("kwargs", {}))


@cache
def _is_known(scheme: str) -> bool:
    return scheme in ("", *import_module("upath.registry").available_implementations(fallback=True))


def _for_upath(value: Any) -> Any:
    """A protocol that only a provider or attach() knows has buckets and keys, and is spelt as S3 while in there."""
    if not isinstance(value, ObjectStoragePath):
        return value
    return value._location if _is_known(value.protocol) else "s3" + value._location[len(value.protocol) :]


def _folder(location: str | ObjectStoragePath) -> ObjectStoragePath:
    folder = ObjectStoragePath(location)
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder.")
    return folder
