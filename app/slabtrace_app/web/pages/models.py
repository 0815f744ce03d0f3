"""The models page."""

from fastapi import APIRouter, Request, Response

from slabtrace_app.web.rendering import page
from slabtrace_app.web.state import State
from slabtrace_app.web.views import agreement
from slabtrace_stream.learning import lease

router = APIRouter()


@router.get("/models")
def models(request: Request, app_state: State, version: str | None = None) -> Response:
    kept = app_state.client.models()
    chosen = [model for model in kept if (model.version == version if version else model.live)]
    shown = next(iter(chosen or kept), None)
    last = app_state.client.last_retraining()
    stock = agreement.in_stock(app_state.client, shown.version) if shown and shown.live else None
    news = {"last": last, "training": lease.is_training(app_state.client.redis)}
    return page(request, "models.html", models=kept, shown=shown, in_stock=stock, **news)
