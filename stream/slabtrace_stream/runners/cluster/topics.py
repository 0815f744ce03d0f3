"""Makes the plant's Kafka topics, with settings under which an ack means something."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaConnectionError, KafkaError, TopicAlreadyExistsError, for_code

from slabtrace.errors import Unavailable
from slabtrace_stream.runners.cluster.settings import Kafka

LABELLED = "labelled"

_RETENTION_MS = 30 * 86_400_000
_log = logging.getLogger(__name__)


@contextmanager
def unavailable_on_error(kafka: Kafka) -> Iterator[None]:
    """Turns whatever Kafka fails with into Unavailable, for no message is to blame."""
    try:
        yield
    except KafkaConnectionError as error:
        # The library says the same, "unable to bootstrap", of each of these.
        causes = "it is not running there, or it differs from the URL in TLS or the login"
        raise Unavailable(f"cannot use {kafka}: {causes}") from error
    except (KafkaError, TimeoutError) as error:
        raise Unavailable(f"cannot use {kafka}: {str(error) or 'it does not answer'}") from error


def require_answer(kafka: Kafka) -> None:
    """For a plant that is starting, whose bridge and workers would retry a wrong URL for ever."""

    async def ask() -> None:
        async with _admin(kafka) as admin:
            await admin.describe_cluster()

    with unavailable_on_error(kafka):
        asyncio.run(ask())


def ensure_topic(kafka: Kafka, name: str) -> None:
    """One that exists is left as it is."""
    with unavailable_on_error(kafka):
        asyncio.run(_ensure(kafka, name))


@asynccontextmanager
async def _admin(kafka: Kafka) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**kafka.client_options())
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()


async def _ensure(kafka: Kafka, name: str) -> None:
    async with _admin(kafka) as admin:
        if kafka.topic(name) in await admin.list_topics():
            return
        brokers = len((await admin.describe_cluster())["brokers"])
        reply = await admin.create_topics([_new_topic(kafka, name, brokers)])
        topic, code, *details = reply.topic_errors[0]
        if code == 0:
            _log.info("Made the Kafka topic %s", topic)
        elif code != TopicAlreadyExistsError.errno:
            raise for_code(code)(f"cannot make the topic {topic}", *details)


def _new_topic(kafka: Kafka, name: str, brokers: int) -> NewTopic:
    replicas = kafka.replicas or min(3, brokers)
    in_sync = max(1, replicas - 1)
    settings = {"min.insync.replicas": str(in_sync), "unclean.leader.election.enable": "false"}
    if name == LABELLED:
        # A correction has the key of what it corrects, so the topic keeps each latest label.
        partitions, settings["cleanup.policy"] = 1, "compact"
    else:
        partitions, settings["cleanup.policy"] = kafka.partitions, "delete"
        settings["retention.ms"] = str(_RETENTION_MS)
    if in_sync == 1:
        # Kafka leaves durability to its replicas. A lone copy must be on disk before the ack.
        settings["flush.messages"] = "1"
    return NewTopic(kafka.topic(name), partitions, replicas, topic_configs=settings)
