"""A stock MQTT client, as a station or a subscriber would use one."""

import json
import queue

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from slabtrace.mqtt.client import mqtt_client

TIMEOUT_S = 90


class Peer:
    """A connected client, and a context manager. With a `session`, the broker queues for it."""

    def __init__(self, broker, *subscriptions, session=""):
        self.messages = queue.Queue()
        self._answers = queue.Queue()
        self.client = mqtt_client(broker, session)
        self.client.max_inflight_messages_set(1000)
        self.client.on_connect = lambda _c, _u, _f, reason, _p: self._answers.put(reason)
        self.client.on_subscribe = lambda _c, _u, _m, reasons, _p: self._answers.put(reasons[0])
        self.client.on_message = lambda _c, _u, message: self.messages.put(message)
        properties = Properties(PacketTypes.CONNECT)
        properties.SessionExpiryInterval = 3600 if session else 0
        self.client.connect(
            broker.host, broker.port, clean_start=not session, properties=properties
        )
        self.client.loop_start()
        self._expect_success()
        for topic in subscriptions:
            self.client.subscribe(topic, qos=1)
            self._expect_success()

    def _expect_success(self):
        answer = self._answers.get(timeout=TIMEOUT_S)
        if answer.is_failure:
            self.close()
            raise PermissionError(str(answer))

    def publish(self, topic, payload, *, fields=None, retain=False, wait=True):
        """A dict or list is sent as JSON; `fields` become user properties, as for a frame."""
        properties = Properties(PacketTypes.PUBLISH)
        if fields:
            properties.UserProperty = list(fields.items())
        if isinstance(payload, dict | list):
            payload = json.dumps(payload)
        sent = self.client.publish(topic, payload, qos=1, retain=retain, properties=properties)
        if wait:
            sent.wait_for_publish(TIMEOUT_S)
        return sent

    def receive(self):
        return self.messages.get(timeout=TIMEOUT_S)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *_error):
        self.close()
