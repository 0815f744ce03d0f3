"""The plant's models."""

import logging
from typing import Annotated

from fastapi import APIRouter, Response
from msgspec import Struct

from slabtrace.learning import ModelInfo
from slabtrace_app.web.api.schema import answer, body, gives
from slabtrace_app.web.state import Operator, State

router = APIRouter(tags=["Models"])
_log = logging.getLogger(__name__)


class Choice(Struct, forbid_unknown_fields=True):
    version: str


class Released(Struct):
    released: bool


class Requested(Struct):
    requested: bool = True


@router.get("/models", **gives(list[ModelInfo]))
def models(app_state: State) -> Response:
    """Every model that the plant keeps, with its scores, newest first."""
    return answer(app_state.client.models())


@router.post("/models/live", **gives(Choice, takes=Choice))
def use_model(app_state: State, who: Operator, choice: Annotated[Choice, body(Choice)]) -> Response:
    """Makes a kept model live, and has all stock judged again. Operators only.

    Going back to an earlier model holds until it is released.
    """
    from slabtrace_stream.pipeline import model_registry

    model_registry.use(app_state.client.redis, app_state.store, choice.version, who.name)
    _log.info("%s made model %s live", who.name, choice.version)
    return answer(choice)


@router.post("/models/release", **gives(Released))
def release(app_state: State, who: Operator) -> Response:
    """Ends a rollback, so that retraining may replace the live model again. Operators only."""
    from slabtrace_stream.pipeline import model_registry

    if released := model_registry.release(app_state.client.redis):
        _log.info("%s released the rollback", who.name)
    return answer(Released(released))


@router.post("/models/retraining", **gives(Requested))
def retrain(app_state: State, _who: Operator) -> Response:
    """Asks the learning job to retrain now. Operators only."""
    from slabtrace_stream.learning import schedule

    schedule.request(app_state.client.redis)
    return answer(Requested())
