"""The relay: publishes events and verdicts over MQTT, and records the stations' statuses."""

from slabtrace_stream.runners.relay.relay import Relay

__all__ = ["Relay"]
