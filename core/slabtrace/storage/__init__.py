"""How a plant's data is laid out in Redis and in the file store."""
