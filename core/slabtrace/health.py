"""What the server's processes and the stations report of themselves."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct, field

from slabtrace.messages import Status

HEARTBEAT_S = 1
HEARTBEAT_VALID_S = 6
STUCK_S = 300
LATENCY_BOUNDS_S = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, float("inf"))


class Heartbeat(Struct, kw_only=True):
    """One job of one process, as it last reported. Counts run from the start of the process.

    Attributes:
        roles: What it does, such as "readings", "bridge-frames" or "worker-frames".
        url: Where the process serves /metrics and /health, on its own machine.
        stuck_s: How long its present batch has taken.
        lag_s: How long ago the server took in the oldest message of that batch.
        behind: The Kafka records that a worker has yet to record.
        latencies: The messages that took up to each of LATENCY_BOUNDS_S, and no bound before it.
        trouble: What it keeps retrying.
    """

    name: str
    roles: list[str]
    url: str | None = None
    connected: bool = False
    messages: int = 0
    rejected: int = 0
    stuck_s: float = 0
    lag_s: float = 0
    behind: int = 0
    latencies: list[int] = field(default_factory=lambda: [0] * len(LATENCY_BOUNDS_S))
    latency_sum_s: float = 0
    trouble: str | None = None

    @property
    def healthy(self) -> bool:
        return self.connected and not self.trouble and self.stuck_s < STUCK_S


def is_ready(heartbeats: Iterable[Heartbeat]) -> bool:
    """Whether each lane reaches Redis: by its local process, or by a bridge and a worker."""
    served = {role for heartbeat in heartbeats if heartbeat.healthy for role in heartbeat.roles}
    return all(
        lane in served or {f"bridge-{lane}", f"worker-{lane}"} <= served
        for lane in ("readings", "frames")
    )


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
    processes: list[Heartbeat] = []
    stations: list[StationHealth] = []
