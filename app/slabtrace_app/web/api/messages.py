"""Every kind of message over HTTP."""

from collections.abc import Sequence
from typing import Annotated, Any, Union

import msgspec
from fastapi import APIRouter, Request, Response
from msgspec import Meta, Struct

from slabtrace import limits
from slabtrace.errors import BadInput
from slabtrace.messages import KINDS, Frame
from slabtrace.mqtt import codec
from slabtrace_app.servers.setup.state import OFFICE
from slabtrace_app.web.api.schema import answer, body, gives
from slabtrace_app.web.auth.middleware import has_token
from slabtrace_app.web.routing import body_limit
from slabtrace_app.web.services.publisher import Outgoing, message_of
from slabtrace_app.web.state import AppState, Operator, State

router = APIRouter(tags=["Messages"])

MOST_MESSAGES = 10_000
# The largest frame, in base64, with room for its fields.
MOST_BODY_BYTES = limits.MAX_IMAGE_BYTES * 3 // 2
_REASONS_NAMED = 5

Batch = Annotated[list[msgspec.Raw], Meta(max_length=MOST_MESSAGES)]


class EncodedFrame(Frame, kw_only=True, tag="frame"):
    """A frame with its image, in base64."""

    kind = "frame"

    image: bytes


class Sent(Struct):
    """Unless `stored`, the messages wait on disk until the plant answers, and the status is 202."""

    station: str
    messages: list[str]
    stored: bool


class RefusedMessage(Struct):
    """`index` is its place in the list, from 0."""

    index: int
    id: str | None
    reason: str


class BatchResult(Sent, omit_defaults=True):
    """`messages` are the IDs that were accepted. With any `rejected`, the status is 400."""

    rejected: list[RefusedMessage]
    error: str | None = None


class _Envelope(Struct):
    kind: str


_DOCUMENTED: Any = Union[tuple((KINDS | {"frame": EncodedFrame}).values())]  # noqa: UP007


@router.post("/messages", **gives(BatchResult, takes=list[_DOCUMENTED], later=True))
@body_limit(MOST_BODY_BYTES)
def post_messages(
    request: Request, app_state: State, who: Operator, batch: Annotated[Batch, body(Batch)]
) -> Response:
    """Stores a list of messages. A repeat has no second effect. Operators only."""
    accepted: dict[int, Outgoing] = {}
    rejected = []
    for index, raw in enumerate(batch):
        try:
            accepted[index] = _decoded(raw, who.name, may_name_author=has_token(request))
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            rejected.append(RefusedMessage(index, getattr(error, "id", None), str(error)))
    ids = {index: message_of(item).id for index, item in accepted.items()}
    stored, refused = app_state.publisher.deliver(list(accepted.values())) if ids else (True, {})
    rejected += [RefusedMessage(at, id_, refused[id_]) for at, id_ in ids.items() if id_ in refused]
    rejected.sort(key=lambda each: each.index)
    result = BatchResult(OFFICE, [i for i in ids.values() if i not in refused], stored, rejected)
    if rejected:
        result.error = _summary(rejected, len(batch))
    return answer(result, 400 if rejected else 200 if stored else 202)


def publish(app_state: AppState, items: Sequence[Outgoing]) -> Response:
    """Sends a route's messages durably, and gives its answer."""
    stored = app_state.publisher.send(items)
    ids = [message_of(item).id for item in items]
    return answer(Sent(OFFICE, ids, stored), 200 if stored else 202)


def _decoded(raw: msgspec.Raw, caller: str, *, may_name_author: bool) -> Outgoing:
    """A program may act for a person whom it names in `by`. A person acts in their own name."""
    kind = msgspec.json.decode(raw, type=_Envelope).kind
    if kind == "status":
        raise BadInput("a `status` is a station's heartbeat, and is taken only over MQTT")
    if kind == Frame.kind:
        fields = msgspec.structs.asdict(msgspec.json.decode(raw, type=EncodedFrame))
        if len(image := fields.pop("image")) > limits.MAX_IMAGE_BYTES:
            raise BadInput(f"the image is too large: the limit is {limits.MAX_IMAGE_BYTES:,} bytes")
        return Frame(**fields), image
    payload = bytes(raw)
    has_author = kind in KINDS and "by" in KINDS[kind].__struct_fields__
    if has_author and len(payload) <= limits.MAX_JSON_BYTES:
        fields = msgspec.json.decode(payload)
        fields["by"] = (may_name_author and fields.get("by")) or caller
        payload = msgspec.json.encode(fields)
    return codec.decode(kind, payload)


def _summary(rejected: list[RefusedMessage], total: int) -> str:
    if total == 1:
        return rejected[0].reason
    named = (f"message {each.index}: {each.reason}" for each in rejected[:_REASONS_NAMED])
    return f"{len(rejected):,} of {total:,} messages were refused; " + "; ".join(named)
