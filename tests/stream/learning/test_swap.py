"""A swap and a rollback while a station keeps sending."""

import threading
from itertools import count

from slabtrace.mqtt import topics
from slabtrace.records import ModelChanged, SlabChanged
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.pipeline import model_registry
from tests.support.cluster import Rig
from tests.support.line import message, model_file, reading
from tests.support.mqtt import Peer
from tests.support.waiting import wait_for

RENAMED = (("Grey", "Grey"), ("Red", "Ruby"), ("Green", "Green"))


def swap_and_roll_back_under_traffic(rig):
    """The rig runs `model_file()`, under which the stone is Red. The other model calls it Ruby."""
    client, store = rig.client, FileStore(rig.plant.store_url())
    red, ruby = (
        client.health().model,
        model_registry.register(client.redis, store, model_file(1, RENAMED)),
    )
    sent, stop = [], threading.Event()

    def publish(peer, delivery):
        peer.publish(topics.station_topic("saw", delivery.kind), delivery.payload)

    def keep_sending(peer):
        for number in count():
            publish(peer, reading(f"s{number}", "Red", 1))
            sent.append(f"s{number}")
            if stop.wait(0.02):
                return

    def judged_as(variety, model, ids):
        found = [(r.variety, r.model, r.readings) for r in client.records_of(ids)]
        return found == [(variety, model, 1)] * len(ids)

    with Peer(rig.station("saw")) as peer:
        sender = threading.Thread(target=keep_sending, args=[peer])
        sender.start()
        try:
            for version, variety in ((red, "Red"), (ruby, "Ruby"), (red, "Red")):
                model_registry.use(client.redis, store, version)
                enough = len(sent) + 20
                wait_for(lambda enough=enough: len(sent) >= enough)
                so_far = variety, version, sent[:enough]
                wait_for(lambda so_far=so_far: judged_as(*so_far), f"all to be {variety}")
                if version == ruby:
                    publish(peer, reading("gone", "Red", 1))
                    publish(peer, message("ship", 2, slab="gone"))
                    wait_for(lambda: [r.state for r in client.records_of(["gone"])] == ["shipped"])
        finally:
            stop.set()
            sender.join()
    wait_for(lambda: judged_as("Red", red, sent), "every reading")
    assert judged_as("Ruby", ruby, ["gone"])
    events = list(client.events("0", follow=False))
    assert [e.model for e in events if isinstance(e, ModelChanged)] == [red, ruby, red]
    verdicts = {(e.record.variety, e.record.model) for e in events if isinstance(e, SlabChanged)}
    assert verdicts == {("Red", red), ("Ruby", ruby)}


def test_on_the_local_runner(tmp_path):
    with Rig(tmp_path / "plant", model=model_file()) as rig:
        for lane in ("readings", "frames"):
            rig.start(lane, "lane", lane)
        rig.wait_for_roles("readings", "frames")
        swap_and_roll_back_under_traffic(rig)
