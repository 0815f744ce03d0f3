"""Encodes and decodes the MQTT 5 packets that carry messages: PUBLISH and PUBACK.

paho drops its connection on properties that brokers pass on, such as text that holds U+FEFF.
The broker then delivers the same packet again, for ever. This decoder accepts any properties.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

PUBLISH, PUBACK = 0x30, 0x40

_EXPIRY, _SUBSCRIPTION_ID, _USER_PROPERTY = 2, 11, 38
_FIXED_SIZES = {1: 1, _EXPIRY: 4, 35: 2}  # with the payload format and the topic alias
_NO_PROPERTIES: Mapping[str, str] = {}


class Publication(NamedTuple):
    """A received message. `properties` are its user properties; `packet_id` is 0 at QoS 0."""

    topic: str
    payload: bytes
    properties: Mapping[str, str]
    packet_id: int
    retain: bool


def decode_publish(header: int, body: bytes | bytearray) -> Publication:
    """`header` is the packet's first byte, and `body` all that follows its length."""
    topic, at = _text(body, 0)
    packet_id = 0
    if header & 0x06:
        packet_id, at = body[at] << 8 | body[at + 1], at + 2
    size, at = _varint(body, at)
    properties = _user_properties(body[at : at + size]) if size else _NO_PROPERTIES
    payload = bytes(memoryview(body)[at + size :])
    return Publication(topic, payload, properties, packet_id, bool(header & 0x01))


def encode_publish(
    topic: str,
    payload: bytes,
    packet_id: int,
    properties: Iterable[tuple[str, str]] = (),
    *,
    retain: bool = False,
    expiry_s: int | None = None,
) -> bytes:
    """At QoS 1, or at QoS 0 where `packet_id` is 0. A text over 65,535 bytes is OverflowError."""
    extra = b"" if expiry_s is None else bytes([_EXPIRY]) + expiry_s.to_bytes(4)
    for name, value in properties:
        extra += bytes([_USER_PROPERTY]) + _encode_text(name) + _encode_text(value)
    head = _encode_text(topic) + (packet_id.to_bytes(2) if packet_id else b"")
    head += _encode_varint(len(extra)) + extra
    first = bytes([PUBLISH | bool(packet_id) << 1 | retain])
    return b"".join((first, _encode_varint(len(head) + len(payload)), head, payload))


def encode_pubacks(packet_ids: Iterable[int]) -> bytes:
    return b"".join([bytes([PUBACK, 2, id_ >> 8, id_ & 0xFF]) for id_ in packet_ids if id_])


def _user_properties(block: bytes | bytearray) -> dict[str, str]:
    found, at = {}, 0
    while at < len(block):
        identifier, at = block[at], at + 1
        if identifier == _USER_PROPERTY:
            name, at = _text(block, at)
            found[name], at = _text(block, at)
        elif identifier == _SUBSCRIPTION_ID:
            _, at = _varint(block, at)
        elif identifier in _FIXED_SIZES:
            at += _FIXED_SIZES[identifier]
        else:  # the other properties of a PUBLISH all start with their length
            _, at = _text(block, at)
    return found


def _text(data: bytes | bytearray, at: int) -> tuple[str, int]:
    end = at + 2 + int.from_bytes(data[at : at + 2])
    return data[at + 2 : end].decode(errors="replace"), end


def _varint(data: bytes | bytearray, at: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[at : at + 4]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, at + count + 1
    return value, len(data)


def _encode_text(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(2) + data


def _encode_varint(value: int) -> bytes:
    digits = bytearray()
    while value > 0x7F:
        digits.append(value & 0x7F | 0x80)
        value >>= 7
    digits.append(value)
    return bytes(digits)
