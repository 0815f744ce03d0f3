"""For health checks and Prometheus."""

from fastapi import APIRouter, Response

from slabtrace_app.web.api.schema import answer
from slabtrace_app.web.site import Here
from slabtrace_stream import metrics

router = APIRouter()


@router.get("/healthz")
def _alive(site: Here) -> Response:
    site.client.redis.ping()
    return answer({"alive": True})


@router.get("/metrics")
def _metrics(site: Here) -> Response:
    return Response(metrics.plant_metrics(site.client.health()), media_type=metrics.CONTENT_TYPE)
