import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

from slabtrace.mqtt import packets

TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=80)
QUICK = settings(max_examples=150, derandomize=True, deadline=None)


def decode(packet):
    size, width = VariableByteIntegers.decode(packet[1:])
    assert len(packet) == 1 + width + size
    return packets.decode_publish(packet[0], packet[1 + width :])


@QUICK
@given(TEXT, st.binary(), st.dictionaries(TEXT, TEXT), st.integers(0, 65535), st.booleans())
def test_any_message_comes_back_as_it_was_sent(topic, payload, fields, packet_id, retain):
    packet = packets.encode_publish(
        topic, payload, packet_id, fields.items(), retain=retain, expiry_s=3
    )
    assert decode(packet) == (topic, payload, fields, packet_id, retain)


def test_user_properties_are_found_among_all_that_paho_can_write():
    properties = Properties(PacketTypes.PUBLISH)
    properties.PayloadFormatIndicator, properties.MessageExpiryInterval = 1, 38
    properties.ContentType, properties.ResponseTopic = "\ufeff", "a/b"
    properties.CorrelationData, properties.SubscriptionIdentifier = b"\xff&", 300
    properties.TopicAlias, properties.UserProperty = 38, [("slab", "ñ" * 200)]
    message = packets.decode_publish(0x32, b"\0\1t\1\2" + properties.pack() + b"image")
    assert message == ("t", b"image", {"slab": "ñ" * 200}, 258, False)


@QUICK
@given(st.binary(max_size=127))
def test_no_properties_keep_a_message_from_being_read(block):
    message = packets.decode_publish(0x32, b"\0\1t\0\7" + bytes([len(block)]) + block + b"{}")
    assert (message.packet_id, message.payload) == (7, b"{}")


def test_a_text_too_long_for_mqtt_is_refused():
    with pytest.raises(OverflowError):
        packets.encode_publish("t" * 65536, b"", 1)
