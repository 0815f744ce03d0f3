"""Receives stations' messages from MQTT, validates them, and acks them once they are durable."""
