"""Trains, starts the plant, and runs simulated slabs from sawing to storage."""

import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import msgspec

from slabtrace.client import Client
from slabtrace.config.plant import Plant
from slabtrace_app.demo import folder, narration
from slabtrace_app.demo.floor import Floor, open_floor
from slabtrace_app.demo.scoring import DemoScore, family_records, score_run
from slabtrace_app.servers.running import run_plant
from slabtrace_app.servers.setup.folder import Changes
from slabtrace_app.web.auth import signin
from slabtrace_edge.simulator.script import Plan, Script, Slab
from slabtrace_models.inference import modelfile
from slabtrace_models.inference.model import Model

# Mishaps are commoner than in a plant, and this seed has one of each within its first slabs.
PLAN = Plan(
    slabs=0, seed=392, slabs_a_block=2, newcomer_blocks=0.06, missing_codes=0.15, wrong_codes=0.1
)


@dataclass
class Demo:
    """A simulated plant that is running. `finished` has the slabs that went all the way."""

    plant: Plant
    client: Client
    floor: Floor
    plan: Plan
    finished: list[Slab] = field(default_factory=list)

    def run(self, count: int, pause_s: float, tell: Callable[[str], None]) -> None:
        script = Script(replace(self.plan, slabs=count))
        for number, slab in enumerate(script.slabs):
            time.sleep(pause_s if number else 0)
            self.floor.run_slab(script, number)
            self.finished.append(slab)
            tell(narration.slab_lines(slab, family_records(self.client, slab)))

    def tally(self) -> DemoScore:
        return score_run(self.client, self.finished)

    def summary(self, total: DemoScore) -> dict[str, object]:
        health = self.client.health()
        return {
            "simulated": True,
            "runner": "faust" if self.plant.servers().kafka_url else "local",
            "model": health.model,
            "messages": self.floor.messages,
            "rejected": health.rejected,
            **msgspec.structs.asdict(total),
        }

    def directions(self) -> str:
        where = shlex.quote(str(self.plant.folder))
        first = Script(replace(self.plan, slabs=1)).slabs[0]
        return (
            f"  Dashboard  {signin.link(self.plant)}\n"
            f"  A record   slabtrace --plant {where} trace {first.id}"
        )


@contextmanager
def run_demo(plant: Plant, model: Model, network: Changes) -> Iterator[Demo]:
    """`plant` comes from `folder.demo_plant`, and `network` sets fields of `Network`."""
    model_file = plant.folder / "simulated.model"
    modelfile.save(model, model_file)
    changes = folder.network_changes(plant, network)
    with (
        run_plant(plant, changes, model_file=model_file) as servers,
        Client(servers.redis_url) as client,
        open_floor(plant, client) as floor,
    ):
        yield Demo(plant, client, floor, replace(PLAN, seed=PLAN.seed + folder.count_run(plant)))
