"""What the server's processes and the stations report of themselves."""

from datetime import datetime

from msgspec import Struct

from slabtrace.messages import Status

PULSE_S = 1
PULSE_VALID_S = 6


class Pulse(Struct, kw_only=True):
    """One process, as it last reported.

    `roles` are the jobs that it does, such as "readings" and "frames". `stuck_s` is how long its
    present batch has taken, and `trouble` says what it keeps retrying.
    """

    name: str
    roles: list[str]
    connected: bool = False
    messages: int = 0
    stuck_s: float = 0
    trouble: str | None = None


class StationHealth(Struct, kw_only=True):
    """`status` is None for a station that sends none, as a stock MQTT client may."""

    name: str
    status: Status | None = None
    last_heard: datetime | None = None


class Health(Struct, kw_only=True):
    """`ready` says that readings and frames are both being taken in.

    `stale` counts the records that wait to be judged again, as after a change of model.
    """

    ready: bool = False
    model: str | None = None
    slabs: int = 0
    rejected: int = 0
    stale: int = 0
    processes: list[Pulse] = []
    stations: list[StationHealth] = []
