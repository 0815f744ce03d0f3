"""Messages to and from MQTT payloads. Both runners and every station go through here."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from slabtrace import limits
from slabtrace.errors import BadMessage
from slabtrace.messages import KINDS, Frame, Message, Status

_DECODERS = {kind: msgspec.json.Decoder(type_) for kind, type_ in KINDS.items()}


def encode(message: Message | Status) -> bytes:
    return msgspec.json.encode(message)


def frame_properties(frame: Frame) -> list[tuple[str, str]]:
    """A frame's fields as MQTT 5 user properties."""
    fields = msgspec.to_builtins(frame)
    del fields["kind"]
    return [(k, v if isinstance(v, str) else json.dumps(v)) for k, v in fields.items()]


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
    _check_size(payload, limits.MAX_IMAGE_BYTES, id_)
    try:
        return msgspec.convert(properties, Frame, strict=False)
    except msgspec.ValidationError as error:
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
