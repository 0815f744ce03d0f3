"""The real dashboard in a thread, and ways in to it."""

import threading
from contextlib import contextmanager
from datetime import timedelta
from functools import cache

import httpx

from slabtrace_app.web.auth.roles import Role
from slabtrace_app.web.server import Dashboard
from slabtrace_models.data.samples import Curve, Example
from slabtrace_models.inference import modelfile
from slabtrace_models.training.fit import train
from slabtrace_stream.ingest.validation import Delivery
from tests.support.line import GRID, START, reflectance
from tests.support.waiting import wait_for

ODD_TEXTS = [
    *("<script>alert(1)</script>", "=1+1", "B-1021/07", "a b#+", "Rosa Porriño"),
    *("\"'&amp;?x=%2F", "..", "{{ 7*7 }}", "@done"),
]


@cache
def other_model():
    """A second model file, of a method that trains at once."""
    examples = [
        Example(Curve(GRID, reflectance(stone, seed)), stone, f"{stone} {seed}")
        for stone in ("Grey", "Red")
        for seed in range(8)
    ]
    return modelfile.dumps(train(examples, "linear-regression-columns"))


@contextmanager
def serving(plant):
    """Gives the running dashboard's `AppState`."""
    dashboard = Dashboard(plant)
    thread = threading.Thread(target=dashboard.run)
    thread.start()
    try:
        wait_for(lambda: dashboard.started or not thread.is_alive(), "the dashboard")
        yield dashboard.app_state
    finally:
        dashboard.should_exit = True
        thread.join()


def visitor(app_state, role=None, name=None):
    """An HTTP client with a new token, or with none."""
    token = role and app_state.accounts.add_token(name or role, Role(role))
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(
        base_url=app_state.servers.http_url, headers=headers, timeout=90, trust_env=False
    )


def photo(slab, jpeg, minute, **fields):
    time = (START + timedelta(minutes=minute)).isoformat()
    return Delivery("camera", "frame", jpeg, {"id": slab, "time": time, "slab": slab} | fields)
