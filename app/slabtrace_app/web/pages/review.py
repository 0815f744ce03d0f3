"""The review queue, "What is this piece?" and the models."""

from base64 import b64encode
from contextlib import suppress

import msgspec
from fastapi import APIRouter, Request, Response

from slabtrace import floor, keys
from slabtrace.errors import BadInput
from slabtrace.learning import ModelInfo
from slabtrace.stock import Stock
from slabtrace_app.web import agreement, history, kin, photos, samples
from slabtrace_app.web.api.schema import Start
from slabtrace_app.web.rendering import page
from slabtrace_app.web.site import Here, Site
from slabtrace_app.web.uploads import Asked, Upload
from slabtrace_stream.learning import lease

router = APIRouter()

_CASES = 24
_PREVIEW_SIDE = 900


@router.get("/review")
def review(request: Request, site: Here, start: Start = 0) -> Response:
    """Mismatches and unknowns come first, then the labels that only a retraining doubted."""
    client = site.client
    queue, doubts = floor.review(client, start, _CASES), site.backlog.doubts()
    shown = doubts[max(start - queue.total, 0) :][: _CASES - len(queue.slabs)]
    slabs = queue.slabs + client.records_of([doubt.slab for doubt in shown])
    dossiers = client.dossiers_of([slab.id for slab in slabs])
    pictured, queued = kin.pictured(client, slabs), len(queue.slabs)
    rivals = [name for slab in slabs for name in (slab.variety, slab.measured)]
    rivals += [doubt.resembles for doubt in shown]
    return page(
        request,
        "review.html",
        families=[
            *kin.families(pictured[:queued]),
            *(kin.Family(s, []) for s in pictured[queued:]),
        ],
        doubts={doubt.slab: doubt for doubt in shown},
        suspects={dossier.id: history.suspects(dossier.facts) for dossier in dossiers},
        references=samples.references(client, rivals),
        varieties=known_varieties(site),
        total=queue.total + len(doubts),
        start=start,
        count=_CASES,
    )


@router.get("/identify")
def identify_page(request: Request) -> Response:
    return page(request, "identify.html", found=None, problem=None)


@router.post("/identify")
def identify(request: Request, site: Here, question: Asked) -> Response:
    try:
        found = site.identifier.identify(*question)
    except BadInput as error:
        return page(request, "identify.html", 400, found=None, problem=str(error))
    layout = found.place and kin.layout(site.store, {"": found.place})
    preview = _preview(question.uploads)
    return page(request, "identify.html", found=found, problem=None, layout=layout, preview=preview)


@router.get("/models")
def models(request: Request, site: Here, version: str | None = None) -> Response:
    kept = site.client.models()
    chosen = [model for model in kept if (model.version == version if version else model.live)]
    shown = next(iter(chosen or kept), None)
    last = site.client.last_retraining()
    stock = agreement.in_stock(site.client, shown.version) if shown and shown.live else None
    news = {"last": last, "training": lease.is_training(site.client.redis)}
    return page(request, "models.html", models=kept, shown=shown, in_stock=stock, **news)


def known_varieties(site: Site) -> list[str]:
    """To offer while a person types."""
    names = {*Stock(site.client).names("variety"), *_learnt_varieties(site)} - {""}
    with suppress(BadInput):
        names |= {variety.name for variety in site.plant.settings().varieties}
    return sorted(names)


def _learnt_varieties(site: Site) -> list[str]:
    redis = site.client.redis
    card = redis.hget(keys.MODEL_CARDS, redis.hget(keys.PLANT, "model") or "")
    return msgspec.json.decode(card, type=ModelInfo).varieties if card else []


def _preview(uploads: list[Upload]) -> str | None:
    """The first photo, inside the page, since an upload is not kept."""
    for upload in uploads:
        with suppress(BadInput):
            jpeg = photos.as_jpeg(upload.data, _PREVIEW_SIDE)
            return f"data:image/jpeg;base64,{b64encode(jpeg).decode()}"
    return None
