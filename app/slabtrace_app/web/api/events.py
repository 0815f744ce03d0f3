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
from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse

from slabtrace.client import event_of
from slabtrace.errors import BadInput, EventsExpired
from slabtrace.records import AnyEvent
from slabtrace.storage import keys, streams
from slabtrace.storage.connection import LINK_ERRORS
from slabtrace_app.web.api.schema import content
from slabtrace_app.web.state import AppState, State

router = APIRouter(tags=["Events"])

HEARTBEAT_S = 10.0
_BATCH = 200


@router.get(
    "/events",
    response_class=StreamingResponse,
    responses={200: content(AnyEvent, "text/event-stream")},
)
def events(
    request: Request,
    app_state: State,
    after: Annotated[str | None, Query(description="An event ID; 0 is the oldest kept")] = None,
    last_event_id: Annotated[str | None, Header(description="Outranks `after`")] = None,
) -> StreamingResponse:
    """Every change from now on, or from an event ID. 410 if retention has taken any since."""
    position = last_event_id or after or app_state.client.last_event_id()
    _check(app_state, position)
    return StreamingResponse(
        _follow(request, app_state, position),
        media_type="text/event-stream",
        headers={"x-accel-buffering": "no"},
    )


def _check(app_state: AppState, position: str) -> None:
    """From an ID in the future, a subscriber would hear nothing and never know."""
    redis = app_state.client.redis
    now = ((redis.time()[0] + 1) * 1000, 0)
    if streams.position(position) > max(now, streams.position(app_state.client.last_event_id())):
        raise BadInput(f"no event has had the ID {position} yet: it lies in the future")
    streams.read(redis, keys.EVENTS, position, count=1)


async def _follow(request: Request, app_state: AppState, position: str) -> AsyncIterator[bytes]:
    # With its position from the start, a subscriber that drops before any event misses none.
    yield f"retry: 1000\nid: {position}\n\n".encode()
    checked = time.monotonic()
    with suppress(EventsExpired, *LINK_ERRORS):  # it reconnects, and is then told the cause
        while not app_state.notifier.closed:
            signal = app_state.notifier.signal
            if time.monotonic() - checked >= HEARTBEAT_S:
                if await to_thread.run_sync(app_state.caller, request) is None:
                    return
                checked = time.monotonic()
                yield b": alive\n\n"
            position, text = await to_thread.run_sync(_next_batch, app_state, position)
            if text:
                yield text
            else:
                with suppress(TimeoutError):
                    await asyncio.wait_for(signal.wait(), HEARTBEAT_S)


def _next_batch(app_state: AppState, position: str) -> tuple[str, bytes]:
    batch = streams.read(app_state.client.redis, keys.EVENTS, position, count=_BATCH)
    text = b"".join(
        b"id: %s\ndata: %s\n\n" % (entry[0].encode(), msgspec.json.encode(event_of(entry)))
        for entry in batch
    )
    return batch[-1][0] if batch else position, text
