"""Calls a function in another Python, which is given its source and a copy of its arguments."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from tradewind.authoring.exceptions import AirflowException, DeserializingResultError
from tradewind.authoring.tracebacks import one_line
from tradewind.operators.isolation import far_end
from tradewind.operators.subprocess_hook import SubprocessHook

SERIALIZERS = ("pickle", "dill", "cloudpickle")


class Call(NamedTuple):
    function: Callable[..., Any]
    source: str
    args: Sequence[Any]
    kwargs: Mapping[str, Any]
    string_args: list[str]
    serializer: str


class Ending(NamedTuple):
    exit_code: int
    result: Any = None
    error: str = ""


def call_in(python: str, call: Call, env: Mapping[str, str], hook: SubprocessHook) -> Ending:
    if find_spec(call.serializer) is None:
        raise AirflowException(f"The serializer {call.serializer} is not installed. Install it beside Tradewind.")
    with TemporaryDirectory(prefix="tradewind") as name:
        folder = Path(name)
        _write(call, folder / far_end.CALL_FILE)
        # Python imports from a script's folder first, so it must not run among our modules.
        script = shutil.copy(far_end.__file__, folder / "tradewind_task.py")
        exit_code, _ = hook.run_command([python, "-u", str(script), call.serializer, name], env, cwd=".")
        result, error = folder / far_end.RESULT_FILE, folder / far_end.ERROR_FILE
        if exit_code or not result.exists():
            return Ending(exit_code, error=error.read_text(encoding="utf-8") if error.exists() else "")
        try:
            return Ending(0, far_end.load(str(result), call.serializer))
        except Exception as failure:
            raise DeserializingResultError(
                f"The function's result cannot be read outside its environment ({one_line(failure)}). "
                "Return plain values, such as dicts, lists and strings."
            ) from failure


def _write(call: Call, path: Path) -> None:
    code = call.function.__code__
    described = {"name": code.co_name, "file": code.co_filename, "source": call.source, "string_args": call.string_args}
    try:
        far_end.dump(described | {"args": list(call.args), "kwargs": dict(call.kwargs)}, str(path), call.serializer)
    except Exception as error:
        raise AirflowException(
            f"The arguments cannot be sent to the other Python with {call.serializer} ({one_line(error)}). "
            "Pass plain values, or choose another `serializer`."
        ) from error
