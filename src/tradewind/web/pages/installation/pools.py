"""Pools."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from tradewind.model.dags import Pool
from tradewind.model.errors import TradewindError
from tradewind.services import pools, tallies
from tradewind.web.access import Action, Resource, Viewer, requires, url_of
from tradewind.web.pages.installation.common import PageNumber, Search, Text, one_page, sheet, submit
from tradewind.web.pages.rendering import done, render

router = APIRouter(prefix="/pools")

Reader = Annotated[Viewer, requires(Action.READ, Resource.POOL)]
Creator = Annotated[Viewer, requires(Action.CREATE, Resource.POOL)]
Editor = Annotated[Viewer, requires(Action.EDIT, Resource.POOL)]
Deleter = Annotated[Viewer, requires(Action.DELETE, Resource.POOL)]
Slots = Annotated[int, Form()]
Flag = Annotated[bool, Form()]


@router.get("")
def list_pools(request: Request, viewer: Reader, q: Search = "", page: PageNumber = 1) -> Response:
    work = tallies.work_in_progress(viewer.installation, ())
    found = one_page(work.pools, page, q, lambda each: f"{each.pool.name} {each.pool.description}")
    # The names come from every DAG, so they are only for those who can act on them.
    missing = work.missing_pools if viewer.may(Action.CREATE, Resource.POOL) else []
    return render(request, viewer, "installation/pools.html", missing=missing, **found)


@router.get("/new")
def new_pool_form(request: Request, viewer: Creator, name: str = "") -> Response:
    return sheet(request, viewer, "pool.html", pool=Pool(name, 1), is_new=True)


@router.post("/new")
def create_pool(
    request: Request, viewer: Creator, slots: Slots, name: Text = "", description: Text = "", deferred: Flag = False
) -> Response:
    pool = Pool(name.strip(), slots, description, deferred)
    viewer.note(pool=pool.name, slots=slots)

    def create() -> str:
        if pool.name in {each.name for each in pools.list_pools(viewer.installation)}:
            raise TradewindError(f"There is a pool {pool.name} already. Edit that one, or give another name.")
        pools.set_pools(viewer.installation, [pool])
        return f"Added {pool.name}."

    return submit(request, viewer, create, "/pools", "pool.html", pool=pool, is_new=True)


@router.get("/edit")
def pool_form(request: Request, viewer: Editor, name: str) -> Response:
    return sheet(request, viewer, "pool.html", pool=pools.find_pool(viewer.installation, name), is_new=False)


@router.post("/edit")
def edit_pool(
    request: Request, viewer: Editor, name: str, slots: Slots, description: Text = "", deferred: Flag = False
) -> Response:
    pool = Pool(pools.find_pool(viewer.installation, name).name, slots, description, deferred)
    viewer.note(pool=name, slots=slots)

    def edit() -> str:
        pools.set_pools(viewer.installation, [pool])
        return f"Saved {name}."

    return submit(request, viewer, edit, "/pools", "pool.html", pool=pool, is_new=False)


@router.post("/delete")
def delete_pool(request: Request, viewer: Deleter, name: str) -> Response:
    viewer.note(pool=name)
    pools.delete_pool(viewer.installation, name)
    return done(request, viewer, f"Deleted {name}.", url_of(request, "/pools"))
