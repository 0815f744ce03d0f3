"""The settings and child processes of the plant's own Mosquitto and Redis."""
