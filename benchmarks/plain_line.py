"""The line as one would first write it: a message at a time, through scikit-fda and an SVC.

    python benchmarks/plain_line.py lane|bridge|worker|drain PLANT

It uses the plant's Mosquitto, Redis and Kafka, so it has the same durability. It does less than
Slabtrace does: no validation, colour, calibration, inheritance or protection from repeats.
`drain` only counts messages, and so shows what the broker and paho can deliver.
"""

import asyncio
import json
import sys
from pathlib import Path

import numpy as np
import redis
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from threadpoolctl import threadpool_limits

from slabtrace.config.plant import Plant
from slabtrace.mqtt import topics
from slabtrace.mqtt.client import mqtt_client
from slabtrace.storage import keys

TOPIC = "plain-readings"


def classifier(folder):
    from skfda import FDataGrid
    from skfda.preprocessing.smoothing import BasisSmoother
    from skfda.representation.basis import BSplineBasis
    from sklearn.svm import SVC

    taught = np.load(folder / "plain.npz")
    curves = FDataGrid(taught["reflectance"], taught["grid"])
    # With a penalty, scikit-fda would work its matrix out again for each reading, at 16 ms a time.
    basis = BSplineBasis(curves.domain_range, n_basis=15)
    smoother = BasisSmoother(basis, return_basis=True).fit(curves)
    threadpool_limits(1)
    svc = SVC(C=100).fit(smoother.transform(curves).coefficients, taught["varieties"])

    def classify(reading):
        curve = FDataGrid([reading["reflectance"]], reading["wavelengths_nm"])
        return str(svc.predict(smoother.transform(curve).coefficients)[0])

    return classify


def queue_writes(pipe, reading, variety, payload):
    record = keys.slab(reading["slab"])
    pipe.hset(record, mapping={"variety": variety, "status": "identified"})
    pipe.hincrby(record, "readings").rpush(f"readings:{reading['slab']}", payload)
    pipe.xadd(keys.EVENTS, {"slab": reading["slab"], "variety": variety})
    return pipe


def listen(broker, handle):
    """`handle(client, message)` gets each spectrum, with up to 1,000 in flight as in Slabtrace."""
    client = mqtt_client(broker, "plain", manual_ack=True)
    client.max_inflight_messages = 0
    client.on_connect = lambda *_: client.subscribe(topics.station_topic("+", "spectrum"), qos=1)
    client.on_message = lambda _client, _data, message: handle(client, message)
    session = Properties(PacketTypes.CONNECT)
    session.ReceiveMaximum = 1000
    client.connect(broker.host, broker.port, keepalive=600, properties=session)
    return client


def acknowledge(client, message, reading):
    ack = json.dumps({"stored": [reading["id"]], "rejected": []})
    client.publish(topics.ack_topic(topics.split_topic(message.topic)[0]), ack, qos=1)
    client.ack(message.mid, message.qos)


def lane(servers, folder):
    classify, records = classifier(folder), redis.Redis.from_url(servers.redis_url)

    def handle(client, message):
        reading = json.loads(message.payload)
        queue_writes(records.pipeline(), reading, classify(reading), message.payload).execute()
        acknowledge(client, message, reading)

    listen(servers.brokers["readings"], handle).loop_forever()


def drain(servers, _folder):
    records = redis.Redis.from_url(servers.redis_url)

    def handle(client, message):
        client.ack(message.mid, message.qos)
        if b'"last"' in message.payload:
            records.xadd(keys.EVENTS, {"slab": "last"})

    listen(servers.brokers["readings"], handle).loop_forever()


def bridge(servers, _folder):
    from aiokafka import AIOKafkaProducer

    async def run():
        loop = asyncio.get_running_loop()
        address = servers.kafka_url.removeprefix("kafka://")
        async with AIOKafkaProducer(bootstrap_servers=address, acks="all") as producer:

            async def forward(client, message):
                reading = json.loads(message.payload)
                await producer.send_and_wait(TOPIC, message.payload, reading["slab"].encode())
                acknowledge(client, message, reading)

            def handle(client, message):
                asyncio.run_coroutine_threadsafe(forward(client, message), loop)

            await asyncio.to_thread(listen(servers.brokers["readings"], handle).loop_forever)

    asyncio.run(run())


def worker(servers, folder):
    import faust
    import redis.asyncio

    classify, records = classifier(folder), redis.asyncio.Redis.from_url(servers.redis_url)
    app = faust.App("plain", broker=servers.kafka_url, datadir=folder / "faust", web_enabled=False)

    synced = {"flush.messages": "1"}  # as Slabtrace's topics are on a lone broker
    topic = app.topic(TOPIC, value_type=bytes, value_serializer="raw", internal=True, config=synced)

    @app.agent(topic)
    async def classify_readings(stream):
        async for payload in stream:
            reading = json.loads(payload)
            await queue_writes(records.pipeline(), reading, classify(reading), payload).execute()

    sys.argv[1:] = ["--quiet", "worker", "--without-web"]
    app.main()


if __name__ == "__main__":
    role, plant_folder = sys.argv[1], Path(sys.argv[2])
    globals()[role](Plant(plant_folder).servers(), plant_folder)
