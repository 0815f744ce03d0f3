"""What all requests to one plant's dashboard share."""

from functools import cached_property
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request

from slabtrace.client import Client
from slabtrace.plant import Plant
from slabtrace.store import FileStore
from slabtrace_app.demo.folder import is_simulated
from slabtrace_app.web.accounts import Account, Accounts
from slabtrace_app.web.backlog import Backlog
from slabtrace_app.web.bell import Bell
from slabtrace_app.web.disputes import Disputes
from slabtrace_app.web.office import Office
from slabtrace_app.web.roles import Role

if TYPE_CHECKING:
    from slabtrace_app.web.identifier import Identifier


class Site:
    def __init__(self, plant: Plant) -> None:
        self.plant = plant
        self.servers = plant.servers()
        self.url = urlsplit(self.servers.http_url or "http://127.0.0.1:8080")
        self.client = Client(self.servers.redis_url)
        self.store = FileStore(plant.store_url())
        self.accounts = Accounts(self.client.redis)
        self.backlog = Backlog(self.client)
        self.disputes = Disputes(self.client)
        self.bell = Bell(self.client.redis)
        self.office = Office(plant)
        self.simulated = is_simulated(plant)
        # A browser sends a host's cookies to all its ports, where other plants may run.
        self.cookie = f"slabtrace-{self.url.port}"

    @cached_property
    def identifier(self) -> "Identifier":
        from slabtrace_app.web.identifier import Identifier  # loads the learning libraries

        return Identifier(self.client, self.store)

    def caller(self, request: Request) -> Account | None:
        """Whose token or session the request carries."""
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.accounts.by_token(token.strip())
        key = request.cookies.get(self.cookie)
        return self.accounts.by_session(key) if key else None


async def _site(request: Request) -> Site:
    site: Site = request.app.state.site
    return site


async def _operator(request: Request) -> Account:
    account: Account = request.state.account
    if account.role != Role.operator:
        raise HTTPException(403, f"this needs an operator, and {account.name} is a viewer")
    return account


Here = Annotated[Site, Depends(_site)]
Operator = Annotated[Account, Depends(_operator)]
