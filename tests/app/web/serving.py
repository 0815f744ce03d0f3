"""The real dashboard in a thread, and ways in to it."""

import threading
from contextlib import contextmanager

import httpx

from slabtrace_app.web.roles import Role
from slabtrace_app.web.server import Dashboard
from tests.support.waiting import wait_for

ODD_TEXTS = [
    *("<script>alert(1)</script>", "=1+1", "B-1021/07", "a b#+", "Rosa Porriño"),
    *("\"'&amp;?x=%2F", "..", "{{ 7*7 }}", "@done"),
]


@contextmanager
def serving(plant):
    """Gives the running dashboard's `Site`."""
    dashboard = Dashboard(plant)
    thread = threading.Thread(target=dashboard.run)
    thread.start()
    try:
        wait_for(lambda: dashboard.started or not thread.is_alive(), "the dashboard")
        yield dashboard.site
    finally:
        dashboard.should_exit = True
        thread.join()


def visitor(site, role=None, name=None):
    """An HTTP client with a new token, or with none."""
    token = role and site.accounts.add_token(name or role, Role(role))
    headers = {"authorization": f"Bearer {token}"} if token else {}
    return httpx.Client(
        base_url=site.servers.http_url, headers=headers, timeout=90, trust_env=False
    )
