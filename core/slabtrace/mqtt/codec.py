"""Messages to and from MQTT payloads. Both runners and every station go through here."""

import json
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import msgspec

from slabtrace import limits
from slabtrace.errors import BadMessage
from slabtrace.messages import KINDS, Frame, Message, Status

# The user properties that our agent adds.
CLOCK_OFFSET = "slabtrace-clock-offset"  # on any message, in seconds
ESCAPED_FIELDS = "slabtrace-fields"  # on a frame, as a JSON object
AGENT_VERSION = "slabtrace-agent"  # on a status

# MQTT lets a receiver close the connection on control characters and non-characters. Some also
# do so on a byte order mark.
_PLANE_ENDS = "".join(chr(plane << 16 | low) for plane in range(17) for low in (0xFFFE, 0xFFFF))
_UNSAFE_IN_MQTT = re.compile(f"[\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufeff{_PLANE_ENDS}]")
_DECODERS = {kind: msgspec.json.Decoder(type_) for kind, type_ in KINDS.items()}


def encode(message: Message | Status) -> bytes:
    return msgspec.json.encode(message)


def frame_properties(frame: Frame | Mapping[str, Any]) -> list[tuple[str, str]]:
    """A frame's fields as MQTT 5 user properties, in a form that every broker passes."""
    fields = {k: v for k, v in msgspec.to_builtins(frame).items() if k != "kind"}
    texts = {k: v if isinstance(v, str) else json.dumps(v) for k, v in fields.items()}
    escaped = {k: text for k, text in texts.items() if _UNSAFE_IN_MQTT.search(text)}
    plain = [(k, text) for k, text in texts.items() if k not in escaped]
    return [*plain, (ESCAPED_FIELDS, json.dumps(escaped))] if escaped else plain


def clock_offset(properties: Mapping[str, str]) -> timedelta | None:
    """What the sender says must be added to its message's time to give the server's."""
    try:
        return timedelta(seconds=float(properties[CLOCK_OFFSET]))
    except (KeyError, ValueError, OverflowError):
        return None


def decode(kind: str, payload: bytes, properties: Mapping[str, str] | None = None) -> Message:
    """The checked message, or BadMessage with the cause. A frame's pixels are not looked at."""
    if kind == Frame.kind:
        return _decode_frame(payload, properties or {})
    _check_size(payload, limits.MAX_JSON_BYTES, None)
    if kind not in _DECODERS:
        reason = f"unknown kind {kind!r:.60}; the kinds are {', '.join(KINDS)} and status"
        raise BadMessage(reason, _salvage(payload)[0])
    try:
        return _DECODERS[kind].decode(payload)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        id_, constants = _salvage(payload)
        raise BadMessage(_reason(error, constants), id_) from None


def decode_status(payload: bytes) -> Status:
    _check_size(payload, limits.MAX_JSON_BYTES, None)
    try:
        return msgspec.json.decode(payload, type=Status)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise BadMessage(_reason(error, [])) from None


def _decode_frame(payload: bytes, properties: Mapping[str, str]) -> Frame:
    id_ = _usable_id(properties.get("id"))
    try:
        if escaped := properties.get(ESCAPED_FIELDS):
            properties = {**properties, **msgspec.json.decode(escaped, type=dict[str, str])}
            id_ = _usable_id(properties.get("id"))
        _check_size(payload, limits.MAX_IMAGE_BYTES, id_)
        return msgspec.convert(properties, Frame, strict=False)
    except (msgspec.DecodeError, msgspec.ValidationError) as error:
        raise BadMessage(f"in the frame's MQTT 5 user properties: {error}", id_) from None


def _check_size(payload: bytes, limit: int, id_: str | None) -> None:
    if len(payload) > limit:
        reason = f"the payload is too large: {len(payload):,} bytes, and the limit is {limit:,}"
        raise BadMessage(reason, id_)


def _reason(error: Exception, constants: list[str]) -> str:
    if constants:
        return f"the payload holds {constants[0]}; every value must be a finite number"
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, UnicodeError):
        return "the JSON is not UTF-8 text"
    if isinstance(error, msgspec.ValidationError):
        return str(error)
    return f"broken JSON: {error}"


def _salvage(payload: bytes) -> tuple[str | None, list[str]]:
    """A refused payload's ID, and any NaN or Infinity, which strict JSON only calls broken."""
    constants: list[str] = []
    try:
        loose = json.loads(payload, parse_constant=constants.append)
    except (ValueError, RecursionError):
        return None, constants
    return _usable_id(loose.get("id") if isinstance(loose, dict) else None), constants


def _usable_id(value: Any) -> str | None:
    if not isinstance(value, str):
        return None
    return value[: limits.MAX_TEXT_LENGTH].encode(errors="replace").decode()
