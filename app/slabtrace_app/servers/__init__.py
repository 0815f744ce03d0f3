"""A plant's own Mosquitto and Redis, their credentials, and the supervisor that runs them."""
