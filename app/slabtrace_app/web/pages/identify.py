"""The page that identifies a piece from photos or spectra files."""

import secrets
from base64 import b64encode
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from slabtrace.errors import BadInput
from slabtrace_app.web.rendering import page, url
from slabtrace_app.web.routing import PHOTO_UPLOAD_BYTES, body_limit, changes_no_stock
from slabtrace_app.web.services.uploads import Asked, Upload
from slabtrace_app.web.state import State
from slabtrace_app.web.views import lineage, photos, samples

router = APIRouter()

_PREVIEW_SIDE = 900
_ANSWERS_KEPT = 32
_EXPIRED = "That answer is no longer kept. Choose the file again."


@router.get("/identify")
def identify_page(
    request: Request,
    app_state: State,
    answer: str = "",
    finish: str = "",
    wet: bool = False,
    scale: str = "",
) -> Response:
    values: dict[str, Any] = {"found": None, "problem": _EXPIRED if answer else None}
    values |= app_state.identifications.get(answer, {})
    if found := values["found"]:
        values["layout"] = found.place and lineage.layout(app_state.store, {"": found.place})
        values["references"] = samples.references(app_state.client, found.verdict.shortlist)
    return page(request, "identify.html", finish=finish, wet=wet, scale=scale, **values)


@router.post("/identify")
@changes_no_stock
@body_limit(PHOTO_UPLOAD_BYTES)
def identify(app_state: State, question: Asked) -> Response:
    """The answer is kept in memory and shown by a GET, so that Back and Reload work."""
    values: dict[str, Any]
    try:
        found = app_state.identifier.identify(*question)
        values = {"found": found, "problem": None, "previews": _previews(question.uploads)}
    except BadInput as error:
        advice = "choose the scale of the values below"
        values = {"problem": str(error).replace("give --scale percent or --scale fraction", advice)}
    key, kept = secrets.token_hex(12), app_state.identifications
    kept[key] = values
    for old in list(kept)[:-_ANSWERS_KEPT]:
        kept.pop(old, None)
    surface = {
        "finish": question.finish,
        "wet": question.wet or None,
        "scale": question.scale,
    }
    return RedirectResponse(url("/identify", answer=key, **surface), 303)


def _previews(uploads: list[Upload]) -> dict[int, str]:
    """Each photo as a data URL, by its place among the uploads, since an upload is not stored."""
    found = {}
    for index, upload in enumerate(uploads):
        with suppress(BadInput):
            jpeg = photos.as_jpeg(upload.data, _PREVIEW_SIDE)
            found[index] = f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    return found
