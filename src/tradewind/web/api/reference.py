"""The OpenAPI description of each version, and a plain page made from it."""

from functools import cache
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader

from tradewind.version import __version__
from tradewind.web import tokens
from tradewind.web.access import Action, Resource, requires, url_of
from tradewind.web.api.routing import ROUTERS, V1, V2, Json

router = APIRouter()
_READ = [requires(Action.READ, Resource.WEBSITE)]
_templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True)


@cache
def _spec(base: str) -> Json:
    routes = [*ROUTERS[base].routes, *tokens.router.routes]
    spec = get_openapi(title=f"Tradewind {base}", version=__version__, routes=routes)
    schemes = {name: {"type": "http", "scheme": name} for name in ("basic", "bearer")}
    spec["components"]["securitySchemes"] = schemes
    return spec | {"security": [{name: []} for name in schemes]}


def _kind(schema: Json) -> str:
    if options := schema.get("anyOf"):
        return " or ".join(_kind(each) for each in options if each.get("type") != "null")
    if "items" in schema:
        return f"list of {_kind(schema['items'])}"
    words: list[Any] = schema.get("enum") or [schema.get("format") or schema.get("type") or "any"]
    return " | ".join(map(str, words))


def _inputs(spec: Json, operation: Json) -> list[tuple[str, str, str, bool]]:
    """The name, place and kind of each, and whether it is required."""

    def resolved(schema: Any) -> Any:
        if isinstance(schema, list):
            return [resolved(each) for each in schema]
        if not isinstance(schema, dict):
            return schema
        named = spec["components"]["schemas"][schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
        return {key: resolved(each) for key, each in named.items()}

    found = [
        (each["name"], each["in"], each.get("description") or _kind(resolved(each["schema"])), each["required"])
        for each in operation.get("parameters", ())
    ]
    if "requestBody" in operation:
        body = resolved(operation["requestBody"]["content"]["application/json"]["schema"])
        found += [
            (name, "body", _kind(each), name in body.get("required", ())) for name, each in body["properties"].items()
        ]
    return found


def _add(base: str, *aliases: str) -> None:
    def get_openapi_spec(request: Request) -> Response:
        return JSONResponse(_spec(base) | {"servers": [{"url": url_of(request, "") or "/"}]})

    def get_api_docs(request: Request) -> Response:
        spec = _spec(base)
        operations = [
            {**operation, "method": method.upper(), "path": path, "inputs": _inputs(spec, operation)}
            for path, methods in spec["paths"].items()
            for method, operation in methods.items()
        ]
        page, theme = _templates.get_template("reference.html"), request.cookies.get("tradewind_theme", "auto")
        return HTMLResponse(page.render(base=base, prefix=url_of(request, ""), theme=theme, operations=operations))

    router.add_api_route(f"{base}/openapi.json", get_openapi_spec, dependencies=_READ)
    for path in (f"{base}/docs", *aliases):
        router.add_api_route(path, get_api_docs, dependencies=_READ)


# With the addresses at which each Airflow has its docs.
_add(V1, f"{V1}/ui", f"{V1}/ui/")
_add(V2, "/docs")
