"""Waiting for a condition, on a machine that may be heavily loaded."""

import time


def wait_for(condition, what="the condition", timeout_s=90):
    """Gives the first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {timeout_s} s for {what}"
        time.sleep(0.05)
    return value
