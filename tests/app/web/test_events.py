import json
import socket
from itertools import islice

import pytest

from slabtrace.config.settings import Retention
from slabtrace_app.web.api import events
from slabtrace_stream.retention.streams import trim_streams
from tests.support.line import message
from tests.support.waiting import wait_for

EVENTS = "/api/v1/events"


def label(line, *slabs):
    line.send(*(message("label", 0, slab=slab, variety="Grey") for slab in slabs))


def blocks(response):
    """Each block's fields."""
    fields = {}
    for text in response.iter_lines():
        if text:
            fields.update([text.split(": ", 1)])
        else:
            yield fields
            fields = {}


def slabs(stream, count):
    found = islice((block for block in stream if "data" in block), count)
    return [json.loads(block["data"])["slab"] for block in found]


def test_a_subscriber_that_drops_and_returns_misses_nothing(empty_line, viewer):
    with viewer.stream("GET", EVENTS) as response:
        last = next(blocks(response))["id"]
    label(empty_line, "A", "B", "C")

    with viewer.stream("GET", EVENTS, headers={"last-event-id": last}) as response:
        first = next(block for block in blocks(response) if "data" in block)
    assert json.loads(first["data"])["slab"] == "A"
    assert json.loads(first["data"])["event_id"] == first["id"]

    label(empty_line, "D")
    with viewer.stream("GET", f"{EVENTS}?after=0", headers={"last-event-id": first["id"]}) as again:
        stream = blocks(again)
        assert slabs(stream, 3) == ["B", "C", "D"]
        label(empty_line, "E")
        assert slabs(stream, 1) == ["E"]


def test_a_stalled_subscriber_holds_up_nobody_and_loses_nothing(
    app_state, empty_line, viewer, monkeypatch
):
    reads = []
    read = events._next_batch
    monkeypatch.setattr(events, "_next_batch", lambda *given: reads.append(1) or read(*given))
    label(empty_line, "first")
    ((_, entry),) = app_state.client.redis.xrange("slabtrace:events")
    big = {"data": entry[b"data"].replace(b'"first"', b'"%s"' % (b"x" * 5000))}
    with app_state.client.redis.pipeline() as pipe:  # 20 MB: more than the sockets between can hold
        for _ in range(2000):
            pipe.xadd("slabtrace:events", big)
        pipe.execute()

    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        stalled.settimeout(90)
        stalled.connect((app_state.url.hostname, app_state.url.port))
        token = viewer.headers["authorization"]
        stalled.sendall(f"GET {EVENTS}?after=0 HTTP/1.0\r\nAuthorization: {token}\r\n\r\n".encode())
        wait_for(lambda: len(reads) > 1, "the server to fill the socket")

        with viewer.stream("GET", EVENTS) as response:
            label(empty_line, "last")
            assert slabs(blocks(response), 1) == ["last"]
        assert viewer.get("/").status_code == 200

        with stalled.makefile("rb") as late:
            data = (text for text in late if text.startswith(b"data: "))
            assert [b'"last"' in text for text in islice(data, 2002)] == [False] * 2001 + [True]


def test_a_subscriber_from_before_retention_is_told(app_state, empty_line, viewer):
    label(empty_line, "A", "B")
    first = empty_line.events()[0].event_id
    wait_for(
        lambda: (
            trim_streams(app_state.client.redis, Retention(events_days=1e-9))
            or not empty_line.events()
        )
    )

    answer = viewer.get(EVENTS, headers={"last-event-id": first})

    assert answer.status_code == 410
    assert "retention" in answer.json()["error"]


@pytest.mark.parametrize("position", ["yesterday", "1-2-3", "$", "9999999999999-0"])
def test_a_bad_position_is_refused(viewer, position):
    assert viewer.get(EVENTS, params={"after": position}).status_code == 400


def test_revoking_a_token_ends_its_stream(app_state, viewer, monkeypatch):
    monkeypatch.setattr(events, "REAUTHENTICATE_S", 0.05)
    with viewer.stream("GET", EVENTS) as response:
        app_state.accounts.remove_token("viewer")
        assert not any("data" in block for block in blocks(response))
