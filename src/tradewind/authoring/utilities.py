"""Small general functions, most of which DAG files and providers import from `airflow.utils`."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar

from tradewind.authoring.arguments import NOTSET

T = TypeVar("T")


def as_flattened_list(iterable: Iterable[Iterable[T]]) -> list[T]:
    return list(chain.from_iterable(iterable))


def chunks(items: Sequence[T], chunk_size: int) -> Iterator[Sequence[T]]:
    if chunk_size < 1:
        raise ValueError(f"chunk_size must be 1 or more, not {chunk_size}.")
    return (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))


def is_container(obj: object) -> bool:
    return isinstance(obj, Iterable) and not isinstance(obj, str)


def exactly_one(*args: object) -> bool:
    return sum(map(bool, args)) == 1


def at_most_one(*args: object) -> bool:
    return sum(each is not NOTSET and bool(each) for each in args) <= 1


def merge_dicts(dict1: Mapping[Any, Any], dict2: Mapping[Any, Any]) -> dict[Any, Any]:
    """Both in one, at every depth. The second wins."""
    return dict(dict1) | {
        key: merge_dicts(dict1[key], value) if isinstance(value, dict) and isinstance(dict1.get(key), dict) else value
        for key, value in dict2.items()
    }


def import_string(dotted_path: str) -> Any:
    module_name, _, name = dotted_path.rpartition(".")
    if not module_name:
        raise ImportError(f"{dotted_path!r} names no module. Write it as 'package.module.Name'.")
    # As an import statement does it, so that the file's observer sees which library a warm parent should hold.
    __import__(module_name)
    found = getattr(sys.modules[module_name], name, NOTSET)
    if found is NOTSET:
        raise ImportError(f"The module {module_name!r} has no {name!r}.")
    return found


def as_tuple(obj: Any) -> tuple[Any, ...]:
    return tuple(obj) if is_container(obj) else (obj,)


def prune_dict(val: Any, mode: str = "strict") -> Any:
    """Without what is None, or in the mode "truthy" what is false, at every depth."""
    if mode not in ("strict", "truthy"):
        raise ValueError(f"mode must be 'strict' or 'truthy', not {mode!r}.")

    def stays(value: object) -> bool:
        return value is not None if mode == "strict" else bool(value)

    if isinstance(val, dict):
        return {key: pruned for key, value in val.items() if stays(pruned := prune_dict(value, mode))}
    if isinstance(val, list):
        return [pruned for value in val if stays(pruned := prune_dict(value, mode))]
    return val


def to_boolean(astring: str | None) -> bool:
    return astring is not None and astring.lower() in ("on", "t", "true", "y", "yes", "1")


def convert_camel_to_snake(camel_str: str) -> str:
    return re.sub(r"(?!^)([A-Z]+)", r"_\1", camel_str).lower()


def md5(string: bytes = b"", /) -> Any:
    """For making ids, which a system in FIPS mode then allows."""
    import hashlib

    return hashlib.md5(string, usedforsecurity=False)


@contextmanager
def patch_environ(new_env_variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in new_env_variables if name in os.environ}
    os.environ.update(new_env_variables)
    try:
        yield
    finally:
        for name in new_env_variables:
            os.environ.pop(name, None)
        os.environ.update(before)


def once(compute: Callable[[], T]) -> Callable[[], T]:
    """As functools.cache, but cheap to set up, since most of these are never called."""
    results: list[T] = []

    def remembered() -> T:
        if not results:
            results.append(compute())
        return results[0]

    return remembered
