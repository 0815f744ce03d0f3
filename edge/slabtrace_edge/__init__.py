"""A station's software: the agent that delivers messages, its devices, and a simulated plant."""

from typing import TYPE_CHECKING

from slabtrace.lazy import lazy_exports

if TYPE_CHECKING:
    from slabtrace_edge.agent import Agent
    from slabtrace_edge.settings import read_station

__all__ = ["Agent", "read_station"]

__getattr__ = lazy_exports(__name__, {"agent": ["Agent"], "settings": ["read_station"]})
