"""At-least-once delivery: the durable outbox, and its publisher to the MQTT broker."""
