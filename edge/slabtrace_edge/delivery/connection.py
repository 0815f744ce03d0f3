"""The broker connection's earlier place."""

from slabtrace.mqtt.connection import BrokerConnection

__all__ = ["BrokerConnection"]
