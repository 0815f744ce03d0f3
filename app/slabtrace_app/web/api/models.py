"""The plant's models."""

import logging
from typing import Annotated

from fastapi import APIRouter, Response
from msgspec import Struct

from slabtrace.learning import ModelInfo
from slabtrace_app.web.api.schema import answer, body, gives
from slabtrace_app.web.site import Here, Operator

router = APIRouter(tags=["Models"])
_log = logging.getLogger(__name__)


class Choice(Struct, forbid_unknown_fields=True):
    version: str


class Requested(Struct):
    requested: bool = True


@router.get("/models", **gives(list[ModelInfo]))
def models(site: Here) -> Response:
    """Every model that the plant keeps, with its scores, newest first."""
    return answer(site.client.models())


@router.post("/models/live", **gives(Choice, takes=Choice))
def use_model(site: Here, who: Operator, choice: Annotated[Choice, body(Choice)]) -> Response:
    """Makes a kept model live, and has all stock judged again. Operators only."""
    from slabtrace_stream import activation

    activation.use(site.client.redis, site.store, choice.version)
    _log.info("%s made model %s live", who.name, choice.version)
    return answer(choice)


@router.post("/models/retraining", **gives(Requested))
def retrain(site: Here, _who: Operator) -> Response:
    """Asks the learning job to retrain now. Operators only."""
    from slabtrace_stream.learning import schedule

    schedule.request(site.client.redis)
    return answer(Requested())
