"""The events stream as server-sent events.

Each subscriber reads Redis from its own position, and only as fast as it takes events in. So
nothing is queued for it here, and a stalled one costs one batch of memory.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

import msgspec
from anyio import to_thread
from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from slabtrace.client import event_of
from slabtrace.errors import BadInput, EventsExpired
from slabtrace.records import AnyEvent
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import LINK_ERRORS
from slabtrace_app.web.api.schema import content
from slabtrace_app.web.state import AppState, State

router = APIRouter(tags=["Events"])

REAUTHENTICATE_S = 10.0
_RECONNECT_MS = 1000
_BATCH = 200


def _start_position(
    app_state: State,
    after: Annotated[str | None, Query(description="An event ID; 0 is the oldest kept")] = None,
    last_event_id: Annotated[str | None, Header(description="Outranks `after`")] = None,
) -> str:
    """Checked before the stream starts, while the status can still say what is wrong."""
    redis, newest = app_state.client.redis, app_state.client.last_event_id()
    position = last_event_id or after or newest
    now = ((redis.time()[0] + 1) * 1000, 0)
    if streams.position(position) > max(now, streams.position(newest)):
        raise BadInput(f"no event has had the ID {position} yet: it lies in the future")
    streams.read(redis, keys.EVENTS, position, count=1)
    return position


@router.get(
    "/events",
    response_class=EventSourceResponse,
    responses={200: content(AnyEvent, "text/event-stream")},
)
async def events(
    request: Request, app_state: State, position: Annotated[str, Depends(_start_position)]
) -> AsyncIterator[ServerSentEvent]:
    """Every change from now on, or from an event ID. 410 if retention has taken any since."""
    # With its position from the start, a subscriber that drops before any event misses none.
    yield ServerSentEvent(id=position, retry=_RECONNECT_MS)
    checked = time.monotonic()
    with suppress(EventsExpired, *LINK_ERRORS):  # it reconnects, and is then told the cause
        while not app_state.notifier.closed:
            signal = app_state.notifier.signal
            if time.monotonic() - checked >= REAUTHENTICATE_S:
                if await to_thread.run_sync(app_state.caller, request) is None:
                    return
                checked = time.monotonic()
            batch = await to_thread.run_sync(_next_batch, app_state, position)
            for position, data in batch:
                yield ServerSentEvent(id=position, raw_data=data)
            if not batch:
                with suppress(TimeoutError):
                    await asyncio.wait_for(signal.wait(), REAUTHENTICATE_S)


def _next_batch(app_state: AppState, position: str) -> list[tuple[str, str]]:
    batch = streams.read(app_state.client.redis, keys.EVENTS, position, count=_BATCH)
    return [(entry[0], msgspec.json.encode(event_of(entry)).decode()) for entry in batch]
