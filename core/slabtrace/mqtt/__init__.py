"""The MQTT contract: topics, payload encoding, and a configured client."""
