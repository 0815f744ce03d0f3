"""The plant's own long-running commands, which `slabtrace up` keeps running."""

from dataclasses import dataclass

from slabtrace.plant import Plant
from slabtrace_app.servers.supervisor import PYTHON, Child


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


JOBS = (
    Job("readings", ("lane", "readings")),
    Job("frames", ("lane", "frames"), niceness=10),
    Job("relay", ("relay",)),
)
