"""Slabtrace's messages, records and errors, and the `Client` that reads a plant."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from slabtrace.client import Client

__all__ = ["Client"]


def __getattr__(name: str) -> object:
    """`Client` loads at first use, so that a station or `--help` does not wait for redis."""
    if name == "Client":
        from slabtrace.client import Client

        return Client
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
