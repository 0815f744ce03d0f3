"""The plant's own long-running commands, which `slabtrace up` keeps running."""

from dataclasses import dataclass

from slabtrace.config.plant import Plant
from slabtrace_app.servers.setup.network import Network
from slabtrace_app.servers.supervision.supervisor import PYTHON, Child


@dataclass(frozen=True)
class Job:
    """`slabtrace ARGUMENTS`. One with a higher `niceness` yields the processor to the others."""

    name: str
    arguments: tuple[str, ...]
    niceness: int = 0

    def child(self, plant: Plant) -> Child:
        nice = ("nice", "-n", str(self.niceness)) if self.niceness else ()
        command = (*PYTHON, "slabtrace_app", "--plant", str(plant.folder.absolute()))
        return Child(self.name, (*nice, *command, *self.arguments), rank=2)


DASHBOARD = Job("dashboard", ("dashboard",))
_LOCAL = (
    Job("readings", ("lane", "readings")),
    Job("frames", ("lane", "frames"), niceness=10),
)
_CLUSTER = (
    Job("bridge", ("bridge",)),
    Job("worker-readings", ("worker", "--lane", "readings")),
    Job("worker-frames", ("worker", "--lane", "frames"), niceness=10),
)
_RELAY, _LEARN = Job("relay", ("relay",)), Job("learn", ("learn",))


def jobs_for(network: Network) -> tuple[Job, ...]:
    """The relay is first, since a station with a backlog waits briefly for the server's time."""
    return (_RELAY, DASHBOARD, *(_CLUSTER if network.kafka_url else _LOCAL), _LEARN)
