"""Messages over HTTP."""

from collections.abc import Sequence

from fastapi import Response
from msgspec import Struct

from slabtrace.messages import Message
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.api.schema import answer
from slabtrace_app.web.state import AppState


class Sent(Struct):
    """Unless `stored`, the messages wait on disk until the plant answers, and the status is 202."""

    station: str
    messages: list[str]
    stored: bool


def publish(app_state: AppState, messages: Sequence[Message]) -> Response:
    """Sends a route's messages durably, and gives its answer."""
    stored = app_state.publisher.send(messages)
    return answer(Sent(OFFICE, [m.id for m in messages], stored), 200 if stored else 202)
