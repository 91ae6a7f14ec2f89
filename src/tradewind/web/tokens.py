"""`POST /auth/token`, by which a client of the API trades a password for a bearer token."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Request
from starlette.exceptions import HTTPException

from tradewind.web.access import address_of, public, site_of

router = APIRouter(tags=["Login"])


class Credentials(msgspec.Struct):
    username: str
    password: str


async def _credentials(request: Request) -> Credentials:
    try:
        if request.headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded"):
            return msgspec.convert(dict(await request.form()), Credentials)
        return msgspec.json.decode(await request.body(), type=Credentials)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise HTTPException(400, 'Send {"username": ..., "password": ...} as application/json.') from None


@router.post("/auth/token", status_code=201, dependencies=[public()])
def create_token(request: Request, credentials: Annotated[Credentials, Depends(_credentials)]) -> dict[str, str]:
    """Send `username` and `password`, as JSON or a form. Use the answer as `Authorization: Bearer TOKEN`."""
    site, address = site_of(request), address_of(request)
    if not (credentials.username and credentials.password):
        raise HTTPException(400, "Give both a username and a password.")
    user = site.logins.check_password(credentials.username, credentials.password, address)
    return {"access_token": site.logins.begin_session(user, site.settings.token_lifetime, "create token", address)}
