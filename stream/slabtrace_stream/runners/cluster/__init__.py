"""The runner for several machines: bridges from MQTT to Kafka, and Faust workers."""
