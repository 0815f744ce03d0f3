"""One suite of scenarios on both runners. The cluster has two bridges, two workers, TLS and S3.

They are one test, since starting the plants takes far longer than all the scenarios.
"""

import asyncio
import json
from contextlib import ExitStack
from urllib.request import urlopen

import psutil
from aiokafka import AIOKafkaConsumer, TopicPartition

from slabtrace.mqtt import topics
from slabtrace.storage import keys, streams
from slabtrace.storage.file_store import FileStore
from slabtrace_stream.runners.cluster.settings import kafka_of
from tests.stream.runners.cluster.scenarios import SCENARIOS
from tests.support.cluster import Rig
from tests.support.line import model_file
from tests.support.mqtt import Peer
from tests.support.waiting import wait_for

STATIONS = ("saw", "yard")


def test_both_runners_give_equal_records_and_equal_acks(kafka, s3, tmp_path):
    with (
        Rig(tmp_path / "local", model=model_file()) as local,
        Rig(tmp_path / "faust", kafka.secure_url, model_file(), "s3://stone/faust") as faust,
    ):
        for lane in ("readings", "frames"):
            local.start(lane, "lane", lane)
        faust.start("bridge", "bridge")
        faust.start("second bridge", "bridge", "--lane", "readings")
        faust.start("worker", "worker")
        faust.start("second worker", "worker", "--lane", "readings")
        local.wait_for_roles("readings", "frames")
        faust.wait_for_roles(*["bridge-readings", "worker-readings"] * 2)
        wait_for(lambda: faust.client.health().ready, "the cluster")

        for name, scenario in SCENARIOS.items():
            acks = play(local, scenario)
            assert play(faust, scenario) == acks, name
            reasons = [answer[-1] for answer in acks if answer[1] == "rejected"]
            assert len(reasons) == len(scenario.rejected), name
            assert all(any(part in r for r in reasons) for part in scenario.rejected), reasons
        wait_for(lambda: all_recorded(faust), "the workers")
        wait_for(lambda: not any(rig.client.health().stale for rig in (local, faust)), "the ledger")

        records = {record.id: record for record in local.client.records()}
        assert {record.id: record for record in faust.client.records()} == records
        for name, scenario in SCENARIOS.items():
            for id_, fields in scenario.expected.items():
                assert {field: getattr(records[id_], field) for field in fields} == fields, name
        assert set_aside(faust) == set_aside(local)
        for role in ("bridge-readings", "worker-readings"):
            assert [heartbeat.messages > 0 for heartbeat in faust.heartbeats(role)] == [True, True]
        assert len(FileStore("s3://stone/faust").get(records["F-2"].photo)) > 2_000_000
        check_the_labelled_topic(faust)
        check_each_process_serves_its_metrics(faust)
        check_nothing_listens_beyond_loopback(faust)


def play(rig, scenario):
    """Sends all at once, and gives the answers, however they were batched."""
    with ExitStack() as stack:
        peers = {
            name: stack.enter_context(Peer(rig.station(name), topics.ack_topic(name)))
            for name in STATIONS
        }
        for station, kind, payload, fields in scenario.deliveries:
            topic = topics.station_topic(station, kind)
            peers[station].publish(topic, payload, fields=fields, wait=False)
        answers = []
        for name, peer in peers.items():
            due = len(answers) + sum(each.station == name for each in scenario.deliveries)
            while len(answers) < due:
                ack = json.loads(peer.receive().payload)
                answers += [(name, "stored", id_) for id_ in ack["stored"]]
                answers += [(name, "rejected", *map(str, no.values())) for no in ack["rejected"]]
    return sorted(answers)


def all_recorded(rig):
    sound = sum(len(each.deliveries) - len(each.rejected) for each in SCENARIOS.values())
    workers = rig.heartbeats("worker-readings") + rig.heartbeats("worker-frames")
    return sum(p.messages for p in workers) >= sound and rig.is_drained()


def set_aside(rig):
    return {(e.station, e.kind, e.id, e.sha256, e.reason) for e in rig.client.rejected()}


def check_the_labelled_topic(rig):
    entries = streams.read(rig.client.redis, keys.LABELLED, streams.OLDEST, count=10_000)
    kafka = kafka_of(rig.plant).with_prefix(rig.client.redis)

    async def read():
        found = {}
        async with AIOKafkaConsumer(**kafka.client_options()) as consumer, asyncio.timeout(90):
            consumer.assign([partition := TopicPartition(kafka.topic("labelled"), 0)])
            consumer.seek(partition, 0)
            while len(found) < len(entries):
                record = await consumer.getone()
                assert record.key.decode() == json.loads(record.value)["key"]
                found[dict(record.headers)["entry_id"].decode()] = record.value
        return list(found.items())

    assert len(entries) > 40
    assert asyncio.run(read()) == entries


def check_each_process_serves_its_metrics(rig):
    for heartbeat in rig.client.health().processes:
        with (
            urlopen(f"{heartbeat.url}/metrics") as metrics,
            urlopen(f"{heartbeat.url}/health") as health,
        ):
            labels = f'{{process="{heartbeat.name}",role="{heartbeat.roles[0]}"}}'
            assert f"slabtrace_messages_total{labels}" in metrics.read().decode()
            assert health.status == 200


def check_nothing_listens_beyond_loopback(rig):
    """Left to itself, Faust serves port 6066 on all interfaces."""
    for name in ("bridge", "second bridge", "worker", "second worker"):
        process = psutil.Process(rig.process(name).pid)
        family = [process, *process.children(recursive=True)]
        sockets = [each for member in family for each in member.net_connections("inet")]
        listening = {f"http://{s.laddr.ip}:{s.laddr.port}" for s in sockets if s.status == "LISTEN"}
        heartbeats = rig.client.health().processes
        assert listening == {p.url for p in heartbeats if p.name.endswith(f":{process.pid}")}
        assert [url.rpartition(":")[0] for url in listening] == ["http://127.0.0.1"]
