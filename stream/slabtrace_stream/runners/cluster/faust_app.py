"""A Faust app for one lane, set for no loss and short waits."""

import asyncio
from pathlib import Path
from typing import Any

import faust

from slabtrace_stream.ingest.lanes import Lane
from slabtrace_stream.runners.cluster.offsets import Transport
from slabtrace_stream.runners.cluster.settings import Kafka


def faust_app(kafka: Kafka, lane: Lane, folder: Path) -> Any:
    """Each lane is a consumer group of its own, so a backlog of frames holds up no reading."""
    folder.mkdir(parents=True, exist_ok=True)
    app: Any = faust.App(
        kafka.topic(lane.name),
        broker=[f"kafka://{server}" for server in kafka.servers],
        broker_credentials=_credentials(kafka),
        loop=asyncio.get_running_loop(),
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        # There are no tables: Redis has the state.
        table_standby_replicas=0,
        stream_recovery_delay=0,
        stream_buffer_maxsize=512,
        consumer_auto_offset_reset="earliest",
        broker_commit_interval=1,
        # How long the partitions of a killed worker lie idle.
        broker_session_timeout=10,
        broker_heartbeat_interval=1,
        broker_rebalance_timeout=30,
        broker_request_timeout=40,
    )
    app.finalize()
    app.transport = Transport(app.conf.broker_consumer, app, loop=app.loop)
    return app


def _credentials(kafka: Kafka) -> Any:
    if kafka.username:
        return faust.SASLCredentials(
            username=kafka.username,
            password=kafka.password,
            ssl_context=kafka.tls,
            mechanism=kafka.mechanism,
        )
    return faust.SSLCredentials(kafka.tls) if kafka.tls else None
