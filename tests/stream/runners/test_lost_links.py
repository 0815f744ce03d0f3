"""Links to Redis and the broker that stall or drop."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import redis

from slabtrace import Client
from slabtrace.mqtt import topics
from slabtrace.records import SlabChanged
from slabtrace_app.servers.embedded.mosquitto import FOLDER
from tests.support.line import Line, message, reading
from tests.support.mqtt import Peer
from tests.support.proxy import Proxy
from tests.support.waiting import wait_for


def test_a_watcher_on_a_stalled_link_notices_and_resumes(empty_line, redis_url, caplog):
    port = urlsplit(redis_url).port
    with Proxy(port) as proxy, ThreadPoolExecutor(1) as thread:
        events = Client(redis_url.replace(f":{port}/", f":{proxy.port}/"), 1.5).events("0")
        empty_line.send(message("label", 0, slab="before", variety="Red"))
        assert next(events).slab == "before"
        proxy.flowing.clear()
        missed = thread.submit(lambda: [next(events).slab for _ in range(2)])
        try:
            empty_line.send(message("label", 1, slab="during", variety="Red"))
            wait_for(lambda: "Lost Redis" in caplog.text, "the watcher to notice")
        finally:
            proxy.flowing.set()
            empty_line.send(message("label", 2, slab="after", variety="Red"))
        assert missed.result(90) == ["during", "after"]


@pytest.mark.parametrize("count", [1, 20])
def test_a_commit_whose_reply_is_lost_takes_effect_once(redis_url, tmp_path, monkeypatch, count):
    line = Line(redis_url, tmp_path)
    line.send(message("move", 0, slab="first", location="yard"))
    parse, lost = line.redis.parse_response, []

    def lose_the_first_reply(connection, command, **options):
        reply = parse(connection, command, **options)
        if command == "EVALSHA" and reply == 1 and not lost:  # the commit, and not a read
            lost.append(reply)
            raise redis.ConnectionError("the reply is lost")
        return reply

    monkeypatch.setattr(line.redis, "parse_response", lose_the_first_reply)
    line.send(*(reading("S", "Red", minute) for minute in range(count)))
    assert lost == [1]
    assert [e.record.readings for e in line.events(SlabChanged) if e.slab == "S"] == [count]


def test_the_lanes_subscribe_again_to_a_broker_that_lost_its_state(running_plant):
    broker = running_plant.add_station("saw").broker
    saved = running_plant.plant.folder / FOLDER / "mosquitto.db"
    wait_for(saved.exists, "the broker's saved state")
    saved.unlink()
    running_plant.kill("mosquitto")
    move = message("move", 0, slab="S", location="yard")

    def is_recorded():
        with suppress(OSError), Peer(broker) as saw:
            saw.publish(topics.station_topic("saw", "move"), move.payload)
        return client.records_of(["S"])

    with Client(running_plant.redis_url) as client:
        assert wait_for(is_recorded, "the lane's subscription")[0].location == "yard"
