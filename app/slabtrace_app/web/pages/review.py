"""The review queue, "What is this piece?" and the models."""

from base64 import b64encode
from contextlib import suppress

from fastapi import APIRouter, Request, Response

from slabtrace import floor
from slabtrace.errors import BadInput
from slabtrace_app.web.api.schema import Start
from slabtrace_app.web.rendering import page
from slabtrace_app.web.routing import PHOTO_UPLOAD_BYTES, body_limit, changes_no_stock
from slabtrace_app.web.services.uploads import Asked, Upload
from slabtrace_app.web.state import State
from slabtrace_app.web.views import history, lineage, lookup, photos, samples

router = APIRouter()

_CASES = 24
_PREVIEW_SIDE = 900


@router.get("/review")
def review(request: Request, app_state: State, start: Start = 0) -> Response:
    """Mismatches and unknowns come first, then the labels that only a retraining doubted."""
    client = app_state.client
    queue, doubts = floor.review(client, start, _CASES), app_state.backlog.doubts()
    shown = doubts[max(start - queue.total, 0) :][: _CASES - len(queue.slabs)]
    slabs = queue.slabs + client.records_of([doubt.slab for doubt in shown])
    dossiers = client.dossiers_of([slab.id for slab in slabs])
    pictured, queued = lineage.pictured(client, slabs), len(queue.slabs)
    rivals = [name for slab in slabs for name in (slab.variety, slab.measured)]
    rivals += [doubt.resembles for doubt in shown]
    return page(
        request,
        "review.html",
        families=[
            *lineage.families(pictured[:queued]),
            *(lineage.Family(s, []) for s in pictured[queued:]),
        ],
        doubts={doubt.slab: doubt for doubt in shown},
        suspects={dossier.id: history.suspects(dossier.facts) for dossier in dossiers},
        references=samples.references(client, rivals),
        varieties=lookup.known_varieties(client).varieties,
        total=queue.total + len(doubts),
        start=start,
        count=_CASES,
    )


@router.get("/identify")
def identify_page(request: Request) -> Response:
    return page(request, "identify.html", found=None, problem=None)


@router.post("/identify")
@changes_no_stock
@body_limit(PHOTO_UPLOAD_BYTES)
def identify(request: Request, app_state: State, question: Asked) -> Response:
    try:
        found = app_state.identifier.identify(*question)
    except BadInput as error:
        return page(request, "identify.html", 400, found=None, problem=str(error))
    layout = found.place and lineage.layout(app_state.store, {"": found.place})
    preview = _preview(question.uploads)
    return page(request, "identify.html", found=found, problem=None, layout=layout, preview=preview)


def _preview(uploads: list[Upload]) -> str | None:
    """The first photo, inside the page, since an upload is not kept."""
    for upload in uploads:
        with suppress(BadInput):
            jpeg = photos.as_jpeg(upload.data, _PREVIEW_SIDE)
            return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    return None
