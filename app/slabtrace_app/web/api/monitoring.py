"""The routes for health checks and Prometheus."""

from fastapi import APIRouter, Response

from slabtrace_app.web.api.schema import answer
from slabtrace_app.web.state import State
from slabtrace_stream.operations import metrics

router = APIRouter()


@router.get("/healthz")
def _alive(app_state: State) -> Response:
    app_state.client.redis.ping()
    return answer({"alive": True})


@router.get("/metrics")
def _metrics(app_state: State) -> Response:
    return Response(
        metrics.plant_metrics(app_state.client.health()), media_type=metrics.CONTENT_TYPE
    )
