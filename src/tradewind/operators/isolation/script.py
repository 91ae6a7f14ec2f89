"""The script with which a provider calls a function in a container."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from tradewind.operators.isolation.call import SERIALIZERS

# It is run with the paths of the arguments, of the result, of the string arguments and of the error's text.
_SCRIPT = """\
import __future__, sys, {serializer} as serializer

namespace = dict(__name__="__main__")
if {has_string_args}:
    with open(sys.argv[3]) as file:
        namespace["virtualenv_string_args"] = [line.strip() for line in file]
flags = getattr(getattr(__future__, "annotations", None), "compiler_flag", 0)
exec(compile({source!r}, "<task>", "exec", flags), namespace)
given = dict(args=[], kwargs=dict())
if {has_arguments}:
    with open(sys.argv[1], "rb") as file:
        given = serializer.load(file)
try:
    result = namespace[{name!r}](*given["args"], **given["kwargs"])
except Exception as error:
    with open(sys.argv[4], "w") as file:
        file.write(str(error))
    raise
with open(sys.argv[2], "wb") as file:
    if result is not None:
        serializer.dump(result, file)
"""


def write_python_script(
    jinja_context: Mapping[str, Any], filename: str, render_template_as_native_obj: bool = False
) -> None:
    script = _SCRIPT.format(
        serializer=jinja_context["pickling_library"],
        source=jinja_context["python_callable_source"],
        name=jinja_context["python_callable"],
        has_arguments=bool(jinja_context["op_args"] or jinja_context["op_kwargs"]),
        has_string_args=bool(jinja_context.get("string_args_global", True)),
    )
    Path(filename).write_text(script, encoding="utf-8")


class _LazyModule:
    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self.__name__), attribute)


SERIALIZER_MODULES = {name: _LazyModule(name) for name in SERIALIZERS}
