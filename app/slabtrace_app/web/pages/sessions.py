"""Signing in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from slabtrace_app.web.accounts import SESSION_S, Account
from slabtrace_app.web.rendering import page
from slabtrace_app.web.site import Here, Site

router = APIRouter()

Field = Annotated[str, Form()]

# A browser takes "//host" and "/\host" for another site, and drops tabs before it looks.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


@router.get("/signin")
def sign_in_page(request: Request, site: Here, key: str = "", next: str = "/") -> Response:
    if not key:
        return page(request, "signin.html", next=next, problem=None)
    if user := site.accounts.by_link(key):
        return _signed_in(site, user, next)
    return page(request, "signin.html", 401, next=next, problem="This link has expired.")


@router.post("/signin")
def sign_in(
    request: Request, site: Here, name: Field = "", password: Field = "", next: Field = "/"
) -> Response:
    address = request.client.host if request.client else ""
    if user := site.accounts.by_password(name, password, address):
        return _signed_in(site, user, next)
    return page(request, "signin.html", 401, next=next, problem="Wrong name or password.")


@router.post("/signout")
def sign_out(request: Request, site: Here) -> Response:
    site.accounts.end_session(request.cookies.get(site.cookie, ""))
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(site.cookie)
    return response


def _signed_in(site: Site, user: Account, target: str) -> Response:
    response = RedirectResponse(target if _OWN_PATH.fullmatch(target) else "/", 303)
    key, secure = site.accounts.new_session(user), site.url.scheme == "https"
    response.set_cookie(site.cookie, key, SESSION_S, httponly=True, secure=secure, samesite="lax")
    return response
