"""The addresses of pages, under the path prefix of the request."""

from typing import Annotated, Any
from urllib.parse import quote, unquote, urlencode

from fastapi import Request
from pydantic import AfterValidator

from tradewind.model.runs import NOT_MAPPED

# A run's or a task's id in a path, as `segment` wrote it.
Id = Annotated[str, AfterValidator(lambda text: unquote(text))]


def segment(name: str) -> str:
    """Servers decode a path before they route it and browsers drop `..`, so those spellings are escaped twice."""
    inner = name.replace(".", "%2E") if name in (".", "..") else name.replace("%", "%25").replace("/", "%2F")
    return quote(inner, safe=":")


def query_string(fields: dict[str, Any]) -> str:
    """With its question mark. Fields that are None or empty are left out."""
    text = urlencode({name: value for name, value in fields.items() if value not in (None, "")}, doseq=True)
    return f"?{text}" if text else ""


class Links:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.root: str = request.scope.get("root_path", "").rstrip("/")
        # That of this page, without the prefix.
        self.path: str = request.scope["path"].removeprefix(self.root) or "/"

    def __call__(self, path: str, /, **query: Any) -> str:
        return f"{self.root}{path}{query_string(query)}"

    def here(self, **changes: Any) -> str:
        """This page, with some of its query changed."""
        given = self._request.query_params
        return self(quote(self.path, safe="/:"), **{name: given.getlist(name) for name in given} | changes)

    def dag(self, dag_id: str, view: str = "", /, **query: Any) -> str:
        return self(f"/dags/{quote(dag_id, safe='')}{view}", **query)

    def run(self, dag_id: str, run_id: str, view: str = "", /, **query: Any) -> str:
        return self.dag(dag_id, f"/runs/{segment(run_id)}{view}", **query)

    def task(
        self, dag_id: str, run_id: str, task_id: str, view: str = "", /, map_index: int | None = None, **query: Any
    ) -> str:
        index = None if map_index == NOT_MAPPED else map_index
        return self.run(dag_id, run_id, f"/tasks/{segment(task_id)}{view}", map_index=index, **query)
