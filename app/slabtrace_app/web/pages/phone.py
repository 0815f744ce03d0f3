"""Adds a phone: one QR code leads it to the plant's certificate, and signs it in."""

import ssl
from hashlib import sha256
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from msgspec import Struct

from slabtrace.errors import NotFound
from slabtrace_app.servers.setup.certificates import AUTHORITY_FILE
from slabtrace_app.web.api.schema import answer, body
from slabtrace_app.web.auth.middleware import has_token
from slabtrace_app.web.auth.roles import Role
from slabtrace_app.web.pages.sessions import LINK_IS_SPENT, signed_in
from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import AppState, Operator, State
from slabtrace_app.web.views import qr_codes

router = APIRouter()

CODE_VALID_S = 30 * 60


class PhoneUser(Struct):
    name: str


@router.get("/phone")
def add_phone(request: Request, app_state: State, _who: Operator) -> Response:
    return page(
        request,
        "phone.html",
        users=app_state.accounts.users(),
        fingerprint=_fingerprint(app_state),
        address=app_state.url,
        valid_s=CODE_VALID_S,
    )


@router.post("/phone/code")
def new_code(
    request: Request, app_state: State, user: Annotated[PhoneUser, body(PhoneUser)]
) -> Response:
    """The key is in the fragment, so the phone sends it only once it has checked the plant."""
    if has_token(request):
        raise HTTPException(403, "a token cannot make a sign-in code")
    key = app_state.accounts.new_link(user.name, CODE_VALID_S)
    link = f"{app_state.url.geturl()}/phone/start#{key}"
    return answer({"link": link, "svg": str(qr_codes.qr_svg(link))})


@router.get("/phone/start")
def steps(request: Request, app_state: State) -> Response:
    return page(request, "phone_start.html", has_tls=app_state.url.scheme == "https")


@router.post("/phone/start")
def sign_in(request: Request, app_state: State, key: Annotated[str, Form()] = "") -> Response:
    if user := app_state.accounts.redeem_link(key):
        return signed_in(app_state, user, "/station" if user.role == Role.operator else "/")
    return page(request, "signin.html", 401, next="/station", problem=LINK_IS_SPENT)


@router.get("/phone/plant.crt")
def certificate(app_state: State) -> Response:
    if (authority := _authority(app_state)) is None:
        raise NotFound("this plant has no certificate, since it does not use TLS")
    return Response(authority, media_type="application/x-x509-ca-cert")


def _authority(app_state: AppState) -> bytes | None:
    path = app_state.plant.folder / AUTHORITY_FILE
    is_used = app_state.url.scheme == "https" and path.exists()
    return ssl.PEM_cert_to_DER_cert(path.read_text()) if is_used else None


def _fingerprint(app_state: AppState) -> str | None:
    authority = _authority(app_state)
    return sha256(authority).digest().hex(" ").upper() if authority else None
