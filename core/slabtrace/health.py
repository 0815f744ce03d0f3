"""The health of the server's processes and of the stations, as they report it to Redis."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
from msgspec import Struct, field

from slabtrace.limits import CLOCK_TOLERANCE_S
from slabtrace.messages import Status
from slabtrace.storage import keys
from slabtrace.storage.connection import Redis

HEARTBEAT_S = 1
HEARTBEAT_VALID_S = 6
STUCK_S = 300
LATENCY_BOUNDS_S = (0.005, 0.02, 0.1, 0.5, 2, 10, 60, float("inf"))
STATION_HEARTBEAT_S = 10
STATION_SILENT_S = 3.5 * STATION_HEARTBEAT_S
OLD_MESSAGE_S = 3600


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
        problem: What it cannot do although it runs, with the remedy.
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
    problem: str | None = None

    @property
    def working(self) -> bool:
        return self.connected and not self.trouble and self.stuck_s < STUCK_S

    @property
    def healthy(self) -> bool:
        return self.working and not self.problem


def takes_messages(heartbeats: Iterable[Heartbeat]) -> bool:
    """Whether each lane reaches Redis: by its local process, or by a bridge and a worker."""
    served = {role for heartbeat in heartbeats if heartbeat.working for role in heartbeat.roles}
    return all(
        lane in served or {f"bridge-{lane}", f"worker-{lane}"} <= served
        for lane in ("readings", "frames")
    )


class StationHealth(Struct, kw_only=True):
    """A station as the server sees it.

    Attributes:
        status: Its last status, with `online` false once it is silent. A stock MQTT client may
            send none.
        last_heard: When its last message came.
        silent_since: When it was last heard in any way, if it has gone without saying so.
        backlog: The messages that it has yet to send, or None where that is unknown.
        rejected: Its messages that are set aside. `Client.rejected(station=...)` lists them.
        warnings: Its own warnings, and the server's about its clock.
        message_age_s: How old its last message was when it came.
    """

    name: str
    status: Status | None = None
    last_heard: datetime | None = None
    silent_since: datetime | None = None
    backlog: int | None = None
    rejected: int = 0
    warnings: list[str] = []
    message_age_s: float | None = None


class Health(Struct, kw_only=True):
    """`ready` says that readings and frames are both taken in, and that there are no `problems`.

    `stale` counts the records that wait to be judged again, as after a change of model, or a
    change that reaches many records.
    """

    ready: bool = False
    problems: list[str] = []
    model: str | None = None
    slabs: int = 0
    rejected: int = 0
    stale: int = 0
    processes: list[Heartbeat] = []
    stations: list[StationHealth] = []


def read_health(redis: Redis) -> Health:
    with redis.pipeline() as pipe:
        pipe.hget(keys.PLANT, "model").zcard(keys.ALL).hlen(keys.REJECTED)
        pipe.zrangebyscore(keys.PROCESSES, time.time(), "+inf")
        for queue in (keys.STALE, keys.PENDING_SLABS, keys.PENDING_CONTAINERS, keys.PENDING_ORDERS):
            pipe.zcard(queue)
        model, slabs, rejected, heartbeats, *waiting = pipe.execute()
    processes = [msgspec.json.decode(heartbeat, type=Heartbeat) for heartbeat in heartbeats]
    problems = sorted({process.problem for process in processes if process.problem})
    return Health(
        ready=takes_messages(processes) and not problems,
        problems=problems,
        model=model.decode() if model else None,
        slabs=slabs,
        rejected=rejected,
        stale=sum(waiting),
        processes=sorted(processes, key=lambda heartbeat: heartbeat.name),
        stations=_read_stations(redis),
    )


def _read_stations(redis: Redis) -> list[StationHealth]:
    with redis.pipeline() as pipe:
        pipe.get(keys.BROKER_STARTED).hgetall(keys.STATIONS).hgetall(keys.STATUS_HEARD)
        pipe.hgetall(keys.LAST_HEARD).hgetall(keys.MESSAGE_AGES)
        broker_started, statuses, status_heard, last_heard, ages = pipe.execute()
        names = sorted({*statuses, *last_heard})
        for name in names:
            pipe.zcard(keys.rejected_from(name.decode()))
        rejected = pipe.execute()
    stations = []
    for name, count in zip(names, rejected, strict=True):
        station = StationHealth(name=name.decode(), rejected=count)
        station.last_heard = _time(last_heard.get(name))
        if name in statuses:
            status = msgspec.json.decode(statuses[name], type=Status)
            _add_status(station, status, _time(status_heard.get(name)), _time(broker_started))
        if name in ages:
            _add_message_age(station, float(ages[name]))
        stations.append(station)
    return stations


def _add_status(
    station: StationHealth, status: Status, heard: datetime | None, broker_started: datetime | None
) -> None:
    """A broker that dies publishes no last will, so `online` alone cannot be believed."""
    station.status, station.warnings = status, list(status.warnings)
    if heard and status.time:
        ahead_s = (status.time - heard).total_seconds()
        if abs(ahead_s) > CLOCK_TOLERANCE_S:
            side = "ahead of" if ahead_s > 0 else "behind"
            station.warnings.append(f"its clock is {_span(ahead_s)} {side} the server's: set it")
    last = max(filter(None, (heard or status.time, station.last_heard)), default=broker_started)
    if last is None:
        station.backlog = status.backlog if status.online else None
        return
    # Only our agent, which sets `instance`, promises to repeat its status.
    lapsed = status.instance and time.time() - last.timestamp() > STATION_SILENT_S
    disconnected = broker_started and last <= broker_started
    last_will = not status.online and status.time is None
    if last_will or (status.online and (lapsed or disconnected)):
        status.online, station.silent_since = False, last
    else:
        station.backlog = status.backlog


def _add_message_age(station: StationHealth, age_s: float) -> None:
    station.message_age_s = age_s
    if age_s > OLD_MESSAGE_S and not station.backlog:
        station.warnings.append(
            f"its last message was dated {_span(age_s)} before it arrived, so newer facts outrank "
            "it: unless it was a backlog, the clock that dated it is slow"
        )


def _time(stored: bytes | None) -> datetime | None:
    return datetime.fromtimestamp(float(stored), UTC) if stored else None


def _span(seconds: float) -> str:
    minutes = abs(seconds) / 60
    if minutes < 120:
        return f"{minutes:.0f} min"
    return f"{minutes / 60:.0f} hours" if minutes < 2880 else f"{minutes / 1440:,.0f} days"
