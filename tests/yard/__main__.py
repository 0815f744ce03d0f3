"""Checks the records, the stock and the exports against a plain model of a yard.

python -m tests.yard [--steps 10000] [--seeds 20]
"""

import argparse
import tempfile
from pathlib import Path

from tests.support.line import Line
from tests.support.plant import bare_servers
from tests.yard.audit import run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=10_000)
parser.add_argument("--seeds", type=int, default=20)
parser.add_argument("--first-seed", type=int, default=0)
options = parser.parse_args()
with tempfile.TemporaryDirectory() as folder, bare_servers(Path(folder) / "plant") as plant:
    for seed in range(options.first_seed, options.first_seed + options.seeds):
        line = Line(plant.servers().redis_url, Path(folder))
        line.redis.flushall()
        line.redis.config_set("appendonly", "no")
        yard = run(line, seed, options.steps, audits=1)
        print(f"Seed {seed}: {len(yard.stones):,} stones agree with the model", flush=True)
