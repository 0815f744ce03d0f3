"""Starts, restarts and stops the plant's processes."""
