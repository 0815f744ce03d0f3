"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from slabtrace_app.web.auth.accounts import SESSION_S, Account
from slabtrace_app.web.rendering import page
from slabtrace_app.web.routing import changes_no_stock
from slabtrace_app.web.state import AppState, State

router = APIRouter()

Field = Annotated[str, Form()]

LINK_IS_SPENT = "This link has been used, or has expired. Ask for a new one."

# A browser takes "//host" and "/\host" for another site, and drops tabs before it looks.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/signin")
def sign_in_page(request: Request, app_state: State, key: str = "", next: str = "/") -> Response:
    if not key:
        return page(request, "signin.html", next=next, problem=None)
    if user := app_state.accounts.redeem_link(key):
        return signed_in(app_state, user, next)
    if app_state.caller(request):
        return RedirectResponse(_own_path(next), 303)
    return page(request, "signin.html", 401, next=next, problem=LINK_IS_SPENT)


@router.post("/signin")
def sign_in(
    request: Request, app_state: State, name: Field = "", password: Field = "", next: Field = "/"
) -> Response:
    address = request.client.host if request.client else ""
    if user := app_state.accounts.by_password(name, password, address):
        return signed_in(app_state, user, next)
    return page(request, "signin.html", 401, next=next, problem="Wrong name or password.")


@router.post("/signout")
@changes_no_stock
def sign_out(request: Request, app_state: State) -> Response:
    app_state.accounts.end_session(request.cookies.get(app_state.cookie, ""))
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(app_state.cookie)
    return response


def _own_path(target: str) -> str:
    return target if _OWN_PATH.fullmatch(target) else "/"


def signed_in(app_state: AppState, user: Account, target: str) -> Response:
    response = RedirectResponse(_own_path(target), 303)
    key, secure = app_state.accounts.new_session(user), app_state.url.scheme == "https"
    response.set_cookie(
        app_state.cookie, key, SESSION_S, httponly=True, secure=secure, samesite="lax"
    )
    return response
