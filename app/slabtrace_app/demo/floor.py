"""The simulated stations. Each is a real agent, with its own login and outbox."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from itertools import groupby

from msgspec.structs import replace

from slabtrace.client import Client
from slabtrace.config.plant import Plant
from slabtrace.errors import SlabtraceError, Unavailable
from slabtrace.messages import Measurement, Message
from slabtrace.records import Record
from slabtrace.storage import keys
from slabtrace_app.demo.scoring import has_arrived
from slabtrace_app.servers.setup.state import read_state
from slabtrace_app.servers.setup.stations import add_station
from slabtrace_edge.agent import Agent
from slabtrace_edge.simulator.script import STAGES, Script, ScriptStep

PATIENCE_S = 180


class Floor:
    def __init__(self, agents: dict[str, Agent], client: Client) -> None:
        self._agents = agents
        self._client = client
        self.messages = 0
        self._photos = client.redis.xlen(keys.ENROLMENTS)

    def run_slab(self, script: Script, number: int) -> None:
        """Returns once the records show its pieces in the yard, or shipped.

        Stone moves on only when the last station's work is recorded, as on a real line, where
        minutes lie between the stations. The records would end the same without that, but there
        would be alerts for stone that was packed before anything was known of it.
        """
        for (station, measuring), group in groupby(script.steps(number), _task):
            steps = list(group)
            self._send(station, steps)
            if measuring:
                self._await_measurements([step.message for step in steps])
        slab = script.slabs[number]
        self._await([piece.id for piece in slab.pieces], lambda piece: has_arrived(piece, slab))

    def _send(self, station: str, steps: Iterable[ScriptStep]) -> None:
        agent = self._agents[station]
        for _, message, image in steps:
            agent.send(replace(message, time=datetime.now(UTC)), image)
            self.messages += 1
            self._photos += bool(image)
        for refusal in agent.drain(PATIENCE_S):
            raise SlabtraceError(f"the server rejected the message {refusal.id}: {refusal.reason}")

    def _await_measurements(self, messages: Sequence[Message]) -> None:
        """On a cluster an ack says only that Kafka has the message."""
        sent = Counter(m.slab for m in messages if isinstance(m, Measurement))
        self._await(list(sent), lambda stone: stone.readings + stone.frames >= sent[stone.id])
        _wait_until(self._is_searched, "a search by the grain is still not done")

    def _is_searched(self) -> bool:
        """A frame is recorded first, then enrolled, and then searched for."""
        redis = self._client.redis
        return redis.xlen(keys.ENROLMENTS) >= self._photos and not redis.exists(keys.SEARCH_TASKS)

    def _await(self, ids: list[str], is_done: Callable[[Record], bool]) -> None:
        _wait_until(
            lambda: sum(map(is_done, self._client.records_of(ids))) >= len(ids),
            f"{ids[0]} is still not recorded",
        )


def _wait_until(is_done: Callable[[], bool], failure: str) -> None:
    """It must hold twice running, since a worker looks idle between two steps of one job."""
    deadline, held = time.monotonic() + PATIENCE_S, 0
    while (held := held + 1 if is_done() else 0) < 2:
        if time.monotonic() > deadline:
            raise Unavailable(f"after {PATIENCE_S} s, {failure}")
        time.sleep(0.03)


@contextmanager
def open_floor(plant: Plant, client: Client) -> Iterator[Floor]:
    with ExitStack() as stack:
        agents = {}
        for name, stage in STAGES.items():
            station = add_station(plant, name, stage)
            outbox = station.settings_file.with_suffix(".outbox")
            # The address that stations are given may not lead back to this machine from inside.
            broker = replace(station.broker, host=read_state(plant).network.inner_mqtt_host)
            agents[name] = stack.enter_context(Agent(name, broker, outbox, stage))
        yield Floor(agents, client)


def _task(step: ScriptStep) -> tuple[str, bool]:
    return step.station, isinstance(step.message, Measurement)
