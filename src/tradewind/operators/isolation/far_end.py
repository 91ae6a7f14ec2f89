"""Copied to where the other Python runs it, so it uses only the standard library of any Python 3.

Its arguments are the serializer's name and the folder that holds the call, and is to hold the result.
"""

import __future__

import importlib
import os
import sys

CALL_FILE, RESULT_FILE, ERROR_FILE = "call", "result", "error"
# The newest that every Python 3 in use can read.
_PROTOCOL = 4


def dump(value: object, path: str, serializer: str) -> None:
    """Pendulum's dates go as plain fields, since the reader may have another version of it or none."""

    class Writer(importlib.import_module(serializer).Pickler):  # type: ignore[misc]
        def persistent_id(self, each: object) -> object:
            pendulum = sys.modules.get("pendulum")
            if pendulum is None or not isinstance(each, pendulum.DateTime) or each.tzinfo is None:
                return None
            fields = (*each.timetuple()[:6], each.microsecond)
            return fields, int(each.utcoffset().total_seconds()), getattr(each.tzinfo, "name", None)

    with open(path, "wb") as file:
        Writer(file, _PROTOCOL).dump(value)


def load(path: str, serializer: str) -> object:
    # What cloudpickle writes, pickle reads.
    library = importlib.import_module("dill" if serializer == "dill" else "pickle")

    class Reader(library.Unpickler):  # type: ignore[misc,name-defined]
        def persistent_load(self, parts: "tuple[tuple[int, ...], int, str | None]") -> object:
            return _moment(*parts)

    with open(path, "rb") as file:
        return Reader(file).load()


def _moment(fields: "tuple[int, ...]", offset_seconds: int, zone: "str | None") -> object:
    from datetime import datetime, timedelta, timezone

    moment = datetime(*fields, tzinfo=timezone(timedelta(seconds=offset_seconds)))  # type: ignore[misc,arg-type]
    try:
        import pendulum
    except ImportError:
        return moment
    return pendulum.instance(moment).in_timezone(zone if zone and zone[0].isalpha() else offset_seconds)  # type: ignore[arg-type]


def _main(serializer: str, folder: str) -> None:
    import types

    # The function gets a module to itself, with the names that Airflow's script happens to give it.
    module = types.ModuleType("__main__")
    vars(module).update({"os": os, "sys": sys, serializer: importlib.import_module(serializer), "__file__": __file__})
    sys.modules["tradewind_far_end"], sys.modules["__main__"] = sys.modules["__main__"], module
    try:
        call = dict(load(os.path.join(folder, CALL_FILE), serializer))  # type: ignore[call-overload]
        vars(module)["virtualenv_string_args"] = call["string_args"]
        # Annotations often name what only the DAG file imports.
        flags = __future__.annotations.compiler_flag if sys.version_info >= (3, 7) else 0
        exec(compile(call["source"], call["file"], "exec", flags), vars(module))
        result = vars(module)[call["name"]](*call["args"], **call["kwargs"])
        if isinstance(result, types.CoroutineType):
            import asyncio

            result = asyncio.run(result)
        dump(result, os.path.join(folder, RESULT_FILE), serializer)
    except Exception as error:
        with open(os.path.join(folder, ERROR_FILE), "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(type(error).__name__ + ": " + str(error))
        raise


if __name__ == "__main__":
    _main(*sys.argv[1:])
