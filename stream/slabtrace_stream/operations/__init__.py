"""Heartbeats and Prometheus metrics of the server's processes."""
