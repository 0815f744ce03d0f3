"""A small simulated plant whose slabs have all been through the line."""

from contextlib import contextmanager
from functools import cache

from slabtrace_app.demo.folder import demo_plant
from slabtrace_app.demo.model import cached_model, train_model
from slabtrace_app.demo.run import run_demo


@cache
def demo_model():
    return cached_model() or train_model(lambda *_progress: None)


@contextmanager
def finished_demo(folder, slabs=8, kafka_url=None):
    """Gives a running `Demo`: its `plant`, its `client`, and the truth in `finished`.

    Eight slabs are the fewest with every case: `finished[3]` has no code, `finished[5]` a wrong
    one, and the last two are of an unknown variety. Use it in a fixture of module scope.
    """
    network = {"kafka_url": kafka_url, "http_port": 0}
    with demo_plant(folder) as plant, run_demo(plant, demo_model(), network) as demo:
        demo.run(slabs, 0, lambda _lines: None)
        yield demo
